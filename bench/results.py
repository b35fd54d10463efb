"""Prints a benchmark's figures, and keeps those of its latest run."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from bench import machine
from bench.figures import Figure
from bench.report import print_figures

DEFAULT_DIRECTORY = Path(__file__).parent.with_name("bench-results")


class Result(msgspec.Struct):
    title: str
    command: str
    date: str
    hardware: str
    load: float
    versions: dict[str, str]
    figures: Sequence[Figure]


def publish(title: str, *figures: Figure) -> None:
    """Call it once, from a benchmark's command."""
    print_figures(title, figures)
    context = click.get_current_context()
    date, load = time.strftime("%Y-%m-%d"), os.getloadavg()[0]
    result = Result(title, _command(context), date, machine.hardware(), load, machine.versions(), figures)
    path = directory() / f"{context.command.name}.json"
    path.write_bytes(msgspec.json.format(msgspec.json.encode(result)))


def saved() -> dict[str, Result]:
    """By the name of the benchmark."""
    return {path.stem: msgspec.json.decode(path.read_bytes(), type=Result) for path in directory().glob("*.json")}


def directory() -> Path:
    """Tiny runs have their own, so that they never replace real figures."""
    context = click.get_current_context()
    path: Path = context.find_root().params["results"]
    if context.params.get("tiny"):
        path /= "tiny"
    path.mkdir(parents=True, exist_ok=True)
    return path


def _command(context: click.Context) -> str:
    words = ["./dev bench", str(context.command.name)]
    for option in context.command.params:
        value = context.params.get(str(option.name))
        if value and value != option.default:
            words.append(option.opts[0] if value is True else f"{option.opts[0]} {value}")
    return " ".join(words)
