"""The shape of src/ that docs/architecture.md promises, and the script that checks it."""

import json
import re

import pytest
from conftest import ROOT, WARPLINT, execute

SCRIPT = ROOT / "scripts" / "check_structure.py"
TABLE = "## Folders\n\n| `low` | |\n| `standin` | |\n| `high` | |\n\n## Other\n\n| `stray` | |\n"


def test_folders_depend_one_way_and_have_no_large_cycle():
    if not (WARPLINT.parent / "compile_commands.json").exists():
        pytest.skip("needs a warplint in its build folder")
    assert execute("python3", SCRIPT, WARPLINT.parent).stdout == ""


def test_every_observer_is_in_the_list():
    folder = ROOT / "src" / "observe"
    code = "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.c"))
    listed = re.findall(r"^OBSERVER\((\w+)\)", (folder / "observer_list.def").read_text(encoding="utf-8"), re.M)
    assert listed and sorted(listed) == sorted(re.findall(r"^const Observer (\w+)_observer =", code, re.M))


def faults_of(root, files, expect=1):
    """Builds a small tree, whose files get an opening comment unless they start with `!`."""
    (root / "docs").mkdir()
    (root / "docs" / "architecture.md").write_text(TABLE)
    files = {"low/base.c": "int base;\n"} | files
    for name, text in files.items():
        (root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "src" / name).write_text(text[1:] if text.startswith("!") else f"// A file.\n{text}")
    commands = [
        {"directory": str(root), "file": f"{root}/src/{name}", "command": f"cc -Isrc -o {number}.o -c src/{name}"}
        for number, name in enumerate(files)
        if name.endswith(".c")
    ]
    for entry in commands:
        execute(*entry["command"].split(), cwd=root)
    (root / "compile_commands.json").write_text(json.dumps(commands))
    return execute("python3", SCRIPT, root, root, expect=expect).stdout.splitlines()


def calling(name, callee):
    return f"void {callee}(void);\nvoid {name}(void) {{ {callee}(); }}\n"


def ring(names):
    return {f"low/{name}.c": calling(name, names[number - 1]) for number, name in enumerate(names)}


def test_a_sound_tree_passes(tmp_path):
    files = {"low/a.h": "typedef struct Thing Thing;\n", "low/thing.h": "struct Thing {\n    int n;\n};\n"}
    files["high/top.c"] = '#include "low/a.h"\n' + calling("top", "a")
    assert faults_of(tmp_path, files | ring("abc"), expect=0) == []


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (
            {"low/a.h": '#include "high/b.h"\n', "high/b.h": ""},
            "low/a.h: may not include high/b.h, which comes later",
        ),
        (
            {"low/a.c": calling("a", "b"), "high/b.c": "void b(void) {}\n"},
            "low/a.c: may not call high/b.c, which comes later",
        ),
        (
            {"standin/core/a.c": calling("a", "b"), "standin/front/b.c": "void b(void) {}\n"},
            "standin/core/a.c: may not call standin/front/b.c, which comes later",
        ),
        ({"stray/a.h": ""}, "stray/a.h: the folder stray is not in the table of docs/architecture.md"),
        (ring("abcd"), "4 files call one another in a circle: low/a, low/b, low/c, low/d"),
        (
            {f"low/{name}.h": f'#include "low/{other}.h"\n' for name, other in ("ab", "bc", "cd", "da")},
            "4 files include one another in a circle: low/a, low/b, low/c, low/d",
        ),
        (
            {"low/a.h": "typedef struct {\n    int n;\n} Slot;\n", "high/b.c": "typedef unsigned Slot;\nSlot slot;\n"},
            "the type Slot is defined more than once: high/b.c, low/a.h",
        ),
        ({"low/a.h": "!int a(void);\n"}, "low/a.h: open with a comment that says what the file is"),
        (
            {"standin/core/a.h": "// As cudaMalloc does.\ncudaError_t allocate(void);\n"},
            "standin/core/a.h: only a front may name cudaError_t",
        ),
    ],
)
def test_each_fault_is_named(tmp_path, files, fault):
    assert faults_of(tmp_path, files) == [fault]
