"""The `ccc` command and `ccc bench`, as a user runs them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CCC = Path(os.environ["CCC"])
EXAMPLE = Path(__file__).parents[2] / "examples" / "recursive_doubling.mlir"
SLOW_LINK = Path(__file__).parents[2] / "bench" / "slow_link.py"
QUICK = ["-n", "2", "-w", "0"]


def ccc(*arguments, program=CCC, **environment):
    return subprocess.run(
        [program, *arguments],
        env=os.environ | {"CCC_TIMEOUT": "60"} | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


class Base(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_error(self, result, status, text):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(result.stderr.count("ccc: "), 1, result.stderr)
        self.assertIn(text, result.stderr)


class Command(Base):
    def copy_of_ccc(self):
        """A `ccc` with no `ccc-compiler` beside it."""
        (self.folder / "lib").symlink_to(CCC.parents[1] / "lib")
        (self.folder / "bin").mkdir()
        return Path(shutil.copy(CCC, self.folder / "bin"))

    def test_help_lists_every_subcommand(self):
        result = ccc("--help")
        self.assertEqual(result.returncode, 0)
        for name in ("check", "compile", "inspect", "run", "bench", "explain", "tune", "doctor"):
            self.assertRegex(result.stdout, rf"\n  {name}  ")

    def test_version(self):
        self.assertRegex(ccc("--version").stdout, r"^ccc \d+\.\d+\.\d+\n$")

    def test_bad_usage(self):
        self.assertEqual(ccc().returncode, 2)
        self.assert_error(ccc("frobnicate"), 2, "'frobnicate'")

    def test_the_compiler_gets_its_arguments_untouched(self):
        copy = self.copy_of_ccc()
        compiler = copy.with_name("ccc-compiler")
        compiler.write_text('#!/bin/sh\nprintf "[%s]" "$@"\nexit 1\n')
        compiler.chmod(0o755)
        link = self.folder / "link"
        link.symlink_to(copy)
        result = ccc("check", "--help", "", "a b", "--", "-x", program=link)
        self.assertEqual((result.returncode, result.stdout), (1, "[check][--help][][a b][--][-x]"))

    def test_a_missing_compiler(self):
        self.assert_error(ccc("compile", program=self.copy_of_ccc()), 1, "ccc-compiler")


class Bench(Base):
    def report(self, command, *arguments, before=()):
        result = ccc(*before, "bench", *command.split(), *arguments, *QUICK, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(report["wrong"], 0)
        return report

    def results(self, command, *arguments):
        return self.report(command, *arguments)["results"]

    def test_every_collective_and_its_bus_factor(self):
        factors = {"allreduce": 3 / 2, "broadcast": 1, "reduce": 1, "sendrecv": 1}
        for even in ("allgather", "reduce_scatter", "alltoall", "gather", "scatter"):
            factors |= {even: 3 / 4, even + "v": 3 / 4}
        for collective, factor in factors.items():
            with self.subTest(collective):
                rows = self.results(f"{collective} --ranks 4 --root 2 -b 48 -e 1M -f 64")
                self.assertEqual([row["size"] for row in rows], [48, 3072, 196608])
                for row in rows:
                    found = row["out_of_place"]
                    self.assertAlmostEqual(found["algbw"], row["size"] / found["time_us"] / 1e3)
                    self.assertAlmostEqual(found["busbw"], found["algbw"] * factor)
                    self.assertEqual(
                        row["in_place"] is None, collective in ("alltoallv", "sendrecv")
                    )

    def test_batches_alone_and_in_groups(self) -> None:
        for collective in ("allreduce", "allgather", "scatterv", "sendrecv"):
            for flags in ((), ("--group",)):
                with self.subTest(collective=collective, flags=flags):
                    report = self.report(f"{collective} --ranks 3 -b 60 -e 60 --batch 5", *flags)
                    self.assertEqual((report["batch"], report["group"]), (5, bool(flags)))
        # Packed, the calls are too long for the protocol of one.
        command = "allreduce --ranks 2 -b 256 -e 256 --batch 64"
        used = [self.results(command, *flags)[0]["in_place"] for flags in ((), ("--group",))]
        self.assertEqual([each["protocol"] for each in used], ["ll", "simple"])

    def test_one_rank_and_no_data(self):
        self.assertEqual(len(self.results("barrier --ranks 3")), 1)
        for collective in ("allreduce", "alltoallv", "gatherv", "sendrecv"):
            self.assertEqual(len(self.results(f"{collective} --ranks 1 -b 0 -e 16")), 3)

    def test_every_type_and_operator(self):
        rows = self.results("allreduce --ranks 3 -b 20K -e 20K -d all -o all")
        self.assertEqual(len({(row["type"], row["redop"]) for row in rows}), 152)

    def test_the_table(self):
        result = ccc("bench", "Reduce", "--ranks", "2", "-e", "32", "-d", "half", "-r", "1")
        self.assertRegex(
            result.stdout, r"size +count +type +redop +root( +time +algbw +busbw +#wrong){2}"
        )
        rows = [line.split() for line in result.stdout.splitlines() if line[0] != "#"]
        self.assertEqual([" ".join(row[:5]) for row in rows], ["8 4 f16 sum 1", "32 16 f16 sum 1"])
        self.assertEqual([(row[8], row[12], len(row)) for row in rows], [("0", "0", 15)] * 2)

    def test_wrong_elements_fail_the_run(self):
        command = ["bench", "allreduce", "--ranks", "3", "-d", "int16", "-e", "8", "--json"]
        result = ccc(*command, *QUICK, LD_PRELOAD=os.environ["FAULTY_ALLREDUCE"])
        self.assert_error(result, 1, "6 wrong elements")
        self.assertEqual(json.loads(result.stdout)["results"][0]["in_place"]["wrong"], 3)

    def test_forcing(self):
        for protocol in ("ll", "simple"):
            command = f"allreduce --ranks 3 -b 1M -e 1M --schedule ring --protocol {protocol}"
            used = self.results(command, "--slices", "2", "--channels", "2")[0]["in_place"]
            self.assertEqual(
                [used[key] for key in ("schedule", "protocol", "slices", "channels")],
                ["ring_allreduce", protocol, 2, 2],
            )

    def test_a_bundle_comes_first(self):
        bundle = self.folder / "doubling.cccb"
        self.assertEqual(ccc("compile", EXAMPLE, "-o", bundle).returncode, 0)
        rows = self.results("allreduce --ranks 4 -e 8", "--bundle", bundle)
        self.assertEqual(rows[0]["out_of_place"]["schedule"], "doubling_allreduce")

    def test_nodes_and_transports(self):
        for options, expected in {
            "--ranks 2": (1, "shm"),
            "--ranks 2 --transport SHM": (1, "shm"),
            "--ranks 3 --transport tcp": (3, "tcp"),
            "--ranks 3 --nodes 2 --transport tcp": (2, "tcp"),
            "--ranks 4 --nodes 2 --transport tcp --device emulator": (2, "tcp"),
        }.items():
            with self.subTest(options):
                report = self.report(f"allreduce {options} -e 32K -f 64")
                self.assertEqual((report["nodes"], report["transport"]), expected)

    def test_the_table_names_the_transport_that_was_chosen(self):
        command = "bench barrier --ranks 2 --nodes 2"
        result = ccc(*command.split(), *QUICK, CCC_TRANSPORTS="shm,tcp")
        self.assertIn("2 ranks on this machine, as 2 nodes over tcp\n", result.stdout)

    def test_as_one_rank_of_a_job(self):
        run = ["run", "-n", "3", "--nodes", "2", "--", CCC]
        for device in ("host", "emulator"):
            with self.subTest(device):
                options = f"--launched --transport tcp --device {device} -e 64 --schedule ring"
                report = self.report(f"allreduce {options}", before=run)
                self.assertEqual((report["ranks"], report["nodes"]), (3, 2))
                self.assertEqual(report["results"][0]["in_place"]["schedule"], "ring_allreduce")
        result = ccc(*run, "bench", "barrier", "--launched", "--ranks", "4")
        self.assertIn("--ranks is 4, but the job has 3 ranks", result.stderr)

    def test_namespaces_are_nodes_and_little_crosses_between_them(self):
        options = ["--ccc", CCC, "--size", "8M", "--calls", "1", "--json"]
        for wire, share in (([], 1), (["--wire", "bf16"], 0.5)):
            result = ccc(SLOW_LINK, *options, *wire, program=sys.executable)
            if result.returncode == 77:
                self.skipTest(result.stderr.strip())
            self.assertEqual(result.returncode, 0, result.stderr)
            found = json.loads(result.stdout)
            self.assertEqual((found["nodes"], found["wrong"]), (2, 0))
            for sent in found["payload_bytes"]:
                self.assertTrue(0.99 < sent / (found["size"] * share) < 1.05, found)

    def test_bad_requests_give_one_error(self):
        for command, text in {
            "allreduce": "--ranks",
            "allreduce --ranks 0": "--ranks",
            "allreduce --ranks 2 --wire f64": "choose bf16 or f16",
            "allgather --ranks 2 --wire bf16": "--wire needs a collective that reduces",
            "gossip --ranks 2": "unknown collective 'gossip'",
            "allreduce --ranks 2 -d f8": "unknown type 'f8'",
            "allreduce --ranks 2 -o xor": "unknown operator 'xor'",
            "allreduce --ranks 2 -d f32 -o bxor": "cannot reduce -d f32 with -o bxor",
            "allreduce --ranks 2 -b 4Q": "'4Q' is not a size",
            "allreduce --ranks 2 -b 2K -e 1K": "above the largest",
            "allreduce --ranks 2 -f 1": "--stepfactor",
            "allreduce --ranks 2 -e 1000T": "do not fit",
            "allreduce --ranks 2 --transport pigeon": "--transport",
            "allreduce --ranks 2 --nodes 3": "too many for 2 ranks",
            "allreduce --ranks 2 --nodes 2 --transport shm": "cannot join 2 nodes",
            "allreduce --ranks 2 --nodes 1 --transport tcp": "only used between nodes",
            "allreduce --launched --nodes 2": "--launched",
            "allreduce --launched": "mpirun",
            "allreduce --ranks 2 --device tpu": "--device",
            "reduce --ranks 2 --root 2": "out of range",
            "sendrecv --ranks 2 --schedule ring": "runs no schedule",
            "allreduce --ranks 4 --schedule nonesuch": "nonesuch",
            "allgather --ranks 4 --schedule ring_allreduce": "no schedule for allgather",
            "allreduce --ranks 4 --bundle missing.cccb": "missing.cccb",
        }.items():
            with self.subTest(command):
                result = ccc("bench", *command.split())
                self.assert_error(result, 2, text)
                self.assertEqual(result.stdout, "")


if __name__ == "__main__":
    unittest.main()
