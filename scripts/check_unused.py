#!/usr/bin/env python3
"""Checks that each function which src/ exports is used by another file, or by a test.

It reads the text, and so needs no build. That relies on the layout that clang-format enforces: a
definition or a prototype starts in the first column. Functions that macros define are not checked.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
# A prototype or a definition, from the first column to its `;` or `{`.
HEAD = re.compile(r"^[A-Za-z_][^;{}=#\\]*\)(;|\n\{)", re.M)
NAME = re.compile(r"(?<=[\w*)]\s|\s\*|\*\*)\b([a-z]\w*)\(")
# The loader, the driver or the user's program calls these.
ENTRY_POINT = re.compile(r"\bEXPORT|\bvisibility\(|\bmain\(")
PRIVATE = re.compile(r"\b(static|INLINE|OUT_OF_LINE)\b")


@dataclass
class File:
    path: Path
    exported: dict[str, int]  # each function that other files can call, and its line
    private: set[str]
    mentions: Counter[str]  # outside prototypes and the heads of definitions


def strip_comments(text: str) -> str:
    """Literals go too, and every line keeps its number."""
    return COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"), text)


def read(path: Path) -> File:
    text = strip_comments(path.read_text(encoding="utf-8"))
    file = File(path, {}, set(), Counter(re.findall(r"\w+", text)))
    labelled = re.findall(r"(\w+) __asm__\(", text)  # exported under another name
    for head in HEAD.finditer(text):
        name = NAME.search(head[0])
        if not name:
            continue
        file.mentions[name[1]] -= 1
        if head[1] == ";":
            continue
        if PRIVATE.search(head[0], 0, name.start()):
            file.private.add(name[1])
        elif not ENTRY_POINT.search(head[0]) and name[1] not in labelled:
            file.exported[name[1]] = text.count("\n", 0, head.start() + name.start()) + 1
    return file


def read_all(folder: Path) -> list[File]:
    return [read(path) for path in sorted(folder.rglob("*")) if path.suffix in (".c", ".h", ".def")]


def faults(root: Path) -> Iterator[str]:
    sources = read_all(root / "src")
    files = sources + read_all(root / "tests")
    for file in sources:
        for name, line in file.exported.items():
            if any(other.mentions[name] and name not in other.private for other in files if other is not file):
                continue
            if not file.mentions[name]:
                yield f"{file.path}:{line}: nothing uses {name}; remove it"
            else:
                yield f"{file.path}:{line}: no other file uses {name}; make it static"


def main() -> int:
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
