"""Installs the MPI libraries from conda-forge, and builds the programs for them."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, CompareError, progress, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ccc"


@dataclass(frozen=True)
class Mpi:
    name: str
    packages: tuple[str, ...]

    @property
    def prefix(self) -> Path:
        return CACHE / self.name

    @property
    def build_folder(self) -> Path:
        return ROOT / "build" / "compare" / self.name

    def program(self, name: str) -> Path:
        return self.build_folder / "bench" / "bin" / name

    @property
    def interposer(self) -> Path:
        return self.build_folder / "interposer" / "lib" / "libccc-mpi.so"

    def versions(self) -> dict[str, str]:
        """Of those of `packages` that are installed."""
        wanted = {package.partition("=")[0] for package in self.packages}
        records = [
            json.loads(path.read_text())
            for name in sorted(wanted)
            for path in (self.prefix / "conda-meta").glob(f"{name}-*.json")
        ]
        return {each["name"]: each["version"] for each in records if each["name"] in wanted}


OPEN_MPI = Mpi("openmpi", ("openmpi=5", "ucx", "ucc"))
MPICH = Mpi("mpich", ("mpich=5",))


def install(mpi: Mpi) -> None:
    if len(mpi.versions()) == len(mpi.packages):
        return
    micromamba = shutil.which("micromamba")
    if not micromamba:
        raise CompareError(
            "the MPI libraries come from conda-forge, and that needs `micromamba` on PATH.\n"
            "It is one static program: unpack bin/micromamba from conda-forge's package of that\n"
            "name, or see https://mamba.readthedocs.io under Micromamba Installation."
        )
    progress(f"Installing {', '.join(mpi.packages)} into {mpi.prefix}")
    # What an interrupted installation left.
    shutil.rmtree(mpi.prefix, ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(
        [micromamba, "create", "--yes", "--prefix", mpi.prefix, *channel, *mpi.packages],
        {"MAMBA_ROOT_PREFIX": str(CACHE / "mamba")},
    )


def _build_for(mpi: Mpi, source: str, folder: str) -> None:
    # By default conda's wrappers call a compiler from conda.
    compilers = {"CC": "clang-22", "CXX": "clang++-22"}
    compilers |= {"OMPI_CC": "clang-22", "MPICH_CC": "clang-22"}
    build = mpi.build_folder / folder
    settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DMPI_C_COMPILER={mpi.prefix}/bin/mpicc"]
    run(["cmake", "-G", "Ninja", "-S", source, "-B", build, *settings], compilers)
    run(["cmake", "--build", build], compilers)


def prepare(libraries: list[Mpi]) -> None:
    """Makes all that the contenders need. Open MPI also carries the floor."""
    for mpi in libraries:
        install(mpi)
    progress("Building ccc and the benchmarks")
    run(["cmake", "--preset", "default"])
    run(["cmake", "--build", "build", "--target", "ccc-runtime"])
    for mpi in libraries:
        _build_for(mpi, "bench", "bench")
        _build_for(mpi, "integrations/mpi", "interposer")


def prepare_gloo() -> None:
    """After `prepare`. The program uses no MPI, but is built beside Open MPI's."""
    run(["cmake", "--build", OPEN_MPI.build_folder / "bench", "--target", "gloo_latency"])
