"""Input past each stated limit is refused by name, in bounded memory."""

import unittest

from limits import REFUSALS, STEP, Job, barrier, calls, check, node, repeat, run


class Limits(unittest.TestCase):
    def test_input_past_a_limit_is_refused(self):
        for job, status, message in REFUSALS:
            with self.subTest(message, command=job.command):
                outcome = run(job)
                self.assertIn(message, outcome.output)
                self.assertEqual(outcome.status, status)
                self.assertLess(outcome.mebibytes, 1024)

    def test_input_at_a_limit_is_accepted(self):
        ports = repeat(256, lambda i: STEP.replace(")", f") port @p{i}"))
        jobs = {
            "bytes": check(barrier(STEP).ljust(4 << 20)),
            "brackets": check(barrier("group {" * 63 + "}" * 63 + STEP)),
            "calls": check(barrier("call @c0()" + STEP) + calls(62, 1)),
            "lanes": check(barrier(repeat(255, lambda i: f"lane @l{i} {{}}\n") + STEP)),
            "ports": check(barrier(ports)),
            "GPUs": Job("topo input", node(128)),
        }
        for name, job in jobs.items():
            with self.subTest(name):
                outcome = run(job)
                self.assertEqual(outcome.status, 0, outcome.output)


if __name__ == "__main__":
    unittest.main()
