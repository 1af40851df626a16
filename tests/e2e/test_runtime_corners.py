"""The stand-in runtime against recordings: a GPU's answers to misuse, and what later CUDA 13 releases added.

Set WARPLINT_NEWER_NVCC to an nvcc of CUDA 13.2 or later to build the latter with it as well.
"""

import os
import re
import struct

import pytest
from conftest import NVCC, analyse, execute, needs_gpu, nvcc
from test_runtime import LIBRARIES, READY, SOURCES, exported, toolkit_library

CORNERS, ADDITIONS = SOURCES / "corners.cu", SOURCES / "additions.cu"
RECORDED = (SOURCES / "corners.txt").read_text().splitlines()
COMPILERS = [NVCC, *filter(None, [os.environ.get("WARPLINT_NEWER_NVCC")])]


@pytest.fixture(scope="module")
def corners(tmp_path_factory):
    binary = tmp_path_factory.mktemp("corners") / "corners"
    nvcc(CORNERS, *READY, "-w", "-o", binary)
    return binary


def test_misuse_gets_the_answers_that_an_h200_gave(corners):
    # One group traps on purpose.
    assert analyse(corners, "--device", "h200", expect=3).stdout.splitlines() == RECORDED


@needs_gpu
def test_the_recording_holds_on_a_real_gpu(tmp_path):
    nvcc(CORNERS, "-arch=native", "-w", "-o", tmp_path / "corners")
    answers = [line for line in execute(tmp_path / "corners").stdout.splitlines() if ": cuda" in line]
    assert answers == [line for line in RECORDED if ": cuda" in line]  # the other lines hold a card's sizes


def test_every_error_has_the_name_and_the_description_of_the_real_runtime(corners):
    real = execute(corners, "error_texts", env={"LD_LIBRARY_PATH": toolkit_library("libcudart.so.1[23]").parent})
    ours = analyse(corners, "--", "error_texts").stdout.splitlines()
    assert len(real.stdout.splitlines()) > 100 and [line for line in real.stdout.splitlines() if line not in ours] == []


def test_every_symbol_up_to_cuda_13_5_is_exported():
    recorded = set(re.findall(r"^\w+$", (SOURCES / "symbols13.txt").read_text(), re.M))
    assert len(recorded) > 400 and recorded - exported(LIBRARIES / "libcudart.so.13") == set()


@pytest.fixture(scope="module", params=COMPILERS)
def additions(request, tmp_path_factory):
    binary = tmp_path_factory.mktemp("additions") / "additions"
    execute(request.param, ADDITIONS, *READY, "-w", "-o", binary)
    return binary


def test_the_later_functions_and_attributes_work(additions):
    cases = re.findall(r"^CASE\((\w+)\)", ADDITIONS.read_text(), re.M)
    assert len(cases) > 3 and analyse(additions).stdout.splitlines() == [f"ok {name}" for name in cases]


def test_a_later_function_that_is_not_supported_is_named(additions):
    assert "cudaGreenCtxCreate is not supported" in analyse(additions, "--", "green", expect=2).stderr


def with_ptx_version(program, major, minor):
    """The program's bytes, with each entry of PTX in its fatbins marked as that version."""
    image = bytearray(program.read_bytes())
    for fatbin in re.finditer(rb"\x50\xed\x55\xba\x01\x00\x10\x00(.{8})", bytes(image), re.S):
        at, end = fatbin.end(), fatbin.end() + int.from_bytes(fatbin[1], "little")
        while at < end:
            kind, header, payload = struct.unpack_from("<H2xIQ", image, at)
            if kind == 1:
                struct.pack_into("<HH", image, at + 24, minor, major)
            at += header + payload
    return image


def test_the_version_is_that_of_the_compiler(additions, tmp_path):
    built, runtime, driver = analyse(additions, "--", "version").stdout.split()
    assert built == runtime == driver
    marked = tmp_path / "marked"
    marked.write_bytes(with_ptx_version(additions, 9, 4))
    marked.chmod(0o755)
    assert analyse(marked, "--", "version").stdout.split()[1:] == ["13040", "13040"]
