"""Programs that were linked with the vendors' libraries must load with ours."""

import ctypes
import os
import re
import subprocess
import unittest
from pathlib import Path

LIBNCCL = Path(os.environ["LIBNCCL"])
LIBRCCL = Path(os.environ["LIBRCCL"])
INCLUDE = Path(os.environ["NCCL_INCLUDE"])
# A Python that has the CUDA build of PyTorch, which is too large to fetch for a test.
TORCH_PYTHON = os.environ.get("CCC_TEST_TORCH_PYTHON")


def output(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    return result.stdout


def exports(library):
    return {line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()}


def declared_functions():
    """Those of nccl.h, and those of the device API that the host calls."""
    declaration = r"(?:ncclResult_t|const char\*|void|int|ncclTeam_t) +(p?nccl\w+) *\("
    names = set(re.findall(rf"^ *{declaration}", (INCLUDE / "nccl.h").read_text(), re.M))
    for header in INCLUDE.glob("nccl_device/*.h"):
        names |= set(re.findall(rf"NCCL_EXTERN_C (?:__host__ )?{declaration}", header.read_text()))
    return names


class Exports(unittest.TestCase):
    def test_every_declared_function_is_there(self):
        declared = declared_functions()
        self.assertLessEqual({"ncclAllReduce", "pncclGetLastError", "ncclDevCommCreate"}, declared)
        for library in (LIBNCCL, LIBRCCL):
            self.assertEqual(declared - exports(library), set(), library)

    def test_each_has_a_profiling_name_and_nothing_else_shows(self):
        for library in (LIBNCCL, LIBRCCL):
            names = {name for name in exports(library) if not name.startswith("_Z12ncclCommDump")}
            plain = {name for name in names if name.startswith(("nccl", "msccl"))}
            self.assertEqual(names - plain, {f"p{name}" for name in plain})

    def test_the_sonames_are_the_vendors(self):
        for library, soname in ((LIBNCCL, "libnccl.so.2"), (LIBRCCL, "librccl.so.1")):
            self.assertIn(f"soname: [{soname}]", output("readelf", "-d", library))
            self.assertTrue(library.with_name(soname).with_suffix("").samefile(library))

    def test_no_function_crashes_on_null_arguments(self):
        """Each error must name its function."""
        library = ctypes.CDLL(str(LIBRCCL))
        library.ncclGetLastError.restype = ctypes.c_char_p
        other_results = ("ncclGetErrorString", "ncclGetLastError", "ncclTeam", "ncclResetDebug")
        passed = set()
        for name in sorted(exports(LIBRCCL)):
            if not name.startswith(("nccl", "msccl")) or name.startswith(other_results):
                continue
            # As many words as the longest list of parameters, which has an id by value.
            result = library[name](*[ctypes.c_void_p()] * 24)
            if name == "ncclGroupStart":
                library.ncclGroupEnd()
            message = library.ncclGetLastError(None).decode()
            if not message.lower().startswith(f"{name}: ".lower()):
                self.assertEqual(result, 0, f"{name}: {message}")
                passed.add(name.removeprefix("nccl"))
        ends = {"CommAbort", "CommDestroy", "CommFinalize", "CommRevoke", "MemFree"}
        self.assertEqual(passed, ends | {"GroupStart", "SetEncryption"})


@unittest.skipUnless(TORCH_PYTHON, "CCC_TEST_TORCH_PYTHON names no Python with a CUDA PyTorch")
class Torch(unittest.TestCase):
    # Asks the loader which ncclAllReduce libtorch_cuda was bound to.
    def bound_library(self, **variables):
        command = (
            f"'{TORCH_PYTHON}' -c 'import torch' 2>&1 | grep 'libtorch_cuda.*.ncclAllReduce.$'"
        )
        line = output(
            "bash", "-o", "pipefail", "-c", command, LD_DEBUG="bindings", LD_BIND_NOW=1, **variables
        )
        return Path(re.search(r" to (\S+) ", line)[1])

    def test_preloading_replaces_nccl(self):
        self.assertTrue(self.bound_library(LD_PRELOAD=LIBNCCL).samefile(LIBNCCL))

    def test_the_library_path_yields_to_the_wheels_rpath(self):
        self.assertIn("nvidia", self.bound_library(LD_LIBRARY_PATH=LIBNCCL.parent).parts)


if __name__ == "__main__":
    unittest.main()
