"""`ccc explain`, `ccc simulate` and `ccc tune`, as a user runs them."""

import json
import unittest

from test_command import EXAMPLE, QUICK, Base, ccc


class Reports(Base):
    def results(self, *arguments, **environment):
        result = ccc(*arguments, "--json", **environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)["results"]


class Explain(Reports):
    def test_names_what_a_real_job_runs(self):
        for job in (["--ranks", "3"], ["--ranks", "4", "--nodes", "2"]):
            call = ["allreduce", *job, "-b", "64", "-e", "1M", "-f", "16"]
            fields = ("protocol", "slices", "channels")
            explained = [
                (chosen["schedule"].partition(":")[0], *(chosen[name] for name in fields))
                for chosen in (row["candidates"][0] for row in self.results("explain", *call))
            ]
            ran = [
                tuple(row["out_of_place"][name] for name in ("schedule", *fields))
                for row in self.results("bench", *call, *QUICK)
            ]
            self.assertEqual(explained, ran)

    def test_gives_each_candidate_a_time_or_a_reason(self):
        text = ccc("explain", "allreduce", "--topology", "dgx-1", "--size", "1G").stdout
        self.assertRegex(text, r"\n\* ring_allreduce +simple +2 +(6|12) +128K +\d+  chosen")
        self.assertRegex(text, r"\n  one_shot_allreduce .* times as slow, held back by links\n")

    def test_prices_a_users_schedule(self):
        bundle = self.folder / "mine.cccb"
        self.assertEqual(ccc("compile", EXAMPLE, "--ranks", "8", "-o", bundle).returncode, 0)

        def candidates(**environment):
            call = ["allreduce", "--topology", "dgx-h100", "--size", "1G", "--bundle", bundle]
            return self.results("explain", *call, **environment)[0]["candidates"]

        self.assertIn("comes first, with doubling_allreduce", candidates()[0]["reason"])
        chosen, *others = candidates(CCC_COMPETE="1")
        mine = next(each for each in others if each["schedule"] == "doubling_allreduce")
        self.assertGreater(mine["predicted_us"], 1.5 * chosen["predicted_us"])

    def test_refuses_what_cannot_be(self):
        for arguments, text in (
            (["sendrecv"], "runs no schedule"),
            (["allreduce", "--topology", "absent.xml"], "absent.xml"),
            (["allreduce", "--ranks", "2", "--nodes", "3"], "2 ranks on 3 nodes"),
            (["allreduce", "--topology", "dgx-1", "--nodes", "9000"], "the most ranks"),
            (["allreduce", "--size", "2T"], "at most 1T"),
            (["allreduce", "--schedule", "rng"], "no bundle has it"),
        ):
            for command in ("explain", "simulate"):
                self.assert_error(ccc(command, *arguments), 2, text)


class Simulate(Reports):
    def test_long_calls_near_the_bound_and_say_that_they_are_simulated(self):
        call = ["simulate", "allreduce", "--topology", "mi300x", "--size", "1G"]
        self.assertIn("# Simulated allreduce with 8 GPUs", ccc(*call).stdout)
        self.assertTrue(0.85 < self.results(*call)[0]["fraction_of_bound"] <= 1)

    def test_this_machine_is_measured_and_its_link_can_be_slow(self):
        call = ["allreduce", "--ranks", "2", "--nodes", "2", "--net-gbps", "0.01", "--size", "256K"]
        report = json.loads(ccc("simulate", *call, "--json").stdout)
        self.assertTrue(report["calibrated"])
        self.assertAlmostEqual(report["results"][0]["bound_us"], 262144 * 0.8 * 1514 / 1448, 0)


class Tune(Reports):
    def test_writes_rules_that_a_job_follows_and_keeps_the_pins(self):
        file = self.folder / "ccc.tuning"
        file.write_text("ccc-tuning 1\npin alltoall 1M- bruck # mine\n")
        result = ccc("tune", "alltoall", "--ranks", "2", "-b", "4K", "-e", "4K", "-o", file)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, r"\[#{40}\] 100%")
        _, pin, machine, rule = file.read_text().splitlines()
        self.assertEqual(pin, "pin alltoall 1M- bruck # mine")
        self.assertRegex(machine, r"^machine .* threads?")
        self.assertRegex(rule, r"^measured alltoall 2049-8K \S+ ranks=2 nodes=1 memory=host ")
        call = ["alltoall", "--ranks", "2", "-b", "4K", "-e", "1M", "-f", "256"]
        ran = self.results("bench", *call, *QUICK, CCC_TUNING_FILE=str(file))
        self.assertEqual(
            [row["out_of_place"]["schedule"] for row in ran],
            [rule.split()[3].partition(":")[0], "bruck_alltoall"],
        )
        explained = self.results("explain", *call, CCC_TUNING_FILE=str(file))
        self.assertIn(f"{file}:2 pins", explained[1]["candidates"][0]["reason"])

    def test_leaves_a_file_alone_that_is_not_its_own(self):
        file = self.folder / "notes.txt"
        for text, cause in (("milk\n", "no tuning file"), ("ccc-tuning 1\nmachine Z80\n", "Z80")):
            file.write_text(text)
            self.assert_error(ccc("tune", "--ranks", "2", "-o", file), 2, cause)
            self.assertEqual(file.read_text(), text)
        self.assert_error(ccc("tune", "-o", self.folder / "absent" / "file"), 2, "cannot write")
        self.assert_error(ccc("tune", "alltoallv"), 2, "pin a schedule")


if __name__ == "__main__":
    unittest.main()
