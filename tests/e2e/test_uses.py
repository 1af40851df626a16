"""Whatever is done with a name, its repair is refused, or changes nothing on any input.

WARPLINT_SEEDS=100 tries more programs.
"""

import os
import re
from collections import Counter

import pytest
from conftest import needs_libclang, warplint
from repairs import REQUEST, make_repairs
from uses import generate

pytestmark = needs_libclang
SOURCES = ["main.cu", "other.cpp"]


def behaviour(folder):
    # The repairs saw no input at all, nor what HIDDEN adds.
    options = ["-DHIDDEN", "--nvcc", "-w", "--kernel", "none", "-o", os.devnull]
    return [warplint("run", *SOURCES, *options, "--", mode, cwd=folder).stdout.splitlines() for mode in range(3)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("WARPLINT_SEEDS", "2"))))
def test_a_repair_is_refused_or_changes_nothing(tmp_path, seed):
    generate(tmp_path, seed, each=24)
    kinds = [found[1] for found in REQUEST.finditer((tmp_path / "main.cu").read_text())]
    before = behaviour(tmp_path)
    assert len(before[0]) == len(kinds) and before[0] != before[1]

    answers = make_repairs(tmp_path, SOURCES, way="last" if seed % 2 else "first")
    assert behaviour(tmp_path) == before
    made = Counter(kind for kind, answer in zip(kinds, answers, strict=True) if answer.verdict != "refused")
    assert all(made[kind] >= 2 for kind in kinds), made
    assert all(re.match(r"\w+\.\w+:\d+: ", answer.words) for answer in answers if answer.verdict == "refused")
