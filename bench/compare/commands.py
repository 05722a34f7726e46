"""Running other programs, and telling the user how it goes."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class CompareError(Exception):
    """Ends the comparison. The message is for the user."""


@dataclass(frozen=True)
class Output:
    stdout: str
    stderr: str


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Output:
    """Runs `command` quietly. If it fails, the error holds what it printed."""
    words = [str(word) for word in command]
    try:
        process = subprocess.Popen(
            words,
            cwd=ROOT,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise CompareError(f"cannot run {words[0]}: {error.strerror}") from error
    with process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise CompareError(f"`{shlex.join(words)}` ran for over {timeout} s") from None
        finally:
            # Not a kill: mpirun must live to end its ranks.
            process.terminate()
    if process.returncode != 0:
        tail = "\n".join((stdout + stderr).splitlines()[-40:])
        raise CompareError(
            f"`{shlex.join(words)}` failed with status {process.returncode}:\n{tail}"
        )
    return Output(stdout, stderr)
