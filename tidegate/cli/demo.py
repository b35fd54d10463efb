"""`tidegate demo`: a narrated run that checks itself."""

import sys

import click

from tidegate.cli import options


@click.command(short_help="Show Tidegate at work in a local sandbox.")
@options.sandbox_crds
def demo(gateway_api_crds: str | None) -> None:
    """Show Tidegate at work in a local sandbox, with measured times.

    Every step is checked, and the exit status is not zero if one fails. Your own cluster is never used, and
    packets travel only in network namespaces of the demo's own. A step that this machine cannot run is named, with the
    reason, and left out.
    """
    from tidegate.sandbox.signals import Interrupted, interruptible
    from tidegate.sandbox.story.telling import tell

    try:
        with interruptible():
            tell(gateway_api_crds)
    except Interrupted as interruption:
        sys.exit(interruption.exit_status)
