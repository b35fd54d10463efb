"""Ways to watch and disturb a running pipeline from outside."""

from pathlib import Path

WORKERS = Path(__file__).parent.parent / "workers"
