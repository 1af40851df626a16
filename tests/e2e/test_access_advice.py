"""The rules about accesses and products: each spelling of a flaw draws help that fits, and look-alikes draw none."""

import re

import pytest
from conftest import PROGRAMS, analyse_once, line_of

ACCESSES, PRODUCTS = PROGRAMS / "advice" / "accesses.cu", PROGRAMS / "advice" / "products.cu"


def run(path, *options):
    return analyse_once("--caches", "cold", "--nvcc", "-O2", *options, path)


def cases(pattern):
    return [
        pytest.param(path, *found, id=f"{found[0]}-{found[1]}")
        for path in (ACCESSES, PRODUCTS)
        for found in re.findall(r"void (\w+)\(.*// " + pattern, path.read_text())
    ]


@pytest.mark.parametrize(("path", "kernel", "rule", "words"), cases(r'warns: ([\w-]+) "(.*?)"'))
def test_the_best_warning_has_help_that_fits(path, kernel, rule, words):
    best = max(run(path).warnings(kernel=kernel), key=lambda finding: finding["kernel_speedup"])
    assert best["rule"] == rule
    assert words in best["help"]


@pytest.mark.parametrize(("path", "kernel", "rule"), cases(r"notes: ([\w-]+)"))
def test_a_cost_with_no_sure_repair_is_a_note_that_says_why(path, kernel, rule):
    (finding,) = run(path).findings(rule, kernel)
    assert finding["level"] == "note"
    assert finding["caveat"]


@pytest.mark.parametrize(("path", "kernel", "rules"), cases(r"silent: ([\w -]+)"))
def test_a_look_alike_draws_nothing(path, kernel, rules):
    assert not {finding["rule"] for finding in run(path).findings(kernel=kernel)} & set(rules.split())


@pytest.mark.parametrize("kernel", ["fold", "epilogue", "corners"])
def test_a_flat_array_is_not_told_to_become_a_struct_of_arrays(kernel):
    (finding,) = run(ACCESSES).findings("struct-layout", kernel)
    assert "struct of arrays" not in finding["help"]


def test_no_vector_is_advised_where_it_would_fault():
    (finding,) = run(ACCESSES).findings("struct-layout", "odd_rows")
    assert "float4" not in finding["help"]


def test_a_loop_that_waits_is_shown_at_its_read():
    (finding,) = run(ACCESSES).findings("latency-bound", "tally")
    assert finding["line"] == line_of(ACCESSES, "unsigned char v = m[")


def test_a_long_table_is_not_sent_to_constant_memory():
    assert not run(ACCESSES).warnings("read-only-path", "long_polynomial")


def test_a_product_is_told_to_tile_before_it_gives_up_precision():
    result = run(PRODUCTS)
    (tiling,) = result.warnings(kernel="large_tiles")
    assert tiling["message"].startswith("two shared loads feed each multiply-add")
    (tensor,) = result.findings("tensor-cores-unused", "large_tiles")
    assert "TF32" in tensor["caveat"]


@pytest.mark.parametrize("kernel", ["halves_in_half", "widened_tiles", "bytes"])
def test_tensor_cores_leave_no_narrow_load_to_report(kernel):
    assert [finding["rule"] for finding in run(PRODUCTS).warnings(kernel=kernel)] == ["tensor-cores-unused"]


@pytest.mark.too_slow_if_sanitized
def test_tensor_cores_are_advised_only_for_types_that_the_card_takes():
    result = run(PRODUCTS, "--device", "t4")
    advised = {finding["kernel_name"] for finding in result.findings("tensor-cores-unused")}
    assert {"halves_in_half", "bytes"} <= advised
    assert not advised & {"bfloats", "large_tiles"}
