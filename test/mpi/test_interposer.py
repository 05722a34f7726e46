"""Runs the MPI test programs under one MPI's mpiexec with libccc-mpi.so preloaded.

The programs check results. This checks who ran its calls, and what was printed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

INTERPOSER = Path(os.environ["INTERPOSER"])
ADAPTER = Path(os.environ["ADAPTER"])
# MPICH needs none of these, and ignores them.
OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}
COUNTS = r": rank (\d+) ran (\d+) calls and forwarded (\d+)"
SUPPORTED = (
    "*Collectives.*:*RandomCalls.*:Reductions.*:Broadcasts.*:Scatters.*:Gathers.*:Datatypes.*"
)


def tool(name):
    """The program that goes with this MPI's mpicc."""
    mpicc = Path(os.environ["MPICC"])
    return shutil.which(mpicc.with_name(mpicc.name.replace("mpicc", name)))


def opening(library):
    """A command that calls the library's `run`, having opened it as Python opens mpi4py."""
    script = "import ctypes, os, sys; sys.exit(ctypes.CDLL(sys.argv[1], os.RTLD_LOCAL).run())"
    return [sys.executable, "-c", script, library]


class Case(unittest.TestCase):
    def succeed(self, command, folder=None, **settings):
        result = subprocess.run(
            ["timeout", "--kill-after=5", "120", *command],
            env=os.environ | OPEN_MPI_SETTINGS | settings,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def mpiexec(self, ranks, program, nodes=0, folder=None, **settings):
        """The ranks are dealt out to `nodes` in turn. Only they get the settings."""
        settings = {"CCC_TIMEOUT": "30", "LD_PRELOAD": INTERPOSER, **settings}
        command = [tool("mpiexec"), "-n", str(ranks)]
        if nodes:
            node = f"$((${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} % {nodes}))"
            command += ["sh", "-c", f'CCC_NODE={node} CCC_SOCKET_IFNAME=lo exec "$@"', "sh"]
        command += ["env", *(f"{name}={value}" for name, value in settings.items())]
        return self.succeed([*command, *program], folder)

    def assert_counts(self, result, ran, forwarded):
        """Of a job of two ranks."""
        counts = sorted(re.findall("ccc-mpi" + COUNTS, result.stderr))
        self.assertEqual(counts, [(rank, str(ran), str(forwarded)) for rank in "01"], result.stderr)

    def temporary_folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))


class Calls(Case):
    def launch(self, ranks, tests, **settings):
        """Returns stderr, once every rank has passed."""
        flags = [f"--gtest_filter={tests}", "--gtest_brief=1", "--gtest_color=no"]
        result = self.mpiexec(ranks, [os.environ["PROGRAM"], *flags], **settings)
        # The ranks' lines may be mixed up.
        self.assertEqual(result.stdout.count("[  PASSED  ]"), ranks, result.stdout)
        self.assertNotRegex(result.stdout, r"\b0 tests")
        return result.stderr

    def check(self, ranks, tests, **settings):
        log = self.launch(ranks, tests, CCC_LOG="info", **settings)
        expected = sorted(re.findall("expected" + COUNTS, log))
        self.assertEqual(len(expected), ranks, log)
        self.assertEqual(sorted(re.findall("ccc-mpi" + COUNTS, log)), expected)
        return log

    def check_none_forwarded(self, ranks, tests, **settings):
        log = self.check(ranks, tests, **settings)
        counts = re.findall("ccc-mpi" + COUNTS, log)
        self.assertTrue(all(ran != "0" and forwarded == "0" for _, ran, forwarded in counts), log)
        return log

    def test_no_supported_call_is_forwarded(self):
        for ranks in (1, 2, 5):
            with self.subTest(ranks=ranks):
                self.check_none_forwarded(ranks, SUPPORTED)

    def test_the_rest_is_forwarded_and_named(self):
        self.assertIn("rank 2 left 1 to MPI_Ialltoallw\n", self.check(3, "Forwarding.*"))

    def test_a_custom_bundle(self):
        log = self.check_none_forwarded(3, "*RandomCalls.All*", CCC_BUNDLES=os.environ["BUNDLE"])
        self.assertIn("runs tiny_allgather", log)
        self.assertIn("runs guarded_alltoallv", log)

    @unittest.skipUnless(os.environ.get("HUGE"), "it takes 7 GB; set HUGE=1")
    def test_counts_beyond_an_int(self):
        self.check_none_forwarded(2, "Huge.*")

    def test_communicators(self):
        self.check(4, "Communicators.*")

    def test_progress(self):
        self.check(2, "Progress.*")

    def test_progress_without_single_copy(self):
        self.check(3, "Progress.*", OMPI_MCA_btl_vader_single_copy_mechanism="none")

    def test_nothing_is_forwarded_across_nodes(self):
        log = self.check_none_forwarded(3, SUPPORTED, nodes=2, CCC_TRANSPORTS="shm,tcp")
        self.assertIn("reaches 1 other node", log)

    def test_communicators_and_progress_across_nodes(self):
        self.assertIn("other node", self.check(4, "Communicators.*:Progress.*", nodes=2))

    def test_the_network_can_be_left_to_mpi(self):
        self.check(2, "Broadcasts.*", CCC_TRANSPORTS="shm")
        log = self.launch(2, "Broadcasts.*", nodes=2, CCC_TRANSPORTS=" SHM", CCC_LOG="debug")
        self.assertNotIn("reached 127.0.0.1", log)
        self.assertIn("warning: MPI runs this communicator's collectives", log)
        self.assertEqual(re.findall(r"ccc-mpi: rank \d ran (\d+)", log), ["0", "0"])

    def test_all_ranks_forward_if_one_cannot_start(self):
        log = self.check(3, "Fallback.*", CCC_TIMEOUT="3")
        self.assertEqual(re.findall(r"warning: .* since rank (\d) cannot", log), ["0", "1"], log)

    def test_a_bad_schedule_is_an_error(self):
        log = self.check(2, "BadSetting.*", CCC_SCHEDULE="no_such_schedule")
        self.assertRegex(log, "ccc-mpi: error on rank 1: .*no_such_schedule")

    def test_a_bad_bundle_is_an_error(self):
        for bundle in (__file__, __file__ + ".missing"):
            with self.subTest(bundle=bundle):
                log = self.check(2, "BadSetting.*", CCC_BUNDLES=bundle)
                self.assertRegex(log, "ccc-mpi: error on rank 1: .*" + re.escape(bundle))

    def test_errors_reach_the_handler(self):
        self.assertIn("does not match", self.check(2, "Errors.*"))

    def test_silent_by_default(self):
        self.assertNotIn("ccc", self.launch(2, "Broadcasts.*"))


class Loading(Case):
    def test_a_program_that_opens_mpi_itself(self):
        self.assert_counts(self.mpiexec(2, opening(os.environ["MODULE"]), CCC_LOG="info"), 2, 1)

    def test_preloaded_into_a_shell_and_the_launcher(self):
        command = ["sh", "-c", '"$@"; exit', "sh", tool("mpiexec"), "-n", "2", os.environ["PLAIN"]]
        self.assert_counts(self.succeed(command, LD_PRELOAD=str(INTERPOSER), CCC_LOG="info"), 2, 1)

    def test_a_relative_link_to_it(self):
        folder = self.temporary_folder()
        (folder / "link.so").symlink_to(INTERPOSER)
        program = [os.environ["PLAIN"]]
        result = self.mpiexec(2, program, folder=folder, LD_PRELOAD="./link.so", CCC_LOG="info")
        self.assert_counts(result, 2, 1)

    def test_a_build_for_another_mpi_refuses(self):
        folder = self.temporary_folder()
        (folder / "ccc").mkdir()
        for adapter in set(ADAPTER.parent.glob("libccc-mpi-*.so")) - {ADAPTER}:
            (folder / "ccc" / adapter.name).symlink_to(adapter)
        copy = shutil.copy(INTERPOSER, folder)
        log = self.mpiexec(2, [os.environ["PLAIN"]], LD_PRELOAD=copy, CCC_LOG="info").stderr
        refusals = re.findall(f"cannot serve the program's MPI, .*libmpi.*{ADAPTER.name}", log)
        self.assertEqual(len(refusals), 2, log)
        self.assertNotRegex(log, COUNTS)

    def test_a_call_without_any_mpi_fails(self):
        script = "import ctypes; assert ctypes.CDLL(None).MPI_Barrier(0) != 0"
        result = self.succeed([sys.executable, "-c", script], LD_PRELOAD=str(INTERPOSER))
        self.assertIn("MPI_Barrier was called, but no library", result.stderr)

    def test_a_session_in_place_of_mpi_init(self):
        result = self.mpiexec(2, [os.environ["PLAIN"], "session"], CCC_LOG="info")
        if "no sessions" in result.stdout:
            self.skipTest("this MPI has no sessions")
        self.assert_counts(result, 2, 1)


@unittest.skipUnless(tool("mpifort"), "this MPI has no mpifort")
class Fortran(Case):
    def build(self, *flags):
        folder = self.temporary_folder()
        source = Path(__file__).resolve().with_name("Collectives.F90")
        self.succeed([tool("mpifort"), source, "-o", "built", *flags], folder)
        return folder / "built"

    def test_both_modules(self):
        for flags in ([], ["-DF08"]):
            with self.subTest(flags=flags):
                self.assert_counts(self.mpiexec(2, [self.build(*flags)], CCC_LOG="info"), 16, 1)

    def test_a_library_that_a_program_opens(self):
        program = opening(self.build("-shared", "-fPIC"))
        self.assert_counts(self.mpiexec(2, program, CCC_LOG="info"), 16, 1)


if __name__ == "__main__":
    unittest.main()
