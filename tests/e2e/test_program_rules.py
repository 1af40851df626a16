"""The whole-program rules, on the slow and repaired programs that their pages show."""

import re

import pytest
from conftest import PROGRAMS, ROOT, analyse, analyse_once, line_of

EXAMPLES = ROOT / "examples" / "rules" / "program.cu"
PAIRS = re.findall(r"void (\w+)_slow\(", EXAMPLES.read_text())


def run(name):
    return analyse_once(EXAMPLES, "--", name)


def page_of(rule):
    return (ROOT / "docs" / "rules" / f"{rule}.md").read_text()


@pytest.mark.parametrize("pair", PAIRS)
def test_the_slow_program_draws_the_rule_and_the_repaired_one_does_not(pair):
    rule, slow, fast = pair.replace("_", "-"), run(f"{pair}_slow"), run(f"{pair}_fast")
    (warning,) = slow.warnings(rule)
    assert warning["line"] == line_of(EXAMPLES, f"// {rule}") and warning["kernel"] is None
    assert warning["kernel_speedup"] >= 1.1 and warning["saving_us"] > 0
    assert fast.findings(rule) == [] and fast.stdout == slow.stdout


@pytest.mark.parametrize("pair", PAIRS)
def test_the_page_shows_the_example(pair):
    (shown,) = re.findall(r"```cuda\n(.*?)```", page_of(pair.replace("_", "-")), re.S)[-1:]
    assert f"{pair}_slow" in shown and shown in EXAMPLES.read_text()


def test_a_pair_that_reads_across_threads_is_not_fusable():
    assert run("across_threads").findings("fusable-kernels") == []


def test_a_debug_build_draws_build_flags():
    (warning,) = analyse(EXAMPLES, "--nvcc", "-G", "--", "build_flags").warnings("build-flags")
    assert warning["line"] == line_of(EXAMPLES, "// build-flags")
    assert run("build_flags").findings("build-flags") == []


def test_only_real_waste_is_reported():
    source, rules = PROGRAMS / "runtime" / "dataflow.cu", ("unused-result", "redundant-copy", "fusable-kernels")
    lines = enumerate(source.read_text().splitlines(), 1)
    expected = {(rule, number) for number, line in lines for rule in rules if f"// {rule}:" in line}
    result = analyse(source)
    assert {(rule, finding["line"]) for rule in rules for finding in result.findings(rule)} == expected
