"""`ccc doctor`, on this machine and with things broken."""

import json
import os
import unittest

from test_command import CCC, Base, ccc


class Doctor(Base):
    def report(self, *options, status=0, limits="true", **environment):
        command = ("-c", f'{limits} && exec "$@"', "sh", CCC, "doctor", "--json", *options)
        result = ccc(*command, program="sh", **environment)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return json.loads(result.stdout)

    def found(self, report, topic, grade):
        return "\n".join(
            f"{each['text']} -> {each['advice']}"
            for each in report["findings"]
            if (each["topic"], each["grade"]) == (topic, grade)
        )

    def test_says_what_a_job_will_use_and_tries_it(self):
        report = self.report(CCC_TRANSPORTS="shm,tcp", CCC_DEVICE="emulator")
        self.assertEqual((report["transport"], report["device"]), ("tcp", "emulator"))
        self.assertRegex(self.found(report, "gpu", "ok"), r"emulator:1 .*: runs the code for")
        for where in ("in shared memory", "over tcp", "on emulator"):
            self.assertIn(where, self.found(report, "trial", "ok"))

    def test_the_text(self):
        result = ccc("doctor", "--no-trials", CCC_TRANSPORTS="shm", CCC_DEVICE="host")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertRegex(result.stdout, r"\nok +bundles +.*\d+ schedules, with movers for x86")
        self.assertIn("nothing between nodes, and no GPU.\n0 errors, ", result.stdout)
        self.assertNotIn("trial", result.stdout)

    def test_each_fault_is_named_with_its_cure(self):
        junk = self.folder / "junk"
        junk.write_text("<junk\n")
        for topic, setting, value, text in (
            ("settings", "CCC_TIMEOUT", "soon", "CCC_TIMEOUT"),
            ("bundles", "CCC_BUNDLES", str(junk), "junk"),
            ("bundles", "CCC_TUNING_FILE", str(junk), "junk:1"),
            ("bundles", "CCC_SCHEDULE", "nonesuch", "nonesuch"),
            ("topology", "CCC_TOPO_FILE", str(junk), "junk:"),
            ("gpu", "CCC_DEVICE", "emulator:99", "emulator:99"),
            ("network", "CCC_TRANSPORTS", "shm,plugin", "CCC_TRANSPORTS"),
        ):
            with self.subTest(setting):
                report = self.report(status=1, **{setting: value})
                self.assertEqual(report["errors"], 1)
                self.assertIn(text, self.found(report, topic, "error"))
                self.assertNotIn("-> None", self.found(report, topic, "error"))

    def test_a_wrong_sum_fails_the_trial(self):
        report = self.report(status=1, LD_PRELOAD=os.environ["FAULTY_ALLREDUCE"])
        self.assertIn("wrong element", self.found(report, "trial", "error"))

    def test_warnings_leave_the_status_alone(self):
        report = self.report(
            "--no-trials", limits="ulimit -n 256", CCC_TIMOUT="5", CCC_NET_PLUGIN="nonesuch"
        )
        self.assertIn("CCC_TIMOUT is not a setting", self.found(report, "settings", "warning"))
        self.assertIn("ulimit -n is 256", self.found(report, "limits", "warning"))
        self.assertIn("nonesuch", self.found(report, "network", "warning"))

    def test_shows_a_files_settings_but_no_secret(self):
        file = self.folder / "ccc.conf"
        file.write_text("CCC_SLICES=2\n")
        secret = "0123456789abcdef0123456789abcdef"
        report = self.report("--no-trials", CCC_CONFIG_FILE=str(file), CCC_SECRET=secret)
        self.assertIn("CCC_SLICES=2", self.found(report, "settings", "ok"))
        self.assertNotIn("/dev/null", self.found(report, "settings", "ok"))
        self.assertNotIn(secret, json.dumps(report))


if __name__ == "__main__":
    unittest.main()
