"""`ccc draw` on schedules, as a user runs it."""

import json
import re
import subprocess
import unittest
import xml.etree.ElementTree as ET

from test_command import EXAMPLE, Base, ccc

ROOT = EXAMPLE.parents[1]
RING = ROOT / "examples" / "ring_allgather.mlir"
WRONG = ROOT / "examples" / "wrong"
SVG = "{http://www.w3.org/2000/svg}"
RED = "#d1152b"
MARKUP = "<script>&\"']]>"


def points_of(shape):
    if shape.tag == SVG + "rect":
        x, y = float(shape.get("x")), float(shape.get("y"))
        return [(x, y), (x + float(shape.get("width")), y + float(shape.get("height")))]
    if shape.tag == SVG + "text":
        return [(float(shape.get("x")), float(shape.get("y")))]
    pairs = re.findall(r"(-?\d+),(-?\d+)", shape.get("d") or shape.get("points") or "")
    return [(int(x), int(y)) for x, y in pairs]


class Picture:
    def __init__(self, svg):
        self.root = ET.fromstring(svg)
        self.texts = [text.text for text in self.root.iter(SVG + "text")]
        self.prose = " ".join(self.texts)
        self.groups = {group[0].text: group for group in self.root.iter(SVG + "g")}

    def strays(self):
        """The points that lie outside it."""
        width, height = int(self.root.get("width")), int(self.root.get("height"))
        points = [point for shape in self.root.iter() for point in points_of(shape)]
        return [(x, y) for x, y in points if not (0 <= x <= width and 0 <= y <= height)]

    def cells(self):
        """The data of each rank and step, as their tooltips have it."""
        cells = {}
        for tip in self.groups:
            place, *data = tip.split("; ")
            rank, step = map(int, re.match(r"rank (\d+), \w+ (\d+)", place).groups())
            cells.setdefault((rank, step), []).extend(data)
        return cells

    def cell_at(self, point):
        def distance(tip):
            corners = [each for chip in self.groups[tip] for each in points_of(chip)]
            return min(abs(x - point[0]) + abs(y - point[1]) for x, y in corners)

        return tuple(map(int, re.findall(r"\d+", min(self.groups, key=distance))[:2]))

    def arrows(self, red):
        """From a rank and step to another. Those of the key are level and short."""
        curves = [
            points_of(path)
            for path in self.root.iter(SVG + "path")
            if "C" in path.get("d") and (path.get("stroke") == RED) == red
        ]
        ends = [(each[0], each[-1]) for each in curves if each[0] != each[1]]
        return sorted((self.cell_at(start), self.cell_at(end)) for start, end in ends)


class PictureCase(Base):
    def picture(self, *arguments, status=0, **environment):
        result = ccc(*arguments, **environment)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(bool(result.stderr), bool(status), result.stderr)
        picture = Picture(result.stdout)
        self.assertEqual(picture.strays(), [])
        return picture

    def file(self, name, text):
        path = self.folder / name
        path.write_bytes(text.encode(errors="surrogateescape"))
        return path

    def assert_only_shapes(self, picture):
        tags = {element.tag.removeprefix(SVG) for element in picture.root.iter()}
        self.assertLessEqual(
            tags, {"svg", "title", "g", "rect", "circle", "polygon", "path", "text"}
        )


class Draw(PictureCase):
    def draw(self, *arguments, **options):
        return self.picture("draw", *arguments, **options)

    def test_a_ring_passes_each_chunk_on(self):
        picture = self.draw(RING, "--only", "steps")
        self.assertIn("allgather on 4 ranks; proven", picture.texts)
        places = [(rank, step) for rank in range(4) for step in range(4)]
        self.assertEqual(
            picture.cells(),
            {(r, s): [f"chunk {(r - s) % 4} of rank {(r - s) % 4}"] for r, s in places},
        )
        self.assertEqual(
            picture.arrows(red=False), [((r, s), ((r + 1) % 4, s + 1)) for r, s in places if s < 3]
        )
        colours = {
            (tip.split("; ")[1], group[1].get("fill")) for tip, group in picture.groups.items()
        }
        self.assertEqual((len(colours), len({colour for _, colour in colours})), (4, 4))

    def test_every_built_in_schedule_shows_its_result(self):
        for schedule in json.loads(ccc("inspect", "--json").stdout)["schedules"]:
            with self.subTest(schedule["name"]):
                picture = self.draw(schedule["name"], "--ranks", "4")
                self.assertRegex(picture.prose, "Simulated timeline|No timeline: .* it forwards")
                self.assertNotRegex(picture.prose, "never|mixed up")
                cells = picture.cells().items()
                seen = {each for (rank, _), data in cells if rank == 0 for each in data}
                sources = {each.partition(" of ")[2] for each in seen}
                if "reduce" in schedule["collective"]:
                    self.assertRegex("\n".join(sources), "ranks 0(, 1, 2, | to |-)3")
                elif re.search("gather|alltoall", schedule["collective"]):
                    self.assertLessEqual({"rank 1", "rank 2", "rank 3"}, sources)

    def test_a_deadlock_is_a_cycle(self):
        picture = self.draw(WRONG / "receive_first.mlir", status=1)
        self.assertIn("Refuted: with 3 ranks, rank 0 deadlocks in step 1", picture.texts)
        self.assertIn("receive_first.mlir:8: %got = recv from (rank - 1)", picture.texts)
        self.assertEqual(picture.arrows(red=True), [((r, 1), ((r - 1) % 3, 1)) for r in range(3)])
        self.assertNotIn("timeline", picture.prose)

    def test_a_wrong_result_has_its_path(self):
        picture = self.draw(WRONG / "off_by_one.mlir", status=1)
        self.assertEqual(picture.arrows(red=True), [((2, 1), (0, 2))])
        self.assertEqual(picture.cells()[2, 1], ["chunk 0 and chunk 1 of ranks 1, 2"])
        self.assertIn("rank 2 added it here, in step 1 (%k = 2)", picture.texts)

    def test_every_kind_of_refutation_is_drawn_as_it_is_printed(self):
        files = sorted((ROOT / "test" / "lit" / "refute").glob("*.mlir"))
        for kind in (
            "deadlock-lanes",
            "equal-bits",
            "extents",
            "forbidden",
            "race",
            "uninitialised",
            "unmatched",
        ):
            with self.subTest(kind):
                result = ccc("draw", next(file for file in files if file.name.startswith(kind)))
                self.assertEqual(result.returncode, 1)
                picture = Picture(result.stdout)
                self.assertEqual(picture.strays(), [])
                for message in re.findall(r"(?:error|note): (?!if that is)(.*)", result.stderr):
                    self.assertIn(message, picture.prose)
                self.assertIn(
                    RED, [frame.get("stroke") for frame in picture.root.iter(SVG + "rect")]
                )

    def test_nodes_and_lanes_are_named(self):
        stages = self.draw(ROOT / "examples" / "by_rail.mlir", "--ranks", "6", "--nodes", "3")
        self.assertLessEqual({"node 2", "rank 5", "stage.2"}, set(stages.texts))
        self.assertIn("6 GPUs on 3 nodes", stages.prose)
        self.assertRegex(self.draw("double_tree_allreduce").prose, r"lane double_tree_\S+ D ")

    def test_very_many_lanes_share_a_line(self):
        lanes = [f"lane @l{i} {{ step {{ store %in[{i}], %out[{i}] }} }}" for i in range(49)]
        head = "sched.algorithm @wide(%in, %out) broadcast chunks(49) requires(size == 1)"
        picture = self.draw(self.file("wide.mlir", f"{head} {{ {' '.join(lanes)} }}"))
        self.assertIn("share its line", picture.prose)
        self.assertEqual(len(picture.groups), 1)
        self.assertIn("+34", picture.texts)

    def test_the_timeline_has_the_simulator_s_time(self):
        job = ["--ranks", "8", "--topology", "dgx-1"]
        picture = self.draw("ring_allreduce", *job, "--size", "4M", "--only", "timeline")
        request = ["--schedule", "ring_allreduce", "-b", "4M", "-e", "4M", "--json"]
        (result,) = json.loads(ccc("simulate", "allreduce", *job, *request).stdout)["results"]
        self.assertIn(f"Simulated timeline: {result['time_us']:.3g} µs for 4 MiB", picture.texts)
        self.assertEqual(picture.cells(), {})

    def test_the_fewest_and_the_most_ranks(self):
        self.assertIn("rank 0", self.draw("one_shot_allreduce", "--ranks", "1").texts)
        picture = self.draw("knomial_gather:radix=2", "--ranks", "64", "--root", "63")
        self.assertIn("gather on 64 ranks, root 63, radix = 2; proven", picture.texts)
        self.assertIn("more chunks", picture.texts)

    def test_a_schedule_is_found_in_a_bundle(self):
        bundle = ROOT / "test" / "lit" / "Inputs" / "release-0.1.cccb"
        name = json.loads(ccc("inspect", bundle, "--json").stdout)["schedules"][0]["name"]
        cells = self.draw(bundle).cells()
        self.assertTrue(cells)
        self.assertEqual(self.draw(name.upper(), "--bundle", bundle).cells(), cells)
        self.assertEqual(self.draw(name, CCC_BUNDLES=str(bundle)).cells(), cells)

    def test_accepted_unequal_bits_are_not_called_simply_proven(self):
        source = ROOT / "test" / "lit" / "refute" / "equal-bits-own-first.mlir"
        bundle = self.folder / "unequal.cccb"
        ccc("compile", source, "--ranks", "3", "--allow-unequal-bits", "-o", bundle)
        self.assertIn("proven, but its ranks may get unequal bits", self.draw(bundle).prose)

    def test_the_refuted_schedule_of_a_file_comes_first(self):
        both = self.file("both.mlir", RING.read_text() + (WRONG / "receive_first.mlir").read_text())
        self.assertIn("@receive_first", self.draw(both, status=1).texts)
        self.assertIn("@my_allgather", self.draw(both, "--schedule", "my_allgather").texts)

    def test_a_file_from_windows_draws_the_same(self):
        source = WRONG / "off_by_one.mlir"
        copy = self.file(source.name, "\ufeff" + source.read_text().replace("\n", "\r\n"))
        self.assertEqual(self.draw(copy, status=1).texts, self.draw(source, status=1).texts)

    def test_users_text_stays_text(self):
        name = MARKUP.replace('"', "\\22")
        source = (WRONG / "receive_first.mlir").read_text()
        source = source.replace("(rank - 1)", f"(rank - 1) // {MARKUP} é")
        source = (
            source.replace(
                "  step { store %in[0], %out[rank] }\n",
                f'  lane @"{name}" {{ step {{ store %in[0], %out[rank] }} }} lane @rest {{\n',
            )
            + "}"
        )
        picture = self.draw(self.file(f"{MARKUP}\x01.mlir", source), status=1)
        self.assert_only_shapes(picture)
        self.assertIn(f"{MARKUP}?.mlir:8: %got = recv from (rank - 1) // {MARKUP} é", picture.texts)
        self.assertIn(f"lane {MARKUP}", picture.texts)

    def test_bad_input_leaves_the_output_alone(self):
        output = self.file("old.svg", "old")
        for arguments, text in (
            (["rnig_allreduce"], "no file, node or schedule"),
            (["ring"], "may be any of"),
            ([self.folder / "absent.mlir"], "absent.mlir"),
            ([self.file("empty.cccb", "")], "empty.cccb"),
            ([ROOT / "schedules" / "trees.mlir"], "no public sched.algorithm"),
            ([RING, "--schedule", "other"], "the schedules are my_allgather"),
            ([RING, "--ranks", "0"], "--ranks"),
            (["neighbour_allgather", "--ranks", "5"], "requires("),
            (["ring_allreduce", "--ranks", "2", "--nodes", "3"], "cannot fill"),
            (["chain_broadcast", "--ranks", "4", "--root", "4"], "--root 4"),
            (["ring_allreduce", "--set", "radix=2"], "no parameter 'radix'"),
            (["ring_allreduce", "--size", "lots"], "lots"),
            (["ring_allreduce", "--topology", "dgx-0"], "dgx-0"),
            (["bruck_alltoallv", "--only", "timeline"], "it forwards"),
            (["dgx-1", "--ranks", "4"], "--ranks needs a schedule"),
        ):
            with self.subTest(arguments):
                self.assert_error(ccc("draw", *arguments, "-o", output), 2, text)
        result = ccc("draw", self.file("cut.mlir", RING.read_text()[:120]), "-o", output)
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, r"cut.mlir:\d+:\d+: error: ")
        self.assertEqual(output.read_text(), "old")

    def test_bad_outputs(self):
        source = self.file("ring.mlir", RING.read_text())
        self.assert_error(ccc("draw", source, "-o", source), 2, "is one of the inputs")
        self.assertEqual(source.read_text(), RING.read_text())
        self.assert_error(ccc("draw", source, "-o", self.folder / "no" / "a.svg"), 1, "a.svg")

    def test_huge_pictures_are_refused(self):
        def copying(chunks, body):
            head = (
                f"sched.algorithm @copy(%in, %out) broadcast chunks({chunks}) requires(size == 1)"
            )
            return [self.file(f"{chunks}.mlir", f"{head} {{ {body} }}"), "--ranks", "1"]

        store = "store %in[%k], %out[%k]"
        for arguments, text in (
            (["ring_allreduce", "--ranks", "65"], "at most 64 ranks"),
            (copying(257, f"for %k = 0 to 257 {{ step {{ {store} }} }}"), "at most 256 rounds"),
            (copying(32769, f"step {{ for %k = 0 to 32769 {{ {store} }} }}"), "at most 32768 rows"),
            (["ring_allreduce", "--size", "1024G", "--only", "timeline"], "a smaller --size"),
        ):
            with self.subTest(text):
                self.assert_error(ccc("draw", *arguments), 2, text)

    def test_the_documentation_s_pictures_are_current(self):
        subprocess.run([ROOT / "scripts" / "pictures", self.folder], check=True, timeout=300)
        kept = ROOT / "docs" / "images"
        for picture in self.folder.iterdir():
            stale = picture.read_text() != (kept / picture.name).read_text()
            self.assertFalse(stale, f"docs/images/{picture.name} is stale: run scripts/pictures")


if __name__ == "__main__":
    unittest.main()
