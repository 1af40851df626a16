"""run --gpu: mapped address ranges, peer copies, and work that was lost or refused. As test_gpu.py, on both cards."""

import pytest
from conftest import PROGRAMS, analyse, nvcc, warplint
from test_gpu import card, needs_mock  # noqa: F401


@pytest.fixture(scope="module")
def run(card, tmp_path_factory):  # noqa: F811
    program = tmp_path_factory.mktemp("gpu") / "driver"
    nvcc(PROGRAMS / "gpu_driver.cu", "-arch=sm_75", "-lineinfo", "-Xcompiler=-g1", "-ldl", "-o", program, *card.flags)

    def run(part, *options, tool=analyse, env=None, **more):
        command = ["run"] * (tool is warplint)
        return tool(
            *command, "--gpu", *card.options, *options, program, "--", part, env={**card.env, **(env or {})}, **more
        )

    return run


def test_every_chunk_of_a_mapped_range_is_captured(run):
    result = run("mapped")
    assert result.stdout == "0\n"
    # A warp's indices take 4 sectors, and strides of 1, 2 and 8 floats take 4, 8 and 32.
    assert result.kernel("across")["counters"]["global_load_sectors"] == 8 * (3 * 4 + 4 + 8 + 32)


def test_peer_copies_are_counted(run):
    (timeline,) = run("peer").report["timelines"]
    copies = {span["name"]: span["bytes"] for span in timeline["spans"] if "bytes" in span}
    assert copies == {"cudaMemcpyPeer": 1 << 20, "cudaMemcpyPeerAsync": 1 << 19}


def test_a_gate_passes_a_whole_run(run):
    run("plain", "--fail-on=warning", tool=warplint)


def test_a_gate_passes_a_launch_that_had_no_work(run):
    run("empty", "--fail-on=warning", tool=warplint)


def test_no_gate_passes_a_refused_launch(run):
    assert "1 launch that the driver refused" in run("refused", "--fail-on=warning", tool=warplint, expect=2).stderr


@needs_mock
@pytest.mark.parametrize("card", ["mock"], indirect=True)
@pytest.mark.parametrize("kept", [0, 3])
def test_dropped_records_are_reported_and_no_gate_passes(run, kept):
    env = {"MOCK_RECORDS_KEPT": kept}
    assert f"CUPTI dropped {4 - kept} record" in " ".join(run("plain", env=env).report["gaps"])
    assert "CUPTI dropped" in run("plain", "--fail-on=warning", tool=warplint, env=env, expect=2).stderr
