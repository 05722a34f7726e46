"""`ccc import` and `--allow-unequal-bits`, as a user runs them."""

import json
import os
import re
import unittest
from pathlib import Path

from msccl import ROOTED, Algo, Place, RandomAlgo
from test_command import Base, ccc

PROJECT = Path(__file__).resolve().parents[2]
RING = (PROJECT / "examples" / "msccl_ring.xml").read_text()
PUBLIC = PROJECT.parent / "shared" / "data" / "msccl"
WITHDRAWN = "rccl-allreduce-1step-4n-ll-1pass.xml"
# The larger public files take the emulator seconds each.
EMULATE_ALL = "EMULATE_ALL" in os.environ


def edited(old, new, text=RING):
    """Replaces the first `old`, which in the ring is on GPU 0."""
    if old not in text:
        raise ValueError(old)
    return text.replace(old, new, 1)


def own_term_first():
    """An allreduce in which each rank adds the others' inputs to its own."""
    algo = Algo("allreduce", 3)
    for gpu in range(3):
        algo.copy(Place(gpu, "i", 0), Place(gpu, "o", 0), 1)
        for peer in sorted({0, 1, 2} - {gpu}):
            algo.copy(Place(peer, "i", 0), Place(gpu, "s", peer), 1)
            algo.step("re", 1, Place(gpu, "s", peer), Place(gpu, "o", 0), gpu=gpu)
    return algo.xml()


class Importing(Base):
    def succeed(self, *arguments, **environment):
        result = ccc(*arguments, **environment)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def report(self, *arguments, **environment):
        return json.loads(self.succeed(*arguments, "--json", **environment).stdout)

    def write(self, xml, name="mine"):
        path = self.folder / f"{name}.xml"
        path.write_bytes(xml if isinstance(xml, bytes) else xml.encode())
        return path

    def imported(self, xml, *options, name="mine"):
        schedule = self.folder / f"{name}.mlir"
        self.succeed("import", self.write(xml, name), "-o", schedule, *options)
        return schedule

    def compiled(self, *arguments):
        bundle = self.folder / "mine.cccb"
        self.succeed("compile", *arguments, "-o", bundle)
        return bundle

    def bench(self, bundle, collective, ranks, size, *options, **environment):
        """Runs checked calls, and returns the schedules that ran out of place and in place."""
        call = [collective, "--ranks", str(ranks), "-b", str(size), "-e", str(size), *options]
        report = self.report(
            "bench", *call, "--bundle", bundle, "-n", "1", "-w", "0", **environment
        )
        (row,) = report["results"]
        calls = [row[placement] for placement in ("out_of_place", "in_place") if row[placement]]
        self.assertEqual({each["wrong"] for each in calls}, {0})
        return [each["schedule"] for each in calls]


class Translation(Importing):
    def test_the_example_runs_on_the_host_and_on_the_emulator(self):
        schedule = self.imported(RING)
        self.assertEqual(re.findall(r"lane @(\w+)", schedule.read_text()), ["tb0", "tb1"])
        bundle = self.compiled(schedule, "--target", "emulator")
        for options in ([], ["-o", "avg"], ["--nodes", "2"], ["--device", "emulator"]):
            self.assertEqual(self.bench(bundle, "allreduce", 3, 40004, *options), ["mine"] * 2)

    def test_random_right_algorithms_are_proven_and_run(self):
        algos = {f"seed{seed}": RandomAlgo(seed) for seed in range(48)}
        schedules = [self.imported(algo.xml(), name=name) for name, algo in algos.items()]
        bundle = self.folder / "all.cccb"
        self.assertEqual(self.succeed("compile", *schedules, "-o", bundle).stderr, "")
        for name, algo in list(algos.items())[:8]:
            other_root = str((algo.root + 1) % algo.ranks)
            root = ["--root", other_root] if algo.collective in ROOTED else []
            self.bench(bundle, algo.collective, algo.ranks, 300028, "--schedule", name, *root)

    def test_wrong_algorithms_are_refuted(self):
        for old, new, text in (
            ('depid="0" deps="2"', 'depid="-1" deps="-1"', "rank 1's %out[0] is wrong"),
            ('type="rrc"', 'type="r"', "is wrong"),
            ('type="rcs" srcbuf="i" srcoff="2" dstbuf="i" dstoff="2"', 'type="nop"', "waits for"),
        ):
            result = ccc("check", self.imported(edited(old, new)))
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn(text, result.stderr)

    def test_a_cycle_of_waits_gets_a_warning_and_is_refuted(self):
        cycle = edited('depid="-1" deps="-1"', 'depid="1" deps="0"')
        cycle = edited('deps="2" hasdep="0"', 'deps="2" hasdep="1"', cycle)
        result = self.succeed("import", self.write(cycle), "-o", self.folder / "s.mlir")
        self.assertIn("mine.xml:12:7: <step> never runs, because of a cycle", result.stderr)
        result = ccc("check", self.folder / "s.mlir")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("deadlocks", result.stderr)

    def test_both_spellings_give_one_schedule(self):
        algo = RandomAlgo(2)
        places = {"inplace": int(algo.in_place), "outofplace": int(not algo.in_place)}
        rccl = algo.xml(coll="reducescatter", minBytes=0, maxBytes=0, nthreadblocks=4, **places)
        self.assertIn('coll="reduce_scatter"', algo.xml())
        self.assertEqual(self.imported(rccl).read_text(), self.imported(algo.xml()).read_text())

    def test_the_way_a_file_was_saved_does_not_matter(self):
        clean = self.imported(RING).read_text()
        for xml in (
            "\ufeff" + RING.replace("\n", "\r\n"),
            '\n\n<?xml version="1.0"?>\n' + RING.replace("\n", "\n\n"),
            '\ufeff\n<?xml version="1.0"?>\n' + RING,
            RING.encode("utf-16"),
            RING.upper().replace("RING", "ring").replace("SIMPLE", "Simple"),
            RING.replace('cnt="1"', "cnt=' 1 '"),
            edited("</gpu>", '<tb id="2" send="-1" recv="-1" chan="-1"/></gpu>'),
        ):
            self.assertEqual(self.imported(xml).read_text(), clean)

    def test_a_name_in_the_file_stays_a_comment(self):
        schedule = self.imported(edited('name="ring"', 'name="a&#10;sched.import &quot;b&quot;"'))
        self.succeed("check", schedule)

    def test_a_copy_element_is_a_copy_only_out_of_place(self):
        algo = Algo("allgather", 2)
        for gpu in range(2):
            algo.copy(Place(gpu, "o", gpu), Place(1 - gpu, "o", gpu), 1)
        self.assertEqual(ccc("check", self.imported(algo.xml())).returncode, 1)
        self.succeed("check", self.imported(algo.xml(inplace=1)))
        copying = re.sub(r'<gpu id="(\d)".*', r'\g<0><copy i_off="0" o_off="\1"/>', algo.xml())
        self.succeed("check", self.imported(copying))

    def test_options_name_a_custom_collective(self):
        algo = Algo("broadcast", 2)
        for gpu in range(2):
            algo.copy(Place(1, "i", 0), Place(gpu, "o", 0), 1)
        xml = algo.xml(coll="custom")
        self.assert_error(ccc("import", self.write(xml)), 2, "say which with --collective")
        options = ["--collective", "broadcast", "--name", "cast"]
        self.assertEqual(ccc("check", self.imported(xml, *options)).returncode, 1)
        result = self.succeed("check", self.imported(xml, *options, "--root", "1"))
        self.assertIn("@cast: proven for 2 ranks", result.stdout)


class Selection(Importing):
    def test_the_size_range_and_the_rank_count_steer_it(self):
        huge = edited('minBytes="1024" maxBytes="65536"', 'minBytes="131072" maxBytes="0"')
        bundle = self.compiled(self.imported(RING), self.imported(huge, name="huge"))

        def chosen(size, ranks=3):
            name = self.bench(bundle, "allreduce", ranks, size)[0]
            return name if name in ("mine", "huge") else "built in"

        self.assertEqual(
            [chosen(size) for size in (1020, 1024, 65536, 65540, 131072)],
            ["built in", "mine", "mine", "built in", "huge"],
        )
        self.assertEqual(chosen(4096, ranks=2), "built in")

    def test_the_range_is_of_the_larger_buffer_and_may_pass_4_gib(self):
        algo = Algo("allgather", 2, in_place=True)
        for gpu in range(2):
            algo.copy(Place(gpu, "i", 0), Place(1 - gpu, "o", gpu), 1)
        bundle = self.compiled(self.imported(algo.xml(minBytes=4096, maxBytes=2**33)))
        for size, is_chosen in (("2K", False), ("4K", True), ("8G", True), ("9G", False)):
            call = ["allgather", "--ranks", "2", "--size", size, "--bundle", bundle]
            first = self.report("explain", *call)["results"][0]["candidates"][0]
            self.assertEqual(first["schedule"] == "mine", is_chosen, size)

    def test_a_file_for_distinct_buffers_gets_them_in_a_call_in_place(self):
        algo = Algo("alltoall", 3)
        for sender in range(3):
            for taker in range(3):
                algo.copy(Place(sender, "i", taker), Place(taker, "o", sender), 1)
        bundle = self.compiled(self.imported(algo.xml()))
        self.assertFalse(self.report("inspect", bundle)["schedules"][0]["worksInPlace"])
        self.assertEqual(self.bench(bundle, "alltoall", 3, "1M"), ["mine"] * 2)
        result = ccc("check", self.imported(algo.xml(inplace=1, outofplace=1)))
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("in place, rank 0 has a race", result.stderr)

    def test_no_channel_renumbers_the_gpus(self):
        result = self.succeed("compile", self.imported(RING), "--emit", "plan")
        self.assertIn("requires(size(sorted) == 3)", result.stdout)


class UnequalBits(Importing):
    def test_both_orders_are_shown_and_no_bundle_is_written(self):
        result = ccc("compile", self.imported(own_term_first()), "-o", self.folder / "b.cccb")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("rank 0 holds final((r0 + r1) + r2)", result.stderr)
        self.assertIn("rank 2 holds final((r0 + r2) + r1)", result.stderr)
        self.assertIn("--allow-unequal-bits", result.stderr)
        self.assertFalse((self.folder / "b.cccb").exists())

    def test_the_bundle_records_the_flag_for_the_schedules_that_need_it(self):
        schedules = self.imported(own_term_first()), self.imported(RING, name="even")
        result = self.succeed("check", *schedules, "--allow-unequal-bits")
        self.assertEqual(result.stderr.count("warning: "), 1)
        bundle = self.compiled(*schedules, "--allow-unequal-bits")
        report = self.report("inspect", bundle)
        self.assertIn("--allow-unequal-bits", report["options"])
        self.assertEqual([each["allowsUnequalBits"] for each in report["schedules"]], [True, False])
        self.assertRegex(self.succeed("inspect", bundle).stdout, "equal bits +no: ")
        # The library has to prove this shape itself.
        self.assertEqual(self.bench(bundle, "allreduce", 3, "1M", "--channels", "5"), ["mine"] * 2)
        self.assertNotIn("mine", self.bench(bundle, "allreduce", 3, "1M", CCC_REPRODUCIBLE="1"))

    def test_the_flag_excuses_nothing_else(self):
        last = own_term_first().rpartition('type="re"')
        schedule = self.imported(last[0] + 'type="cpy"' + last[2])
        result = ccc("check", schedule, "--allow-unequal-bits")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("is wrong", result.stderr)


class BadInput(Importing):
    def assert_refused(self, xml, text):
        output = self.folder / "out.mlir"
        output.write_text("earlier")
        self.assert_error(ccc("import", self.write(xml), "-o", output), 2, f"mine.xml:{text}")
        self.assertEqual(output.read_text(), "earlier")

    def test_bounds(self):
        offset = "12:7: <step> has an offset out of bounds: "
        count = "12:7: <step> has a count out of bounds: "
        for old, new, text in (
            (
                'srcoff="2"',
                'srcoff="3"',
                offset + 'srcoff="3", but the input of GPU 0 has 3 chunks',
            ),
            ('srcoff="2"', 'srcoff="-1"', offset + 'srcoff="-1"'),
            ('srcoff="2"', 'srcoff="4294967296"', offset + 'srcoff="4294967296"'),
            ('srcbuf="i"', 'srcbuf="s"', offset + 'srcoff="2", but the scratch of GPU 0 has 0'),
            ('cnt="1"', 'cnt="2"', count + 'cnt="2" from srcoff="2", but the input of GPU 0 has 3'),
            ('cnt="1"', 'cnt="0"', count + 'cnt="0"'),
        ):
            self.assert_refused(edited(old, new), text)

    def test_dangling_dependencies(self):
        for old, new, text in (
            ('depid="0"', 'depid="7"', 'depid="7", but GPU 0 has no such <tb>'),
            ('deps="2"', 'deps="3"', 'deps="3", but <tb> 0, of line 11, has 3 steps'),
            (
                'hasdep="1"',
                'hasdep="0"',
                'deps="2", but <tb> 0, of line 11, has no step with hasdep',
            ),
        ):
            self.assert_refused(edited(old, new), f"17:7: <step> has a dangling dependency: {text}")

    def test_wrong_elements_and_attributes(self):
        for old, new, text in (
            (' ngpus="3"', "", "8:1: <algo> lacks the attribute ngpus"),
            ('ngpus="3"', 'ngpus="4"', '8:1: <algo> has ngpus="4", but no <gpu> with id="3"'),
            ('ngpus="3"', 'ngpus="1025"', '8:1: <algo> has ngpus="1025"; the range is 1 to 1024'),
            ('inplace="1"', 'inplace="0"', "8:1: <algo> is neither inplace nor outofplace"),
            ('"65536"', '"512"', '8:1: <algo> has minBytes="1024", which is more than'),
            ('<gpu id="1"', '<gpu id="0"', '22:3: <gpu> has id="0", as does the one of line 10'),
            ('send="1"', 'send="0"', '11:5: <tb> has send="0", which is its own GPU'),
            ('send="1"', 'send="-1"', '12:7: <step> has type="s", but its <tb> has no send peer'),
            ('chan="0"', 'chan="-1"', '11:5: <tb> has chan="-1"; the range is 0 to 255'),
            ('chan="1"', 'chan="0"', "16:5: <tb> sends to GPU 1 on chan 0, as does the one of"),
            ('type="s"', 'type="put"', '12:7: <step> has type="put"; the types are s, r, '),
            ('cnt="1"', 'cnt="1.5"', '12:7: <step> has cnt="1.5", which is not a whole number'),
            ('s="1" type', 's="2" type', '13:7: <step> has s="2", but is step 1 of its <tb>'),
            ('"allreduce"', '"alltoall"', '13:7: <step> has type="rrs", but alltoall does not'),
            ("<step", "<op", "12:7: <op> cannot be inside <tb>"),
            ("<algo", "<system", "8:1: <system> is the root, but that of an MSCCL file is <algo>"),
            ("</tb>", "</gpu>", "15:7: malformed XML: mismatched tag, in the tag </gpu>; the <tb>"),
            ("<algo", '<!DOCTYPE a [<!ENTITY b "c">]><algo', "8:13: <!DOCTYPE> is not allowed"),
        ):
            self.assert_refused(edited(old, new), text)

    def test_truncated_files(self):
        self.assert_refused("", "1:1: the file has no <algo> element")
        self.assert_refused(
            RING[: RING.index("rrs")],
            "13:7: the file is truncated, in the tag <step>; the <tb> of line 11 is not closed",
        )
        for end in range(RING.index("<algo") + 5, len(RING) - 1, 61):
            result = ccc("import", self.write(RING[:end]))
            self.assertEqual(result.returncode, 2)
            self.assertRegex(result.stderr, r"mine.xml:\d+:\d+: the file is truncated.*<\w+>")

    def test_bad_usage(self):
        xml = self.write(RING)
        for arguments, text in (
            ([self.folder / "absent.xml"], "absent.xml"),
            ([xml, "-o", xml], "is the XML file itself"),
            ([xml, "-o", self.folder / "absent" / "s.mlir"], "s.mlir"),
            ([xml, "--name", "My ring"], "such as my_ring"),
            ([xml, "--collective", "barrier"], "cannot describe 'barrier'"),
            ([xml, "--root", "1"], "takes no --root"),
            ([xml, "--json"], "needs -o"),
        ):
            self.assert_error(ccc("import", *arguments), 2, text)

    def test_json(self):
        result = ccc("import", self.write("<algo>"), "-o", self.folder / "s.mlir", "--json")
        self.assertEqual(result.returncode, 2)
        self.assertIn("lacks the attribute ngpus", json.loads(result.stdout)["error"])


@unittest.skipUnless(PUBLIC.is_dir(), f"the public MSCCL files are not in {PUBLIC}")
class PublicFiles(Importing):
    def test_the_withdrawn_allreduce_is_refuted_with_both_orders(self):
        result = ccc("check", self.imported((PUBLIC / WITHDRAWN).read_bytes()))
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("rank 0 holds final(r0 + r1 + r2 + r3)", result.stderr)
        self.assertIn("rank 2 holds final(r0 + r2 + r1 + r3)", result.stderr)

    def test_only_that_one_needs_the_flag_and_all_run(self):
        files = {self.folder / f"{path.stem}.mlir": path for path in sorted(PUBLIC.glob("*.xml"))}
        algos = [self.report("import", path, "-o", output) for output, path in files.items()]
        bundle = self.compiled(*files, "--allow-unequal-bits", "--target", "emulator")
        self.assertEqual(
            [each["allowsUnequalBits"] for each in self.report("inspect", bundle)["schedules"]],
            [path.name == WITHDRAWN for path in files.values()],
        )
        for algo in algos:
            call = [bundle, algo["collective"], algo["ranks"], 5004, "--schedule", algo["name"]]
            with self.subTest(algo["name"]):
                self.bench(*call)
                if algo["steps"] < 400 or EMULATE_ALL:
                    self.bench(*call, "--device", "emulator", "--out-of-place")


if __name__ == "__main__":
    unittest.main()
