"""Under torchrun, trains a small transformer in each way on each backend, and prints the losses."""

import json
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

WORDS, WIDTH, HEAD, STEPS = 32, 32, 8, 8


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x):
        normal = self.first(x)
        heads = [
            project(normal).unflatten(-1, (-1, HEAD)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        ]
        attended = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(self.up(self.second(x)).relu())


def ddp(model, mesh):
    return nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.02)


def fsdp2(model, mesh):
    for module in (*model[1:-1], model):
        fully_shard(module, mesh=mesh)
    return model


def tensor_parallel(model, mesh):
    for layer in model[1:-1]:
        plan = {name: ColwiseParallel() for name in ("query", "key", "value", "up")}
        parallelize_module(
            layer, mesh, plan | {name: RowwiseParallel() for name in ("mix", "down")}
        )
    return model


def train(parallelize):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), Layer(), Layer(), nn.Linear(WIDTH, WORDS))
    model = parallelize(model, init_device_mesh("cpu", (dist.get_world_size(),)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, foreach=False)
    data = torch.Generator().manual_seed(0 if parallelize is tensor_parallel else dist.get_rank())
    losses = []
    for _ in range(STEPS):
        words = torch.randint(WORDS, (4, 8), generator=data)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(words).transpose(1, 2), (words + 1) % WORDS)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main(backend):
    dist.init_process_group(backend)
    report = {way.__name__: train(way) for way in (ddp, fsdp2, tensor_parallel)}
    if dist.get_rank() == 0:
        print(json.dumps({"backend": dist.group.WORLD.name(), "losses": report}))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
