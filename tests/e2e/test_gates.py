"""Gating a change: --fail-on, baselines, ignore comments, warplint.json and diff."""

import json

import pytest
from conftest import PROGRAMS, ROOT, analyse, line_of, nvcc, warplint

ORIGINAL = (PROGRAMS / "flaws.cu").read_text(encoding="utf-8")


def edited(*changes):
    text = ORIGINAL
    for old, new in changes:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def save(folder, text, name, *options):
    (folder / "app.cu").write_bytes(text.encode())
    warplint("run", "app.cu", "-o", name, *options, cwd=folder)
    return folder / name


def findings(path, *options, **keywords):
    return analyse(path, *options, command="report", **keywords).report["findings"]


def warned(path, *options, **keywords):
    return [(f["rule"], f["kernel_name"]) for f in findings(path, *options, **keywords) if f["level"] == "warning"]


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return save(tmp_path_factory.mktemp("flawed"), ORIGINAL, "flawed.json")


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    return save(tmp_path_factory.mktemp("padded"), edited(("tile[32][32]", "tile[32][33]")), "padded.json")


def test_fail_on_and_choosing_rules(flawed):
    assert warned(flawed) == [("bank-conflict", "transpose")]
    assert "failing on 1 warning" in warplint("report", flawed, "--fail-on", "warning", expect=1).stderr
    assert (
        "1 hidden by --select" in warplint("report", flawed, "--fail-on", "warning", "--ignore", "bank-conflict").stdout
    )
    assert {f["rule"] for f in findings(flawed, "--select", "bank-conflict,cas-loop")} == {"bank-conflict"}


def test_a_gate_does_not_pass_an_incomplete_report(tmp_path, padded):
    (tmp_path / "cut.json").write_text(json.dumps({**json.loads(padded.read_text()), "complete": False}))
    assert "this report is incomplete" in warplint("report", tmp_path / "cut.json").stdout
    warplint("report", tmp_path / "cut.json", "--fail-on", "warning", expect=2)
    warplint("diff", padded, tmp_path / "cut.json", "--fail-above", "5%", expect=2)


def test_a_baseline_survives_moved_lines_and_shows_the_one_new_flaw(tmp_path, flawed):
    baseline = tmp_path / "baseline.json"
    warplint("report", flawed, "--write-baseline", baseline)
    warplint("report", flawed, "--baseline", baseline, "--fail-on", "note")

    moved = (
        ("constexpr int N", "\n\n// Three more lines.\nconstexpr int N"),
        ("        out[(left + y) * N", "\tout[(left+y)*N"),
    )
    flaw = "out[y * N + x] = 2 * in[y * N + x]", "out[x * N + y] = 2 * in[x * N + y]"
    (tmp_path / "app.cu").write_text(edited(*moved, flaw), encoding="utf-8")
    for known in baseline, flawed:
        result = analyse("app.cu", "--baseline", known, "--fail-on", "warning", expect=1, cwd=tmp_path)
        assert [(f["kernel_name"], f["line"]) for f in result.warnings()] == [
            ("copy", line_of(tmp_path / "app.cu", flaw[1]))
        ]


def test_a_baseline_hides_neither_a_second_copy_nor_a_note_grown_to_a_warning(tmp_path, flawed):
    report = json.loads(flawed.read_text())
    (finding,) = [f for f in report["findings"] if f["level"] == "warning"]
    (tmp_path / "twice.json").write_text(json.dumps({**report, "findings": [finding, {**finding, "line": 99}]}))
    assert len(warned(tmp_path / "twice.json", "--baseline", flawed)) == 1
    (tmp_path / "note.json").write_text(json.dumps({**report, "findings": [{**finding, "level": "note"}]}))
    assert len(warned(flawed, "--baseline", tmp_path / "note.json")) == 1


def test_diff_catches_a_removed_padding(flawed, padded):
    done = warplint("diff", padded, flawed, "--fail-above", "5%", expect=1)
    assert "1 kernel is more than 5% slower" in done.stderr
    for part in "transpose is ", "shared_wavefronts: 131,072 -> 2,162,688", "new findings", "[bank-conflict]":
        assert part in done.stdout
    assert "findings that are gone" in warplint("diff", flawed, padded, "--fail-above", "0").stdout
    assert "2 kernels are unchanged" in warplint("diff", flawed, flawed, "--fail-above", "0").stdout
    diff = json.loads(warplint("diff", padded, flawed, "--format", "json").stdout)
    assert [(k["name"], k["change_percent"] > 10) for k in diff["kernels"]] == [("transpose", True), ("copy", False)]


def test_ignore_comments_hide_findings_and_unused_ones_are_reported(tmp_path, flawed):
    text = edited(
        ("// </script><script>window.hacked = 1</script>", "// warplint: ignore[bank-conflict] it is meant"),
        ("__global__ void copy", "// warplint: ignore[uncoalesced-access, struct-layout]\n__global__ void copy"),
        ("out[y * N + x] = 2 * in[y * N + x]", "out[x * N + y] = 2 * in[x * N + y]"),
        ("__syncthreads();", "__syncthreads(); // warplint: ignore[bank-conflcit]"),
        ('puts("done");', 'puts("done"); // warplint: ignore[portability] one device cannot tell'),
    )
    path = save(tmp_path, text, "ignored.json", "--fail-on", "warning")
    unused = {f["line"]: f["message"] for f in findings(path) if f["rule"] == "unused-ignore"}
    assert "did you mean `bank-conflict`" in unused.pop(line_of(tmp_path / "app.cu", "conflcit"))
    assert list(unused) == [line_of(tmp_path / "app.cu", "struct-layout")]
    text = warplint("report", path).stdout
    assert "2 hidden by ignore comments" in text and text.count("note[unused-ignore]") == 2


def test_the_projects_defaults_apply_below_it_and_yield_to_options(tmp_path, flawed):
    (tmp_path / "deep").mkdir()
    warplint("report", flawed, "--write-baseline", tmp_path / "known.json")
    config = tmp_path / "warplint.json"
    config.write_bytes(b'\xef\xbb\xbf{\r\n  "fail-on": "warning"\r\n}\r\n')
    warplint("report", flawed, expect=1, cwd=tmp_path / "deep")
    warplint("report", flawed, "--fail-on", "never", cwd=tmp_path / "deep")
    warplint("report", flawed, "--config", "none", cwd=tmp_path / "deep")
    config.write_text('{"fail-on": "warning", "baseline": "known.json"}')
    warplint("report", flawed, cwd=tmp_path / "deep")
    config.write_text('{"basline": "known.json"}')
    assert 'did you mean "baseline"' in warplint("report", flawed, expect=2, cwd=tmp_path / "deep").stderr
    warplint("report", flawed, "--config", ROOT / "examples" / "ci" / "warplint.json", expect=1)


def test_crlf_and_a_byte_order_mark_change_no_finding_in_ptx(tmp_path):
    nvcc("-ptx", "-lineinfo", "-arch=sm_90", PROGRAMS / "flaws.cu", "-o", tmp_path / "clean.ptx")
    (tmp_path / "windows.ptx").write_bytes(
        b"\xef\xbb\xbf" + (tmp_path / "clean.ptx").read_bytes().replace(b"\n", b"\r\n")
    )
    clean, windows = (analyse(tmp_path / name, command="check") for name in ("clean.ptx", "windows.ptx"))
    assert clean.warnings("bank-conflict") and windows.findings() == clean.findings()


def test_crlf_and_a_byte_order_mark_change_no_finding_in_source(tmp_path, flawed):
    assert findings(save(tmp_path, "\ufeff" + ORIGINAL.replace("\n", "\r\n"), "windows.json")) == findings(flawed)
