"""`cmake --install` and the Debian packages, as a user gets them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["BUILD"])
CMAKE = os.environ["CMAKE"]


def output(*command, **environment):
    done = subprocess.run(
        command,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def exports(library):
    """With their versions, and without the instances of the C++ library's templates."""
    rows = map(str.split, output("nm", "--dynamic", "--defined-only", library).splitlines())
    return {name for _, kind, name in rows if not re.match("A|[WVu]_Z", kind + name)}


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output(CMAKE, "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved here")
        cls.ccc = cls.prefix / "bin" / "ccc"
        cls.library = next(cls.prefix.rglob("libccc.so"))

    def assert_sums(self, program, **environment):
        printed = output(self.ccc, "run", "-n", "2", "--", program, **environment)
        self.assertRegex(printed, r"^2 ranks ran \w+: the sums go from 1 to 1999\n$")

    def test_a_program_builds_through_cmake(self):
        build = self.folder / "consumer"
        source = Path(__file__).with_name("consumer")
        output(CMAKE, "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output(CMAKE, "--build", build)
        self.assertIn(str(self.prefix), output("ldd", build / "allreduce"))
        self.assert_sums(build / "allreduce")

    def test_a_program_builds_through_pkg_config(self):
        libraries, program = self.library.parent, self.folder / "allreduce"
        flags = output(
            "pkg-config", "--cflags", "--libs", "ccc", PKG_CONFIG_PATH=libraries / "pkgconfig"
        )
        source = ROOT / "examples" / "allreduce.c"
        output(os.environ["CC"], "-std=c99", source, *shlex.split(flags), "-o", program)
        self.assert_sums(program, LD_LIBRARY_PATH=libraries)

    def test_it_compiles_a_schedule_that_imports_a_built_in_one(self):
        source = shutil.copy(ROOT / "examples" / "by_rail.mlir", self.folder)
        self.assertIn("import", Path(source).read_text())
        output(self.ccc, "compile", source, "--ranks", "4", "-o", self.folder / "mine.cccb")

    def test_the_doctor_finds_every_part_in_the_installation(self):
        report = json.loads(output(self.ccc, "doctor", "--json", CCC_DEVICE="emulator"))
        texts = {each["topic"]: each["text"] for each in report["findings"]}
        for topic in ("library", "compiler", "mpi", "nccl", "rccl"):
            self.assertIn(str(self.prefix), texts[topic])
            self.assertNotIn("there is no", texts[topic])

    def test_only_the_compiler_needs_llvm_and_nothing_needs_the_build(self):
        files = [*self.prefix.glob("bin/*"), *self.library.parent.rglob("*.so*")]
        self.assertGreater(len(files), 8)
        for file in (file for file in files if file.name != "ccc-lsp"):  # A shell script.
            with self.subTest(file.name):
                needed = output("ldd", file)
                self.assertNotRegex(needed, f"not found|{re.escape(str(BUILD))}")
                self.assertEqual("LLVM" in needed, file.name == "ccc-compiler")

    def test_the_library_exports_the_header_with_versions(self):
        header = (self.prefix / "include" / "ccc.h").read_text()
        listed = output("nm", "--dynamic", "--defined-only", self.library)
        self.assertCountEqual(
            re.findall(r" T (\w+)@@CCC_[\d.]+$", listed, re.MULTILINE),
            re.findall(r"^CCC_API [^(]*\b(\w+)\(", header, re.MULTILINE),
        )
        self.assertNotRegex(listed, r" [^TA] ")

    def test_no_exported_symbol_disappears(self):
        """Programs are linked against these. Add to the lists, and never take from them."""
        installed = {file.name: file for file in self.library.parent.rglob("*.so*")}
        unlisted = {file.resolve() for file in installed.values()}
        for listing in sorted(Path(__file__).with_name("exports").iterdir()):
            with self.subTest(listing.name):
                # These are built only where their vendor's headers are.
                if listing.stem not in installed and re.search("mpi-|cuda|hip", listing.stem):
                    self.skipTest(f"this build has no {listing.stem}")
                library = installed[listing.stem]
                unlisted.discard(library.resolve())
                listed, exported = set(listing.read_text().split()), exports(library)
                self.assertFalse(listed - exported, f"{library.name} has lost these symbols")
                self.assertFalse(exported - listed, f"add these symbols to {listing}")
        self.assertFalse(unlisted, "these libraries need a list in test/install/exports")

    def test_the_versions_agree(self):
        version = os.environ["VERSION"]
        wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        self.assertEqual(wheel["version"], version)
        self.assertIn(f"ccc {version}, ", output(self.ccc, "doctor", "--no-trials"))


@unittest.skipIf(os.environ["CONDA"], "only a build from Debian's packages can be packaged")
class Debian(unittest.TestCase):
    def test_the_runtime_is_apart_from_the_compiler(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        output(os.environ["CPACK"], "--config", BUILD / "CPackConfig.cmake", "-B", folder)
        files = {file.name.partition("_")[0]: file for file in folder.glob("*.deb")}
        self.assertCountEqual(files, ["ccc-runtime", "ccc-dev", "ccc-compiler"])
        needs = {name: output("dpkg-deb", "-f", file, "Depends") for name, file in files.items()}
        self.assertRegex(needs["ccc-runtime"], "libc6")
        self.assertNotRegex(needs["ccc-runtime"], "llvm|mlir|mpi")
        self.assertRegex(needs["ccc-compiler"], "ccc-runtime.*mlir")

        output("dpkg-deb", "-x", files["ccc-runtime"], folder / "root")
        report = json.loads(output(folder / "root/usr/bin/ccc", "doctor", "--json"))
        grades = {each["topic"]: each["grade"] for each in report["findings"]}
        self.assertEqual((grades["trial"], grades["nccl"]), ("ok", "ok"))
        self.assertFalse((folder / "root/usr/bin/ccc-compiler").exists())


if __name__ == "__main__":
    unittest.main()
