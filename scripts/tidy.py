"""Runs clang-tidy on the given files, skipping those that passed before unchanged.

Most of the time goes into headers, so files are checked in the units that the unity build
compiles. A pass is remembered under a hash of all that decides it: the tool, its rules,
the flags and every file that is read.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ccc" / "tidy"
TIDY = "clang-tidy-22"


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)


def _sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'^#include "(.*)"', unit.read_text(), re.MULTILINE)]


def _units_with(sources: set[Path]) -> dict[Path, list[str]]:
    """Each unit's compiler and flags, without its output. Removes its files from `sources`."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if found := sources & {source.resolve() for source in _sources_of(unit)}:
            sources -= found
            commands[unit] = shlex.split(re.sub(r" -o \S+ -c .*", "", entry["command"]))
    return commands


@functools.cache
def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def _tool_version() -> str:
    return _run([TIDY, "--version"]).stdout


def _without_precompiled_header(command: list[str]) -> list[str]:
    pattern = r" -Xclang -include(-pch)? -Xclang \S*cmake_pch\S*"
    return shlex.split(re.sub(pattern, "", shlex.join(command)))


def _fingerprint(source: Path, command: list[str]) -> str | None:
    """The same in any checkout. None if the file does not preprocess."""
    listing = _run([*command, "-M", "-MT", "target", str(source)])
    if listing.returncode != 0:
        return None
    inputs = [BUILD / name for name in shlex.split(listing.stdout.replace("\\\n", ""))[1:]]
    facts = [_tool_version(), *command]
    # A unit only lists its files, by paths that differ between checkouts.
    inputs = [path for path in inputs if path.parent.name != "Unity"]
    facts += [f"{path} {_hash_file(path)}" for path in [ROOT / ".clang-tidy", *inputs]]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def _findings(source: Path, command: list[str]) -> str:
    plain = _without_precompiled_header(command)
    fingerprint = _fingerprint(source, plain)
    if fingerprint and (PASSES / fingerprint).exists():
        return ""
    result = _run([TIDY, "--quiet", str(source), "--", *command[1:]])
    if result.returncode != 0 and command != plain:
        # The precompiled header saves a third, but may be stale or not yet built.
        result = _run([TIDY, "--quiet", str(source), "--", *plain[1:]])
    if result.returncode != 0:
        return result.stdout or result.stderr or f"{source}: error: {TIDY} crashed\n"
    if fingerprint:
        (PASSES / fingerprint).touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="C or C++ files that build/ compiles")
    sources = {path.resolve() for path in parser.parse_args().files}
    units = _units_with(sources)
    for source in sorted(sources):
        print(f"{source}: error: no target builds this file, so it cannot be checked")
    PASSES.mkdir(parents=True, exist_ok=True)
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(_findings, units, units.values()):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"{len(units) - failures} of {len(units)} units pass {TIDY}")
    return 1 if failures or sources else 0


if __name__ == "__main__":
    sys.exit(main())
