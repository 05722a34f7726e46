"""The curves of a comparison, which `ccc plot` draws from its JSON."""

import argparse
import os
import tempfile
from pathlib import Path

from .commands import ROOT, progress, run


def destination(text: str) -> Path:
    """Checked before anything is timed. scripts/compare has left the user's folder by now."""
    path = Path(os.environ.get("COMPARE_STARTED_IN", "")).absolute() / text
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a file in a folder that exists")
    return path


def build_ccc() -> Path:
    progress("Building the ccc command")
    run(["cmake", "--build", "build", "--target", "ccc"])
    return ROOT / "build" / "bin" / "ccc"


def write(report: str, path: Path, ccc: Path) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write(report)
        file.flush()
        run([ccc, "plot", file.name, "-o", path])
