"""Writes MSCCL XML that is right by construction, for the tests of `ccc import`."""

import random
from collections import defaultdict
from typing import NamedTuple

ROOTED = ("broadcast", "reduce", "gather", "scatter")
COLLECTIVES = ("allreduce", "allgather", "reduce_scatter", "alltoall", *ROOTED)
SCRATCH_CHUNKS = 64


class Place(NamedTuple):
    gpu: int
    buffer: str
    offset: int


class Algo:
    """Takes steps in an order in which they can run, and derives their dependencies."""

    def __init__(self, collective, ranks, parts=1, *, in_place=False, root=0):
        self.collective, self.ranks, self.parts = collective, ranks, parts
        self.in_place, self.root = in_place, root
        wide_input = collective in ("reduce_scatter", "alltoall", "scatter")
        wide_output = collective in ("allgather", "alltoall", "gather")
        self.chunks = {
            "i": parts * (ranks if wide_input else 1),
            "o": parts * (ranks if wide_output else 1),
            "s": SCRATCH_CHUNKS,
        }
        self.blocks = [{} for _ in range(ranks)]
        # For each chunk of memory, its last writer and the readers since.
        self.writer, self.readers = {}, defaultdict(list)

    def memory(self, place, count):
        gpu, buffer, offset = place
        if self.in_place and buffer != "s":
            if self.chunks[buffer] < max(self.chunks["i"], self.chunks["o"]):
                offset += gpu * self.parts
            buffer = "io"
        return [(gpu, buffer, offset + i) for i in range(count)]

    def step(self, kind, count, source=None, target=None, *, gpu, send=-1, recv=-1, chan=0):
        blocks = self.blocks[gpu]
        block, steps = blocks.setdefault((send, recv, chan), (len(blocks), []))
        reads = self.memory(source, count) if source else []
        writes = self.memory(target, count) if target else []
        earlier = [self.writer[chunk] for chunk in reads + writes if chunk in self.writer]
        earlier += [reader for chunk in writes for reader in self.readers.pop(chunk, [])]
        waits = []
        for other, awaited in {(b, s["s"]): (b, s) for b, s in earlier if b != block}.values():
            awaited["hasdep"] = 1
            waits.append({"depid": other, "deps": awaited["s"]})
        for wait in waits[1:]:
            steps.append({"s": len(steps), "type": "nop", "cnt": 0, **wait})
        step = {"s": len(steps), "type": kind, "cnt": count, **(waits[0] if waits else {})}
        for prefix, place in (("src", source), ("dst", target)):
            if place:
                step |= {f"{prefix}buf": place.buffer, f"{prefix}off": place.offset}
        steps.append(step)
        for chunk in reads:
            self.readers[chunk].append((block, step))
        for chunk in writes:
            self.writer[chunk] = (block, step)

    def copy(self, source, target, count):
        if source.gpu == target.gpu:
            self.step("cpy", count, source, target, gpu=source.gpu)
        else:
            self.step("s", count, source, gpu=source.gpu, send=target.gpu)
            self.step("r", count, None, target, gpu=target.gpu, recv=source.gpu)

    def chain(self, source, hops, count):
        """Each hop is a type of step, its source and its target. It takes a channel of its own."""
        chan = 1 + max((key[2] for blocks in self.blocks for key in blocks), default=0)
        gpus = [source.gpu, *((own or target).gpu for _, own, target in hops), -1]
        self.step("s", count, source, gpu=source.gpu, send=gpus[1], chan=chan)
        for i, (kind, own, target) in enumerate(hops):
            peers = {"recv": gpus[i], "gpu": gpus[i + 1], "send": gpus[i + 2]}
            self.step(kind, count, own, target, chan=chan, **peers)

    def xml(self, **attributes):
        def start(name, values, end=">"):
            return f"<{name} " + " ".join(f'{k}="{v}"' for k, v in values.items()) + end

        head = {
            "coll": self.collective,
            "ngpus": self.ranks,
            "nchunksperloop": max(self.chunks["i"], self.chunks["o"]),
            "inplace": int(self.in_place),
            "root": self.root,
        }
        lines = [start("algo", head | attributes)]
        for gpu, blocks in enumerate(self.blocks):
            sizes = {f"{buffer}_chunks": count for buffer, count in self.chunks.items()}
            lines.append(start("gpu", {"id": gpu, **sizes}))
            for (send, recv, chan), (block, steps) in blocks.items():
                lines.append(start("tb", {"id": block, "send": send, "recv": recv, "chan": chan}))
                lines += [*(start("step", step, "/>") for step in steps), "</tb>"]
            lines.append("</gpu>")
        return "\n".join([*lines, "</algo>\n"])


class RandomAlgo(Algo):
    """Cuts blocks into runs, and moves each by a random way, through scratch that is reused."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        ranks = pick.randint(2, 4)
        super().__init__(
            COLLECTIVES[seed % len(COLLECTIVES)],
            ranks,
            pick.randint(1, 4),
            in_place=pick.random() < 0.5,
            root=pick.randrange(ranks),
        )
        everyone, root = range(ranks), [self.root]
        if self.collective == "alltoall":
            self.exchange()
        elif self.collective in ("allreduce", "reduce"):
            self.sum_block(0, root if self.collective == "reduce" else everyone)
        elif self.collective == "broadcast":
            self.spread_block(Place(self.root, "i", 0), everyone, 0)
        for gpu in everyone:
            own = gpu * self.parts
            if self.collective == "reduce_scatter":
                self.sum_block(own, [gpu])
            elif self.collective == "scatter":
                self.spread_block(Place(self.root, "i", own), [gpu], 0)
            elif self.collective in ("allgather", "gather"):
                takers = root if self.collective == "gather" else everyone
                self.spread_block(Place(gpu, "i", 0), takers, own)

    def runs(self):
        first = 0
        while first < self.parts:
            count = self.random.randint(1, self.parts - first)
            yield first, count
            first += count

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def scratch(self, gpu, zone):
        """Places in different zones never overlap."""
        return Place(gpu, "s", 8 * zone + self.random.randint(0, 4))

    def spread(self, source, takers, offset, count):
        targets = [Place(gpu, "o", offset) for gpu in self.shuffled(takers)]
        remote = [target for target in targets if target.gpu != source.gpu]
        if len(remote) > 1 and self.random.random() < 0.4:
            hops = [("rcs", None, target) for target in remote[:-1]]
            self.chain(source, [*hops, ("r", None, remote[-1])], count)
            targets = [target for target in targets if target not in remote]
        holders = [source]
        for target in targets:
            holder = self.random.choice(holders)
            if self.random.random() < 0.3:
                relay = self.scratch(self.random.randrange(self.ranks), 0)
                self.copy(holder, relay, count)
                holder = relay
            self.copy(holder, target, count)
            holders.append(target)

    def spread_block(self, source, takers, offset):
        for first, count in self.runs():
            self.spread(
                source._replace(offset=source.offset + first), takers, offset + first, count
            )

    def add(self, other, own, count):
        """Returns the place of the sum, which is on the GPU of `own`."""
        overwrites = own.buffer == "s" or (self.in_place and self.collective == "allreduce")
        total = own if overwrites else self.scratch(own.gpu, 1)
        if self.random.random() < 0.5:
            self.step("s", count, other, gpu=other.gpu, send=own.gpu)
            self.step("rrc", count, own, total, gpu=own.gpu, recv=other.gpu)
            return total
        arrived = self.scratch(own.gpu, 2)
        self.copy(other, arrived, count)
        if total != own:
            self.copy(own, total, count)
        self.step("re", count, arrived, total, gpu=own.gpu)
        return total

    def sum_block(self, offset, takers):
        for first, count in self.runs():
            terms = [Place(gpu, "i", offset + first) for gpu in self.shuffled(range(self.ranks))]
            if self.random.random() < 0.3:
                total = self.scratch(terms[-1].gpu, 1)
                hops = [
                    self.random.choice(
                        [("rrs", own, None), ("rrcs", own, self.scratch(own.gpu, 2))]
                    )
                    for own in terms[1:-1]
                ]
                self.chain(terms[0], [*hops, ("rrc", terms[-1], total)], count)
                terms = [total]
            while len(terms) > 1:
                other, own, *terms = self.shuffled(terms)
                terms.append(self.add(other, own, count))
            self.spread(terms[0], takers, first, count)

    def exchange(self):
        sources = [Place(gpu, "i", 0) for gpu in range(self.ranks)]
        if self.in_place:
            saved = [self.scratch(gpu, 1) for gpu in range(self.ranks)]
            for source, target in zip(sources, saved, strict=True):
                self.copy(source, target, self.chunks["i"])
            sources = saved
        for source in sources:
            for taker in range(self.ranks):
                block = source._replace(offset=source.offset + taker * self.parts)
                self.spread_block(block, [taker], source.gpu * self.parts)
