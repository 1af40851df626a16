"""`warplint check`: kernels with no host program."""

import json
import shutil
import struct

import pytest
from conftest import PROGRAMS, ROOT, analyse, analyse_once, line_of, nvcc, warplint

KERNELS = PROGRAMS / "check" / "kernels.cu"
COOPERATIVE = PROGRAMS / "check" / "cooperative.cu"
OPENCL = PROGRAMS / "check" / "transpose.cl"
TRUTH = ROOT / "tests" / "truth" / "programs"
ACCESS_RULES = {"uncoalesced-access", "struct-layout", "bank-conflict", "double-promotion"}

needs_clang = pytest.mark.skipif(not (shutil.which("clang-19") or shutil.which("clang")), reason="needs clang")


def check(*arguments, **options):
    return analyse(*arguments, command="check", **options)


def check_once(*arguments):
    return analyse_once(*arguments, command="check")


def assumed(result, kernel):
    return " ".join(result.kernel(kernel).get("assumptions", []))


def access_warnings(result, kernel):
    return {finding["rule"] for finding in result.warnings(kernel=kernel)} & ACCESS_RULES


def essence(result):
    return [(f["rule"], f["level"], f["kernel"], f["line"], f["kernel_speedup"]) for f in result.report["findings"]]


def write_npy(path, dtype, shape, data):
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "kernels.ptx"
    nvcc("-ptx", "-lineinfo", "-arch=sm_90", KERNELS, "-o", path)
    return path


@pytest.mark.parametrize(
    ("file", "slow", "rule", "repaired"),
    [
        ("tiles.cu", "transpose_direct", "uncoalesced-access", "transpose_padded"),
        ("tiles.cu", "transpose_tiled", "bank-conflict", "transpose_padded"),
        ("layout.cu", "sum_aos", "struct-layout", "sum_soa"),
        ("layout.cu", "sum_aos", "struct-layout", "sum_aosoa"),
        ("precision.cu", "relax_literals", "double-promotion", "relax_float"),
        ("precision.cu", "wave_literals", "double-promotion", "wave_float"),
    ],
)
def test_an_inferred_launch_draws_the_warning_of_the_real_one(file, slow, rule, repaired):
    result = check_once(TRUTH / file)
    assert access_warnings(result, slow) == {rule}
    assert access_warnings(result, repaired) == set()


@pytest.mark.parametrize(
    ("kernel", "launch"),
    [
        ("saxpy", "grid=65536 block=256 n=16777216 a=0.75"),
        ("transpose", "grid=256x256 block=16x16 n=4096"),
        ("sum_blocks", "grid=131072 block=128 shared=512"),
        ("scale_field", "field+8=16777216"),
        ("clear_rows", "grid=65536 block=256 limit=16777216"),
        ("sample", "grid=128x512 block=32x8 width=4096 height=4096"),
        ("shift_inside", "grid=65536 block=256 n=16777216 border=1"),
        ("clear_tail", "n=16777216 first=0"),
        ("fill", "launch grid=16"),
    ],
)
def test_a_launch_is_inferred_and_printed(kernel, launch):
    result = check_once(KERNELS)
    assert launch in assumed(result, kernel)
    assert result.kernel(kernel)["counters"]["global_store_requests"] > 0


def test_a_grid_that_synchronises_is_cut_to_fit_and_runs_whole():
    result = check_once(COOPERATIVE)
    assert f"launch grid=132 block=256 n={132 * 256}" in assumed(result, "reverse")
    assert result.kernel("reverse")["counters"]["global_store_sectors"] == 2 * 132 * 256 * 4 // 32
    assert "launch grid=65536 block=256 n=16777216" in assumed(result, "ranks_only")


def test_a_cooperative_grid_follows_what_is_stated_as_far_as_the_device_holds_it():
    assert "launch grid=200 block=256 " in assumed(check(COOPERATIVE, "-k", "reverse", "--arg", "n=51200"), "reverse")
    done = warplint("check", COOPERATIVE, "-k", "reverse", "--grid", "1057", "--block", "256", expect=2)
    assert "must fit on the device at once, and h100 holds 1,056" in done.stderr


def test_a_sample_is_scaled_to_the_grid():
    result = check_once(KERNELS)
    assert result.kernel("saxpy")["counters"]["global_load_sectors"] == 2 * 2**24 * 4 // 32
    assert result.warnings(kernel="saxpy") == []


def test_only_real_data_makes_a_warning(ptx, tmp_path):
    assert {f["level"] for f in check_once(KERNELS).findings(kernel="gather")} == {"note"}
    count = 1 << 18
    write_npy(tmp_path / "order.npy", "<i4", (count,), struct.pack(f"<{count}i", *range(count)))
    write_npy(tmp_path / "in.npy", "<f4", (count * 64,), bytes(count * 256))
    stated = ["--arg", "order=@order.npy", "--arg", "in=@in.npy", "--arg", f"n={count}"]
    result = check(ptx, "-k", "gather", *stated, cwd=tmp_path)
    assert assumed(result, "gather") == "launch grid=1024 block=256"
    assert [f["line"] for f in result.warnings()] == [line_of(KERNELS, "order[INDEX] * 64")]


def test_options_override_a_comment_and_sizes_follow_a_stated_grid(ptx):
    assert assumed(check(ptx, "-k", "fill", "--arg", "arg1=6400"), "fill") == "launch grid=100"
    assert "n=1280" in assumed(check(ptx, "-k", "saxpy", "--grid", "10", "--block", "128"), "saxpy")


def test_a_template_is_instantiated_by_name():
    result = check(KERNELS, "-k", "spread<float,32>")
    (warning,) = result.warnings()
    assert warning["line"] == line_of(KERNELS, "out[INDEX * Stride]")


def test_a_stated_launch_that_overruns_its_array_is_the_kernels_fault(ptx, tmp_path):
    write_npy(tmp_path / "out.npy", "<f4", (10,), bytes(40))
    done = warplint("check", ptx, "-k", "fill", "--grid", "1", "--arg", "out=@out.npy", cwd=tmp_path, expect=3)
    assert f"kernels.cu:{line_of(KERNELS, 'out[INDEX] = value')}" in done.stdout + done.stderr


def test_a_kernel_that_cannot_run_does_not_stop_the_others(tmp_path):
    (tmp_path / "mixed.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".extern .func missing();\n"
        ".entry endless() { again: bra again; }\n"
        ".entry calls() { call missing; ret; }\n"
        ".entry fine(.param .u64 p) { .reg .b64 %a; ld.param.u64 %a, [p]; st.global.u32 [%a], 1; ret; }\n"
    )
    result = check(tmp_path / "mixed.ptx", tmp_path / "absent.cu", expect=2)
    problems = json.dumps(result.report["problems"])
    assert not result.report["complete"]
    assert all(words in problems for words in ["does not come to an end", "`missing`", "absent.cu"])
    assert result.kernel("fine")["counters"]["global_store_requests"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-k", "saxpi"], "did you mean `saxpy`?"),
        (["-k", "sample", "--arg", "widht=4"], "did you mean `width`?"),
        (["-k", "saxpy", "--arg", "n=1.5"], "expected an integer of 32 bits"),
        (["-k", "saxpy", "--arg", "n=5000000000"], "expected an integer of 32 bits"),
        (["-k", "saxpy", "--arg", "x=7"], "it is a pointer"),
        (["-k", "saxpy", "--arg", "n"], "expected NAME=VALUE"),
        (["-k", "saxpy", "--arg", "x=@short.npy"], "short.npy: it is cut short"),
        (["-k", "saxpy", "--arg", "x=@objects.npy"], "does not hold plain numbers"),
        (["-k", "saxpy", "--arg", "x=@text.npy"], "not a .npy file"),
        (["-k", "sum_blocks", "--block", "256"], "at most 128 threads"),
        (["notes.txt"], "is not a .cu, .cuh, .cl, .ptx or .cubin file"),
    ],
)
def test_bad_input_is_named(ptx, tmp_path, arguments, words):
    write_npy(tmp_path / "short.npy", "<f4", (100,), bytes(8))
    write_npy(tmp_path / "objects.npy", "|O", (1,), bytes(8))
    (tmp_path / "text.npy").write_text("1.0 2.0 3.0 4.0")
    done = warplint("check", ptx, *arguments, cwd=tmp_path, expect=2)
    assert words in done.stdout + done.stderr


def test_crlf_and_a_byte_order_mark_change_nothing(ptx, tmp_path):
    folder = tmp_path / "déjà vu"
    folder.mkdir()
    for clean in (KERNELS, ptx):
        marked = folder / clean.name
        marked.write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
        result = check(marked)
        assert essence(result) == essence(check_once(KERNELS)) != []
        assert assumed(result, "fill") == "launch grid=16"


def test_a_cubin_gives_resources_and_occupancy(ptx, tmp_path):
    nvcc("-cubin", "-arch=sm_90", ptx, "-o", tmp_path / "kernels.cubin")
    kernel = check(tmp_path / "kernels.cubin", "--block", "32").kernel("transpose")
    assert kernel["registers"] == check_once(KERNELS).kernel("transpose")["registers"]
    assert (kernel["launches"], kernel["occupancy_percent"]) == (0, 50)


def test_a_project_gives_each_file_its_own_flags(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "index.h").write_text("#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)\n")
    (tmp_path / "includes.rsp").write_text("-Iinclude")
    for name in ("dense", "sparse"):
        kernel = f"__global__ void {name}(float *a) {{ a[INDEX * STRIDE] = 1; }}"
        (tmp_path / f"{name}.cu").write_text(f'#include "index.h"\n{kernel}\n')
    commands = [
        {"file": "dense.cu", "command": "ccache nvcc -DSTRIDE=1 -optf includes.rsp -MD -MF d.d -c dense.cu -o d.o"},
        {"file": "sparse.cu", "arguments": ["clang++", "-DSTRIDE=64", "-I", "include", "-fPIC", "-c", "sparse.cu"]},
        {"file": "host.c", "command": "cc -c host.c"},
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps([{"directory": str(tmp_path), **c} for c in commands]))
    before = sorted(tmp_path.iterdir())
    result = check("-p", tmp_path)
    assert (access_warnings(result, "dense"), access_warnings(result, "sparse")) == (set(), {"uncoalesced-access"})
    assert sorted(tmp_path.iterdir()) == before


@needs_clang
def test_opencl_draws_what_its_cuda_twin_draws():
    result = check(OPENCL, "-DIMAGES", expect=2)
    for kernel in ("transpose_direct", "transpose_tiled"):
        assert access_warnings(result, kernel) == access_warnings(check_once(TRUTH / "tiles.cu"), kernel)
    assert "launch grid=128x128 shared=4096 n=4096" in assumed(result, "transpose_tiled")
    assert result.kernel("tone")["registers"] > 0
    assert result.report["problems"] == ["cannot run blank: there is no support for OpenCL images"]


def test_tritons_ptx_is_analysed():
    result = check("softmax.ptx", "layer_norm.ptx", cwd=PROGRAMS / "triton")
    for kernel in ("softmax", "layer_norm"):
        assert "grid=4096" in assumed(result, kernel)
        assert "row_stride=4096 columns=4096" in assumed(result, kernel)
        assert access_warnings(result, kernel) == set()


TILES = """\
// .version 1.0 is not this file's.
.version {version}
.target sm_90
.address_size 64
.visible .entry tiles(.param .u64 out, .param .u32 rows, .param .u32 columns) .reqntid 128
{{
    .reg .b32 %tx, %row, %column, %t, %rows, %columns; .reg .b64 %a, %b; .reg .pred %p;
    ld.param.u64 %a, [out]; ld.param.u32 %rows, [rows]; ld.param.u32 %columns, [columns];
    mov.u32 %tx, %tid.x; mov.u32 %row, %ctaid.x; shl.b32 %row, %row, 2;
    {add_warp_to_row}
    mov.u32 %column, %ctaid.y; and.b32 %t, %tx, 31; mad.lo.s32 %column, %column, 32, %t;
    setp.lt.s32 %p, %row, %rows; setp.lt.and.s32 %p, %column, %columns, %p;
    mad.lo.s32 %t, %row, %columns, %column; mul.wide.s32 %b, %t, 4; add.s64 %a, %a, %b;
    @%p st.global.u32 [%a], 1;
    ret;
}}
"""
BY_BFE = "bfe.u32 %t, %tx, 5, 2; or.b32 %row, %row, %t;"


@pytest.mark.parametrize(
    "add_warp_to_row",
    [
        BY_BFE,
        "shr.u32 %t, %tx, 5; bfi.b32 %row, %t, %row, 0, 2;",
        "shf.r.wrap.b32 %t, %tx, 0, 5; xor.b32 %row, %row, %t;",
        "shr.u32 %t, %tx, 5; shfl.sync.idx.b32 %t, %t, 0, 31, -1; szext.clamp.u32 %t, %t, 2; add.s32 %row, %row, %t;",
        f"bfe.s32 %t, %row, 30, 1; add.s32 %row, %row, %t; {BY_BFE}",
    ],
)
def test_a_grid_is_inferred_through_fields_of_bits(tmp_path, add_warp_to_row):
    (tmp_path / "k.ptx").write_text(TILES.format(version="8.0", add_warp_to_row=add_warp_to_row))
    result = check(tmp_path / "k.ptx", "--arg", "arg1=64", "--arg", "arg2=256")
    assert assumed(result, "tiles") == "launch grid=16x8 block=128"
    assert result.kernel("tiles")["counters"]["global_store_sectors"] == 64 * 256 * 4 // 32


def test_ptx_of_a_later_version_than_ptxas_knows_is_assembled(tmp_path):
    kernels = []
    for version in ("8.0", "19.12"):
        (tmp_path / "k.ptx").write_text(TILES.format(version=version, add_warp_to_row=BY_BFE))
        kernels.append(check(tmp_path / "k.ptx").kernel("tiles"))
    assert kernels[0]["registers"] > 0
    assert kernels[1] == kernels[0]


def test_no_gate_passes_a_kernel_that_did_nothing_in_its_assumed_launch(tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry shy(.param .u64 p, .param .u32 mode) { .reg .b64 %a; .reg .b32 %m; .reg .pred %p;\n"
        "ld.param.u64 %a, [p]; ld.param.u32 %m, [mode]; setp.eq.u32 %p, %m, 77; @%p st.global.u32 [%a], 1; ret; }\n"
    )
    assert "shy did nothing" in warplint("check", tmp_path / "k.ptx", "--fail-on=warning", expect=2).stderr
    warplint("check", tmp_path / "k.ptx", "--fail-on=warning", "--arg", "arg1=77")


def test_a_long_divisor_is_not_taken_for_a_pointer(tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry divide(.param .u64 p, .param .u64 by) { .reg .b64 %a, %b, %x;\n"
        "ld.param.u64 %a, [p]; ld.param.u64 %b, [by];\n"
        "ld.global.u64 %x, [%a]; div.s64 %x, %x, %b; st.global.u64 [%a], %x; ret; }\n"
    )
    assert "arg1=1" in assumed(check(tmp_path / "k.ptx"), "divide")


def test_figures_repeat_when_a_seed_is_taken_for_a_pointer(tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry noise(.param .u64 p, .param .u64 seed) { .reg .b64 %a, %s; .reg .b32 %t; .reg .pred %q;\n"
        "ld.param.u64 %a, [p]; ld.param.u64 %s, [seed]; mov.u32 %t, %laneid;\n"
        "shr.u64 %s, %s, 12; shr.u64 %s, %s, %t; and.b64 %s, %s, 1; setp.eq.u64 %q, %s, 1;\n"
        "mad.wide.u32 %a, %t, 16, %a; @%q st.global.u32 [%a], %t; ret; }\n"
    )
    first, *others = (check(tmp_path / "k.ptx").kernel("noise") for _ in range(3))
    assert others == [first, first]
