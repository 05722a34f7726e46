"""Runs clang-tidy on the given files, skipping those that passed before unchanged.

A file that uses MLIR takes half a minute. So a pass is remembered under a hash of
all that decides it: the tool, its rules, the flags and every file that is read.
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
    """The files of a unity build are checked one by one, which also finds missing includes."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'^#include "(.*)"', unit.read_text(), re.MULTILINE)]


def _read_commands() -> dict[Path, list[str]]:
    """Each file's compiler and flags, without its output."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        command = re.sub(r" -o \S+ -c .*", "", entry["command"])
        for source in _sources_of(Path(entry["file"])):
            commands[source.resolve()] = shlex.split(command)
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
    rules = [path for folder in source.parents if (path := folder / ".clang-tidy").exists()]
    facts = [_tool_version(), *command]
    facts += [f"{path} {_hash_file(path)}" for path in rules + inputs]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def _findings(source: Path, command: list[str] | None) -> str:
    if command is None:
        return f"{source}: error: no target builds this file, so it cannot be checked\n"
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
    sources = [path.resolve() for path in parser.parse_args().files]
    commands = _read_commands()
    PASSES.mkdir(parents=True, exist_ok=True)
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(_findings, sources, map(commands.get, sources)):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"{len(sources) - failures} of {len(sources)} files pass {TIDY}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
