"""Textures, surfaces and the device's library, through whole programs, against what an H100 printed."""

import struct

import pytest
from conftest import PROGRAMS, ROOT, warplint

LIBRARY = PROGRAMS / "device_library.cu"


def read_cases(text):
    return dict(line.split("\t") for line in text.splitlines())


def floats(words):
    return [struct.unpack("f", struct.pack("I", int(word, 16)))[0] for word in words.split()]


def test_textures_and_surfaces_give_the_hardwares_bits():
    recorded = read_cases((ROOT / "tests/unit/instructions/h100_textures.txt").read_text())
    ours = read_cases(warplint("run", PROGRAMS / "texture_modes.cu").stdout)
    # The hardware has its own tables for sRGB, and for the logarithm of a gradient.
    ranges = {name: 1 if "srgb" in name else 16 for name in recorded if "srgb" in name or "gradient" in name}
    for name, spread in ranges.items():
        assert floats(ours.pop(name)) == pytest.approx(floats(recorded.pop(name)), abs=0.02 * spread), name
    assert ours == recorded


def test_printf_malloc_wmma_and_bulk_copies_give_what_the_hardware_gives():
    assert warplint("run", LIBRARY).stdout == LIBRARY.with_suffix(".txt").read_text()


@pytest.mark.parametrize(
    ("way", "code", "words"),
    [
        ("assert", 3, "assertion `threadIdx.x != 5` failed"),
        ("free", 3, "which malloc did not give"),
        ("texture", 3, "is not a texture or surface object"),
        ("wide", 2, "no support for thread block clusters"),
    ],
)
def test_a_failure_names_its_cause_and_line(way, code, words):
    errors = warplint("run", LIBRARY, "--", way, expect=code).stderr
    assert words in errors
    assert "device_library.cu:" in errors
