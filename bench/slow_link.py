"""Times an allreduce on 2 nodes of 2 ranks that a slow link joins, and counts what crosses it.

It needs root, or `unshare --map-root-user`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from namespaces import BITS_A_SECOND, NO_NAMESPACES, RunError, SetupError, run_job, slow_pair

RANKS_A_NODE = 2


def measure(arguments: argparse.Namespace) -> dict[str, Any]:
    command = [arguments.ccc, "bench", "allreduce", "--launched", "--transport", "tcp", "--json"]
    command += ["-b", arguments.size, "-e", arguments.size, "-w", "0", "-n", str(arguments.calls)]
    command += ["--schedule", arguments.schedule] if arguments.schedule else []
    command += ["--wire", arguments.wire] if arguments.wire else []
    with slow_pair() as nodes:
        report = json.loads(run_job(nodes, RANKS_A_NODE, command))
        crossed = [node.payload_sent() for node in nodes]
    row = report["results"][0]
    # Out of place and in place, each after one untimed call.
    calls = 2 * (1 + arguments.calls)
    # Each node must learn something of every element from the other.
    least_bytes = row["size"] // (2 if arguments.wire else 1)
    bound = least_bytes * 8 / BITS_A_SECOND
    seconds = max(row[placement]["time_us"] for placement in ("out_of_place", "in_place")) / 1e6
    return {
        "size": row["size"],
        "wire": arguments.wire or "f32",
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
        f"{found['schedule']} of {found['size']:,} bytes on {found['nodes']} nodes, "
        f"sent as {found['wire']}\n"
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
    parser.add_argument("--wire", choices=["bf16", "f16"], help="send the f32 buffers as this type")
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
