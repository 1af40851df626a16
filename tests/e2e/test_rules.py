"""The kernel rules, on the examples that their pages show, against the H100 times that the pages give."""

import re

import pytest
from conftest import PROGRAMS, ROOT, analyse, analyse_once, needs_libclang, warplint

VERDICTS = PROGRAMS / "verdicts.cu"
NOTES_ON_H100 = {"misaligned-access", "double-precision"}
# A sum in the warp leaves one in the block to be had, and a shared tile leaves one in registers.
NEXT_STEP = {"atomic-contention": "atomic-contention", "missed-reuse": "register-tiling"}
EXAMPLES = {
    name.replace("_", "-"): path
    for path in sorted((ROOT / "examples" / "rules").glob("*.cu"))
    for name in re.findall(r"__global__ .* (\w+)_slow\(", path.read_text())
}


def run(path):
    return analyse_once("--caches", "cold", "--nvcc", "-O2", path)


def kernel_of(result, rule, ending):
    (name,) = [k["name"] for k in result.report["kernels"] if k["name"].startswith(rule.replace("-", "_") + ending)]
    return name


def finding_of(rule):
    result = run(EXAMPLES[rule])
    (finding,) = result.findings(rule, kernel_of(result, rule, "_slow"))
    return finding


def page_of(rule):
    return (ROOT / "docs" / "rules" / f"{rule}.md").read_text()


@pytest.mark.parametrize("rule", EXAMPLES)
def test_the_slow_kernel_draws_its_rule_and_no_other_warning(rule):
    result, finding = run(EXAMPLES[rule]), finding_of(rule)
    assert finding["level"] == ("note" if rule in NOTES_ON_H100 else "warning")
    assert {f["rule"] for f in result.warnings(kernel=kernel_of(result, rule, "_slow"))} <= {rule}
    assert finding["file"].endswith(EXAMPLES[rule].name)
    assert f"{rule}: same results" in result.stdout


@pytest.mark.parametrize("rule", EXAMPLES)
def test_the_repaired_kernel_is_rid_of_it(rule):
    result = run(EXAMPLES[rule])
    expected = {NEXT_STEP[rule]} if rule in NEXT_STEP else set()
    assert {f["rule"] for f in result.warnings(kernel=kernel_of(result, rule, "_fast"))} == expected


@pytest.mark.parametrize("rule", [rule for rule in EXAMPLES if "Not yet measured on a GPU." not in page_of(rule)])
def test_the_gain_is_close_to_the_measured_one(rule):
    slow, fast = re.search(r"H100: ([\d.]+) us, and ([\d.]+) us repaired", page_of(rule)).groups()
    assert 1 / 1.5 <= finding_of(rule)["kernel_speedup"] / (float(slow) / float(fast)) <= 1.5


@pytest.mark.parametrize("rule", EXAMPLES)
def test_the_page_shows_the_example_as_it_is(rule):
    source = EXAMPLES[rule].read_text()
    for line in re.search(r"```cuda\n(.*?)```", page_of(rule), re.S).group(1).splitlines():
        assert line in source


@pytest.mark.parametrize(
    ("rule", "on_line", "in_help"),
    [
        ("uncoalesced-access", "2 * in[row * width + column]", "swap the x and y"),
        ("struct-layout", "THREAD * fields + f", "tiles of 32"),
        ("misaligned-access", "in[i] > 0", "8,192 bytes"),
        ("bank-conflict", "= tile[x][y]", "tile"),
        ("double-promotion", "0.9 * x", "0.5f"),
        ("divergent-branch", "THREAD % 2", "whole warps"),
        ("uneven-loop", "s < steps", "sort"),
        ("cas-loop", "atomicCAS", "atomicAdd"),
        ("debug-call", "printf", "compile it out"),
        ("register-spill", "__launch_bounds__(256, 8)", "__launch_bounds__"),
        ("block-size", "<<<N / 32, 32>>>", "256 threads"),
        ("small-grid", "<<<16, 256>>>", "blocks"),
    ],
)
def test_a_finding_has_the_line_and_the_repair(rule, on_line, in_help):
    finding = finding_of(rule)
    assert on_line in EXAMPLES[rule].read_text().splitlines()[finding["line"] - 1]
    assert in_help in finding["help"]


def test_findings_about_kernels_are_in_order_of_time_saved():
    savings = [f["saving_us"] for f in run(EXAMPLES["bank-conflict"]).report["findings"] if f["kernel"]]
    assert savings == sorted(savings, reverse=True)


@pytest.mark.parametrize(("kernel", "rules"), re.findall(r"void (\w+)\(.*// draws:(.*)", VERDICTS.read_text()))
def test_a_kernel_draws_the_warnings_that_it_deserves(kernel, rules):
    assert [f["rule"] for f in run(VERDICTS).warnings(kernel=kernel)] == rules.split()


@needs_libclang
def test_findings_use_the_names_in_the_source():
    assert "`tile[32][33]`" in finding_of("bank-conflict")["help"]
    assert "of `in` touches 32 sectors" in finding_of("uncoalesced-access")["message"]
    assert finding_of("constant-argument")["message"].startswith("`base` is always 4")


def test_a_double_argument_is_read_as_a_double(tmp_path):
    source = tmp_path / "power.cu"
    source.write_text(
        "__global__ void power(float *a, double p) { float x = a[threadIdx.x]; "
        "for (int i = 0; i < 8; i++) x = powf(x, p); a[threadIdx.x] = x; }\n"
    )
    result = analyse(source, "--grid=4096", "--block=256", "--arg=p=2.5", command="check")
    (finding,) = result.findings("constant-argument")
    assert " is always 2.5," in finding["message"]


def test_double_precision_is_unportable(tmp_path):
    source = tmp_path / "newton.cu"
    source.write_text(
        "__global__ void newton(double *a) { double x = 1; for (int i = 0; i < 32; i++) x = x * x - a[0]; "
        "a[1 + threadIdx.x] = x; }\n"
        "int main() { double *a; cudaMalloc(&a, 4096); newton<<<1024, 256>>>(a); return cudaDeviceSynchronize(); }\n"
    )
    text = warplint("run", "--device", "h100,rtx3080", source).stderr
    assert "warning[portability]" in text
    assert "on h100, keep it as it is; on rtx3080, use float" in text


def test_of_two_rules_about_one_cost_the_one_whose_repair_removes_it_is_kept():
    findings = analyse(PROGRAMS / "advice" / "one_cost.cu").findings(kernel="total")
    assert [finding["rule"] for finding in findings] == ["pointer-aliasing"]
