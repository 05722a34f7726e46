"""Two nodes that a slow link joins, for the benchmarks that need a real network.

The nodes are network namespaces, joined by a veth pair with a token bucket each way. It needs
root, or `unshare --map-root-user`. Nothing has a name, so the kernel removes it all at the end.
"""

import os
import secrets
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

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


@contextmanager
def slow_pair() -> Iterator[list[Node]]:
    with make_node("10.77.0.1") as first, make_node("10.77.0.2") as second:
        join(first, second)
        yield [first, second]


def run_job(
    nodes: Sequence[Node],
    ranks_a_node: int,
    command: Sequence[str],
    settings: Mapping[str, str] | None = None,
) -> str:
    """Returns rank 0's output. The ranks must find their nodes and the link by themselves."""
    hints = ("CCC_NODE", "CCC_SOCKET_IFNAME", "CCC_ID")
    environment = {name: value for name, value in os.environ.items() if name not in hints}
    environment |= {"CCC_SECRET": secrets.token_hex(), "CCC_ROOT": nodes[0].address}
    environment |= {"CCC_RANKS": str(ranks_a_node * len(nodes)), "CCC_TIMEOUT": "60"}
    environment |= settings or {}
    with ExitStack() as stack:
        ranks = []
        for rank in range(ranks_a_node * len(nodes)):
            process = subprocess.Popen(
                [*nodes[rank // ranks_a_node].enter(), *command],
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
