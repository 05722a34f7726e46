"""The arithmetic and the safeguards of scripts/compare, on made-up times."""

import json
import unittest

from compare import paired, pytorch, report, tcp
from compare.commands import CompareError
from compare.contenders import Cell, check_not_forwarded, check_transport

SAMPLES = {
    Cell("allreduce", 8): {
        "ob1": [8, 9, 1],
        "mpich": [9] * 3,
        "ccc": [1, 1, 7],
        "floor": [0.5] * 3,
    },
    Cell("allreduce", 4096): {"ob1": [4] * 3, "mpich": [2] * 3, "ccc": [4] * 3, "floor": [2] * 3},
    Cell("broadcast", 8): {"ob1": [2] * 3, "mpich": [3] * 3, "ccc": [1] * 3},
}


class Compare(unittest.TestCase):
    def test_gains_are_against_the_best_median(self):
        found = json.loads(report.as_json(SAMPLES, {}))
        self.assertEqual([cell["best_peer"] for cell in found["cells"]], ["ob1", "mpich", "ob1"])
        self.assertEqual([cell["gain"]["ccc"] for cell in found["cells"]], [8, 0.5, 2])
        self.assertAlmostEqual(found["geometric_mean_gain"]["allreduce"]["ccc"], 2)
        self.assertAlmostEqual(found["geometric_mean_gain"]["allreduce"]["floor"], 4)
        self.assertEqual(found["losses"], [{"collective": "allreduce", "size": 4096}])

    def test_the_quartile_gain_leaves_out_slow_spells(self):
        spells = {Cell("reduce", 8): {"ob1": [9, 4, 4, 3, 9], "ccc": [5, 5, 2, 5, 1]}}
        cell = json.loads(report.as_json(spells, {}))["cells"][0]
        self.assertEqual((cell["gain"]["ccc"], cell["lower_quartile_gain"]), (0.8, 2))

    def test_percentiles_are_reported_apart_from_medians(self):
        samples = SAMPLES | {Cell("allreduce_p99", 8): {"ob1": [10] * 3, "ccc": [40] * 3}}
        found, without = (json.loads(report.as_json(each, {})) for each in (samples, SAMPLES))
        self.assertEqual([cell["gain"]["ccc"] for cell in found["p99_cells"]], [0.25])
        for key in ("cells", "losses"):
            self.assertEqual(found[key], without[key])
        self.assertRegex(report.as_text(samples, {}), r"allreduce_p99 .*\n +8 B +10.00 +40.00")

    def test_the_table_names_the_losses(self):
        text = report.as_text(SAMPLES, {})
        self.assertIn("loses 1 of 3 cells:\n  allreduce at 4 KiB: 0.50x of mpich", text)

    def test_paired_gains_are_within_a_run_and_against_the_best_peer(self):
        runs = {"ob1": ["1.0 2.0", "3.0 6.0", "3.0 2.0"], "mpich": ["1.0 3.0"] * 3}
        cell = Cell("reduce", 8)
        pairs = {
            peer: [paired.parse_pairs(f"reduce 8 {times}\n")[cell] for times in each]
            for peer, each in runs.items()
        }
        found = json.loads(paired.as_json({cell: pairs}, {}))
        self.assertEqual(found["cells"][0]["gain"], {"ob1": 2, "mpich": 3})
        self.assertAlmostEqual(found["geometric_mean_gain"]["reduce"], 2)
        self.assertIn("loses 0 of 1 cells", paired.as_text({cell: pairs}, {}))

    def test_a_peer_counts_with_its_best_variant_for_each_size(self):
        small = {"ob1/ring": [9, 1, 9], "ob1/default": [6] * 3, "gloo/ring_busy": [4] * 3}
        large = {"ob1/ring": [16] * 3, "ob1/default": [20] * 3, "gloo/ring": [30] * 3}
        ours = {"ccc": [2] * 3}
        samples, variants = tcp.keep_best(
            {Cell("allreduce", 8): small | ours, Cell("allreduce", 4096): large | ours}
        )
        found = json.loads(report.as_json(samples, {}, "tcp", variants))
        self.assertEqual([cell["best_peer"] for cell in found["cells"]], ["gloo", "ob1"])
        self.assertEqual(found["cells"][0]["variants"], {"ob1": "default", "gloo": "ring_busy"})
        self.assertAlmostEqual(found["geometric_mean_gain"]["all"]["ccc"], 4)
        self.assertIn("4 KiB    ob1 ring, gloo ring", report.as_text(samples, {}, "tcp", variants))

    def test_a_paired_peer_counts_with_the_variant_that_leaves_the_least_gain(self):
        runs = {"ob1/ring": [paired.Pair(1, 3)], "ob1/default": [paired.Pair(4, 8)]}
        self.assertEqual(tcp.keep_hardest(runs), {"ob1": runs["ob1/default"]})

    def test_pytorchs_gloo_counts_in_its_faster_placement(self):
        runs = {"pinned": [paired.Pair(1, 90)], "free": [paired.Pair(2, 60)]}
        findings = pytorch.Findings("2.16", {Cell("ddp", 8): runs})
        cell = json.loads(pytorch.as_json(findings))["cells"][0]
        self.assertEqual((cell["placement"], cell["gain"]), ("free", 30))
        self.assertRegex(pytorch.as_text(findings), r"DDP step .* 90.00x .* 30.00x +30.00x")

    def test_our_times_must_be_of_the_right_transport(self):
        log = "ccc: rank 0 reaches 1 other node by TCP\n"
        check_transport(log, "tcp")
        for wrong in ((log, "shm"), ("", "tcp")):
            with self.assertRaises(CompareError):
                check_transport(*wrong)

    def test_our_times_must_be_ours(self):
        line = "ccc-mpi: rank {} ran {} calls and forwarded {}\n".format
        check_not_forwarded(line(0, 5, 0) + line(1, 5, 0))
        for log in (
            "",
            line(0, 5, 0),
            line(0, 5, 0) + line(1, 5, 1),
            line(0, 0, 0) + line(1, 0, 0),
        ):
            with self.assertRaises(CompareError):
                check_not_forwarded(log)


if __name__ == "__main__":
    unittest.main()
