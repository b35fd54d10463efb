"""Ten times the rules: what each costs to wake, and what the roles then weigh.

Both sizes have 100 rules in a namespace. The clock runs from just before the first namespace's gateway is created
until every rule is seen accepted.
"""

import click

from bench import controllers
from bench.figures import Beside, Figure
from bench.population import add_tenants, tenants
from bench.results import publish
from bench.usage import peak_megabytes
from bench.waking import Switch
from tidegate.sandbox.roles import PIPELINE
from tidegate.sandbox.stack import open_sandbox


@click.command("many-rules")
@click.option("--few", type=click.IntRange(1, 200_000), default=2000, show_default=True, help="Rules at first.")
@click.option("--many", type=click.IntRange(1, 200_000), default=20_000, show_default=True, help="Rules later.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed wakes at each size.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 10 and 110 rules, once.")
def many_rules(few: int, many: int, runs: int, tiny: bool) -> None:
    """Time each rule's wake at two sizes, and weigh the roles."""
    if tiny:
        few, many, runs = 10, 110, 1
    if many <= few:
        raise click.UsageError("--many must be more than --few")
    each: dict[int, list[float]] = {few: [], many: []}
    with open_sandbox(controller_manager=False) as sandbox, controllers.tidegate(sandbox) as processes:
        for present, size in ((0, few), (few, many)):
            add_tenants(sandbox.cluster, size, present=present)
            switch = Switch(sandbox.cluster.api, tenants(size), processes)
            switch.wait_until_parked()
            for number in range(1, runs + 1):
                started, ended = switch.wake()
                each[size].append((ended - started) / size)
                click.echo(f"{size:,} rules, run {number}: {ended - started:.2f} s", err=True)
                if (size, number) != (many, runs):
                    switch.park()
        memory = {process.name: peak_megabytes(process) for process in processes}
    shape = f"{many:,} rules in {len(tenants(many))} namespaces"
    publish(
        shape,
        Figure(f"Time per rule, waking {shape}", "s", each[many], [Beside(f"our {few:,}", each[few], at_most=1.2)]),
        *(
            Figure(f"Peak RSS over all runs, {name}", "MB", [peak], limit=250 if name in PIPELINE else None)
            for name, peak in memory.items()
        ),
    )
