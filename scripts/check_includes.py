#!/usr/bin/env python3
"""Checks that includes point one way: a folder of src/ includes only itself and those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders on one line may not include each other.
LAYERS = """
support
device
ptx binary source
toolchain
exec
model
profile
cudart gpu
rules
analysis
fix
tune
report
cli
"""
RANKS = {folder: rank for rank, line in enumerate(LAYERS.splitlines()) for folder in line.split()}


def faults(sources: Path) -> Iterator[str]:
    for path in sorted(sources.rglob("*.[ch]")):
        own = path.relative_to(sources).parts[0]
        if own not in RANKS:
            yield f"{path}: the folder {own} has no place in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            included = re.match(r'\s*#\s*include\s+"([^/"]+)/', line)
            if included and included[1] != own and RANKS.get(included[1], RANKS[own]) >= RANKS[own]:
                yield f"{path}:{number}: {own} may not include {included[1]}"


def main() -> int:
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "src"))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
