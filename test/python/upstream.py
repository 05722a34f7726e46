"""Runs PyTorch's own distributed_test.py on Gloo and on ccc, and compares the outcomes.

No test is edited. The suite decides by the backend's name what to run and to check, so:

- it is imported as for Gloo, which gives ccc every test that Gloo gets;
- the name then becomes "ccc", but still compares equal to "gloo";
- ccc joins the lists of backends whose profiler events are checked.

Ranks are forked, where PyTorch spawns them, and every rank's exit code counts.
"""

import argparse
import io
import json
import logging
import multiprocessing
import os
import re
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

# Older versions say this for any other backend, without asking it.
REFUSAL = "monitored_barrier is only implemented for GLOO"


class AlsoNamed(str):
    alias = ""

    def __eq__(self, other):
        return other in (str(self), self.alias)

    def __ne__(self, other):
        return not self == other

    __hash__ = str.__hash__


def load(ranks, alias):
    os.environ.update(BACKEND=alias, WORLD_SIZE=str(ranks), OMP_NUM_THREADS="1")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    logging.disable(logging.INFO)
    # The suite reads it once, and skips a test unless it is a file.
    os.environ["INIT_METHOD"] = "file://"
    import torch._dynamo  # noqa: F401  (or else every rank that makes an optimizer imports it)
    import torch.distributed as dist
    from torch.testing._internal.distributed import distributed_test as suite

    import ccc.torch  # noqa: F401

    for name in vars(suite):
        if name.endswith("PROFILING_SUPPORTED_BACKENDS"):
            getattr(suite, name).append("ccc")

    class Forked(suite.TestDistBackend, suite.DistributedTest._DistTestBase):
        def setUp(self):
            super().setUp()
            suite.INIT_METHOD = os.environ["INIT_METHOD"]
            self._start_processes(multiprocessing.get_context("fork").Process)

        def run_test(self, name, pipe):
            if dist.group.WORLD.name() != str(suite.BACKEND):
                sys.exit(f"the default group is {dist.group.WORLD.name()}'s")
            super().run_test(name, pipe)

        def _check_return_codes(self, *arguments):
            super()._check_return_codes(*arguments)
            self.assertEqual([each.exitcode for each in self.processes], [0] * ranks)

    return suite, Forked


def run(suite, case, backend, alias):
    """The outcome, and the reason for it."""
    suite.BACKEND = AlsoNamed(backend)
    suite.BACKEND.alias = alias
    result = unittest.TextTestRunner(io.StringIO()).run(case)
    if problems := result.errors + result.failures:
        return "failed", problems[0][1]
    return ("skipped", result.skipped[0][1]) if result.skipped else ("passed", "")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--ranks", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--share", default="1/1", help="I/N: every Nth test, from the Ith on")
    parser.add_argument(
        "--lazy", action="store_true", help="try Gloo only on the tests that ccc does not pass"
    )
    parser.add_argument(
        "--as-mpi", action="store_true", help="run MPI's tests on ccc alone; all must pass or skip"
    )
    parser.add_argument("--json", type=Path, help="write every outcome to this file")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    alias = "mpi" if arguments.as_mpi else "gloo"
    # PyTorch's test utilities read the command line when they are imported.
    del sys.argv[1:]
    suite, forked = load(arguments.ranks, alias)
    first, step = map(int, arguments.share.split("/"))
    names = unittest.defaultTestLoader.getTestCaseNames(forked)
    names = [name for name in names if re.search(arguments.pattern, name)][first - 1 :: step]

    forked.setUpClass()
    outcomes, worse, refused = {}, [], []
    for name in names:
        ours, reason = run(suite, forked(name), "ccc", alias)
        outcomes[name] = {"ccc": ours}
        if arguments.as_mpi:
            is_worse = ours == "failed"
        elif ours == "passed" and arguments.lazy:
            is_worse = False
        else:
            outcomes[name]["gloo"], _ = run(suite, forked(name), "gloo", alias)
            is_worse = outcomes[name]["gloo"] == "passed" and ours != "passed"
        if is_worse and REFUSAL in reason:
            refused.append(name)
        elif is_worse:
            worse.append(name)
            print(f"{name} {ours} on ccc:\n{reason}", flush=True)

    if arguments.json:
        arguments.json.write_text(json.dumps(outcomes, indent=1))
    counts = {
        backend: Counter(each[backend] for each in outcomes.values() if backend in each)
        for backend in ("gloo", "ccc")
    }
    for backend, count in counts.items():
        print(
            f"{backend}: " + ", ".join(f"{count[k]} {k}" for k in ("passed", "failed", "skipped"))
        )
    if refused:
        print(f"This PyTorch lets only Gloo pass {len(refused)} tests", *refused, sep="\n  ")
    print(f"ccc falls short in {len(worse)} of {len(names)} tests", *worse, sep="\n  ")
    return 1 if worse or not counts["ccc"]["passed"] else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        status = main()
    sys.exit(status)
