"""cccCommInitFromEnv under Open MPI's mpirun, and under what other launchers set."""

import contextlib
import os
import re
import socket
import subprocess
import time
import unittest

import mocks

PROBE = os.environ["PROBE"]
SECRET = "correct horse"
# Whatever launcher these tests run under must not show through.
FOREIGN = r"CCC_|SLURM_|PMIX?_|OMPI_|MPI_|TORCHELASTIC_|MASTER_|(LOCAL_)?(RANK|WORLD_SIZE)$"
BASE = {name: value for name, value in os.environ.items() if not re.match(FOREIGN, name)}
BASE |= {"CCC_TIMEOUT": "60", "CCC_LOG": "info", "CCC_SOCKET_IFNAME": "lo"}
BASE |= {"CCC_TRANSPORTS": "shm,tcp", "CCC_CONFIG_FILE": os.devnull}
# Names jobs, so that two runs of these tests do not meet.
JOB = str(os.getpid())

LOCAL_SIZE = "OMPI_COMM_WORLD_LOCAL_SIZE"

ONE_NODE = [f"rank {rank}/3 node 0/1 local {rank}/3 sum 3" for rank in range(3)]
TWO_NODES = [
    "rank 0/3 node 0/2 local 0/2 sum 3",
    "rank 1/3 node 1/2 local 0/1 sum 3",
    "rank 2/3 node 0/2 local 1/2 sum 3",
]

# In these, {rank} stands for the rank and {node} for its parity.
APART = {"CCC_NODE": "{node}"}
SRUN = {"SLURM_PROCID": "{rank}", "SLURM_STEP_NUM_TASKS": "3", "SLURM_JOB_ID": JOB}
SRUN |= {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_NODES": "2"}
SRUN |= {"SLURM_STEP_NODELIST": "127.0.0.[1-2]"}
TORCHRUN = {"RANK": "{rank}", "WORLD_SIZE": "3", "LOCAL_WORLD_SIZE": "2"}
TORCHRUN |= {"TORCHELASTIC_RUN_ID": JOB, "MASTER_ADDR": "127.0.0.1"}
HYDRA = {"PMI_RANK": "{rank}", "PMI_SIZE": "3", "MPI_LOCALNRANKS": "2"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Base(unittest.TestCase):
    def start(self, rank, variables, pmi=None, command=(PROBE,)):
        own = {name: text.format(rank=rank, node=rank % 2) for name, text in variables.items()}
        kept = [pmi.ends[rank].fileno()] if pmi else []
        process = subprocess.Popen(
            command,
            env=BASE | own | ({"PMI_FD": str(kept[0])} if pmi else {}),
            pass_fds=kept,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def finish(self, processes, status=0):
        outputs = [process.communicate(timeout=120) for process in processes]
        out, log = ("".join(texts) for texts in zip(*outputs, strict=True))
        self.assertEqual({process.returncode for process in processes}, {status}, out + log)
        self.assertNotIn(SECRET, log)
        self.assertNotRegex(log, "[0-9a-f]{64}")
        return sorted(out.splitlines()), log

    def check(self, processes, expected, way):
        lines, log = self.finish(processes)
        self.assertEqual(lines, expected, log)
        self.assertEqual(len(re.findall(way, log)), 2 * 3, log)

    def check_job(self, variables, expected, way, pmi=None):
        self.check([self.start(rank, variables, pmi) for rank in range(3)], expected, way)

    def error_of(self, variables, rank=1, **more):
        return self.finish([self.start(rank, variables, **more)], status=1)[1]


class Variables(Base):
    def test_srun_with_a_secret(self):
        variables = SRUN | APART | {"CCC_SECRET": SECRET}
        self.check_job(variables, TWO_NODES, "srun has its id from CCC_SECRET.* 127.0.0.1 ")

    def test_a_root_and_a_secret_by_hand(self):
        port = free_port()
        variables = {"CCC_RANK": "{rank}", "CCC_RANKS": " 3\r", "CCC_SECRET": SECRET}
        variables |= {"CCC_ROOT": f"localhost:{port}"}
        self.check_job(variables | APART, TWO_NODES, f"localhost port {port}")

    def test_torchrun_with_a_secret_leaves_its_port_alone(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        variables = {"MASTER_PORT": str(taken.getsockname()[1]), "CCC_SECRET": SECRET}
        variables |= {"TORCHELASTIC_USE_AGENT_STORE": "True"}
        self.check_job(TORCHRUN | APART | variables, TWO_NODES, "from CCC_SECRET")

    def test_one_machine_needs_no_secret(self):
        spawned = {"RANK": "{rank}", "WORLD_SIZE": "3", "MASTER_ADDR": "localhost"}
        for launcher, variables in {
            "srun": SRUN | {"SLURM_STEP_NUM_NODES": "1"},
            "RANK and WORLD_SIZE": spawned | {"MASTER_PORT": JOB},
        }.items():
            with self.subTest(launcher):
                self.check_job(variables, ONE_NODE, f"{launcher} has its id through a local")

    def test_the_innermost_launcher_counts(self):
        outer = SRUN | {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
        outer |= {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.0"}
        self.check_job(outer | TORCHRUN | {"LOCAL_WORLD_SIZE": "3"}, ONE_NODE, "to torchrun")
        pmi = self.enterContext(contextlib.closing(mocks.Pmi(3)))
        self.check_job(outer | HYDRA | {"MPI_LOCALNRANKS": "3"}, ONE_NODE, "to MPICH's", pmi)
        self.assertEqual(pmi.heard, [[]] * 3)

    def test_errors_say_what_to_set(self):
        batch = {"SLURM_PROCID": "0", "SLURM_NTASKS": "3"}
        for variables, text in (
            ({}, "start the program with `ccc run"),
            (batch, "start the program with `ccc run"),
            (SRUN, "no secret. Give every rank the same CCC_SECRET, .*srun --mpi=pmix"),
            (TORCHRUN, "export CCC_SECRET="),
            (HYDRA, "CCC_SECRET.*, and CCC_ROOT=HOST:PORT"),
            (HYDRA | {"CCC_SECRET": SECRET}, "no root. Give every rank CCC_ROOT=HOST:PORT"),
            (HYDRA | {"PMI_FD": "0"}, "PMI_FD is 0, which is not a connection"),
            (SRUN | {"SLURM_STEP_NUM_NODES": "1", "CCC_ROOT": "n17"}, "no secret"),
            ({"CCC_RANK": "0", "CCC_RANKS": "2"}, "CCC_SECRET.*`ccc run`"),
            ({"CCC_RANK": "0"}, "CCC_RANKS is not set"),
            (SRUN | {"SLURM_PROCID": "3"}, "SLURM_PROCID must be .* 0 to 2, not '3'"),
            (SRUN | {"SLURM_STEP_NODELIST": "n[1-"}, "SLURM_STEP_NODELIST must be"),
            (TORCHRUN | {"MASTER_ADDR": "a b"}, "MASTER_ADDR must be"),
        ):
            with self.subTest(text):
                self.assertRegex(self.error_of(variables), "error 5: .*" + text)

    def test_a_missing_rank_ends_the_wait(self):
        variables = SRUN | {"SLURM_STEP_NUM_NODES": "1", "CCC_TIMEOUT": "0.1"}
        self.assertIn("2 ranks did not ask", self.error_of(variables, rank=0))
        self.assertIn("rank 0 did not offer", self.error_of(variables))


class Pmi(Base):
    def setUp(self):
        self.pmi = self.enterContext(contextlib.closing(mocks.Pmi(3)))

    def test_one_session_serves_every_call(self):
        variables = SRUN | APART | {"PMI_RANK": "{rank}", "PMI_SIZE": "3"}
        self.check_job(variables, TWO_NODES, "srun has its id through PMI", self.pmi)
        calls = ["init", "get_my_kvsname", *["barrier_in", "get"] * 2, "finalize"]
        self.assertEqual(self.pmi.heard[1], calls)
        self.assertEqual(len(set(self.pmi.values.values())), 2)

    def test_a_missing_rank_ends_the_wait(self):
        error = self.error_of(HYDRA | {"CCC_TIMEOUT": "0.1"}, pmi=self.pmi)
        self.assertIn("through PMI: no answer came", error)

    @unittest.skipUnless("MPI_PROBE" in os.environ, "needs MPI, in a build with no sanitizer")
    def test_it_is_left_to_an_mpi_library(self):
        error = self.error_of(HYDRA, pmi=self.pmi, command=[os.environ["MPI_PROBE"], "after"])
        self.assertRegex(error, "MPI library.*CCC_SECRET")
        self.assertEqual(self.pmi.heard, [[]] * 3)


class TorchStore(Base):
    def setUp(self):
        self.store = self.enterContext(mocks.TorchStore())
        self.variables = TORCHRUN | APART | {"TORCHELASTIC_USE_AGENT_STORE": "True"}
        self.variables["MASTER_PORT"] = str(self.store.server_address[1])

    def await_key(self, key):
        deadline = time.monotonic() + 60
        while key not in self.store.values:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_a_restart_sees_no_stale_id(self):
        doomed = self.start(0, self.variables)
        self.await_key(b"/ccc-id-0/pulse")
        doomed.kill()
        doomed.wait()
        self.assertEqual(len(self.store.values[b"/ccc-id-0/value"]), 256)
        error = self.error_of(self.variables | {"CCC_TIMEOUT": "0.3"})
        self.assertIn("through torchrun's store", error)

        processes = [self.start(rank, self.variables) for rank in (2, 1, 0)]
        self.check(processes, TWO_NODES, "through torchrun's store")
        self.assertEqual(self.store.values[b"/ccc-id-0/value"], b"-")

    def test_two_calls_in_a_group_get_an_id_each(self):
        command = (PROBE, "group")
        processes = [self.start(rank, self.variables, command=command) for rank in range(3)]
        self.check(processes, TWO_NODES, "through torchrun's store")
        self.assertEqual(sum(key.endswith(b"/value") for key in self.store.values), 2)

    def test_no_store_is_there(self):
        variables = self.variables | {"MASTER_PORT": str(free_port()), "CCC_TIMEOUT": "0.1"}
        self.assertRegex(self.error_of(variables), "cannot connect to 127.0.0.1:.*CCC_SECRET")


@unittest.skipUnless("MPI_PROBE" in os.environ, "needs MPI, in a build with no sanitizer")
class Mpirun(Base):
    def setUp(self):
        self.mpirun = [os.environ["MPIEXEC"], "--allow-run-as-root", "--oversubscribe", "-n", "3"]
        version = subprocess.run([self.mpirun[0], "--version"], capture_output=True, check=False)
        if not re.search(b"Open ?(MPI|RTE)", version.stdout):
            self.skipTest("the system's mpirun is not Open MPI's")

    def launch(self, script, *command):
        """Without the count of local ranks, the job seems to span machines."""
        variables = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
        variables |= {"OMPI_MCA_mpi_yield_when_idle": "1"}
        script = f'{script}; export CCC_NODE=$((PMIX_RANK % 2)); unset {LOCAL_SIZE}; exec "$@"'
        return [self.start(0, variables, command=[*self.mpirun, "sh", "-c", script, "-", *command])]

    def test_pmix(self):
        self.check(self.launch(":", PROBE), TWO_NODES, "mpirun has its id through PMIx")

    def test_one_machine_runs_programs_in_turn(self):
        job = self.start(0, {}, command=[*self.mpirun, "sh", "-c", '"$0" && "$0"', PROBE])
        lines, log = self.finish([job])
        self.assertEqual(lines, sorted(ONE_NODE * 2))
        self.assertNotIn("PMIx", log)

    def test_pmix_alone_gives_the_size(self):
        job = self.launch("unset OMPI_COMM_WORLD_RANK", PROBE)
        self.check(job, TWO_NODES, "a PMIx launcher has its id through PMIx")

    def test_beside_an_mpi_library(self):
        for when in ("before", "around", "after"):
            with self.subTest(when):
                job = self.launch(":", os.environ["MPI_PROBE"], when)
                self.check(job, ["MPI counts 3"] * 3 + TWO_NODES, "id through PMIx")


if __name__ == "__main__":
    unittest.main()
