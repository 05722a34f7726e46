"""Measures what ccc spends on input past its limits, and on ten times the usual input.

Run it after a build: python3 bench/limits.py
The tests run the same refusals, and check their messages.
"""

import os
import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CCC = os.environ.get("CCC", str(ROOT / "build/bin/ccc"))
MIB = 1 << 20


class Job(NamedTuple):
    # It starts with any NAME=VALUE. `text` is in the file `input`; a number is its size.
    command: str
    text: str | int = ""


class Outcome(NamedTuple):
    status: int
    output: str
    seconds: float
    mebibytes: int


def run(job: Job) -> Outcome:
    """Counts processor time, so that other programs do not disturb it."""
    words = job.command.split()
    settings = dict(word.split("=") for word in words if "=" in word)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        with Path(folder, "input").open("w") as file:
            if isinstance(job.text, int):
                file.truncate(job.text)
            else:
                file.write(job.text)
        with Popen(
            [CCC, *words[len(settings) :]],
            cwd=folder,
            env=os.environ | settings,
            stdout=output,
            stderr=output,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (60, 60)),
        ) as process:
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read().decode(errors="replace")
    return Outcome(process.returncode, text, used.ru_utime + used.ru_stime, used.ru_maxrss >> 10)


EXCHANGE = "signal to (rank + 1) wait from (rank - 1)\n"
STEP = f"step {{ {EXCHANGE} }}\n"
RING = 'sched.import "allreduce/ring.mlir"\n' + (
    "sched.algorithm @a(%in, %out) allreduce { call @ring_allreduce(%in, %out) }"
)
DISSEMINATION = (ROOT / "schedules/barrier/dissemination.mlir").read_text()


def barrier(body: str, name: str = "@a") -> str:
    return f"sched.algorithm {name}() barrier {{\n{body}}}\n"


def repeat(count: int, piece: Callable[[int], str]) -> str:
    return "".join(map(piece, range(count)))


def calls(depth: int, width: int) -> str:
    """@c0 and its callees, each of which calls the next `width` times."""
    return repeat(depth, lambda i: barrier(f"call @c{i + 1}() " * width, f"private @c{i}")) + (
        barrier("", f"private @c{depth}")
    )


def check(text: str | int, ranks: int = 2) -> Job:
    return Job(f"check input --ranks {ranks}", text)


def attribute(text: str) -> Job:
    return check(f"module attributes {{a.b = {text}}} {{}}")


def node(gpus: int) -> str:
    def gpu_and_nic(i: int) -> str:
        return (
            f'<pci busid="{i:04x}:01:00.0" class="0x060400">'
            f'<pci busid="{i:04x}:02:00.0" class="0x030200"><gpu dev="{i}" sm="90" gdr="1">'
            '<nvlink target="ffff:ff:ff.0" count="18" tclass="0x068000"/></gpu></pci>'
            f'<pci busid="{i:04x}:03:00.0" class="0x020700"/></pci>\n'
        )

    return f'<system version="1"><cpu numaid="0">{repeat(gpus, gpu_and_nic)}</cpu></system>'


EXPLAIN = "explain allreduce --topology dgx-h100"
# Each with its exit status and a part of its message.
REFUSALS: list[tuple[Job, int, str]] = [
    (check(4 * MIB + 1), 2, "the limit of 4194304 bytes"),
    (check(barrier("group {" * 64)), 2, "input:2:448: error: brackets nest more than 64 deep"),
    (check("sched.func @f() = " + "9" * MIB), 2, "a number has more than 100 digits"),
    (attribute("affine_map<(d) -> (" + "-" * MIB + "d)>"), 2, "cannot use MLIR's 'affine_map'"),
    (attribute("tuple // =\n<() -> i1, " * 100_000), 2, "cannot use MLIR's 'tuple'"),
    (attribute("1 : i16000000"), 2, "cannot use MLIR's 'i16000000'"),
    (check("#a0 = [1]\n#a1 = [#a0, #a0]"), 2, "input:1:1: error: a schedule cannot define"),
    (check(calls(64, 1)), 2, "calls nest more than 64 deep"),
    (check(calls(40, 2)), 2, "has more than 131072 statements"),
    (
        check(calls(14, 2) + repeat(200, lambda i: barrier("call @c0()", f"@a{i}"))),
        2,
        "copies more than 393216 statements",
    ),
    (check(barrier(repeat(10_000, lambda i: f"lane @l{i} {{}}\n"))), 2, "more than 256 lanes"),
    (
        check(barrier(repeat(10_000, lambda i: f"step {{ signal to (1) port @p{i} }}\n"))),
        2,
        "input:258:8: error: @a has more than 256 ports",
    ),
    (check(barrier(f"step {{ {EXCHANGE * 10_000} }}")), 2, "more than 16384 names and transfers"),
    (check(RING, 65537), 2, "not a rank count from 1 to 65536"),
    (
        check(barrier("for %i = 0 to 1000000 { for %j = 0 to 1000000 {} }"), 4096),
        1,
        "more than 33554432 planner instructions",
    ),
    (check(barrier(f"for %i = 0 to 600000 {{ {STEP} }}"), 4096), 1, "more than 524288 rows"),
    (
        check(barrier("for %i = 0 to 1000000 {}\n" + STEP), 4096),
        1,
        "at most 1073741824 planner instructions",
    ),
    (check(DISSEMINATION, 65536), 1, "at most 1073741824 operations"),
    (check(RING, 3000), 1, "at most 16777216 rows"),
    (
        check(barrier(f"if (rank > 100) {{ for %i = 0 to 2150 {{ {STEP} }} }}"), 4096),
        1,
        "at most 16777216 rows",
    ),
    (Job("inspect input", 128 * MIB + 1), 2, "the limit of 134217728 bytes"),
    (Job("inspect /dev/zero"), 2, "the limit of 134217728 bytes"),
    (Job("topo input", MIB + 1), 2, "the limit of 1048576 bytes"),
    (Job("topo input", "<a>" * 300_000), 2, "nested more than 32 deep"),
    (Job("topo input", "<a" + repeat(90_000, lambda i: f' a{i}=""') + "/>"), 2, "64 attributes"),
    (Job("topo input", f'<a b="{"c" * 4097}"/>'), 2, "longer than 4096 bytes"),
    (Job("topo input", node(129)), 2, "more than 128 GPUs"),
    (Job(f"{EXPLAIN} --nodes 8193"), 2, "the most ranks are 65536"),
    (Job(f"CCC_TUNING_FILE=input {EXPLAIN}", MIB + 1), 2, "the limit of 1048576 bytes"),
    (Job(f"CCC_CONFIG_FILE=input {EXPLAIN}", 65537), 2, "the limit of 65536 bytes"),
]

# These take longer than a second, so the tests leave them out.
SLOW_REFUSALS: list[tuple[Job, int, str]] = [
    (check(DISSEMINATION, 32767), 1, "at most 1073741824 operations"),
    (check(barrier(repeat(250_000, lambda i: f"lane @l{i} {{}}\n"))), 2, "more than 256 lanes"),
    (
        check(barrier(f"if (rank mod 2) {{ for %i = 0 to 20000 {{ {STEP} }} }}"), 4096),
        1,
        "at most 16777216 rows",
    ),
]


def functions(count: int) -> Job:
    uses = repeat(count, lambda i: f'require (@f{i}(1)) "true"\n')
    return check(repeat(count, lambda i: f"sched.func @f{i}(%a) = %a\n") + barrier(uses + STEP))


def tuned(rules: int) -> Job:
    text = "ccc-tuning 1\n" + repeat(rules, lambda i: f"pin allreduce {i} ring\n")
    return Job(f"CCC_TUNING_FILE=input {EXPLAIN}", text)


def bundled(schedules: int, folder: str) -> Job:
    text = repeat(schedules, lambda i: barrier(STEP * 20, f"@a{i}"))
    run(Job(f"compile input --ranks 2 -o {folder}/a.cccb", text))
    return Job(f"inspect {folder}/a.cccb")


def measure_growth(folder: str) -> None:
    growing: list[tuple[str, int, Callable[[int], Job]]] = [
        ("Steps in a schedule", 1000, lambda n: check(barrier(STEP * n))),
        ("Index functions", 400, functions),
        ("Ranks of a ring's proof", 64, lambda n: check(RING, n)),
        ("Schedules in a bundle", 100, lambda n: bundled(n, folder)),
        ("GPUs of a node", 8, lambda n: Job("explain allreduce --topology input", node(n))),
        ("Nodes of a job", 64, lambda n: Job(f"{EXPLAIN} --nodes {n}")),
        ("Rules of a tuning file", 2500, tuned),
        (
            "Lines of a settings file",
            400,
            lambda n: Job(f"CCC_CONFIG_FILE=input {EXPLAIN}", "CCC_TIMEOUT=5\n" * n),
        ),
    ]
    for name, usual, make in growing:
        for size in (usual, 10 * usual):
            job = make(size)
            outcome = sorted((run(job) for _ in range(3)), key=lambda each: each.seconds)[1]
            if outcome.status != 0:
                sys.exit(outcome.output)
            print(f"{outcome.seconds:5.2f} s {outcome.mebibytes:5} MiB  {name}: {size}")


def main() -> None:
    for job, _, message in REFUSALS + SLOW_REFUSALS:
        outcome = run(job)
        if message not in outcome.output:
            sys.exit(f"expected '{message}', but got: {outcome.output}")
        print(f"{outcome.seconds:5.2f} s {outcome.mebibytes:5} MiB  {message}")
    with tempfile.TemporaryDirectory() as folder:
        measure_growth(folder)


if __name__ == "__main__":
    main()
