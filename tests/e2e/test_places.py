"""Kernels' names, and findings at the user's own line and array through accessors and wrappers."""

import json
import re
import shutil

import pytest
from conftest import PROGRAMS, analyse, analyse_once, line_of, needs_libclang, too_slow_if_sanitized, warplint

ADVICE = PROGRAMS / "advice"
ACCESSORS, NAMES, WRAPPERS = (ADVICE / f"{name}.cu" for name in ("accessors", "names", "wrappers"))
LAMBDAS = ("--nvcc", "--extended-lambda")
MARKED = [
    (number, *found.groups())
    for number, line in enumerate(ACCESSORS.read_text(encoding="utf-8").splitlines(), 1)
    if (found := re.search(r"; // (.+) of (\S+)$", line))
]


def accessors():
    return analyse_once(ACCESSORS, *LAMBDAS, "--caches", "cold")


def wrappers():
    return analyse_once(WRAPPERS, *LAMBDAS)


def lines_of(finding):
    return sorted(place["line"] for place in [finding, *finding["also"]])


def text_of(result, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(result.report), encoding="utf-8")
    return warplint("report", tmp_path / "report.json").stdout


@needs_libclang
@pytest.mark.parametrize(("line", "expression", "array"), MARKED)
def test_an_access_is_shown_where_it_is_used_with_its_name(line, expression, array):
    (finding,) = [f for f in accessors().warnings() if f["line"] == line]
    assert f"`{array}`" in finding["message"]
    assert finding["source"].encode()[finding["column"] - 1 : finding["end_column"] - 1].decode() == expression


def test_an_accessors_cost_is_on_the_line_that_uses_it():
    lines = accessors().kernel("by_method")["lines"]
    assert [line["line"] for line in lines if line["counters"]["global_load_requests"]] == [
        line_of(ACCESSORS, "left.at")
    ]
    (finding,) = accessors().warnings("uncoalesced-access", "by_method")
    assert [place["line"] for place in finding["written"]] == [line_of(ACCESSORS, "// the accessor")]


@too_slow_if_sanitized
def test_an_ignore_comment_in_an_accessor_hides_its_uses(tmp_path):
    source = tmp_path / "accessors.cu"
    text = ACCESSORS.read_text(encoding="utf-8")
    source.write_text(text.replace("// the accessor", "// warplint: ignore[uncoalesced-access]"), encoding="utf-8")
    result = analyse(source, *LAMBDAS, "--caches", "cold", "-k", "by_method", "-k", "by_getter")
    assert [finding["kernel_name"] for finding in result.warnings("uncoalesced-access")] == ["by_getter"]


def test_fingerprints_are_those_of_the_helpers_line_and_the_brief_name():
    """As released versions wrote them."""
    assert accessors().warnings("uncoalesced-access", "by_method")[0]["fingerprints"] == ["8ea4c5b020d5606a"]
    assert accessors().warnings("uncoalesced-access", "_Z7for_allIZ5resetPfEUliiE_EvT_")[0]["fingerprints"] == [
        "74a9f0053051f356"
    ]
    assert wrappers().findings("launch-overhead")[0]["fingerprints"] == ["9093094a6768f43d"]


@too_slow_if_sanitized
def test_every_kernel_has_a_name_of_its_own(tmp_path):
    result = analyse(NAMES, ADVICE / "names_other.cu", *LAMBDAS)
    names = [kernel["name"] for kernel in result.report["kernels"]]
    assert len(set(names)) == len(names)
    assert set(names) >= {
        "bump(float*)",
        "bump(double*)",
        f"for_all<lambda in advect:{line_of(NAMES, 'a[i] += 1')}>",
        f"for_all<lambda 2 in advect:{line_of(NAMES, 'the second lambda')}>",
        f"init at names.cu:{line_of(NAMES, 'void init')}",
        "init at names_other.cu:2",
        f"thrust::fill at names.cu:{line_of(NAMES, '1.0f')}",
        "staged<FirstOfTheLongPolicyNames, SecondOfTheLongPolicyNames, 3>",
    }
    assert any("<Halve>" in name for name in names)
    text = text_of(result, tmp_path)
    assert all(re.search(rf"^{re.escape(name)}(  |$)", text, re.MULTILINE) for name in names)


def test_a_kernel_is_chosen_by_the_name_that_was_shown():
    name = f"each<lambda 2 in halo:{line_of(WRAPPERS, 'b[k * n + j]')}>"
    result = analyse(WRAPPERS, *LAMBDAS, "--skim", "-k", name)
    assert [kernel["name"] for kernel in result.report["kernels"]] == [name]
    assert wrappers().findings("fusable-kernels")
    assert not result.findings("fusable-kernels")


def test_a_launch_in_a_wrapper_is_at_its_callers():
    first = line_of(WRAPPERS, "a[k * n + j]")
    (finding,) = wrappers().findings("launch-overhead")
    assert lines_of(finding) == list(range(first, first + 4))
    assert finding["level"] == "warning"
    assert [place["line"] for place in finding["written"]] == [line_of(WRAPPERS, "// the wrapper")]
    places = {span["name"]: span["line"] for span in wrappers().report["timelines"][0]["spans"]}
    assert places["each<Negate>"] == line_of(WRAPPERS, "Negate{a}")
    assert wrappers().findings("block-size", "twice")[0]["line"] == line_of(WRAPPERS, "launch(twice")
    assert places["by_columns<int>"] == line_of(WRAPPERS, "// no wrapper")


def test_one_flaw_in_several_lambdas_or_instances_is_one_finding():
    in_lambdas, in_template = sorted(wrappers().findings("uncoalesced-access"), key=lambda finding: finding["line"])
    kernels = wrappers().report["kernels"]
    assert (len(lines_of(in_lambdas)), len(in_lambdas["other_kernels"])) == (4, 3)
    assert in_lambdas["level"] == "warning" and "more SMs" in in_lambdas["help"]
    assert in_lambdas["before_us"] == pytest.approx(sum(k["estimated_us"] for k in kernels if "halo" in k["name"]))
    assert len(in_template["other_kernels"]) == 1
    assert len(set(in_template["fingerprints"])) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_folded_finding_merges_with_its_parts(tmp_path, order):
    report = wrappers().report
    folded = min(wrappers().findings("uncoalesced-access"), key=lambda finding: finding["line"])
    parts = [
        {**folded, "kernel": other["symbol"], "other_kernels": [], "fingerprints": folded["fingerprints"][:1]}
        for other in folded["other_kernels"]
    ]
    paths = [tmp_path / "folded.json", tmp_path / "apart.json"]
    for path, findings in zip(paths, ([folded], parts), strict=True):
        path.write_text(json.dumps({**report, "findings": findings}), encoding="utf-8")
    (merged,) = analyse(*paths[::order], command="report").report["findings"]
    assert merged["before_us"] == pytest.approx(4 * folded["before_us"])
    assert (merged["other_kernels"], merged["fingerprints"]) == (folded["other_kernels"], folded["fingerprints"])


def test_a_sweep_shows_each_block(tmp_path):
    kernel = wrappers().kernel("twice")
    assert [part["block"]["x"] for part in kernel["blocks"]] == [32, 128, 256, 512]
    assert sum(part["estimated_us"] for part in kernel["blocks"]) == pytest.approx(kernel["estimated_us"])
    assert re.findall(r"^  block (\d+) .* us ", text_of(wrappers(), tmp_path), re.MULTILINE) == [
        "32",
        "128",
        "256",
        "512",
    ]
    shutil.copy(tmp_path / "report.json", tmp_path / "again.json")
    merged = json.loads(
        warplint("report", tmp_path / "report.json", tmp_path / "again.json", "--format", "json").stdout
    )
    assert [[part["launches"] for part in k["blocks"]] for k in merged["kernels"] if "blocks" in k] == [[2] * 4]
