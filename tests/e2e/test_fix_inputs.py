"""`warplint fix` sees one input, and its patch must hold for the others."""

import json
import os
import shutil

import pytest
from conftest import PROGRAMS, execute, needs_libclang, needs_no_gpu, nvcc, warplint

pytestmark = needs_libclang
RULES = {"cas-loop", "pageable-copy", "managed-faults", "block-size"}


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    source = shutil.copy(PROGRAMS / "other_inputs.cu", tmp_path_factory.mktemp("inputs"))
    done = warplint("fix", source, "--unsafe", "--write", "--select", ",".join(RULES), "--format", "json")
    return source, json.loads(done.stdout)["repairs"]


def test_the_repairs_are_made_and_hold_for_another_input(repaired):
    source, repairs = repaired
    kept = {repair["rule"]: repair["assumption"] for repair in repairs if repair["kept"]}
    assert set(kept) == RULES and [rule for rule in kept if kept[rule]] == ["block-size"]
    printed = warplint("run", source, "-o", os.devnull, "--", "other").stdout
    assert printed.splitlines() == ["giving up", "sum 1.02398e-37", "cudaSuccess", "524320 of 524320 filled"]


@needs_no_gpu
def test_a_program_that_can_do_without_a_gpu_still_does(repaired, tmp_path):
    nvcc(repaired[0], "-o", tmp_path / "program")
    assert execute(tmp_path / "program").stdout == "cpu 2\n"


def test_a_refusal_names_the_line_and_says_what_to_do(tmp_path):
    text = (PROGRAMS.parents[2] / "examples" / "demo.cu").read_text()
    (tmp_path / "demo.cu").write_text(text.replace("    __syncthreads();", "    __syncthreads(); x %= sizeof tile[0];"))
    printed = warplint("fix", "demo.cu", "--select", "bank-conflict", cwd=tmp_path).stdout
    assert "demo.cu:12: `tile` has its size taken" in printed
    assert "by hand: lengthen the rows" in printed and "1 warning is left" in printed
