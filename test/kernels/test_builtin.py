"""Checks what ptxas and lld made of every kernel in the bundle that BUNDLE names."""

import os
import struct
import unittest
from collections.abc import Iterator
from pathlib import Path

from code_objects import Elf, read_bundle

BUNDLE = read_bundle(Path(os.environ["BUNDLE"]))
# The sizes of Launch and StraightLaunch, in format/kernel/Launch.h.
PARAMETER_BYTES = {"ccc_rows_1": 2560} | dict.fromkeys(BUNDLE.straight_kernels, 1960)

# In a cubin's .nv.info.
SIZED_FORMAT = 4
FRAME_SIZE = 0x11
# In an HSACO's header and kernel descriptors.
CODE_OBJECT_V5 = 3
FEATURES = 0xF00
ANY_XNACK_AND_SRAMECC = 0x500
WAVE_32 = 1 << 10
DYNAMIC_STACK = 1 << 11


def frame_sizes(cubin: Elf) -> Iterator[tuple[str, int]]:
    """Each function's bytes of local memory, which is where spills go."""
    info, symbols, offset = cubin.sections[".nv.info"], cubin.symbols(), 0
    while offset < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, offset)
        if attribute == FRAME_SIZE:
            symbol, frame = struct.unpack_from("<II", info, offset + 4)
            yield symbols[symbol].name, frame
        offset += 4 + (size if form == SIZED_FORMAT else 0)


class BuiltinBundle(unittest.TestCase):
    def objects(self, prefix: str, otherwise: str) -> dict[str, Elf]:
        found = {t: Elf(image) for t, image in BUNDLE.images.items() if t.startswith(prefix)}
        if not found:
            self.skipTest(otherwise)
        return found

    def assert_self_contained(self, elf: Elf) -> None:
        self.assertEqual([s.name for s in elf.symbols() if s.name and not s.defined], [])

    def test_cubins_have_no_spills(self) -> None:
        otherwise = "the build found no ptxas, or CCC_GPU_TARGETS has no NVIDIA chip"
        for target, cubin in self.objects("sm_", otherwise).items():
            with self.subTest(target):
                frames = dict(frame_sizes(cubin))
                self.assertLessEqual(set(PARAMETER_BYTES), set(frames))
                self.assertEqual({name: size for name, size in frames.items() if size}, {})

    def test_hsacos_load_anywhere_and_use_no_scratch(self) -> None:
        for target, hsaco in self.objects("gfx", "CCC_GPU_TARGETS has no AMD chip").items():
            with self.subTest(target):
                self.assert_self_contained(hsaco)
                self.assertEqual(hsaco.abi_version, CODE_OBJECT_V5)
                self.assertEqual(hsaco.flags & FEATURES, ANY_XNACK_AND_SRAMECC)
            for kernel, parameter_bytes in PARAMETER_BYTES.items():
                with self.subTest(target, kernel=kernel):
                    descriptor = hsaco.constant(kernel + ".kd")
                    scratch, kernarg, properties = struct.unpack_from("<4xII44xH", descriptor)
                    self.assertEqual(scratch, 0)
                    self.assertEqual(kernarg, parameter_bytes)
                    self.assertEqual(properties & (WAVE_32 | DYNAMIC_STACK), 0)

    def test_emulated_kernels_need_no_library(self) -> None:
        library = self.objects("emulator", "CCC_GPU_TARGETS has no emulator")["emulator"]
        self.assert_self_contained(library)
        for kernel, parameter_bytes in PARAMETER_BYTES.items():
            stated = library.constant(kernel + "_parameter_bytes")
            self.assertEqual(struct.unpack_from("<I", stated), (parameter_bytes,))


if __name__ == "__main__":
    unittest.main()
