"""Reads a bundle's code objects, by the layout in docs/bundles.md.

As a program, `code_objects.py BUNDLE TARGET` writes one of them to stdout. Without a target it
lists them.
"""

import json
import struct
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

HEADER_BYTES = 40


@dataclass
class Bundle:
    images: dict[str, bytes]
    straight_kernels: list[str]


def read_bundle(path: Path) -> Bundle:
    data = path.read_bytes()
    sections: dict[bytes, list[bytes]] = defaultdict(list)
    offset = HEADER_BYTES
    while offset < len(data):
        tag, size = struct.unpack_from("<4sQ", data, offset)
        offset += 12 + size
        sections[tag].append(data[offset - size : offset])
    manifest = json.loads(sections[b"MANI"][0])
    targets = [entry["target"] for entry in manifest["codeObjects"]]
    return Bundle(
        dict(zip(targets, sections[b"CODE"], strict=True)),
        [
            kernel["symbol"]
            for schedule in manifest["schedules"]
            for kernel in schedule.get("straightKernels", [])
        ],
    )


@dataclass
class Symbol:
    name: str
    defined: bool
    address: int


class Elf:
    """As much of a 64-bit, little-endian ELF file as the tests need."""

    def __init__(self, image: bytes) -> None:
        self.abi_version = image[8]
        table, self.flags, size, count, names = struct.unpack_from("<QI6xHHH", image, 40)
        headers = [struct.unpack_from("<I12xQQQ", image, table + i * size) for i in range(count)]
        self.sections: dict[str, bytes] = {}
        self.addresses: dict[str, int] = {}
        for name_at, address, offset, length in headers:
            name = string_at(image, headers[names][2] + name_at)
            self.sections[name] = image[offset : offset + length]
            self.addresses[name] = address

    def symbols(self) -> list[Symbol]:
        return [
            Symbol(string_at(self.sections[".strtab"], name_at), section != 0, address)
            for name_at, section, address in struct.iter_unpack(
                "<I2xHQ8x", self.sections[".symtab"]
            )
        ]

    def constant(self, name: str) -> bytes:
        """The read-only data from this symbol on."""
        address = next(symbol.address for symbol in self.symbols() if symbol.name == name)
        return self.sections[".rodata"][address - self.addresses[".rodata"] :]


def string_at(data: bytes, offset: int) -> str:
    return data[offset : data.index(0, offset)].decode()


if __name__ == "__main__":
    images = read_bundle(Path(sys.argv[1])).images
    if len(sys.argv) > 2:
        sys.stdout.buffer.write(images[sys.argv[2]])
    else:
        print(*images)
