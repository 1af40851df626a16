"""The repeating step, floors, hottest lines, and the gain with every warning repaired."""

import json
import math
import re

import pytest
from conftest import PROGRAMS, ROOT, analyse, analyse_once, line_of, warplint

STEPS = PROGRAMS / "advice" / "steps.cu"
LOOPS = PROGRAMS / "advice" / "loops.cu"
JOINT = "with every warning repaired"


def trial(steps=2, *options):
    return analyse_once(*options, STEPS, "--", steps)


def save(folder, report, name="saved.json"):
    (folder / name).write_text(json.dumps(report), encoding="utf-8")
    return folder / name


def shown(folder, report, *options):
    return warplint("report", save(folder, report), *options).stdout


def test_a_short_trial_ranks_as_a_long_run_does():
    short, long = trial(2), trial(8)
    (loop,) = short.report["devices"][0]["loops"]
    assert (loop["line"], loop["steps"]) == (line_of(STEPS, "advance<<<"), 2)
    assert [(f["rule"], f["line"]) for f in short.warnings()] == [(f["rule"], f["line"]) for f in long.warnings()]
    top = short.warnings()[0]
    assert top["program_share"] < 0.01 and "% of the step" in top["estimate"] and "under" not in top["estimate"]
    assert top["step_share"] == pytest.approx(long.warnings()[0]["step_share"], rel=0.15)


def test_set_up_stands_apart_and_after(tmp_path):
    result = trial()
    device = result.report["devices"][0]
    assert sum(device["phases_us"].values()) == pytest.approx(device["program_us"])
    assert result.kernel("prepare")["phases_us"].keys() == {"setup"}
    (once,) = result.warnings("uncoalesced-access", "prepare")
    assert once["outside_step"] and once["saving_us"] > result.warnings()[0]["saving_us"]
    outside = [finding["outside_step"] for finding in result.report["findings"]]
    assert outside == sorted(outside)

    text = shown(tmp_path, result.report)
    assert re.search(r"^prepare .* set-up ", text, re.M) and text.index("\nreverse ") < text.index("\nprepare ")
    assert re.search(r"^the step at .*steps.cu:\d+ takes .* and runs 2 times; set-up takes", text, re.M)
    assert text.index(" in advance, ") < text.index("\noutside the step") < text.index(" in prepare, ")


def test_with_no_loop_the_kernels_are_the_measure():
    result = trial(1)
    assert "loops" not in result.report["devices"][0]
    top, kernels_us = result.warnings()[0], sum(kernel["estimated_us"] for kernel in result.report["kernels"])
    assert top["kernel_name"] == "prepare" and top["estimate"].endswith("% of the kernels' time")
    assert top["step_share"] == pytest.approx(top["saving_us"] / kernels_us)


def test_a_cut_run_keeps_its_whole_steps():
    cut = trial(8, "--max-launches", "6").report["devices"][0]
    assert [loop["steps"] for loop in cut["loops"]] == [2]
    assert cut["phases_us"]["step"] == pytest.approx(trial().report["devices"][0]["phases_us"]["step"], rel=0.05)


def test_repairs_are_priced_together_and_stop_at_the_floor():
    result = trial()
    for kernel in result.report["kernels"]:
        assert 0 < kernel["floor_us"] <= kernel["repaired_us"] <= kernel["estimated_us"] * (1 + 1e-9)
    # The two flaws load one unit, so together they gain more than their product.
    kernel, warnings = result.kernel("advance"), result.warnings(kernel="advance")
    assert {"uncoalesced-access", "bank-conflict"} <= {warning["rule"] for warning in warnings}
    assert kernel["estimated_us"] / kernel["repaired_us"] > 1.1 * math.prod(w["kernel_speedup"] for w in warnings)
    device = result.report["devices"][0]
    in_step = [result.kernel(name) for name in ("advance", "reverse")]
    best_alone = device["phases_us"]["step"] - result.warnings()[0]["step_saving_us"]
    assert sum(kernel["floor_us"] for kernel in in_step) <= device["repaired_step_us"] < best_alone


def joint_gain(text):
    """Whether it is of the warnings shown, whether it is a lower bound, and the step's speed-up."""
    only_shown, bound, factor = re.search(
        r"every warning (shown )?repaired: the step (at least )?([\d.]+)x", text
    ).groups()
    return bool(only_shown), bool(bound), float(factor)


def test_the_joint_gain_leaves_out_hidden_warnings(tmp_path):
    report, (top, *rest) = trial().report, trial().warnings()
    *of_all, whole = joint_gain(shown(tmp_path, report))
    assert of_all == [False, False]
    baseline = save(tmp_path, {**report, "findings": rest}, "known.json")
    alone = pytest.approx(1 / (1 - top["step_share"]), rel=0.05)
    assert joint_gain(shown(tmp_path, report, "--baseline", baseline)) == (True, False, alone)
    *of_some, part = joint_gain(shown(tmp_path, report, "--ignore", "bank-conflict"))
    assert of_some == [True, True] and 1 < part < whole
    assert "every warning" not in shown(tmp_path, report, "--select", "cas-loop")


def test_a_saving_that_does_not_reach_the_step_is_explained(tmp_path):
    report, top = trial().report, trial().warnings()[0]
    assert "hides the rest" not in top["estimate"]
    hidden = {**top, "step_saving_us": top["saving_us"] / 2}
    assert "of the step (other work hides the rest)" in shown(tmp_path, {**report, "findings": [hidden]})


def test_a_trivial_loop_is_no_step():
    result = analyse_once("--fast", LOOPS, "--", 1)
    assert "loops" not in result.report["devices"][0]
    assert result.warnings()[0]["kernel_name"] == "transpose" and not result.warnings()[0]["outside_step"]


def test_set_up_that_dwarfs_the_steps_is_named_and_can_be_chosen(tmp_path):
    text = shown(tmp_path, analyse_once("--fast", LOOPS, "--", 264).report)
    assert "`transpose` is outside the step, but takes " in text
    assert len(re.findall(r"^  block \d+ .* set-up ", text, re.M)) == 2
    chosen = analyse_once("--fast", "-k", "transpose", LOOPS, "--", 264)
    assert chosen.warnings()[0]["estimate"].endswith("% of the kernels' time")


def test_the_hottest_lines_are_those_of_the_step(tmp_path):
    text = shown(tmp_path, trial().report)
    rows = re.findall(r"^\S*steps\.cu:(\d+) +(\d+)%  (.*)$", text, re.M)
    shares = [int(share) for _, share, _ in rows]
    assert len(rows) == 3 and shares == sorted(shares, reverse=True) and 60 < sum(shares) <= 101
    assert "sum += tile[lane][4 * i + warp % 4]; // down a column" in [source for _, _, source in rows]
    assert str(line_of(STEPS, "by columns, once")) not in [line for line, _, _ in rows]


@pytest.mark.parametrize("form", ["github", "sarif", "html"])
def test_every_form_has_the_step_and_the_joint_gain(tmp_path, form):
    text = shown(tmp_path, trial().report, "--format", form)
    assert "and runs 2 times" in text and JOINT in text and " of the step" in text


def test_each_device_has_its_own_step(tmp_path):
    result = trial(2, "--device", "h100,t4")
    first, second = result.report["devices"]
    assert second["phases_us"]["step"] > second["repaired_step_us"] > first["repaired_step_us"]
    kernel = result.kernel("advance")
    assert kernel["elsewhere"][0]["floor_us"] > kernel["floor_us"]
    assert re.findall(rf"^estimated on (\w+) {JOINT}", shown(tmp_path, result.report), re.M) == ["h100", "t4"]


def test_merged_steps_add_up(tmp_path):
    one = trial().report
    both = json.loads(shown(tmp_path, one, save(tmp_path, one, "other.json"), "--format", "json"))
    (loop,) = both["devices"][0]["loops"]
    assert (loop["steps"], loop["processes"]) == (4, 2)
    for key in "repaired_step_us", "repaired_program_us":
        assert both["devices"][0][key] == pytest.approx(2 * one["devices"][0][key])
    assert both["kernels"][0]["floor_us"] == pytest.approx(2 * one["kernels"][0]["floor_us"])
    assert [f["step_share"] for f in both["findings"]] == pytest.approx([f["step_share"] for f in one["findings"]])


def test_a_merge_with_a_report_that_has_no_step_claims_none(tmp_path):
    text = shown(tmp_path, trial(2, "--device", "h100,t4").report, ROOT / "tests" / "released" / "run.json")
    assert "the step" not in text and JOINT not in text and "% of the program's GPU time" in text


def test_diff_compares_one_step(tmp_path):
    paths = save(tmp_path, trial(2).report, "old.json"), save(tmp_path, trial(8).report, "new.json")
    assert abs(json.loads(warplint("diff", *paths, "--format", "json").stdout)["step"]["change_percent"]) < 15
    assert "\none step " in warplint("diff", *paths).stdout


def test_checked_kernels_have_a_floor_and_no_share(tmp_path):
    result = analyse(ROOT / "examples" / "demo.cu", command="check")
    assert all(0 < kernel["floor_us"] <= kernel["repaired_us"] for kernel in result.report["kernels"])
    assert result.warnings() and not any("%" in finding["estimate"] for finding in result.warnings())
    assert f"{JOINT}: the kernels " in shown(tmp_path, result.report)
