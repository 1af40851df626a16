"""Installed copies run the main job from a folder whose name has a space and an accent."""

import json
import shutil

import pytest
from conftest import ROOT, WARPLINT, execute, line_of

BUILD = WARPLINT.parent
DEMO = ROOT / "examples" / "demo.cu"
DOCUMENTS = ["man/man1/warplint.1", "bash-completion/completions/warplint", "doc/warplint/docs/commands.md"]


def check_installation(prefix, folder):
    for name in DOCUMENTS:
        assert (prefix / "share" / name).stat().st_size > 0
    work = folder / "mon café"
    work.mkdir()
    shutil.copy(DEMO, work)
    (work / "warplint").symlink_to(prefix / "bin" / "warplint")
    done = execute("./warplint", "run", "demo.cu", "-o", "report.json", cwd=work, env={"LD_DEBUG": "libs"})
    assert done.stdout == "corner pixel: 1.00\n"
    assert f"{BUILD}/lib" not in done.stderr, "it loads a library from the build tree"
    findings = json.loads((work / "report.json").read_text())["findings"]
    assert {(f["rule"], f["file"], f["line"]) for f in findings if f["level"] == "warning"} == {
        ("bank-conflict", "demo.cu", line_of(DEMO, "tile[x][y]")),
        ("uncoalesced-access", "demo.cu", line_of(DEMO, "in[row * N + column]")),
        ("double-promotion", "demo.cu", line_of(DEMO, "0.9 * value")),
        ("fusable-kernels", "demo.cu", line_of(DEMO, "soften<<<")),
    }


def test_an_installation_can_be_moved(tmp_path):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "où il est")
    check_installation(tmp_path / "où il est", tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_packages(tmp_path):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,), (tarball,) = tmp_path.glob("warplint_*.deb"), tmp_path.glob("warplint-*.tar.gz")
    assert "libjansson" in execute("dpkg-deb", "--field", package, "Depends").stdout
    assert "/bin/warplint\n" in execute("tar", "tf", tarball).stdout
    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installation(tmp_path / "root" / "usr", tmp_path)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_from_a_clone_that_is_then_deleted(tmp_path):
    clone = tmp_path / "a clone"
    execute("git", "clone", "--quiet", "--depth", "1", ROOT.as_uri(), clone)
    # Unoptimised, which builds several times as fast.
    flags = "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0 -DWARPLINT_TESTS=OFF"
    execute(
        "make", "-C", clone, "install", flags, f"PREFIX={tmp_path / 'prefix'}", env={"MAKEFLAGS": "", "BUILD": "build"}
    )
    shutil.rmtree(clone)
    check_installation(tmp_path / "prefix", tmp_path)
