"""Parallel jobs: each rank's time, the imbalance, and reports that are merged."""

import json
import random
import shutil

import pytest
from conftest import PROGRAMS, analyse, nvcc, too_slow_if_sanitized, warplint

FLAGS = "-cudart", "shared", "-arch=sm_90", "-lineinfo"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    path = tmp_path_factory.mktemp("ranks") / "app"
    nvcc(*FLAGS, PROGRAMS / "ranks.cu", "-o", path)
    return path


def launcher(app, variables, ranks=(3, 1)):
    """A command that starts ranks as a launcher with these variables would; `$r` is the rank."""
    return "--", "sh", "-c", f'for r in {" ".join(map(str, ranks))}; do {variables} "$0" $r; done', app


@pytest.fixture(scope="module")
def job(app):
    return analyse("-d", "h100,h200", *launcher(app, "PMI_RANK=$r PMI_SIZE=4", (2, 3, 0, 1))).report


def store(folder, reports):
    paths = [folder / f"{index}.json" for index in range(len(reports))]
    for path, report in zip(paths, reports, strict=True):
        path.write_text(json.dumps(report), encoding="utf-8")
    return paths


def with_ranks(report, ranks, size):
    jobs = [{"device": "h100", "size": size, "ranks": ranks}]
    devices = [{**report["devices"][0], "program_us": max(rank["total_us"] for rank in ranks)}]
    return {**report, "jobs": jobs, "devices": devices}


@too_slow_if_sanitized
@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="needs Open MPI")
def test_open_mpi(tmp_path, slow_card):
    nvcc(*FLAGS, "-ccbin", "mpicxx.openmpi", "-DWITH_MPI", PROGRAMS / "ranks.cu", "-o", tmp_path / "app")
    mpirun = "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", 4
    result = analyse("--clock", "model", *slow_card, "--", *mpirun, tmp_path / "app")
    (found,) = result.report["jobs"]
    assert [rank["rank"] for rank in found["ranks"]] == [0, 1, 2, 3] and found["slowest_rank"] == 3
    words = result.stdout.split()
    assert words[:2] == ["sum", "4"]
    assert float(words[3]) == pytest.approx(found["ranks"][0]["total_us"] / 1e6, abs=2)


def test_a_job_takes_as_long_as_its_slowest_rank(job):
    for device, found in zip(job["devices"], job["jobs"], strict=True):
        times = [rank["total_us"] for rank in found["ranks"]]
        assert (found["device"], found["size"], found["slowest_rank"]) == (device["name"], 4, 3)
        assert device["program_us"] == pytest.approx(times[3]) and times[0] == times[1] == times[2] < times[3]
        assert found["imbalance"] == pytest.approx(4 * times[3] / sum(times))
        assert device["repaired_program_us"] == pytest.approx(found["ranks"][3]["repaired_us"])
        assert [(loop["steps"], loop["processes"]) for loop in device["loops"]] == [(8, 4)]
    ranks = job["jobs"][0]["ranks"]
    assert sum(rank["kernels_us"] for rank in ranks) == pytest.approx(job["kernels"][0]["estimated_us"])
    assert [rank["launches"] for rank in ranks] == [2] * 4
    assert [timeline["process"] for timeline in job["timelines"]] == ["rank 3", "rank 0", "rank 1", "rank 2"]


@pytest.mark.parametrize("form", ["text", "lines", "github", "sarif", "json", "html"])
def test_every_form_names_the_rank_with_the_most_work(job, tmp_path, form):
    shown = warplint("report", *store(tmp_path, [job]), "--format", form).stdout
    assert "4 ranks are imbalanced: rank 3 takes" in shown and "4.0x the work of the median rank" in shown


@too_slow_if_sanitized
@pytest.mark.parametrize(
    ("variables", "ranks"),
    [
        ("SLURM_PROCID=$r SLURM_NTASKS=4", [[1, 3]]),
        ("PMIX_RANK=$r", [[1, 3]]),
        ("OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=4 SLURM_PROCID=0 SLURM_NTASKS=1", [[1, 3]]),
        ("SLURM_PROCID=0 SLURM_NTASKS=4", [[0], [0]]),  # a batch script, with no srun
        ("PMI_RANK=-$r", []),
    ],
)
def test_each_launchers_variables(app, variables, ranks):
    report = analyse(*launcher(app, variables)).report
    assert [[rank["rank"] for rank in found["ranks"]] for found in report.get("jobs", [])] == ranks
    times = [timeline["total_us"] for timeline in report["timelines"]]
    assert report["devices"][0]["program_us"] == pytest.approx(max(times) if len(ranks) == 1 else sum(times))


@too_slow_if_sanitized
def test_a_named_job_has_just_its_own_processes(app):
    variables = "OMPI_COMM_WORLD_RANK=${r#*.} OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=${r%.*}"
    report = analyse(*launcher(app, variables, ("7.1", "7.1", "7.2", "8.3"))).report
    launches = [{rank["rank"]: rank["launches"] for rank in found["ranks"]} for found in report["jobs"]]
    assert launches == [{1: 4, 2: 2}, {3: 2}]
    assert report["devices"][0]["program_us"] == pytest.approx(3 * report["jobs"][1]["total_us"])
    assert "has 2.0x the work of the other rank" in report["jobs"][0]["summary"]


def test_the_summary_names_an_idle_rank_and_admits_a_partial_run(job, tmp_path):
    ranks = [{"rank": i, "total_us": 20 if i else 0, "warp_instructions": 9 if i else 0} for i in range(4)]
    (path,) = store(tmp_path, [with_ranks(job, ranks, 4) | {"complete": False, "stopped_by_choice": True}])
    shown = warplint("report", path).stdout
    assert "in what ran, 4 ranks are imbalanced: rank 1 takes 20 us, and rank 0 only 0 us;" in shown


def test_reports_of_single_ranks_merge_into_their_jobs(job, tmp_path):
    chance = random.Random(1)
    sizes = 3, 3, 5
    jobs = [[{"rank": number, "total_us": chance.uniform(1, 100)} for number in range(size)] for size in sizes]
    parts = [with_ranks(job, [rank], len(ranks)) for ranks in jobs for rank in chance.sample(ranks, len(ranks))]
    merged = analyse(*store(tmp_path, parts), command="report").report
    longest = [max(rank["total_us"] for rank in ranks) for ranks in jobs]
    assert [found["total_us"] for found in merged["jobs"]] == pytest.approx(longest)
    assert [len(found["ranks"]) for found in merged["jobs"]] == list(sizes)
    assert merged["devices"][0]["program_us"] == pytest.approx(sum(longest))


def test_whole_jobs_add_up_when_merged(job, tmp_path):
    merged = analyse(*store(tmp_path, [job, job]), command="report").report
    assert len(merged["jobs"]) == 4
    for device, single in zip(merged["devices"], job["devices"], strict=True):
        assert device["program_us"] == pytest.approx(2 * single["program_us"])


def test_many_ranks_stay_readable(job, tmp_path):
    ranks = [{"rank": number, "total_us": 100 + (number == 777)} for number in range(1000)]
    (path,) = store(tmp_path, [with_ranks(job, ranks, 1024)])
    shown = warplint("report", path).stdout
    assert "the 1000 ranks seen, of 1024, are balanced: the slowest, rank 777," in shown
    assert "and 994 more ranks" in shown
    assert len(shown.splitlines()) < 50 and len(warplint("report", path, "--all").stdout.splitlines()) > 1000
