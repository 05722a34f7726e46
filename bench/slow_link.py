"""Times an allreduce on 2 nodes of 2 ranks that a slow link joins, and counts what crosses it.

The nodes are network namespaces, joined by a veth pair with a token bucket each way. It needs
root, or `unshare --map-root-user`. Nothing has a name, so the kernel removes it all at the end.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

RANKS_A_NODE = 2
BITS_A_SECOND = 10**9
LINK = "slow0"
# Ethernet, IPv4, and TCP with timestamps.
HEADER_BYTES = 14 + 20 + 32
TIMEOUT_SECONDS = 300
# The exit status that means "skipped".
NO_NAMESPACES = 77


class SetupError(Exception):
    """This machine cannot make the network."""


class RunError(Exception):
    """The job failed."""


class Node:
    """A namespace that lives as long as the process `holder`."""

    def __init__(self, holder: int, address: str) -> None:
        self.holder = holder
        self.address = address

    def enter(self) -> list[str]:
        return ["nsenter", f"--net=/proc/{self.holder}/ns/net"]

    def configure(self, command: str) -> None:
        words = [*self.enter(), *command.split()]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SetupError(f"`{command}` failed: {result.stderr.strip()}")

    def payload_sent(self) -> int:
        """A packet counts with one header here, even if it stands for many segments."""
        table = Path(f"/proc/{self.holder}/net/dev").read_text()
        sent_bytes, packets = table.partition(f"{LINK}:")[2].split()[8:10]
        return int(sent_bytes) - HEADER_BYTES * int(packets)


@contextmanager
def make_node(address: str) -> Iterator[Node]:
    # `cat` ends with its input, even if this script is killed.
    command = ["unshare", "--net", "sh", "-c", "echo ready; exec cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as holder:
        assert holder.stdout
        if (line := holder.stdout.readline()) != b"ready\n":
            raise SetupError(line.decode().strip())
        yield Node(holder.pid, address)


def join(first: Node, second: Node) -> None:
    first.configure(f"ip link add {LINK} type veth peer name {LINK} netns {second.holder}")
    for node in (first, second):
        node.configure("ip link set lo up")
        node.configure(f"ip address add {node.address}/24 dev {LINK}")
        node.configure(f"ip link set {LINK} up")
        bucket = f"tbf rate {BITS_A_SECOND}bit burst 256kb latency 10ms"
        node.configure(f"tc qdisc add dev {LINK} root {bucket}")


def run_job(nodes: Sequence[Node], command: Sequence[str]) -> str:
    """Returns rank 0's output. The ranks must find their nodes and the link by themselves."""
    hints = ("CCC_NODE", "CCC_SOCKET_IFNAME", "CCC_ID")
    environment = {name: value for name, value in os.environ.items() if name not in hints}
    environment |= {"CCC_SECRET": secrets.token_hex(), "CCC_ROOT": nodes[0].address}
    environment |= {"CCC_RANKS": str(RANKS_A_NODE * len(nodes)), "CCC_TIMEOUT": "60"}
    with ExitStack() as stack:
        ranks = []
        for rank in range(RANKS_A_NODE * len(nodes)):
            process = subprocess.Popen(
                [*nodes[rank // RANKS_A_NODE].enter(), *command],
                env=environment | {"CCC_RANK": str(rank)},
                stdout=subprocess.PIPE,
                text=True,
            )
            ranks.append(stack.enter_context(process))
            stack.callback(process.kill)
        outputs = [process.communicate(timeout=TIMEOUT_SECONDS)[0] for process in ranks]
    if any(process.returncode for process in ranks):
        raise RunError(f"the ranks ended with {[process.returncode for process in ranks]}")
    return outputs[0]


def measure(arguments: argparse.Namespace) -> dict[str, Any]:
    command = [arguments.ccc, "bench", "allreduce", "--launched", "--transport", "tcp", "--json"]
    command += ["-b", arguments.size, "-e", arguments.size, "-w", "0", "-n", str(arguments.calls)]
    command += ["--schedule", arguments.schedule] if arguments.schedule else []
    with make_node("10.77.0.1") as first, make_node("10.77.0.2") as second:
        join(first, second)
        report = json.loads(run_job([first, second], command))
        crossed = [node.payload_sent() for node in (first, second)]
    row = report["results"][0]
    # Out of place and in place, each after one untimed call.
    calls = 2 * (1 + arguments.calls)
    # Each node must learn something of every element from the other.
    least_bytes = row["size"]
    bound = least_bytes * 8 / BITS_A_SECOND
    seconds = max(row[placement]["time_us"] for placement in ("out_of_place", "in_place")) / 1e6
    return {
        "size": row["size"],
        "nodes": report["nodes"],
        "wrong": report["wrong"],
        "schedule": row["out_of_place"]["schedule"],
        "seconds": seconds,
        "bound_seconds": bound,
        "fraction_of_bound": bound / seconds,
        "payload_bytes": [sent // calls for sent in crossed],
        "payload_over_minimum": max(crossed) / calls / least_bytes,
    }


def as_text(found: dict[str, Any]) -> str:
    there, back = found["payload_bytes"]
    return (
        f"{found['schedule']} of {found['size']:,} bytes on {found['nodes']} nodes\n"
        f"Time: {found['seconds'] * 1e3:.1f} ms; the link's bound is "
        f"{found['bound_seconds'] * 1e3:.1f} ms, so it reaches {found['fraction_of_bound']:.1%}\n"
        f"TCP payload a call: {there:,} bytes one way and {back:,} the other; "
        f"{found['payload_over_minimum']:.3f} times the minimum"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build" / "bin" / "ccc"
    parser.add_argument("--ccc", default=str(built), help="default: %(default)s")
    parser.add_argument("--size", default="32M", help="default: %(default)s")
    parser.add_argument("--calls", type=int, default=10, help="timed; default: %(default)s")
    parser.add_argument("--schedule", help="force this one")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    try:
        found = measure(arguments)
    except (SetupError, FileNotFoundError) as error:
        print(f"slow_link: cannot make the network: {error}", file=sys.stderr)
        return NO_NAMESPACES
    except (RunError, subprocess.TimeoutExpired) as error:
        print(f"slow_link: error: {error}", file=sys.stderr)
        return 1
    print(json.dumps(found, indent=2) if arguments.json else as_text(found))
    return 0


if __name__ == "__main__":
    sys.exit(main())
