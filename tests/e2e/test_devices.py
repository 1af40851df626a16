"""The figures of a device file that only a kernel can show at work.

tests/unit/model/test_figures.c has those of the time model.
"""

import json
import math
import re
import tempfile
from pathlib import Path

import pytest
from conftest import PROGRAMS, ROOT, analyse

PROGRAM = PROGRAMS / "device_figures.cu"
RELEASED = ROOT / "tests" / "released"
# The least and the most that a file may give a figure of each kind.
ENDS = {
    "WHOLE": (1, 2**30),
    "POWER_OF_2": (1, 2**30),
    "SMALL": (1, 64),
    "REAL": (1e-30, 1e15),
    "RATIO": (1e-30, 100),
    "SHARE": (1e-30, 1),
}
HEADER = (ROOT / "src" / "device" / "device.h").read_text(encoding="utf-8")
TABLES = re.findall(r"#define DEVICE_(?:CACHES|OVERLAP|OTHER)\(X\).*?\n\n", HEADER, re.S)
KINDS = {name: kind for kind, name in re.findall(r"X\((\w+), (\w+),", "".join(TABLES))}


def device_file(folder, name, **values):
    """An H100 with these figures changed, and an L2 that a small program can fill."""
    figures = [{"origin": "assumed", "source": "a test", "values": {"l2_bytes": 1 << 20, **values}}]
    path = Path(folder) / f"{name}.json"
    path.write_text(json.dumps({"schema": 1, "name": name, "base": "h100", "figures": figures}))
    return path


def outcome(has_machine_code, **values):
    with tempfile.TemporaryDirectory() as folder:
        device = "--device", device_file(folder, "mine", **values)
        if has_machine_code:
            result = analyse(PROGRAM, *device)
        else:
            result = analyse(RELEASED / "app.cu", *device, command="check", env={"WARPLINT_PTXAS": "/bin/false"})
    assert all(0 < kernel["estimated_us"] < math.inf for kernel in result.report["kernels"])
    return result.report["kernels"], result.report["findings"], result.stdout


@pytest.mark.parametrize("name", KINDS)
def test_a_figure_has_an_effect_and_works_at_both_ends_of_its_range(name):
    has_machine_code = name != "typical_stall_cycles"
    least, most = (outcome(has_machine_code, **{name: value}) for value in ENDS[KINDS[name]])
    assert least != most


def test_a_cost_that_one_device_counted_is_not_reused_for_the_next(tmp_path):
    small = device_file(tmp_path, "small", constant_l1_bytes=1024)
    large = device_file(tmp_path, "large", constant_l1_bytes=1 << 16)

    def last_us(*devices):
        result = analyse(PROGRAM, "--kernel", "look_up", "--device", ",".join(map(str, devices)), command="check")
        (finding,) = result.findings("constant-divergence")
        return finding.get("elsewhere", [finding])[-1]["before_us"]

    assert last_us(small, large) == last_us(large) < last_us(small)


def test_the_released_file_takes_the_figures_that_it_lacks_from_the_built_in_device(tmp_path):
    released, based = RELEASED / "device.json", tmp_path / "device.json"
    based.write_text(json.dumps({**json.loads(released.read_text()), "base": "t4"}))
    then, now = (analyse(PROGRAM, "--device", device).report for device in (released, based))
    assert then == now
