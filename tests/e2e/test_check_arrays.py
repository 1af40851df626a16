"""`warplint check --arg a=@file.npy`: an array means the same however it was saved."""

import re
import struct

import pytest
from conftest import PROGRAMS, analyse, nvcc, warplint

ROWS, COLUMNS = 32, 128
COUNT = ROWS * COLUMNS
LETTERS = {"i2": "h", "u2": "H", "i4": "i", "u4": "I", "i8": "q", "u8": "Q", "f2": "e", "f4": "f", "f8": "d"}


def save(path, dtype, values, shape=(ROWS, COLUMNS), fortran=False):
    header = f"{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    data = struct.pack(f"{dtype[0]}{len(values)}{LETTERS[dtype[1:]]}", *values)
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)
    return path


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    """With its declarations, and as PTX that has no source and plain names."""
    folder = tmp_path_factory.mktemp("arrays")
    nvcc("-ptx", "-lineinfo", "-arch=sm_90", PROGRAMS / "check" / "arrays.cu", "-o", folder / "declared.ptx")
    text = (folder / "declared.ptx").read_text().replace("arrays.cu", "absent.cu")
    (folder / "bare.ptx").write_text(re.sub(r"_Z\d+([a-z_]+)P[A-Za-z0-9_]*?i(?=_param|\b)", r"\1", text))
    return {"declared": folder / "declared.ptx", "bare": folder / "bare.ptx"}


def launch(ptx, kernel, array, position):
    options = ["-k", kernel, "--arg", f"arg{position}=@{array}", "--arg", f"arg{position + 1}={COUNT}"]
    result = analyse(ptx, *options, command="check")
    return result.kernel(kernel)["counters"], warplint("check", ptx, *options).stdout


@pytest.mark.parametrize("form", ["declared", "bare"])
@pytest.mark.parametrize("dtype", ["<i4", ">i4", "<u4", "<i8", ">i8", "<u8", "<i2", "<f4", "<f8"])
def test_indices_of_any_type_and_byte_order(ptx, tmp_path, form, dtype):
    counters, text = launch(ptx[form], "gather", save(tmp_path / "a.npy", dtype, range(COUNT)), 2)
    assert counters["global_load_sectors"] == 2 * COUNT * 4 // 32
    assert ("was converted to the int32" in text) == (dtype[1:] not in ("i4", "u4"))


@pytest.mark.parametrize("shape", [(ROWS, COLUMNS), (4, 8, COLUMNS)])
def test_fortran_order(ptx, tmp_path, shape):
    by_columns, step = [0], COUNT
    for size in shape:
        step //= size
        by_columns = [place + i * step for i in range(size) for place in by_columns]
    counters, text = launch(ptx["declared"], "gather", save(tmp_path / "a.npy", "<i4", by_columns, shape, True), 2)
    assert counters["global_load_sectors"] == 2 * COUNT * 4 // 32
    assert "was saved in Fortran order" in text


@pytest.mark.parametrize(("form", "dtype"), [("declared", "<i4"), ("declared", "<i8"), ("bare", "<i8")])
def test_long_indices_of_which_only_the_low_half_is_loaded(ptx, tmp_path, form, dtype):
    counters, _ = launch(ptx[form], "gather_long", save(tmp_path / "a.npy", dtype, range(COUNT)), 2)
    assert counters["global_load_sectors"] == COUNT * (8 + 4) // 32


@pytest.mark.parametrize(
    ("form", "dtype"), [("declared", "<f8"), ("declared", "<f2"), ("declared", "<i4"), ("bare", "<f8"), ("bare", ">f4")]
)
def test_floats_keep_their_values(ptx, tmp_path, form, dtype):
    values = [2000 if i < 1024 else 3 for i in range(COUNT)]
    counters, _ = launch(ptx[form], "count_large", save(tmp_path / "a.npy", dtype, values), 1)
    assert counters["global_store_requests"] == 1024 // 32


def test_the_bytes_of_structs_are_left_alone(ptx, tmp_path):
    (bits,) = struct.unpack("<i", struct.pack("<f", 3))
    counters, text = launch(
        ptx["declared"], "count_heavy", save(tmp_path / "a.npy", "<i4", [bits] * 2 * COUNT, (COUNT, 2)), 1
    )
    assert counters["global_store_requests"] == 0
    assert "its bytes were passed as they are" in text


@pytest.mark.parametrize(("dtype", "value", "words"), [("<f4", 0.5, "is 0.5"), ("<i8", 1 << 40, f"is {1 << 40}")])
def test_a_value_that_the_parameter_cannot_hold_is_named(ptx, tmp_path, dtype, value, words):
    array = save(tmp_path / "a.npy", dtype, [0, 1, value], (3,))
    done = warplint("check", ptx["declared"], "-k", "gather", "--arg", f"order=@{array}", expect=2)
    assert f"cannot become the int32 that the kernel takes: its item 2 {words}" in done.stderr
