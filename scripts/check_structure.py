#!/usr/bin/env python3
"""Checks the shape of src/, as docs/architecture.md describes it.

Usage: check_structure.py BUILD [ROOT], where BUILD is a finished build of the checkout ROOT. Who calls
whom is read from its object files, so that calls through macros, tables and inline functions count too.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from check_unused import strip_comments

Graph = dict[str, set[str]]
Texts = dict[str, str]  # by path from src/

LARGEST_CYCLE = 3
FOLDER_ROW = re.compile(r"^\| `(\w+)` \|", re.M)
INCLUDE = re.compile(r'^\s*#\s*include\s+"(\w+/[^"]+)"', re.M)
# The name that ends a typedef or stands in its brackets, and the tag of a definition.
TYPE_NAME = re.compile(
    r"\b(?:struct|union|enum) (?P<tag>[A-Z]\w*) \{"
    r"|^\} (?P<closing>[A-Z]\w*);"
    r"|^typedef (?!(?:struct|union) (?P<declared>\w+) (?P=declared);)"
    r"(?:[^;{(]*\(\*(?P<pointer>\w+)\)|(?:[^;{]|\{[^{}\n]*\})*?[ *](?P<plain>[A-Z]\w*[a-z]\w*)[;(\[])",
    re.M,
)
# What only a front may name: the types and constants of NVIDIA's libraries.
LIBRARY_NAME = re.compile(r"\b(?:cuda[A-Z]\w*|cudaError_t|CU[a-z]\w*|CUDA_ERROR\w*)\b")


def folder_order(architecture: str) -> list[str]:
    return FOLDER_ROW.findall(architecture.split("## Folders")[1].split("\n## ")[0])


def include_graph(texts: Texts) -> Graph:
    return {path: set(INCLUDE.findall(text)) for path, text in texts.items()}


def call_graph(build: Path, sources: Path) -> Graph:
    """Each C file, and those whose functions or variables it uses."""
    owners: dict[str, Path] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        if (source := Path(entry["file"]).resolve()).is_relative_to(sources):
            owners[str(Path(entry["directory"], words[words.index("-o") + 1]))] = source
    listing = subprocess.run(["nm", "-gAP", *owners], capture_output=True, text=True, check=True).stdout
    definers: Graph = defaultdict(set)
    uses: Graph = defaultdict(set)
    for line in listing.splitlines():
        owner, symbol = line.rsplit(": ", 1)
        name, kind = symbol.split()[:2]
        path = str(owners[owner].relative_to(sources))
        if kind in "Uw":
            uses[path].add(name)
        else:
            definers[name].add(path)
    # A loaded library replaces functions of libc, which no other file gets from it.
    return {
        path: {
            other
            for name in names
            for other in definers[name]
            if name != "main" and ("/loaded/" not in other or Path(other).parent == Path(path).parent)
        }
        for path, names in uses.items()
    }


def order_faults(graph: Graph, order: list[str], verb: str) -> Iterator[str]:
    for path, targets in sorted(graph.items()):
        own = path.split("/")[0]
        if own not in order:
            yield f"{path}: the folder {own} is not in the table of docs/architecture.md"
            continue
        for target in sorted(targets):
            other = target.split("/")[0]
            is_later = other in order and order.index(other) > order.index(own)
            if is_later or (path.startswith("standin/core/") and re.match(r"standin/(?!core/)", target)):
                yield f"{path}: may not {verb} {target}, which comes later"


def cycle_faults(graph: Graph, verb: str) -> Iterator[str]:
    """A C file and its header count as one."""
    joined: Graph = defaultdict(set)
    for path, targets in graph.items():
        joined[path.rsplit(".", 1)[0]] |= {target.rsplit(".", 1)[0] for target in targets}
    reach: Graph = {}
    for start in list(joined):
        reach[start], pending = set(), [start]
        while pending:
            fresh = joined[pending.pop()] - reach[start]
            reach[start] |= fresh
            pending += fresh
    cycles = {tuple(sorted(other for other in reach[name] if name in reach.get(other, ()))) for name in reach}
    for cycle in sorted(cycles):
        if len(cycle) > LARGEST_CYCLE:
            yield f"{len(cycle)} files {verb} one another in a circle: {', '.join(cycle)}"


def type_faults(texts: Texts) -> Iterator[str]:
    places: Graph = defaultdict(set)
    for path, text in texts.items():
        for found in TYPE_NAME.finditer(strip_comments(text)):
            places[found["tag"] or found["closing"] or found["pointer"] or found["plain"]].add(path)
    for name, paths in sorted(places.items()):
        if len(paths) > 1:
            yield f"the type {name} is defined more than once: {', '.join(sorted(paths))}"


def text_faults(texts: Texts) -> Iterator[str]:
    for path, text in texts.items():
        if not text.startswith("// "):
            yield f"{path}: open with a comment that says what the file is"
        if path.startswith("standin/core/") and (found := LIBRARY_NAME.search(strip_comments(text))):
            yield f"{path}: only a front may name {found[0]}"


def faults(root: Path, build: Path) -> Iterator[str]:
    sources = root / "src"
    paths = sorted(path for path in sources.rglob("*") if path.suffix in (".c", ".h", ".def"))
    texts = {str(path.relative_to(sources)): path.read_text(encoding="utf-8") for path in paths}
    order = folder_order((root / "docs" / "architecture.md").read_text(encoding="utf-8"))
    for graph, verb in (include_graph(texts), "include"), (call_graph(build, sources), "call"):
        yield from order_faults(graph, order, verb)
        yield from cycle_faults(graph, verb)
    yield from type_faults(texts)
    yield from text_faults(texts)


def main() -> int:
    root = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parents[1]
    found = list(faults(root.resolve(), Path(sys.argv[1])))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
