"""What the mock GPU cannot stand for: the probe, libraries, graphs, textures and frameworks."""

import importlib.util
import json
import re
import sys

import pytest
from conftest import PROGRAMS, analyse, execute, line_of, needs_gpu, nvcc, warplint

pytestmark = needs_gpu
FEATURES = PROGRAMS / "gpu_features.cu"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "features"
    nvcc(FEATURES, "-arch=sm_75", "-lineinfo", "-Xcompiler=-g1", "-lcublas", "-o", path)
    return path


def test_probe_writes_a_device_that_loads(tmp_path):
    printed = warplint("probe", cwd=tmp_path).stdout
    assert float(re.search(r"probe's kernel +\S+ +(\S+)", printed)[1]) >= 97
    (path,) = tmp_path.iterdir()
    assert "measured" in {group["origin"] for group in json.loads(path.read_text())["figures"]}
    warplint("occupancy", "--device", path, "--block=128", "--registers=32")


def test_every_kind_of_launch(program):
    result = analyse(
        "--gpu", "--time-limit=60", *[f"--kernel={name}" for name in ("in_*", "sampled", "together", "*gemm*")], program
    )
    assert result.stdout == f"{6 * 6 * 1024 + 6 + 1}\n"
    assert result.report["complete"]
    assert result.kernel("in_graph")["launches"] == 5
    assert "only a graph launches it" in json.dumps(result.kernel("in_graph"))
    assert result.kernel("sampled")["counters"]["global_store_sectors"] == 1 << 21
    assert result.kernel("together")["counters"]["global_store_requests"] >= 64
    assert result.findings("managed-faults")
    (gemm,) = [kernel for kernel in result.report["kernels"] if "gemm" in kernel["symbol"]]
    assert gemm["measured_us"] > 0
    assert gemm["registers"] > 0
    assert "no counters" in json.dumps(gemm)


def test_tune_replays_textures_barriers_and_float_atomics(program):
    names = ["sampled", "together", "add_up"]
    done = warplint("tune", "--format=json", program, *[f"--kernel={name}" for name in names])
    kernels = {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}
    assert [kernels[name].get("problem") for name in names] == [None] * 3
    assert kernels["sampled"]["gain"] > 2


def test_tune_says_when_a_macro_changes_nothing():
    done = warplint("tune", PROGRAMS / "gpu_kernels.cu", "--kernel=indirect", "--param=THREAD=1,2")
    assert "THREAD changes nothing here" in done.stdout


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs PyTorch and Triton")
def test_pytorch_and_triton():
    script = PROGRAMS / "gpu_training.py"
    result = analyse("--gpu", "--", sys.executable, script)
    assert result.stdout == execute(sys.executable, script).stdout
    assert len(result.report["kernels"]) > 8
    assert all(kernel["measured_us"] > 0 for kernel in result.report["kernels"])
    assert result.kernel("gather_columns")["counters"]["global_load_sectors"] == pytest.approx(1 << 22, rel=0.03)
    assert line_of(script, "# strided") in [finding["line"] for finding in result.findings(kernel="gather_columns")]


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs PyTorch and Triton")
def test_a_tensor_over_many_chunks_of_an_expandable_segment():
    env = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    result = analyse("--gpu", "--", sys.executable, PROGRAMS / "gpu_training.py", env=env)
    assert result.kernel("gather_columns")["counters"]["global_load_sectors"] == pytest.approx(1 << 22, rel=0.03)
