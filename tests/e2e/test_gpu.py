"""run --gpu, tune and fix --gpu. Each test runs on the mock GPU, and on a real one if there is one."""

import json
import os
import shutil
from dataclasses import dataclass

import pytest
from conftest import (
    NO_GPU,
    PROGRAMS,
    ROOT,
    WARPLINT,
    analyse,
    execute,
    line_of,
    needs_gpu,
    needs_libclang,
    needs_no_gpu,
    nvcc,
    warplint,
)

KERNELS = PROGRAMS / "gpu_kernels.cu"
MOCK = WARPLINT.parent / "mock_gpu"
MOCK_DEVICE = ROOT / "tests" / "mock_gpu" / "device.json"
needs_mock = pytest.mark.skipif(not MOCK.exists(), reason="the mock GPU is not built")


@dataclass
class Card:
    side: int
    flags: list
    options: list
    env: dict
    program: str = ""

    def skip_if_mock(self):
        if self.env:
            pytest.skip(NO_GPU)

    def sources(self, *extra):
        return [*self.options, "--nvcc", " ".join([*self.flags, *extra])]

    def run(self, *arguments, **options):
        return analyse("--gpu", *self.options, self.program, *arguments, env=self.env, **options)

    def tune(self, name, *arguments, subject=None, **options):
        subject = subject or [*self.options, self.program]
        subject = ["--budget=600", *subject]  # so that a busy machine searches as far
        done = warplint("tune", "--format=json", "--kernel", name, *subject, *arguments, env=self.env, **options)
        (kernel,) = json.loads(done.stdout)["kernels"]
        kernel["outcomes"] = {attempt["changes"]: attempt["outcome"] for attempt in kernel["attempts"]}
        return kernel


@pytest.fixture(scope="module", params=[pytest.param("mock", marks=needs_mock), pytest.param("real", marks=needs_gpu)])
def card(request, tmp_path_factory):
    if request.param == "mock":
        env = {"MOCK_GPU": MOCK_DEVICE, "LD_LIBRARY_PATH": f"{MOCK}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
        made = Card(128, ["-cudart=shared"], ["--device", MOCK_DEVICE], env)
    else:
        made = Card(2048, ["-DSIDE=2048"], [], {})
    made.program = tmp_path_factory.mktemp("gpu") / "kernels"
    nvcc(
        KERNELS,
        "-arch=sm_90" if request.param == "mock" else "-arch=sm_75",
        "-lineinfo",
        "-Xcompiler=-g1",
        "-o",
        made.program,
        *made.flags,
    )
    return made


@pytest.fixture(scope="module")
def traced(card):
    return card.run()


@needs_no_gpu
@pytest.mark.parametrize(
    "command", [["probe"], ["run", "--gpu", KERNELS], ["tune", KERNELS], ["fix", "--gpu", KERNELS]]
)
@pytest.mark.parametrize("env", [{}, pytest.param({"LD_LIBRARY_PATH": MOCK}, marks=needs_mock)])
def test_no_gpu_is_one_line(command, env):
    done = warplint(*command, expect=2, env=env)
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert "needs an NVIDIA GPU" in done.stderr


@pytest.mark.parametrize("parameter", ["TILE", "TILE=8,,16", "8X=1", "=4"])
def test_bad_param(parameter):
    assert f"--param `{parameter}`" in warplint("tune", KERNELS, "--param", parameter, expect=2).stderr


def test_every_launch_is_timed_and_counted(card, traced):
    warps = card.side**2 // 32
    kernel = traced.kernel("small_blocks")
    assert kernel["launches"] == 3
    assert 0 < kernel["floor_us"] <= kernel["repaired_us"] <= kernel["measured_us"]
    assert sum(kernel["phases_us"].values()) == pytest.approx(kernel["measured_us"])
    assert kernel["counters"]["global_load_sectors"] == pytest.approx(3 * 4 * warps, rel=0.03)
    assert traced.kernel("transpose")["counters"]["shared_wavefronts"] == pytest.approx(33 * warps, rel=0.03)
    (conflict,) = traced.findings("bank-conflict")
    assert conflict["line"] == line_of(KERNELS, "// conflicts")


def test_rules_that_follow_data_are_named(traced):
    (remark,) = [remark for remark in traced.report["remarks"] if "without --gpu" in remark]
    assert remark.startswith("unused-result, redundant-copy, default-stream, host-round-trip, fusable-kernels and")


def test_capturing_changes_no_result(card, traced):
    assert traced.stdout == warplint("run", "--gpu", "--kernel=none", *card.options, card.program, env=card.env).stdout


def test_variables_and_inner_pointers_are_captured(card, traced):
    warps = card.side**2 // 8 // 32
    assert traced.kernel("indirect")["counters"]["global_load_sectors"] == pytest.approx((32 + 2) * warps, rel=0.03)


def test_cold_caches_add_no_kernel(card, traced):
    names = [kernel["name"] for kernel in card.run("--caches=cold").report["kernels"]]
    assert sorted(names) == sorted(kernel["name"] for kernel in traced.report["kernels"])


def test_max_launches(card):
    result = card.run("--max-launches=2")
    assert [kernel["launches"] for kernel in result.report["kernels"]] == [2]
    assert not result.report["complete"]


def test_a_fault_that_the_program_ignores(card):
    result = card.run("--", "fault", expect=3)
    assert "a kernel faulted on the GPU" in result.stderr
    assert result.kernel("small_blocks")["launches"] == 3


def test_a_crash_leaves_nothing_behind(card, tmp_path):
    done = warplint(
        "run", "--gpu", *card.options, card.program, "--", "abort", env={**card.env, "TMPDIR": tmp_path}, expect=3
    )
    assert "crashed" in done.stderr
    assert not list(tmp_path.iterdir())


def test_tune_finds_a_block_size_and_rejects_a_short_grid(card):
    kernel = card.tune("small_blocks")
    assert kernel["improved"]
    assert kernel["after"]["block"]["x"] >= 128
    assert kernel["before"]["measured_us"] > 2 * kernel["after"]["measured_us"]
    assert kernel["after"]["measured_joules"] < kernel["before"]["measured_joules"]
    assert {outcome for changes, outcome in kernel["outcomes"].items() if "grid" in changes} <= {"wrong", "pruned"}
    assert "wrong" in kernel["outcomes"].values()
    assert "launch it with grid" in kernel["by_hand"][0]


def test_tune_widens_a_grid_for_energy(card):
    kernel = card.tune("one_block", "--objective=energy")
    assert kernel["after"]["grid"]["x"] > 1
    assert kernel["gain"] > 1.5


def test_tune_keeps_a_block_that_results_depend_on(card):
    kernel = card.tune("transpose")
    assert kernel["after"]["block"] == kernel["before"]["block"]
    blocks = [outcome for changes, outcome in kernel["outcomes"].items() if "block" in changes]
    assert "right" not in blocks
    assert {"wrong", "faulted"} & set(blocks)


def test_tune_outlives_faults_and_hangs(card):
    kernel = card.tune("fragile", "--exhaustive")
    assert kernel["outcomes"]["block 256"] == "hung"
    assert kernel["outcomes"]["block 512"] == "faulted"
    assert kernel["improved"]


def test_tune_replays_variables_and_inner_pointers(card):
    outcomes = list(card.tune("indirect")["outcomes"].values())
    assert outcomes.count("right") > 1
    assert "faulted" not in outcomes


def test_tune_searches_a_macro_that_shapes_the_launch(card):
    kernel = card.tune("by_macro", "--param", "THREADS=256", subject=[KERNELS, *card.sources()])
    assert "-DTHREADS=256" in kernel["flags"]
    assert kernel["after"]["block"]["x"] == 256


@needs_libclang
def test_tune_gives_a_patch_that_applies(card, tmp_path):
    card.skip_if_mock()
    shutil.copy(KERNELS, tmp_path)
    kernel = card.tune("small_blocks", subject=[KERNELS.name, *card.sources()], cwd=tmp_path)
    execute("git", "apply", cwd=tmp_path, stdin=kernel["patch"])
    # Which size wins depends on the card. One that may not divide the threads is set at run time.
    threads, patched = kernel["after"]["block"]["x"], (tmp_path / KERNELS.name).read_text()
    assert threads != 32
    assert f", {threads}>>>(in, out, count)" in patched or f"reblock(count / 32, 32, {threads}, count)" in patched


def test_tune_names_a_kernel_that_is_not_there(card):
    done = warplint("tune", "--kernel=absent", *card.options, card.program, env=card.env, expect=2)
    assert "no kernel matches `absent`" in done.stderr


@needs_libclang
@pytest.mark.parametrize("slower", [False, True])
def test_fix_believes_the_clock(card, slower):
    if slower:
        card.skip_if_mock()
    source = PROGRAMS / "gpu_padding.cu"
    done = warplint("fix", "--gpu", source, *card.sources(*["-DSLOWER"] * slower), env=card.env)
    assert ("+    __shared__ float tile[32][33];" in done.stdout) != slower
    assert ("it measures slower" in done.stdout) == slower
