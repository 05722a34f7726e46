"""`ccc plot`, and --plot in `ccc bench` and `scripts/compare`."""

import argparse
import json
import sys
import unittest

from test_command import CCC, QUICK, ccc
from test_draw import MARKUP, ROOT, SVG, Picture, PictureCase

sys.path.append(str(ROOT / "bench"))
from compare import paired, plot, pytorch, report
from compare.contenders import Cell
from test_compare import SAMPLES

BENCH = ["bench", "allreduce", "--ranks", "2", "-e", "512", *QUICK]


def comparison(times, collective="allreduce"):
    """`times` has each size's microseconds, by contender."""
    cells = [
        {"collective": collective, "size": size, "median_us": us} for size, us in times.items()
    ]
    return json.dumps({"ranks": 2, "versions": {}, "cells": cells})


class Plot(PictureCase):
    def plot(self, text):
        return self.picture("plot", self.file("report.json", text))

    def test_points_lie_at_their_ticks(self):
        picture = self.plot(comparison({1024: {"ccc": 1}, 1 << 20: {"ccc": 1000, "peer": 2000}}))
        ticks = {text.text: text for text in reversed(list(picture.root.iter(SVG + "text")))}
        self.assertIn("peer at 1 MiB: 2 ms", picture.groups)
        self.assertIn("ccc at 1 KiB: 1.02", picture.groups)
        for size, time in (("1 KiB", "1 µs"), ("1 MiB", "1 ms")):
            marker = picture.groups[f"ccc at {size}: {time}"][1]
            self.assertEqual(marker.get("cx"), ticks[size].get("x"))
            self.assertAlmostEqual(int(marker.get("cy")), int(ticks[time].get("y")), delta=5)

    def test_bench_plots_what_it_reports(self):
        output = self.folder / "bench.svg"
        result = ccc(*BENCH, "--json", "--plot", output)
        self.assertEqual(result.returncode, 0, result.stderr)
        picture = Picture(output.read_text())
        self.assertIn("f32 sum; measured", picture.prose)
        places = {tip.partition(":")[0] for tip in picture.groups}
        self.assertEqual(
            places,
            {f"{how} place at {size} B" for how in ("in", "out of") for size in (8, 32, 128, 512)},
        )
        again = ccc("plot", self.file("bench.json", result.stdout)).stdout
        self.assertEqual(again, output.read_text())

    def test_bench_refuses_a_plot_before_it_measures(self):
        output = self.folder / "bench.svg"
        for arguments, text in (
            ([*BENCH, "--plot", self.folder / "no" / "bench.svg"], "there is no folder"),
            ([*BENCH, "--plot", self.folder], "a file of its own"),
            ([*BENCH, "--plot", "-"], "a file of its own"),
            ([*BENCH, "-d", "all", "-o", "all", "--plot", output], "at most 16"),
            (["bench", "barrier", "--ranks", "2", "--plot", output], "a size above 0"),
        ):
            with self.subTest(arguments):
                result = ccc(*arguments)
                self.assert_error(result, 2, text)
                self.assertEqual(result.stdout, "")

    def test_compare_plots_the_medians_of_each_collective(self):
        output = plot.destination(str(self.folder / "compare.svg"))
        plot.write(report.as_json(SAMPLES, {"openmpi": "5.0"}), output, CCC)
        picture = Picture(output.read_text())
        self.assertLessEqual({"allreduce", "broadcast", "ccc", "mpich"}, set(picture.texts))
        self.assertIn("ob1 at 8 B: 8 µs", picture.groups)
        with self.assertRaises(argparse.ArgumentTypeError):
            plot.destination(str(self.folder / "no" / "compare.svg"))

    def test_paired_and_pytorch_comparisons_plot_too(self):
        pairs = {Cell("allreduce", 8): {"gloo": [paired.Pair(1, 3)]}}
        for text in (paired.as_json(pairs, {}), pytorch.as_json(pytorch.Findings("2.16", pairs))):
            tips = self.plot(text).groups.keys()
            self.assertLessEqual({"ccc at 8 B: 1 µs", "gloo at 8 B: 3 µs"}, tips)

    def test_reports_share_a_chart_and_simulated_ones_say_so(self):
        simulated = ccc("simulate", "allreduce", "--topology", "dgx-1", "-e", "1K", "--json").stdout
        files = (
            self.file("model.json", simulated),
            self.file("run.json", comparison({8: {"ccc": 1}})),
        )
        picture = self.picture("plot", *files)
        self.assertEqual(picture.texts.count("allreduce"), 1)
        self.assertLessEqual({"model: ccc (simulated)", "run: ccc"}, set(picture.texts))

    def test_a_report_from_windows_plots_the_same(self):
        text = comparison({8: {"ccc": 1}})
        self.assertEqual(self.plot("\ufeff\r\n" + text + "\r\n\r\n").texts, self.plot(text).texts)

    def test_users_text_stays_text(self):
        picture = self.plot(comparison({8: {"ccc": 1, MARKUP: 2, "é" * 5000: 3}}, MARKUP + "\0"))
        self.assert_only_shapes(picture)
        self.assertLessEqual({MARKUP, MARKUP + "?"}, set(picture.texts))
        self.assertLess(max(map(len, picture.texts)), 100)

    def test_bad_reports_leave_the_output_alone(self):
        output = self.file("old.svg", "old")
        good = comparison({8: {"ccc": 1}})
        for text, message in (
            ("", "it is not JSON"),
            (good[:40], "line 1, column 41"),
            ("[1]", "it is not what --json prints"),
            (good.replace('"size"', '"bytes"'), "cells[0]: key 'size' not found"),
            (comparison({8: {"ccc": 1}, 16: {"ccc": -1}}), "cells[1]: -1 is no time"),
            (comparison({1e300: {"ccc": 1}}), "is no size"),
            (comparison({0: {"ccc": 1}}), "no size above 0"),
            (comparison({8: {"ccc": 1} | {str(i): 1 for i in range(16)}}), "at most 16 curves"),
            (comparison({i + 1: {"ccc": 1} for i in range(1025)}), "at most 1024 sizes"),
            ("[" * 100_000, "nests too deeply"),
            (good + " " * (16 << 20), "16"),
        ):
            with self.subTest(message):
                result = ccc("plot", self.file("bad.json", text), "-o", output)
                self.assert_error(result, 2, message)
                self.assertIn("bad.json", result.stderr)
        self.assert_error(ccc("plot", output, "-o", output), 2, "is one of the reports")
        self.assertEqual(output.read_text(), "old")


if __name__ == "__main__":
    unittest.main()
