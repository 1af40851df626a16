"""Files that the first release saved open whole. tests/released/README.md says how each was made."""

import json

import pytest
from conftest import ROOT, analyse, warplint

RELEASED = ROOT / "tests" / "released"
REPORTS = ["run.json", "check.json", "gpu.json"]


def stored(name):
    return json.loads((RELEASED / name).read_text(encoding="utf-8"))


def printed(*arguments, **options):
    return json.loads(warplint(*arguments, "--format", "json", cwd=RELEASED, **options).stdout)


def assert_holds(now, then, place="the file"):
    """Everything in `then` is in `now`, which may have more keys."""
    if isinstance(then, dict):
        for key in then.keys() - {"estimate"}:  # its words are made anew from the figures
            assert key in now, f"{place}.{key}"
            assert_holds(now[key], then[key], f"{place}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, item in enumerate(then):
            assert_holds(now[index], item, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), place


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_loses_nothing(name):
    assert_holds(printed("report", name), stored(name))


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize("form", ["text", "lines", "github", "sarif", "html"])
def test_a_report_renders(name, form):
    assert "takes 32 passes" in warplint("report", RELEASED / name, "--format", form).stdout


def test_a_baseline_loses_nothing(tmp_path):
    report = printed("report", "run.json", "--baseline", "baseline.json")
    assert (report["findings"], report["known"]) == ([], len(stored("baseline.json")["findings"]))
    warplint("report", RELEASED / "run.json", "--write-baseline", tmp_path / "again.json")
    assert_holds(json.loads((tmp_path / "again.json").read_text()), stored("baseline.json"))


def test_todays_run_is_judged_against_the_released_files(tmp_path):
    today = tmp_path / "today.json"
    warplint("run", "app.cu", "--max-launches", 2, "-o", today, cwd=RELEASED)
    rules = "bank-conflict", "redundant-copy"  # one is known by its kernel, and the other by its file
    for baseline in "baseline.json", "run.json":
        report = printed("report", today, "--select", ",".join(rules), "--baseline", baseline)
        assert (report["findings"], report["known"]) == ([], len(rules))

    diff = printed("diff", "run.json", today)
    assert diff["doubts"] == []
    assert {kernel["name"] for kernel in diff["kernels"] if kernel["before_us"] and kernel["after_us"]} == {
        "transpose",
        "scale",
    }
    assert not [finding for finding in diff["new_findings"] + diff["gone_findings"] if finding["rule"] in rules]


def test_a_device_file_loses_nothing():
    def by_figure(device):
        groups = device.pop("figures")
        return {**device, **{k: [v, g["origin"], g["source"]] for g in groups for k, v in g["values"].items()}}

    assert_holds(by_figure(printed("devices", "device.json")), by_figure(stored("device.json")))


def test_every_setting_is_accepted_and_applied():
    report = analyse(RELEASED / "run.json", "--config", RELEASED / "settings.json", command="report").report
    assert (report["findings"], report["known"], report["deselected"]) == ([], 1, 4)
    results = printed("occupancy", "--block", 256, "--config", "settings.json")["results"]
    assert [result["device"] for result in results] == ["h100", "t4"]
