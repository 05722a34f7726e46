"""Whole programs: how the backend is found, training under torchrun, and the exit."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import torch.distributed as dist

HERE = Path(__file__).parent
HAS_ENTRY_POINTS = hasattr(dist.Backend, "_ensure_backend_registered")


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    if ended.returncode != 0:
        raise AssertionError(f"{command} ended with {ended.returncode}:\n{ended.stderr}")
    return ended.stdout


def torchrun(*arguments):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--local-addr", "127.0.0.1"]
    meeting = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    return python(*launcher, *meeting, *arguments)


class Programs(unittest.TestCase):
    def test_training_reaches_gloos_losses(self):
        ours, gloo = (
            json.loads(torchrun("-m", "ccc.torch", HERE / "train.py", backend).splitlines()[-1])
            for backend in ("ccc", "gloo")
        )
        self.assertEqual((ours["backend"], gloo["backend"]), ("ccc", "gloo"))
        self.assertEqual(list(ours["losses"]), ["ddp", "fsdp2", "tensor_parallel"])
        # The sum of two numbers has no order, so the bits are the same.
        self.assertEqual(ours["losses"], gloo["losses"])
        for losses in ours["losses"].values():
            self.assertLess(losses[-1], losses[0] / 2)

    def test_the_example_learns(self):
        finder = [] if HAS_ENTRY_POINTS else ["-m", "ccc.torch"]
        output = torchrun(*finder, HERE.parents[1] / "examples" / "ddp.py", "--steps", 10)
        first, last = map(float, re.findall(r"loss (\S+)", output))
        self.assertLess(last, first - 0.5)
        self.assertRegex(output, r"ccc: \S+ ms a step")

    def test_a_broken_package_does_not_break_torch(self):
        program = (
            "import sys, torch, torch.distributed as dist\n"
            "assert 'ccc' not in sys.modules\n"
            "dist.init_process_group('gloo', store=dist.HashStore(), rank=0, world_size=1)\n"
            "try: dist.new_group(backend='ccc')\n"
            "except Exception as error: print(repr(error), repr(error.__cause__))"
        )
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "ccc.py").write_text("raise OSError('broken on purpose')")
            output = python("-c", program, cwd=folder)
        self.assertIn("broken on purpose" if HAS_ENTRY_POINTS else "ccc", output)

    def test_a_program_may_end_with_work_pending(self):
        program = (
            "import sys, ccc; assert not {'torch', 'numpy'} & set(sys.modules)\n"
            "import ccc.torch, torch, torch.distributed as dist\n"
            "dist.init_process_group('ccc', store=dist.HashStore(), rank=0, world_size=1)\n"
            "work = dist.group.WORLD.recv([torch.zeros(1)], 0, 0)\n"
            "work.get_future().add_done_callback(lambda _: print(work.exception()))"
        )
        self.assertIn("abort", python("-c", program))
