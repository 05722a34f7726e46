#!/usr/bin/env python3
"""Prints docs/catalogue.md, from the headers of the files in schedules/."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "schedules"
IMAGES = FOLDER.parent / "docs" / "images"

INTRODUCTION = """\
# The built-in schedules

<!-- Made by `scripts/catalogue.py > docs/catalogue.md`. Edit the schedules' headers instead. -->

Each name links to the schedule's source, in the [schedule language](language.md). To
[force](c-api.md#forcing-a-schedule) one, set `CCC_SCHEDULE=bruck:radix=2`, or
`bruck_allgather:radix=2` for one collective alone.

In the costs, `size` is the number of ranks and n the length of the larger buffer. A *hop*
is a message on the longest path through one tile. Logarithms are to the base `radix`, and
they and quotients of counts round up. `test/format/CostTest.cpp` checks the hops and bytes
of every schedule's rows.

A cost model [selects](selection.md) among them, from their rows and the machine.
[`ccc draw`](pictures.md) made the pictures, and draws any other: `ccc draw ring_allgather`.\
"""

HEADER = re.compile(r"(?P<idea>.+?) Cost: (?P<cost>.+?) Wins (?P<wins>.+)")
SIGNATURE = re.compile(r"sched\.algorithm @(?P<name>\w+)\((?P<arguments>.*?)\)(?P<clauses>.*?)\{")


class Schedule(NamedTuple):
    path: str
    collective: str
    short_name: str
    parameters: list[str]
    idea: str
    cost: str
    wins: str


def read(path: str) -> Schedule:
    text = (FOLDER / path).read_text()
    comment, _, code = text.partition("\n\n")
    header = HEADER.fullmatch(" ".join(comment.replace("//", "").split()))
    signature = SIGNATURE.search(" ".join(code.split()))
    if not header or not signature:
        sys.exit(f"schedules/{path}: expected the idea, 'Cost:', 'Wins', and then an algorithm")
    collective = signature["clauses"].split()[0]
    return Schedule(
        path,
        collective,
        signature["name"].removesuffix(f"_{collective}"),
        re.findall(r"%(\w+ = \d+)", signature["arguments"]),
        header["idea"],
        header["cost"],
        header["wins"],
    )


def cell(prose: str) -> str:
    prose = re.sub(r"%(\w+)", r"`\1`", prose).replace(" * ", " &times; ")
    return prose[0].upper() + prose[1:] if not prose.startswith(("size", "log", "nodes")) else prose


def row(schedule: Schedule) -> str:
    name = f"[`{schedule.short_name}`](../schedules/{schedule.path})"
    name += "".join(f"<br>`{each.replace(' ', '')}`" for each in schedule.parameters)
    return f"| {name} | {cell(schedule.idea)} | {cell(schedule.cost)} | {cell(schedule.wins)} |"


def section(collective: str, schedules: list[Schedule]) -> str:
    lines = [f"## {collective}", "", "| Schedule | Idea | Cost | Wins |", "|---|---|---|---|"]
    lines += map(row, schedules)
    for name in (f"{schedule.short_name}_{collective}" for schedule in schedules):
        if (IMAGES / f"{name}.svg").exists():
            lines += ["", f"![The steps of {name}](images/{name}.svg)"]
    return "\n".join(lines)


def main() -> None:
    paths = re.findall(r"^ +(\w+/\w+\.mlir)$", (FOLDER / "CMakeLists.txt").read_text(), re.M)
    for file in FOLDER.glob("*/*.mlir"):
        if str(file.relative_to(FOLDER)) not in paths:
            sys.exit(f"schedules/CMakeLists.txt does not list {file.relative_to(FOLDER)}")
    by_collective: dict[str, list[Schedule]] = {}
    for schedule in map(read, paths):
        by_collective.setdefault(schedule.collective, []).append(schedule)
    print(INTRODUCTION, *(section(*each) for each in by_collective.items()), sep="\n\n")


if __name__ == "__main__":
    main()
