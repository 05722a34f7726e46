"""One figure from the `ccc bench` in build/."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from compare.commands import ROOT, run

CCC = ROOT / "build/bin/ccc"


class Timing(NamedTuple):
    microseconds: float
    schedule: str


def time_call(
    arguments: Sequence[str | Path], size: str, environment: Mapping[str, str] | None = None
) -> Timing:
    """Out of place."""
    output = run([CCC, "bench", *arguments, "-b", size, "-e", size, "--json"], environment)
    result = json.loads(output.stdout)["results"][0]["out_of_place"]
    return Timing(result["time_us"], result["schedule"])
