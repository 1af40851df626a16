"""The project's own lint checks."""

from conftest import ROOT, execute

LIBRARY = """\
static int helper(void)
{
    return 1;
}

const char *only_here(int a,
                      int b)
{
    return "unused() in a string";
}

int shared(void)
{
    return helper() + *only_here(1, 2); // unused() in a comment
}

int tested(void)
{
}

bool unused(void)
{
}
"""


def test_the_check_for_unused_functions_counts_only_real_uses(tmp_path):
    files = {
        "src/library.c": LIBRARY,
        "src/library.h": "int shared(void);\nbool unused(void);\n",
        "src/main.c": "static int unused(void)\n{\n}\n\nint main(void)\n{\n    return shared() + unused();\n}\n",
        "tests/test.c": "static int (*pointer)(void) = tested;\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = execute("python3", ROOT / "scripts" / "check_unused.py", tmp_path, expect=1)
    assert done.stdout.replace(f"{tmp_path}/src/", "").splitlines() == [
        "library.c:6: no other file uses only_here; make it static",
        "library.c:21: nothing uses unused; remove it",
    ]
