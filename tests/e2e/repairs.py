"""Has tests/tools/make_repairs make the repairs that comments in a program ask for.

A comment `// @pad kernel=transpose variable=tile x=128 y=4` stands for a finding on its line.
"""

import re
from dataclasses import dataclass

from conftest import WARPLINT, execute

REQUEST = re.compile(r"// @(\w+)((?: \w+=\w+)*)(?: -> (\w+))?")


@dataclass
class Answer:
    file: str
    line: int
    expected: str | None  # what the comment has after `->`
    verdict: str = ""  # made, unsafe or refused
    words: str = ""


def make_repairs(folder, sources, way="first"):
    """Repairs the files of a folder in place, with no trial."""
    answers, requests = [], []
    for path in sorted(path for path in folder.iterdir() if path.suffix in (".cu", ".cuh", ".cpp", ".c", ".h")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if found := REQUEST.search(line):
                given = {"kernel": "-", "variable": "-", "x": "0", "y": "0"}
                given.update(pair.split("=") for pair in found[2].split())
                words = [found[1], given["kernel"], given["variable"], path.name, number, given["x"], given["y"]]
                requests.append(" ".join(map(str, words)) + "\n")
                answers.append(Answer(path.name, number, found[3]))
    done = execute(WARPLINT.parent / "tests" / "make_repairs", way, *sources, cwd=folder, stdin="".join(requests))
    for answer, line in zip(answers, done.stdout.splitlines(), strict=True):
        answer.verdict, answer.words = line.split(" ", 1)
    return answers
