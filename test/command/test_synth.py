"""`ccc synth`, as a user runs it."""

import collections
import fractions
import itertools
import json
import math
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from test_command import CCC, QUICK, Base, ccc

EXAMPLES = Path(__file__).parents[2] / "examples" / "synthesis"
SQUARE = ["--topology", EXAMPLES / "square.xml"]
COLLECTIVES = ("allgather", "reduce_scatter", "allreduce", "broadcast")
LINK_GBS = 20
DGX1_LINKS = {
    **dict.fromkeys([(0, 1), (1, 3), (2, 3), (4, 5), (5, 7), (6, 7), (0, 4), (2, 6)], 2),
    **dict.fromkeys([(0, 2), (0, 3), (1, 2), (4, 6), (4, 7), (5, 6), (1, 5), (3, 7)], 1),
}
# No solver decides this in the time of a test.
HARD = ["allgather", "--topology", "mi250x", "--nodes", "2", "--goal", "latency"]


def width(links, one, other):
    return links.get((min(one, other), max(one, other)), 0)


def narrowest_cut(links, ranks, is_rooted):
    """In links for each byte of the larger buffer, by trying every set of ranks."""
    return min(
        sum(count for pair, count in links.items() if (pair[0] in inside) != (pair[1] in inside))
        * (1 if is_rooted else fractions.Fraction(ranks, size))
        for size in range(1, ranks)
        for inside in itertools.combinations(range(ranks), size)
    )


def sends_in(source, root=None):
    """Each one's sender and receiver, of the file's text."""
    guard = "" if root is None else f"root == {root} and "
    blocks = re.findall(rf"\n  if \({guard}rank == (\d+)\) {{(.*?)\n  }}", source, re.DOTALL)
    return [(int(rank), int(to)) for rank, text in blocks for to in re.findall(r"to \((\d+)", text)]


def busiest(links, sends):
    """The chunks on one link."""
    loads = collections.Counter(sends).items()
    return max(fractions.Fraction(chunks, width(links, *pair)) for pair, chunks in loads)


class Synth(Base):
    def synth(self, *arguments, status=0):
        result = ccc("synth", *arguments, "--json")
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout) | {"progress": result.stderr}

    def describe(self, links, ranks):
        """A node of GPUs with these NVLinks."""
        text = '<system version="1"><cpu numaid="0">'
        for gpu in range(ranks):
            text += f'<pci busid="0000:1{gpu}:00.0"><gpu dev="{gpu}" sm="70">'
            for (one, other), count in links.items():
                if one == gpu:
                    text += f'<nvlink target="0000:1{other}:00.0" count="{count}"/>'
            text += "</gpu></pci>"
        path = self.folder / "node.xml"
        path.write_text(text + "</cpu></system>")
        return ["--topology", path]

    def compile(self, sources, *options):
        bundle = self.folder / "all.cccb"
        files = [self.folder / f"{index}.mlir" for index in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source)
        result = ccc("compile", *files, "-o", bundle, *options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return bundle

    def assert_runs_right(self, bundle, collective, schedule, *options):
        forced = ["--bundle", bundle, "--schedule", schedule]
        result = ccc("bench", collective, *forced, *options, *QUICK, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(json.loads(result.stdout)["wrong"], 0)


class Latency(Synth):
    def ask(self, chunks, steps, rounds, status=0):
        budget = ["--chunks", str(chunks), "--steps", str(steps), "--rounds", str(rounds)]
        return self.synth("allgather", "--topology", "dgx-1", *budget, status=status)

    def test_the_published_schedules_of_dgx1(self):
        for chunks, steps, rounds in ((2, 2, 3), (6, 3, 7)):
            report = self.ask(chunks, steps, rounds)
            self.assertTrue(report["proven"])
            self.assertIn(f"allgather chunks({chunks})", report["source"])
            # The rounds are counted again, from the text and the machine's links.
            by_step = collections.defaultdict(list)
            for rank, text in enumerate(report["source"].split("if (rank")[1:]):
                for step, rows in enumerate(text.split("step {")[1:]):
                    by_step[step] += [(rank, int(to)) for to in re.findall(r"to \((\d+)", rows)]
            self.assertEqual(len(by_step), steps)
            spent = sum(math.ceil(busiest(DGX1_LINKS, sends)) for sends in by_step.values())
            self.assertEqual(spent, rounds)

    def test_what_dgx1_cannot_do(self):
        for budget, reason in (
            ((3, 2, 4), "Z3, unrestricted"),
            ((7, 8, 8), "rounds/chunks is at least 7/6"),
            ((1, 1, 9), "some rank is 2 hops away"),
        ):
            report = self.ask(*budget, status=1)
            self.assertFalse(report["found"])
            self.assertEqual(report["least_rounds_per_chunk"], "7/6")
            self.assertIn(f"does not exist ({reason})", report["progress"])

    def test_searches_the_fewest_rounds_in_the_fewest_steps(self):
        report = self.synth("allgather", "--topology", "dgx-1", "--goal", "latency", "--chunks=2")
        self.assertEqual((report["steps"], report["rounds"], report["cut_short"]), (2, 3, False))
        self.assertAlmostEqual(report["fraction_of_bound"], (7 / 6) / (3 / 2), places=5)

    def test_a_missing_z3(self):
        for library in (self.folder / "libz3.so", "libm.so.6"):
            result = ccc("synth", "allgather", *SQUARE, "--goal", "latency", "--z3", library)
            self.assert_error(result, 1, "needs Z3: ")
            self.assertIn("install the package libz3-4", result.stderr)
            self.assertTrue(self.synth("allgather", *SQUARE, "--size=1M", "--z3", library)["found"])


class Bandwidth(Synth):
    def test_random_nodes_reach_their_narrowest_cut_in_every_layout(self):
        chance = random.Random(9)
        for collective in COLLECTIVES * 2:
            ranks = chance.randint(3, 6)
            pairs = [(chance.randrange(rank), rank) for rank in range(1, ranks)]
            pairs += chance.sample(list(itertools.combinations(range(ranks), 2)), ranks)
            links = {pair: chance.randint(1, 3) for pair in pairs}
            with self.subTest(collective=collective, links=links):
                node = self.describe(links, ranks)
                report = self.synth(collective, *node, "--gpu-links-only", "--size", "1M")
                self.assertTrue(report["proven"])
                tried = re.findall(r"a lane for .*", report["progress"])
                self.assertGreater(len(tried), 1)
                for line in tried:
                    self.assertIn("GB/s simulated", line)
                is_rooted = collective == "broadcast"
                rates = [
                    LINK_GBS * report["trees"] / busiest(links, sends_in(report["source"], root))
                    for root in (range(ranks) if is_rooted else [None])
                ]
                self.assertAlmostEqual(report["algbw"], float(rates[0]), places=4)
                bound = float(LINK_GBS * narrowest_cut(links, ranks, is_rooted))
                if collective == "allreduce":
                    self.assertLessEqual(report["algbw"], report["bound_algbw"])
                    self.assertGreater(rates[0], 0.997 * bound / 2)
                else:
                    self.assertAlmostEqual(report["bound_algbw"], bound, places=4)
                    self.assertGreater(min(rates), 0.997 * bound)

    def test_the_simulator_finds_99_percent_of_the_bound(self):
        """One of each layout. bench/synthesis.py has all the shipped nodes."""
        for collective, job, layout in (
            ("reduce_scatter", ["--topology", "dgx-1"], "a lane for each hop and parent"),
            ("allreduce", ["--topology", "dgx-h100"], "a lane for each hop, and two at the root"),
            ("allgather", ["--topology", "dgx-a100", "--nodes", "2"], "a lane for each hop"),
        ):
            report = self.synth(collective, *job)
            self.assertEqual(report["layout"], layout)
            self.assertGreater(report["simulated_fraction_of_bound"], 0.99)
        bundle = self.compile([report["source"]], "--ranks", "16", "--nodes", "2")
        result = ccc("simulate", collective, *job, "--bundle", bundle, "--size", "16G", "--json")
        [played] = json.loads(result.stdout)["results"]
        self.assertEqual(played["schedule"], "bandwidth_allgather")
        self.assertAlmostEqual(
            played["fraction_of_bound"], report["simulated_fraction_of_bound"], places=5
        )

    def test_keeps_to_the_chunks_and_lanes_that_are_asked_for(self):
        asked = ["--chunks", "2", "--lanes", "2", "--size", "1M", "--name", "mine"]
        source = self.synth("allreduce", "--topology", "dgx-1", *asked)["source"]
        self.assertIn("@mine(%in, %out) allreduce chunks(16)", source)
        self.assertLessEqual(max(text.count("lane @") for text in source.split("if (rank")), 2)


class Schedules(Synth):
    def test_every_collective_and_goal_runs_right(self):
        """On two nodes, one of which has a rank less."""
        job = ["--ranks", "5", "--nodes", "2"]
        kinds = {
            "short": ["--goal", "latency", "--chunks", "2"],
            "long": ["--chunks", "3", "--size", "16M"],
            "lean": ["--chunks", "3", "--size", "1M", "--lanes", "2"],
        }
        cases = list(itertools.product(COLLECTIVES, kinds))
        sources = [
            self.synth(
                collective, "--topology", "dgx-1", *job, *kinds[kind], f"--name={kind}_{collective}"
            )["source"]
            for collective, kind in cases
        ]
        bundle = self.compile(sources, *job)
        for collective, kind in cases:
            with self.subTest(collective=collective, kind=kind):
                call = ["-b", "100", "-e", "1M", "-f", "100", "--root", "3", "-o", "avg"]
                self.assert_runs_right(bundle, collective, kind, *job, *call)

    def test_the_example_is_current_and_runs_right(self):
        def code(text):
            return text[text.index("\nsched.") :]

        source = (EXAMPLES / "square_allgather.mlir").read_text()
        self.assertEqual(code(ccc("synth", "allgather", *SQUARE).stdout), code(source))
        bundle = self.compile([source], "--target", "emulator", "--straight", "none")
        for device in ("host", "emulator"):
            call = ["--ranks", "4", "--device", device, "-e", "64K", "-f", "64"]
            self.assert_runs_right(bundle, "allgather", "bandwidth", *call)

    def test_a_files_name_stays_in_its_comment(self):
        path = self.folder / "a\nsched.algorithm\r\u00e9.xml"
        shutil.copy(EXAMPLES / "square.xml", path)
        report = self.synth("allgather", "--topology", path, "--size", "1M")
        self.assertTrue(report["proven"])
        self.assertIn("a?sched.algorithm???.xml", report["source"])

    def test_says_when_nothing_has_proven_it(self):
        (self.folder / "lib").symlink_to(CCC.parents[1] / "lib")
        (self.folder / "bin").mkdir()
        alone = shutil.copy(CCC, self.folder / "bin")
        result = ccc("synth", "allgather", *SQUARE, program=alone, PATH="")
        self.assertIn("sched.algorithm", result.stdout)
        self.assertIn("Not proven, for want of ccc-compiler", result.stderr)


class Progress(Synth):
    def test_the_time_limit_gives_the_best_so_far(self):
        for goal in ("latency", "bandwidth"):
            report = self.synth("broadcast", "--topo", "dgx-1", "--goal", goal, "--time-limit", "0")
            self.assertTrue(report["cut_short"] and report["proven"])
            self.assertLess(report["fraction_of_bound"], 0.5)
        budget = ["--chunks", "6", "--steps", "3", "--rounds", "7", "--time-limit", "0", "-q"]
        result = ccc("synth", "allgather", "--topology", "dgx-1", *budget)
        self.assert_error(result, 1, "(6,3,7) is undecided (out of time)")

    def test_a_terminal_shows_the_task_and_an_interrupt_keeps_the_best(self):
        output = self.folder / "best.mlir"
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [CCC, "synth", *HARD, "-o", output]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as run:
            os.close(terminal)
            shown = b""
            while not re.search(rb"\r +[\d.]+ s  \(.*Z3.* s left\)", shown):
                shown += os.read(screen, 4096)
            run.send_signal(signal.SIGINT)
            self.assertIn("this is the best so far.\nProven", run.communicate()[0])
        self.assertEqual(run.returncode, 0)
        self.assertIn("@latency_allgather", output.read_text())


class BadInput(Synth):
    def test_a_disconnected_topology(self):
        islands = self.describe({(0, 1): 1, (2, 3): 1}, 4)
        self.assert_error(
            ccc("synth", "allgather", *islands, "--gpu-links-only"),
            2,
            "disconnected: no NVLink or XGMI link leads from ranks 0-1 to ranks 2-3",
        )
        self.assert_error(
            ccc("synth", "allgather", *islands, "--nodes", "2"), 2, "has no NIC, so nothing joins"
        )
        self.assertTrue(self.synth("allgather", *islands, "--size", "1M")["proven"])

    def test_refuses_before_it_searches(self):
        output = self.folder / "kept.mlir"
        output.write_text("kept")
        for arguments, text in (
            (["alltoall"], "cannot synthesise alltoall"),
            (["allgather", "--ranks", "1"], "2 to 64 ranks, not 1"),
            (["allgather", "--nodes", "9"], "2 to 64 ranks, not 72"),
            (["allgather", "--nodes", "8", "--chunks", "5"], "at most 4 for 64 ranks"),
            (["allgather", "--goal", "bandwidth", "--steps", "2"], "are for --goal latency"),
            (["allgather", "--steps", "2", "--lanes", "2"], "is for --goal bandwidth"),
            (["allgather", "--device", "host", "--gpu-links-only"], "needs ranks on GPUs"),
            (["allgather", "--name", "a b"], "--name takes letters"),
            (["allgather", "--size", "2T"], "at most 1T"),
            (["allgather", "--time-limit", "nan"], "--time-limit"),
            (["broadcast", "--root", "8"], "with root 8"),
        ):
            with self.subTest(arguments):
                result = ccc("synth", *arguments, "--topology", "dgx-1", "-o", output)
                self.assert_error(result, 2, text)
        self.assertEqual(output.read_text(), "kept")
        node = self.describe({(0, 1): 1}, 2)
        for path, text in (
            (self.folder, "it is a folder"),
            (self.folder / "absent" / "file.mlir", "No such file"),
            (node[1], "it is the topology"),
        ):
            self.assert_error(ccc("synth", "allgather", *node, "-o", path), 2, text)


if __name__ == "__main__":
    unittest.main()
