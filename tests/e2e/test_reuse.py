"""A run that reuses launches must be just like one that runs them all."""

from collections import Counter

import pytest
from conftest import PROGRAMS, execute, nvcc, too_slow_if_sanitized, warplint

TURNS = 24  # of each loop in cases.cu


def build(folder, name, *flags):
    nvcc(
        "-arch=sm_90", "-lineinfo", "-cudart", "shared", PROGRAMS / "reuse" / f"{name}.cu", "-o", folder / name, *flags
    )
    return folder / name


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reuse"), "cases")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reuse"), "generated")


def compare(folder, *arguments, expect=0, env=None):
    """Runs with and without reuse. Returns the output, and how often each kernel ran and was reused."""
    report, seen = folder / "report", []
    for options in ([], ["--no-reuse"]):
        dump = folder / f"dump{len(seen)}"
        variables = {"WARPLINT_DUMP_REUSE": dump, "WARPLINT_LIBCLANG": "none", **(env or {})}
        done = warplint(
            "run", "--all", "--format", "json", "-o", report, *options, *arguments, expect=expect, env=variables
        )
        seen.append((done.stdout, report.read_text() if expect == 0 else None, done.stderr if expect == 0 else None))
    assert seen[0] == seen[1]
    assert not dump.exists()
    lines = [line.split(" ", 1) for line in (folder / "dump0").read_text().splitlines()]
    ran, reused = (Counter(name for outcome, name in lines if outcome == wanted) for wanted in ("ran", "reused"))
    return done, ran, reused


@pytest.mark.parametrize(
    "seed, options",
    [
        (100, []),
        pytest.param(200, ["--fast"], marks=too_slow_if_sanitized),
        pytest.param(300, ["--caches=cold", "--jobs", "1"], marks=too_slow_if_sanitized),
        pytest.param(400, ["--kernel", "*a*", "--max-launches", "700"], marks=too_slow_if_sanitized),
    ],
)
def test_generated_programs_are_unchanged(tmp_path, generated, seed, options):
    done, ran, reused = compare(tmp_path, *options, generated, "--", seed, 16)
    assert done.stdout.count("cudaSuccess") == done.stdout.count("\n") >= 8
    assert reused.total() > ran.total() / 4
    assert len(reused) >= 9


def test_each_pattern_is_reused_and_each_change_is_seen(tmp_path, cases):
    done, ran, reused = compare(tmp_path, "--gpus", "2", cases)
    assert done.stdout.endswith("cudaSuccess\n")
    assert done.stdout.count("printed 7919\n") == TURNS
    never = {"printing", "allocating", "numbered", "growing", "adding_to_surface", "signalling", "waiting"}
    never |= {"of_changing_level", "watching", "of_registered"}
    assert set(ran) - set(reused) == never | {"beside_a_wait", "to_surface", "on_peer"}
    assert ran["in_a_loop"] == ran["first_of_cycle"] == ran["second_of_cycle"] == 2
    assert {name: count for name, count in reused.items() if count < 2 * ran[name]} == {}


@pytest.mark.parametrize(
    "case, kernel, problem",
    [("freed", "of_device", "out-of-bounds read"), ("destroyed", "of_texture", "not a texture")],
)
def test_a_launch_that_would_now_fault_does(tmp_path, cases, case, kernel, problem):
    done, ran, reused = compare(tmp_path, cases, "--", case, expect=3)
    assert done.stdout.endswith("cudaErrorIllegalAddress\n")
    assert problem in done.stderr
    assert reused[kernel] > ran[kernel]


@pytest.mark.parametrize("sign", ["LD_PRELOAD={}/libmpi.so", "PMI_RANK=0"])
def test_mpi_may_write_to_device_memory(tmp_path, cases, sign):
    (tmp_path / "mpi.c").write_text("int MPI_Init(void) { return 0; }\n")
    execute("cc", "-shared", "-fPIC", "mpi.c", "-o", "libmpi.so", cwd=tmp_path)
    done, ran, reused = compare(tmp_path, "--", "env", sign.format(tmp_path), cases, "message")
    assert len(set(done.stdout.splitlines()[:TURNS])) == 2
    assert reused["of_message"] > ran["of_message"]


@too_slow_if_sanitized
@pytest.mark.parametrize("options", [[], ["--fast"], ["--caches=cold"]])
def test_launches_that_overflow_l2_find_it_as_they_would(tmp_path, options):
    _, ran, reused = compare(tmp_path, *options, PROGRAMS / "reuse" / "caches.cu")
    assert set(reused) == set(ran)
