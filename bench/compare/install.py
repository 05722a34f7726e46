"""Installs the MPI libraries from conda-forge and PyPI, and builds the programs for them."""

import importlib.metadata
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, CompareError, progress, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ccc"


@dataclass(frozen=True)
class Mpi:
    name: str
    packages: tuple[str, ...]
    is_from_pypi: bool = False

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
        if self.is_from_pypi:
            folders = [str(path) for path in self.prefix.glob("lib/*/site-packages")]
            found = importlib.metadata.distributions(path=folders)
            versions = {each.name.replace("_", "-"): each.version for each in found}
            return {name: versions[name] for name in sorted(wanted & versions.keys())}
        records = [
            json.loads(path.read_text())
            for name in sorted(wanted)
            for path in (self.prefix / "conda-meta").glob(f"{name}-*.json")
        ]
        return {each["name"]: each["version"] for each in records if each["name"] in wanted}


OPEN_MPI = Mpi("openmpi", ("openmpi=5", "ucx", "ucc"))
MPICH = Mpi("mpich", ("mpich=5",))
# Intel's own packages, 2 GB with oneCCL's. The latest need a libfabric that mirrors may lack.
INTEL = Mpi(
    "intel",
    ("impi-devel==2021.17.2", "oneccl-devel==2021.17.2", "intel-sycl-rt==2025.3.2"),
    is_from_pypi=True,
)


def _install_from_pypi(mpi: Mpi) -> None:
    run([sys.executable, "-m", "venv", mpi.prefix])
    run([mpi.prefix / "bin" / "pip", "install", *mpi.packages])


def _install_from_conda(mpi: Mpi) -> None:
    micromamba = shutil.which("micromamba")
    if not micromamba:
        raise CompareError(
            "the MPI libraries come from conda-forge, and that needs `micromamba` on PATH.\n"
            "It is one static program: unpack bin/micromamba from conda-forge's package of that\n"
            "name, or see https://mamba.readthedocs.io under Micromamba Installation."
        )
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(
        [micromamba, "create", "--yes", "--prefix", mpi.prefix, *channel, *mpi.packages],
        {"MAMBA_ROOT_PREFIX": str(CACHE / "mamba")},
    )


def install(mpi: Mpi) -> None:
    if len(mpi.versions()) == len(mpi.packages):
        return
    progress(f"Installing {', '.join(mpi.packages)} into {mpi.prefix}")
    # What an interrupted installation left.
    shutil.rmtree(mpi.prefix, ignore_errors=True)
    (_install_from_pypi if mpi.is_from_pypi else _install_from_conda)(mpi)


def _build_for(mpi: Mpi, source: str, folder: str) -> None:
    # By default conda's wrappers call a compiler from conda.
    compilers = {"CC": "clang-22", "CXX": "clang++-22"}
    compilers |= {"OMPI_CC": "clang-22", "MPICH_CC": "clang-22"}
    build = mpi.build_folder / folder
    settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DMPI_C_COMPILER={mpi.prefix}/bin/mpicc"]
    if mpi is INTEL:
        compilers |= {"I_MPI_ROOT": str(mpi.prefix), "I_MPI_CC": "clang-22"}
        settings += [f"-DONECCL_ROOT={mpi.prefix}", "--no-warn-unused-cli"]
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
