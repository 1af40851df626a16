"""`warplint fix`: the patch, its proof, and that nothing is lost. tests/unit/fix has each repair's edits."""

import json
import os
import subprocess

import pytest
from conftest import NVCC, PROGRAMS, ROOT, analyse, execute, needs_libclang, too_slow_if_sanitized, warplint
from processes import started, wait_until

BARE = b"tile[TILE][TILE];"
PADDED = b"tile[TILE][TILE + 1];"

pytestmark = needs_libclang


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

    def fix(self, *arguments, stdin="go", **options):
        environment = {"TMPDIR": self.temporary}
        done = warplint(
            "fix", "main.cu", "-Ien tête", *arguments, cwd=self.folder, stdin=stdin, env=environment, **options
        )
        assert not list(self.temporary.iterdir())
        return done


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
    assert not repairs["clear", "small-grid"]["kept"] and "bytes" in repairs["clear", "small-grid"]["reason"]

    expected = project.original.replace(BARE, PADDED)
    expected = expected.replace(b"0.7 * x + 0.3 / (x + 0.1)", b"0.7f * x + 0.3f / (x + 0.1f)")
    assert project.header.read_bytes() == expected
    assert project.header.stat().st_mode & 0o777 == 0o640

    again = project.fix("--unsafe", "--write", "--select", "bank-conflict,double-promotion")
    assert "nothing was changed" in again.stdout and project.header.read_bytes() == expected


def fix_several(folder, *arguments):
    """Whether each kernel's padding was kept, how many builds that took, and the repairs."""
    compiler = folder / "nvcc"
    compiler.write_text(f'#!/bin/sh\ncase "$*" in *several.cu*) echo >> "{folder}/builds";; esac\nexec "{NVCC}" "$@"\n')
    compiler.chmod(0o755)
    source = PROGRAMS / "repairable" / "several.cu"
    variables = {"WARPLINT_NVCC": compiler, "WARPLINT_CACHE": folder / "cache"}
    done = warplint("fix", source, "--select=bank-conflict", "--format=json", "--", *arguments, env=variables)
    repairs = json.loads(done.stdout)["repairs"]
    assert all(repair["identical"] for repair in repairs if repair["kept"])
    kept = sorted((repair["kernel"].split("<")[0], repair["kept"]) for repair in repairs)
    return kept, len((folder / "builds").read_text()), repairs


def test_repairs_inside_different_kernels_share_a_trial(tmp_path):
    assert fix_several(tmp_path)[:2] == ([("first", True), ("second", True), ("third", True)], 2)


@too_slow_if_sanitized
def test_a_wrong_repair_in_a_shared_trial_is_rejected_alone(tmp_path):
    assert set(fix_several(tmp_path, "beyond")[0]) == {("first", True), ("second", False), ("third", True)}


@too_slow_if_sanitized
def test_a_repair_is_not_given_the_gain_of_another(tmp_path):
    (second,) = (repair for repair in fix_several(tmp_path, "tied")[2] if repair["kernel"] == "second")
    assert second["kept"] and 1 < second["before_us"] / second["after_us"] < 5


def test_a_finding_that_the_report_hides_is_not_repaired(project):
    main = project.folder / "main.cu"
    main.write_text(main.read_text().replace("(in, out, n);", "(in, out, n); // warplint: ignore[bank-conflict]"))
    summary = json.loads(project.fix("--select", "bank-conflict", "--format", "json").stdout)
    assert (summary["repairs"], summary["patch"]) == ([], "")


def test_a_file_that_changed_meanwhile_is_left_alone(project):
    options = {"cwd": project.folder, "env": {"TMPDIR": str(project.temporary)}, "stdin": subprocess.PIPE}
    with started("fix", "main.cu", "-Ien tête", "--write", **options) as running:
        running.stdin.buffer.write(b"go")  # `fix` copies the sources, and then waits for the end of this
        running.stdin.flush()
        wait_until(lambda: any("kernels.cuh" in names for _, _, names in os.walk(project.temporary)))
        project.header.write_bytes(project.original + b"\n// typed meanwhile\n")
        running.stdout.reconfigure(errors="replace")
        patch, complaint = running.communicate()
    assert running.returncode == 2 and "changed during the run" in complaint and "+    __shared__" in patch
    assert BARE in project.header.read_bytes() and project.header.read_bytes().endswith(b"meanwhile\n")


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
