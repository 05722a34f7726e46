"""Runs the MPI test program under mpiexec with libccc-mpi.so preloaded.

The program checks results. This checks who ran its calls, and what was printed.
"""

import os
import re
import subprocess
import unittest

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


class Interposer(unittest.TestCase):
    def launch(self, ranks, tests, nodes=0, **settings):
        """Returns stderr, once every rank has passed. They are dealt out to `nodes` in turn."""
        settings = {"CCC_TIMEOUT": "30", "LD_PRELOAD": os.environ["INTERPOSER"], **settings}
        command = ["timeout", "--kill-after=5", "120", os.environ["MPIEXEC"], "-n", str(ranks)]
        if nodes:
            node = f"$((${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} % {nodes}))"
            command += ["sh", "-c", f'CCC_NODE={node} CCC_SOCKET_IFNAME=lo exec "$@"', "sh"]
        command += ["env", *(f"{name}={value}" for name, value in settings.items())]
        command += [os.environ["PROGRAM"], f"--gtest_filter={tests}", "--gtest_brief=1"]
        command += ["--gtest_color=no"]
        result = subprocess.run(
            command,
            env=os.environ | OPEN_MPI_SETTINGS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(len(re.findall(r"PASSED  \] [1-9]", result.stdout)), ranks, result.stdout)
        return result.stderr

    def check(self, ranks, tests, **settings):
        log = self.launch(ranks, tests, CCC_LOG="info", **settings)
        expected = sorted(re.findall("expected" + COUNTS, log))
        self.assertEqual(len(expected), ranks, log)
        self.assertEqual(sorted(re.findall("ccc-mpi" + COUNTS, log)), expected)
        return log

    def test_collectives(self):
        for ranks in (1, 2, 3, 5):
            with self.subTest(ranks=ranks):
                self.check(ranks, "*Collectives.*:Reductions.*:Broadcasts.*")

    def test_datatypes(self):
        self.check(4, "*Datatypes.*")

    def test_communicators(self):
        self.check(4, "Communicators.*")

    def test_progress(self):
        self.check(2, "Progress.*")

    def test_progress_without_single_copy(self):
        self.check(3, "Progress.*", OMPI_MCA_btl_vader_single_copy_mechanism="none")

    def test_nothing_is_forwarded_across_nodes(self):
        log = self.check(3, "*Collectives.*:Broadcasts.*", nodes=2, CCC_TRANSPORTS="shm,tcp")
        self.assertIn("reaches 1 other node", log)
        counts = re.findall("ccc-mpi" + COUNTS, log)
        self.assertTrue(all(ran != "0" and forwarded == "0" for _, ran, forwarded in counts), log)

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


if __name__ == "__main__":
    unittest.main()
