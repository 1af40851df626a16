#!/usr/bin/env python3
"""Time warplint beside scalar C, Oclgrind and PoCL on the same work, and print the ratios."""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
MEGABYTE = 1e6
REPEATS = 3  # timings in each process, of which it prints the best


class Sizes(NamedTuple):
    usual: int
    small: int  # that Oclgrind can finish
    tenfold: int  # the work of `usual`
    launches: int  # in a timing, so that it includes what is done only every few launches


SIZES = {
    "stream": Sizes(1 << 22, 1 << 17, 10 << 22, 8),
    "stencil": Sizes(2048, 256, 6480, 8),
    "product": Sizes(512, 64, 1104, 2),
    "tiled": Sizes(512, 64, 1104, 4),
    "reduce": Sizes(1 << 22, 1 << 15, 10 << 22, 8),
    "gather": Sizes(1 << 20, 1 << 15, 10 << 20, 4),
    "diverge": Sizes(1 << 18, 1 << 12, 10 << 18, 8),
    "histogram": Sizes(1 << 22, 1 << 17, 10 << 22, 8),
    "math": Sizes(1 << 21, 1 << 16, 10 << 21, 8),
}
TENFOLD_LAUNCHES, TENFOLD_ROUNDS = 3, 3
TINY_THREADS, TINY_LAUNCHES = 256, 20_000
REPEATED, REPEATED_LAUNCHES = "product", 300
WORKERS = [jobs for jobs in (2, 16) if jobs <= len(os.sched_getaffinity(0))]

Work = tuple[str, int, int]  # workload, size, launches
Row = dict[str, float]


@dataclass
class Timing:
    seconds: float  # a launch
    checksum: float
    buffer_bytes: int
    peak_bytes: int

    def memory(self) -> Row:
        # The program has each buffer twice: on the host, and on the device.
        return {"peak MB": self.peak_bytes / MEGABYTE, "bound MB": 1.2 * 2 * self.buffer_bytes / MEGABYTE + 150}


class Bench:
    def __init__(self, warplint: Path, folder: Path, rounds: int) -> None:
        self.warplint, self.folder, self.rounds = warplint, folder, rounds
        self.variables = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}
        self.variables["WARPLINT_LIBCLANG"] = "none"  # marking findings is not timed, and would double each run
        self.report = folder / "report.json"
        c = ["gcc", "-O2", "-fno-tree-vectorize", "driver.c"]
        self.build("scalar", [*c, "scalar.c", "-lm"])
        cuda = ["-arch=sm_90", "-lineinfo", "-cudart", "shared", "-Xcompiler", "-g1"]
        self.build("cuda", ["nvcc", "-O2", *cuda, "driver.c", "cuda.cu"])
        self.has_opencl = bool(shutil.which("oclgrind"))
        if self.has_opencl:
            self.build("opencl", [*c, "opencl.c", "-lm", "-lOpenCL"])

    def build(self, name: str, command: list[str]) -> None:
        subprocess.run([*command, "-o", self.folder / name], cwd=HERE, check=True)

    def time(self, command: list[str], work: Work, repeats: int = REPEATS) -> Timing:
        arguments = [*command, *map(str, work), str(repeats)]
        with tempfile.TemporaryFile("w+") as errors:
            child = subprocess.Popen(
                arguments, cwd=HERE, stdout=subprocess.PIPE, stderr=errors, env={**os.environ, **self.variables}
            )
            words = child.stdout.read().split() if child.stdout else []
            usage = os.wait4(child.pid, 0)[2]
            if len(words) != 3:
                errors.seek(0)
                sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()}")
        return Timing(float(words[0]) / work[2], float(words[1]), int(words[2]), usage.ru_maxrss * 1024)

    def scalar(self, work: Work, repeats: int = REPEATS) -> Timing:
        return self.time([str(self.folder / "scalar")], work, repeats)

    def ours(self, work: Work, *options: str, jobs: int = 1, repeats: int = REPEATS, reuse: bool = False) -> Timing:
        run = [str(self.warplint), "run", "--jobs", str(jobs), "--format", "json", "-o", str(self.report)]
        if not reuse:  # a timing repeats its launch, and each must be run
            run.append("--no-reuse")
        return self.time([*run, *options, str(self.folder / "cuda"), "--"], work, repeats)

    def apart(self, work: Work, copies: int) -> float:
        """Separate one-worker processes at once. They share nothing, so they show what the machine can give."""
        run = [str(self.warplint), "run", "--no-reuse", "--jobs", "1", "-o", os.devnull]
        command = [*run, str(self.folder / "cuda"), "--"]
        longer = (work[0], work[1], 4 * work[2])  # so that they overlap
        with ThreadPoolExecutor(copies) as pool:
            timings = list(pool.map(lambda _: self.time(command, longer, repeats=2), range(copies)))
        return statistics.median(timing.seconds for timing in timings) / copies

    def opencl(self, work: Work, simulated: bool) -> Timing:
        simulator = ["oclgrind", "--num-threads", "1"] if simulated else []
        return self.time([*simulator, str(self.folder / "opencl")], work, 1 if simulated else REPEATS)

    def warp_instructions(self) -> float:
        """Machine instructions in one launch of the last run."""
        kernel = json.loads(self.report.read_text())["kernels"][0]
        return float(kernel["counters"]["warp_instructions"] / kernel["launches"])

    def best(self, runs: dict[str, Callable[[], Timing]], most_rounds: int = sys.maxsize) -> dict[str, Timing]:
        """Runs on the same work take turns, so that a busy spell of the machine does not fall on just one."""
        rounds = [{label: run() for label, run in runs.items()} for _ in range(min(self.rounds, most_rounds))]
        agree([timing for each in rounds for timing in each.values()])
        return {label: min((each[label] for each in rounds), key=lambda timing: timing.seconds) for label in runs}

    def on_workers(self, work: Work, repeats: int = REPEATS) -> dict[str, Callable[[], Timing]]:
        return {f"{jobs} jobs": partial(self.ours, work, jobs=jobs, repeats=repeats) for jobs in [1, *WORKERS]}


def agree(timings: list[Timing]) -> None:
    if not all(math.isclose(timing.checksum, timings[0].checksum, rel_tol=1e-6) for timing in timings):
        sys.exit(f"the results differ: {[timing.checksum for timing in timings]}")


def speed_ups(best: dict[str, Timing], *labels: str) -> Row:
    labels += tuple(f"{jobs} jobs" for jobs in WORKERS)
    return {label: best["1 jobs"].seconds / best[label].seconds for label in labels}


def compare(bench: Bench, name: str) -> Row:
    sizes = SIZES[name]
    work, small = (name, sizes.usual, sizes.launches), (name, sizes.small, sizes.launches)
    others: dict[str, Callable[[], Timing]] = {"C": partial(bench.scalar, work)}
    others["plain"] = partial(bench.ours, work, "--kernel", "none")
    if bench.has_opencl:
        others["PoCL"] = partial(bench.opencl, work, False)
    best = bench.best(others | {"--fast": partial(bench.ours, work, "--fast")} | bench.on_workers(work))
    seconds = best["1 jobs"].seconds
    row = {"ms": seconds * 1e3, "M instr/s": bench.warp_instructions() / seconds / 1e6}
    row |= {f"x {label}": seconds / best[label].seconds for label in others}
    if bench.has_opencl:
        simulated, ours = bench.opencl(small, True), bench.best({"": partial(bench.ours, small)})[""]
        agree([simulated, ours])
        row["Oclgrind x"] = simulated.seconds / ours.seconds
    row |= speed_ups(best, "--fast")
    row |= {f"{jobs} apart": seconds / bench.apart(work, jobs) for jobs in WORKERS}
    return row | {"peak MB": best["1 jobs"].peak_bytes / MEGABYTE}


def grow(bench: Bench, name: str, usual: Row) -> Row:
    work = (name, SIZES[name].tenfold, TENFOLD_LAUNCHES)
    best = bench.best(bench.on_workers(work, repeats=2), TENFOLD_ROUNDS)
    ours, scalar = best["1 jobs"], bench.scalar(work, repeats=1)
    agree([ours, scalar])
    row = {"ms": ours.seconds * 1e3, "x usual": ours.seconds * 1e3 / usual["ms"], "x C": ours.seconds / scalar.seconds}
    largest = max(best.values(), key=lambda timing: timing.peak_bytes)
    return row | speed_ups(best) | largest.memory()


def launch_often(bench: Bench, launches: int) -> Row:
    work = ("tiny", TINY_THREADS, launches)
    timing = bench.ours(work, repeats=REPEATS if launches == TINY_LAUNCHES else 1)
    agree([timing, bench.scalar(work)])
    return {"seconds": timing.seconds * launches, "us each": timing.seconds * 1e6} | timing.memory()


def repeat(bench: Bench, name: str) -> Row:
    """Many launches of the same work beside one, with reuse on. Both include the first decode of the kernel."""
    runs: dict[str, Callable[[], Timing]] = {
        label: partial(bench.ours, (name, SIZES[name].usual, launches), repeats=1, reuse=True)
        for label, launches in [("one", 1), ("many", REPEATED_LAUNCHES)]
    }
    best = bench.best(runs, TENFOLD_ROUNDS)
    one, many = best["one"].seconds, best["many"].seconds * REPEATED_LAUNCHES
    return {"1, ms": one * 1e3, f"{REPEATED_LAUNCHES}, ms": many * 1e3, "x one": many / one}


def print_row(label: str, row: Row, with_heading: bool = False) -> None:
    if with_heading:
        print(" " * 10 + "".join(f"{key:>11}" for key in row))
    cells = (f"{value:>11.2f}" if value < 100 else f"{value:>11.0f}" for value in row.values())
    print(f"{label:<10}" + "".join(cells), flush=True)


def print_table(title: str, names: list[str], measure: Callable[[str], Row], with_mean: bool) -> dict[str, Row]:
    print(f"\n{title}")
    rows: dict[str, Row] = {}
    for name in names:
        rows[name] = measure(name)
        print_row(name, rows[name], with_heading=len(rows) == 1)
    if with_mean:
        means = {key: statistics.geometric_mean(row[key] for row in rows.values()) for key in rows[names[0]]}
        print_row("geo. mean", means)
    return rows


def run_all(bench: Bench, names: list[str]) -> None:
    print("`x ...` is one worker's time, with full analysis, over the other's; `plain` has no analysis.")
    print("`Oclgrind x` is its time over ours. `--fast` and `... jobs` are speed-ups over one worker.")
    print("`... apart` is that of as many separate processes, which is about the most that the machine gives.")
    if not bench.has_opencl:
        print("Oclgrind is not installed, so it and PoCL are left out.")
    usual = print_table("A launch", names or list(SIZES), partial(compare, bench), True)
    print_table("Ten times the work", list(usual), lambda name: grow(bench, name, usual[name]), True)
    if not names:
        counts = [str(count) for count in (TINY_LAUNCHES, 10**5, 10**6)]
        print_table("Tiny launches", counts, lambda count: launch_often(bench, int(count)), False)
    if REPEATED in usual:
        print_table("Launches that repeat, and are reused", [REPEATED], partial(repeat, bench), False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warplint", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(SIZES)}; by default all, then tiny launches")
    parser.add_argument("--repeats", type=int, default=8, help="run each program this often, and take its best time")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.workloads) - set(SIZES):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        run_all(Bench(arguments.warplint.resolve(), Path(folder), arguments.repeats), arguments.workloads)


if __name__ == "__main__":
    main()
