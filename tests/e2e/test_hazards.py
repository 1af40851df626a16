"""A repair that would break a program is refused, with the line in the way, and no other is."""

import re
import shutil

import pytest
from conftest import PROGRAMS, needs_libclang, nvcc
from repairs import make_repairs

pytestmark = needs_libclang


@pytest.mark.parametrize("sources", [["kernels.cu"], ["host.cu", "library.c"], ["objects.cu"]], ids=" ".join)
def test_each_is_made_or_refused(tmp_path, sources):
    for source in sources:
        shutil.copy(PROGRAMS / "hazards" / source, tmp_path)
    lines = (tmp_path / sources[0]).read_text().splitlines()
    answers = make_repairs(tmp_path, sources)
    assert len(answers) >= 5

    def is_right(answer):
        place = re.match(rf"{sources[0]}:(\d+): ", answer.words)
        if answer.verdict == "refused" and answer.expected == "refused":
            return place and "in the way" in lines[int(place[1]) - 1]
        if ", to " in lines[answer.line - 1]:
            return answer.words.endswith(lines[answer.line - 1].split(",")[-1])
        return answer.verdict == answer.expected.replace("unchanged", "refused")

    wrong = [str(answer) for answer in answers if not is_right(answer)]
    assert not wrong, "\n".join(wrong)
    nvcc("-c", "-w", *sources, cwd=tmp_path)
