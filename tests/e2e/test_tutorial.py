"""The tutorial's patches apply one after another, and leave the physics as it was."""

import shutil

import pytest
from conftest import ROOT, analyse, execute

TUTORIAL = ROOT / "examples" / "tutorial"


def results(folder):
    printed = analyse("shallow_water.cu", f"-I{ROOT / 'include'}", "--", 20, 45, cwd=folder).stdout.splitlines()
    return [float(line.split()[-1]) for line in printed if not line.startswith("time")]


def test_the_last_step_computes_what_the_first_did(tmp_path):
    shutil.copy(TUTORIAL / "shallow_water.cu", tmp_path)
    volume, energy = results(tmp_path)
    assert energy > 100  # the water has begun to move

    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for patch in sorted(TUTORIAL.glob("*.patch")):
        assert patch.name in page
        execute("git", "apply", patch, cwd=tmp_path, env={"GIT_CEILING_DIRECTORIES": tmp_path.parent})
    assert results(tmp_path) == pytest.approx([volume, energy], rel=1e-4)
