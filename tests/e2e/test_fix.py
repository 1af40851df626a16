"""`warplint fix`: the patch, its proof, and that nothing is lost. tests/unit/fix has each repair's edits."""

import json
import os

import pytest
from conftest import PROGRAMS, ROOT, analyse, execute, warplint

BARE = b"tile[TILE][TILE];"
PADDED = b"tile[TILE][TILE + 1];"


@pytest.fixture(scope="module", autouse=True)
def libclang():
    done = warplint("fix", PROGRAMS / "repairable" / "main.cu", env={"WARPLINT_NVCC": "/absent"}, expect=2)
    if "libclang" in done.stderr:
        pytest.skip("needs libclang")


class Project:
    """A header as Windows might leave it, in folders with awkward names."""

    def __init__(self, folder):
        self.folder = folder / "mon projet"
        self.header = self.folder / "en tête" / "kernels.cuh"
        self.header.parent.mkdir(parents=True)
        text = (PROGRAMS / "repairable" / "kernels.cuh").read_bytes().replace(b"\n", b"\r\n")
        self.original = b"\xef\xbb\xbf// caf\xe9\r\n" + text.rstrip()
        self.header.write_bytes(self.original)
        self.header.chmod(0o640)
        (self.folder / "main.cu").write_bytes((PROGRAMS / "repairable" / "main.cu").read_bytes())
        self.temporary = folder / "temporary"
        self.temporary.mkdir()

    def fix(self, *arguments, stdin="go", script=None, **options):
        environment = {"TMPDIR": self.temporary, **({"SCRIPT": script} if script else {})}
        done = warplint(
            "fix", "main.cu", "-Ien tête", *arguments, cwd=self.folder, stdin=stdin, env=environment, **options
        )
        assert not list(self.temporary.iterdir())
        return done

    def contents(self):
        """Everything in and beside the project, with what a user could tell of each file."""

        def describe(path):
            status = path.lstat()
            if path.is_symlink():
                return path.readlink()
            return status.st_mode, path.is_file() and (path.read_bytes(), status.st_mtime_ns, status.st_nlink)

        return {path: describe(path) for path in self.folder.parent.rglob("*")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_patch_applies_and_unsafe_repairs_are_only_named(project):
    table = project.fix("-o", "repairs.patch").stdout
    assert project.header.read_bytes() == project.original
    assert "bit for bit" in table and "needs --unsafe" in table
    execute("git", "apply", "repairs.patch", cwd=project.folder, env={"GIT_CEILING_DIRECTORIES": project.folder.parent})
    assert project.header.read_bytes() == project.original.replace(BARE, PADDED)


def test_write_keeps_all_else_and_rejects_doing_less(project):
    summary = json.loads(project.fix("--unsafe", "--write", "--format", "json", "--ignore", "slow-math").stdout)
    repairs = {(repair["kernel"], repair["rule"]): repair for repair in summary["repairs"]}
    assert repairs["transpose", "bank-conflict"]["identical"]
    assert 0 < repairs["relax", "double-promotion"]["largest_difference"] < 1e-5
    assert not repairs["clear", "block-size"]["kept"] and "bytes" in repairs["clear", "block-size"]["reason"]

    expected = project.original.replace(BARE, PADDED)
    expected = expected.replace(b"0.7 * x + 0.3 / (x + 0.1)", b"0.7f * x + 0.3f / (x + 0.1f)")
    assert project.header.read_bytes() == expected
    assert project.header.stat().st_mode & 0o777 == 0o640

    again = project.fix("--unsafe", "--write", "--select", "bank-conflict,double-promotion")
    assert "nothing was changed" in again.stdout and project.header.read_bytes() == expected


def test_a_finding_that_the_report_hides_is_not_repaired(project):
    main = project.folder / "main.cu"
    main.write_text(main.read_text().replace("(in, out, n);", "(in, out, n); // warplint: ignore[bank-conflict]"))
    summary = json.loads(project.fix("--select", "bank-conflict", "--format", "json").stdout)
    assert (summary["repairs"], summary["patch"]) == ([], "")


def test_a_file_that_changed_meanwhile_is_left_alone(project):
    done = project.fix("--write", "--", project.header, expect=2)
    assert "changed during the run" in done.stderr and "+    __shared__" in done.stdout
    assert BARE in project.header.read_bytes() and project.header.read_bytes().endswith(b"meanwhile\n")


# It fails unless each run finds what the first found.
CHANGES = """set -e
test "$(cat results.txt)" = results.txt
echo new > results.txt; echo again > twin.txt; chmod 400 results.txt
echo new > through-link; ln -sf log.txt through-link
echo new >> "$PWD/../beside.txt"
sed -i s/state/next/ state.txt
rm -r old; echo now a file > old
mv kept moved; echo new > moved/a.txt
mkdir -p made/inside; cd made; echo new > inside/new.txt; mv inside/new.txt ../replaced.txt; mktemp -p .
"""


def test_the_programs_own_files_are_as_they_were(project):
    names = ["results.txt", "log.txt", "state.txt", "linked.txt", "replaced.txt", "../beside.txt"]
    for name in [*names, "old/deep/a.txt", "kept/a.txt", "kept/deep/b.txt"]:
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(name)
    (project.folder / "twin.txt").hardlink_to(project.folder / "results.txt")
    (project.folder / "through-link").symlink_to("linked.txt")
    (project.folder / "old/deep/a.txt").chmod(0o751)
    before = project.contents()
    assert "+    __shared__" in project.fix("--", "log.txt", script=CHANGES).stdout
    assert project.contents() == before

    assert "crashed" in project.fix(script=CHANGES + "kill -KILL $PPID", expect=3).stderr
    assert project.contents() == before


def test_a_file_that_cannot_be_copied_is_not_changed(project):
    (project.folder / "large.bin").write_bytes(bytes(1 << 20))
    before = project.contents()
    done = project.fix(script="trap '' XFSZ; ulimit -f 64; echo new > large.bin; true", expect=2)
    assert "kept from changing" in done.stderr and "large.bin" in done.stderr
    assert project.contents() == before


def test_a_failing_program_proves_nothing(project):
    done = project.fix("--write", stdin="no", expect=3)
    assert "exited with status 1" in done.stderr and project.header.read_bytes() == project.original


def test_without_libclang_only_fix_is_refused(project):
    options = {"cwd": project.folder, "env": {"WARPLINT_LIBCLANG": "none"}, "stdin": "go"}
    assert "apt install libclang" in warplint("fix", "main.cu", expect=2, **options).stderr
    assert analyse("main.cu", "-Ien tête", **options).warnings("bank-conflict")


def test_every_repaired_kernel_computes_what_its_original_did():
    flawed, repaired = (
        [float(line) for line in warplint("run", ROOT / "tests/unit/fix" / name, "-o", os.devnull).stdout.split()]
        for name in ("flawed.cu", "repaired.cu")
    )
    assert len(flawed) > 20 and repaired == pytest.approx(flawed, rel=1e-5)
