#!/usr/bin/env python3
"""Remakes the tables of rules in docs/rules/README.md from what `warplint explain` lists.

Usage: rule_index.py [WARPLINT], where the default is build/warplint.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INDEX = ROOT / "docs" / "rules" / "README.md"
TABLES = re.compile(r"(?:## .*\n\n\| rule \| finds \|\n(?:\|.*\n)+\n)+")


def tables(listing: str) -> str:
    text = ""
    for heading, lines in re.findall(r"^(\S.*)\n((?:  .*\n)+)", listing, re.M):
        rules = (line.split(maxsplit=1) for line in lines.splitlines())
        rows = "".join(f"| [{name}]({name}.md) | {summary} |\n" for name, summary in rules)
        text += f"## {heading}\n\n| rule | finds |\n| --- | --- |\n{rows}\n"
    return text


def main() -> None:
    warplint = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build" / "warplint")
    listing = subprocess.run([warplint, "explain"], capture_output=True, text=True, check=True).stdout
    before, after = TABLES.split(INDEX.read_text(encoding="utf-8"))
    INDEX.write_text(before + tables(listing) + after, encoding="utf-8")


if __name__ == "__main__":
    main()
