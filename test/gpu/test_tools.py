"""`ccc bench`, the example and scripts/gpu-check on the emulator, as a user runs them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["BUILD"])
CCC = BUILD / "bin" / "ccc"


def run(*command, **environment):
    return subprocess.run(
        command,
        env=os.environ | {"CCC_TIMEOUT": "60"} | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


class Base(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output(self, *command, **environment):
        result = run(*command, **environment)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        return result.stdout


class Bench(Base):
    def report(self, command, *arguments):
        report = json.loads(self.output(CCC, "bench", *command.split(), *arguments, "--json"))
        self.assertEqual((report["wrong"], report["emulated"]), (0, True))
        return report

    def test_the_defaults(self):
        table = self.output(CCC, "bench", "allreduce", "--ranks", "4", "--device", "emulator")
        self.assertIn("4 ranks on 4 GPUs", table)
        self.assertIn("The times are emulated", table)
        self.assertRegex(table, r"\n +524288 ")
        self.assertIn("# Wrong elements    : 0 OK", table)

    def test_every_built_in_schedule(self):
        schedules = json.loads(self.output(CCC, "inspect", "--json"))["schedules"]
        self.assertGreaterEqual(len(schedules), 15)
        for schedule in schedules:
            name = schedule["name"]
            with self.subTest(name):
                command = f"{schedule['collective']} --ranks 4 --device emulator -e 32K -f 64"
                for row in self.report(command, "--schedule", name, "-n2", "-w0")["results"]:
                    self.assertEqual(row["out_of_place"]["schedule"], name)

    def test_graphs_and_registered_buffers_on_one_gpu(self):
        for device in ("emulator:1", "emulator-hip:0"):
            command = f"--ranks 2 --device {device} -b 1K -e 64K -f 64 --graph --register"
            self.report(f"sendrecv {command}")
            report = self.report(f"allreduce {command}")
            self.assertEqual(len(report["gpus"]), 1)
            used = [row["out_of_place"] for row in report["results"]]
            self.assertEqual(
                [(each["protocol"], each["kernel"]) for each in used],
                [("ll", "straight"), ("direct", "general")],
            )

    def test_a_group_of_calls(self) -> None:
        command = "allreduce --ranks 2 --device emulator -b 256 -e 256 -n2 -w0 --batch 4"
        used = [self.report(command, *flags)["results"][0] for flags in ((), ("--group",))]
        self.assertEqual([row["in_place"]["kernel"] for row in used], ["straight", "general"])

    def test_a_users_schedule_with_a_straight_line_kernel(self):
        bundle = self.folder / "doubling.cccb"
        source = ROOT / "examples" / "recursive_doubling.mlir"
        self.output(CCC, "compile", source, "-o", bundle, "--target", "emulator", "--ranks", "3")
        report = self.report("allreduce --ranks 3 --device emulator -e 512 -f 64 --bundle", bundle)
        used = [row["in_place"] for row in report["results"]]
        self.assertEqual(
            [(each["schedule"], each["kernel"]) for each in used],
            [("doubling_allreduce", "general"), ("doubling_allreduce", "straight")],
        )

    def test_the_straight_line_kernels_of_schedules_with_every_kind_of_row(self):
        bundle = self.folder / "straight.cccb"
        sources = [*ROOT.glob("test/gpu/schedules/*.mlir")]
        for pattern in ("allreduce/*", "*/all_pairs", "*/bruck", "*/knomial"):
            sources += ROOT.glob(f"schedules/{pattern}.mlir")
        sources.append(ROOT / "test" / "runtime" / "schedules" / "custom.mlir")
        compiled = run(CCC, "compile", *sources, "-o", bundle, "--target=emulator", "--ranks=2-4")
        self.assertEqual(compiled.returncode, 0, compiled.stderr)
        cases = [
            (schedule["collective"], schedule["name"], kernel["ranks"])
            for schedule in json.loads(self.output(CCC, "inspect", bundle, "--json"))["schedules"]
            for kernel in schedule.get("straightKernels", [])
            # The others' launches start with a copy of the input.
            if schedule["worksInPlace"]
        ]
        self.assertGreaterEqual(len(cases), 50)
        for collective, name, ranks in cases:
            with self.subTest(name, ranks=ranks):
                # Some parts are then empty, and later one is short.
                sizes = f"-b {16 * ranks} -e {80 * ranks} -f 5 -n2 -w0"
                command = f"{collective} --ranks {ranks} --device emulator {sizes}"
                for row in self.report(command, "--bundle", bundle, "--schedule", name)["results"]:
                    self.assertEqual(row["out_of_place"]["kernel"], "straight")

    def test_wrong_elements_fail_the_run(self):
        command = [CCC, "bench", "allreduce", "--ranks", "3", "--device", "emulator", "-e", "8"]
        result = run(*command, "-d", "int16", LD_PRELOAD=os.environ["FAULTY_ALLREDUCE"])
        self.assertEqual(result.returncode, 1)
        self.assertIn("6 wrong elements", result.stderr)

    def test_bad_requests_give_one_error(self):
        for options, status, text in (
            ("--device emulator:99", 2, "--device emulator:99"),
            ("--graph", 2, "--graph needs a GPU"),
            ("--protocol direct", 2, "--protocol direct needs a GPU"),
            ("--device emulator --schedule nonesuch", 2, "nonesuch"),
            ("--device emulator --schedule all_pairs", 2, "no schedule for allreduce"),
            ("--device emulator-hip --protocol ll128", 2, "ll128"),
            ("--device emulator -e 128M", 1, "cannot allocate 134217728 bytes"),
        ):
            with self.subTest(options):
                command = [CCC, "bench", "allreduce", "--ranks", "3", *options.split()]
                result = run(*command, CCC_EMULATOR_MEMORY=str(64 << 20))
                self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
                self.assertEqual(result.stderr.count("ccc: "), 1, result.stderr)
                self.assertIn(text, result.stderr)


class Example(Base):
    def test_on_one_gpu_and_on_two(self):
        for gpus in ("1", "2"):
            printed = self.output(
                BUILD / "examples" / "streams",
                LD_LIBRARY_PATH=str(BUILD / "lib" / "ccc" / "emulator"),
                CCC_EMULATOR_DEVICES=gpus,
            )
            self.assertEqual(
                printed.splitlines(),
                [f"rank {rank} has 3 after a call" for rank in range(2)]
                + [f"rank {rank} has 24 after 3 replays" for rank in range(2)],
            )


class GpuCheck(Base):
    SCRIPT = ROOT / "scripts" / "gpu-check"

    def test_a_packed_copy(self):
        self.output(self.SCRIPT, "--build", BUILD, "--pack", self.folder / "packed")
        moved = (self.folder / "packed").rename(self.folder / "moved")
        self.assertIn(str(moved), self.output("ldd", moved / "test" / "bin" / "gpu-test"))
        table = self.output(
            moved / "gpu-check",
            *("--device", "emulator", "--only", "WideStep.*", "--logs", self.folder / "logs"),
            CCC_NCCL=os.environ["NCCL_SHIM"],
        )
        self.assertRegex(table, r"conformance suite +passed +1 tests, 0 skipped")
        self.assertRegex(table, r"every collective, 4 ranks +passed")
        self.assertEqual(table.count("at most 2x: emulated"), 3, table)
        self.assertEqual(table.count("at least 80%: emulated"), 3, table)
        self.assertEqual(table.count("ahead: emulated"), 2, table)

    def test_a_missing_nccl_is_named(self):
        program = BUILD / "bin" / "gpu-targets"
        row = self.output(program, "emulator", "nccl", CCC_NCCL="libnonesuch.so")
        self.assertRegex(row, r"^NCCL +not run +libnonesuch.so")

    def test_no_gpu(self):
        command = ["--build", BUILD, "--device", "emulator", "--logs", self.folder]
        result = run(self.SCRIPT, *command, CCC_EMULATOR_DEVICES="0")
        self.assertEqual(result.returncode, 1)
        self.assertIn("no GPU answered", result.stderr)


if __name__ == "__main__":
    unittest.main()
