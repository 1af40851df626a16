"""`warplint occupancy`, `devices` and `explain`."""

import json
import re

import pytest
from conftest import ROOT, nvcc, warplint

KERNELS = """
__global__ void tiled(float *a) { __shared__ float t[8192]; t[threadIdx.x] = a[0]; __syncthreads(); a[1] = t[7]; }
__global__ void __launch_bounds__(96) bounded(float *a) { a[threadIdx.x] = 1; }
"""


def occupancy(*arguments):
    return json.loads(warplint("occupancy", "--format", "json", *arguments).stdout)["results"]


def test_occupancy_names_the_limiter_and_the_next_step_and_draws_three_charts():
    text = warplint("occupancy", "--device", "a100", "--block", "128", "--registers", "96").stdout
    documented = re.search(r"```\n(a100: .*?)```", (ROOT / "docs" / "devices.md").read_text(), re.S).group(1)
    assert text.startswith(documented)
    assert text.count("<- here") == 3


def test_occupancy_compares_devices():
    results = occupancy("--device", "p100,k40,g80", "--block", "8x8")
    assert [round(r["occupancy_percent"]) for r in results] == [100, 50, 67]


def test_each_chart_agrees_with_asking_directly():
    (result,) = occupancy("--block", "256", "--registers", "40")
    for row in result["charts"]["registers"]:
        (asked,) = occupancy("--block", "256", "--registers", row["from"])
        assert asked["occupancy_percent"] == row["occupancy_percent"]


def test_occupancy_of_kernels_from_source_ptx_and_cubin(tmp_path):
    source = tmp_path / "ker nels.cu"
    source.write_text(KERNELS)
    tiled, bounded = sorted(occupancy(source), key=lambda r: r["name"], reverse=True)
    assert bounded["threads"] == 96
    assert tiled["shared_bytes"] == 32768
    nvcc("-arch=sm_90", "-ptx", source, "-o", tmp_path / "k.ptx")
    nvcc("-arch=sm_90", "-cubin", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin")
    for name in "k.ptx", "k.cubin":
        (result,) = occupancy(tmp_path / name, "--kernel", "til*", "--block", "128", "--shared", "16K")
        assert (result["blocks"], result["limiter"]) == (4, "shared_memory")
    assert "sm_90" in warplint("occupancy", "--device", "t4", tmp_path / "k.cubin", expect=2).stderr
    assert "no kernel" in warplint("occupancy", tmp_path / "k.cubin", "--kernel", "absent", expect=2).stderr


def test_a_block_that_cannot_launch_says_so():
    assert "cannot be launched" in warplint("occupancy", "--block", "1024", "--registers", "128").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["occupancy"], "--block"),
        (["occupancy", "--block", "32", "--registers", "99999999999"], "--registers"),
        (["occupancy", "notes.txt"], "notes.txt"),
        (["occupancy", "--device", "a10", "--block", "32"], "`a100`"),
        (["devices", "missing.json"], "missing.json"),
        (["explain", "bank-conflicts"], "`bank-conflict`"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    assert cause in warplint(*arguments, expect=2).stderr


def test_devices_lists_every_file_and_says_which_are_unchecked():
    rows = {line.split()[0]: line for line in warplint("devices").stdout.splitlines() if line.strip()}
    assert {path.stem for path in (ROOT / "devices").glob("*.json")} <= set(rows)
    assert "not checked" in rows["t4"]
    assert "not checked" not in rows["h100"]


def test_the_documented_device_file_loads_with_a_byte_order_mark_and_crlf(tmp_path):
    text = re.search(r"```json\n(.*?)```", (ROOT / "docs" / "devices.md").read_text(), re.S).group(1)
    path = tmp_path / "ma carte é.json"
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    shown = warplint("devices", path).stdout
    assert re.search(r"sm_count +114", shown)
    assert "assumed: as on h100" in shown


def test_every_rule_has_a_page_and_a_row_in_the_index():
    listed = re.findall(r"^  (\S+) +(.*)$", warplint("explain").stdout, re.M)
    index = (ROOT / "docs" / "rules" / "README.md").read_text()
    assert {name for name, _ in listed} == {p.stem for p in (ROOT / "docs" / "rules").glob("*.md")} - {"README"}
    for name, summary in listed:
        assert f"| [{name}]({name}.md) | {summary} |" in index, "run scripts/rule_index.py"
        page = warplint("explain", name).stdout
        assert page.startswith(f"# {name}\n")
        for heading in "Why it costs", "How to repair it", "When to ignore it", "Example":
            assert f"## {heading}\n" in page, name
