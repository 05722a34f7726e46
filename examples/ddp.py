"""Trains a small transformer with DistributedDataParallel.

    torchrun --nproc-per-node 2 examples/ddp.py

Only the backend's name is ccc's. If PyTorch does not know it, put `-m ccc.torch` before the path.
"""

import argparse
import os
import statistics
import time

import torch
import torch.distributed as dist
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 256, 256, 16, 4


class Trainer:
    """Teaches a model to name the word that follows each in the vocabulary."""

    def __init__(self, device: torch.device, group: dist.ProcessGroup | None = None) -> None:
        torch.manual_seed(0)
        layers = [
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.0, batch_first=True)
            for _ in range(2)
        ]
        model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS))
        self.model = nn.parallel.DistributedDataParallel(model.to(device), process_group=group)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.5)
        self.device = device
        self.data = torch.Generator().manual_seed(dist.get_rank())

    def step(self) -> float:
        words = torch.randint(WORDS, (BATCH, LENGTH), generator=self.data).to(self.device)
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(words).transpose(1, 2), (words + 1) % WORDS)
        loss.backward()
        self.optimizer.step()
        return float(loss.item())


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small transformer.")
    parser.add_argument("--backend", default="ccc", help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--cuda", action="store_true", help="give each rank a GPU")
    arguments = parser.parse_args()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if arguments.cuda else "cpu")
    if arguments.cuda:
        torch.cuda.set_device(device)

    dist.init_process_group(arguments.backend)

    trainer, times = Trainer(device), []
    for step in range(1, arguments.steps + 1):
        start = time.perf_counter()
        loss = trainer.step()
        times.append(time.perf_counter() - start)
        if dist.get_rank() == 0 and (step == 1 or step % 10 == 0):
            print(f"step {step}: loss {loss:.6f}")
    if dist.get_rank() == 0 and times:
        print(f"{dist.get_backend()}: {1000 * statistics.median(times):.1f} ms a step")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
