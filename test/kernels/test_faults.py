"""Shows that ThreadSanitizer catches a kernel that lacks a release, an acquire or a barrier.

CCC names the command, and BUNDLES the folder with the kernels that instrument-bundle broke.
"""

import os
import subprocess
import unittest

# Few threads, since ThreadSanitizer tells only 256 apart.
WORKLOAD = "allgather --ranks 2 --schedule ring --protocol simple --channels 1"
SIZES = "-b 24K -e 24K -n 3 -w 0"
RACE = "ThreadSanitizer: data race"
# Whether a run shows a race depends on how its threads interleave.
TRIES = 5


def run(kernel: str) -> subprocess.CompletedProcess[str]:
    bundle = f"{os.environ['BUNDLES']}/{kernel}.cccb"
    options = f"{WORKLOAD} {SIZES} --device emulator".split()
    return subprocess.run(
        [os.environ["CCC"], "bench", *options, "--bundle", bundle],
        env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1", "CCC_TIMEOUT": "20"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


class Faults(unittest.TestCase):
    def assert_caught(self, kernel: str) -> None:
        for _ in range(TRIES):
            report = run(kernel).stderr
            if RACE in report:
                break
        self.assertIn(RACE, report)
        self.assertRegex(report, r"#\d ccc_rows_1")

    def test_the_right_kernel_has_no_race(self) -> None:
        result = run("right")
        self.assertNotIn("ThreadSanitizer", result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_no_release(self) -> None:
        self.assert_caught("no-release")

    def test_no_acquire(self) -> None:
        self.assert_caught("no-acquire")

    def test_no_barrier(self) -> None:
        self.assert_caught("no-barrier")


if __name__ == "__main__":
    unittest.main()
