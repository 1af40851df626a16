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
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
MEGABYTE = 1e6
# Each workload's size, and a smaller one that Oclgrind can finish.
SIZES = {
    "stream": (1 << 22, 1 << 17),
    "stencil": (2048, 256),
    "product": (512, 64),
    "tiled": (512, 64),
    "reduce": (1 << 22, 1 << 15),
    "gather": (1 << 20, 1 << 15),
    "diverge": (1 << 18, 1 << 12),
    "histogram": (1 << 22, 1 << 17),
    "math": (1 << 21, 1 << 16),
}
TINY_THREADS, TINY_LAUNCHES = 256, 20_000


@dataclass
class Timing:
    seconds: float
    checksum: float
    buffer_bytes: int
    peak_bytes: int


class Bench:
    def __init__(self, warplint: Path, folder: Path, repeats: int) -> None:
        self.warplint, self.folder, self.repeats = warplint, folder, repeats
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

    def time(self, command: list[str], work: tuple[str, int, int], repeats: int = 0) -> Timing:
        arguments = [*command, *map(str, work), str(repeats or self.repeats)]
        one_thread = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}
        with open(self.folder / "errors", "w+") as errors:
            child = subprocess.Popen(
                arguments, cwd=HERE, stdout=subprocess.PIPE, stderr=errors, env={**os.environ, **one_thread}
            )
            words = child.stdout.read().split() if child.stdout else []
            usage = os.wait4(child.pid, 0)[2]
            if len(words) != 3:
                errors.seek(0)
                sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()}")
        return Timing(float(words[0]), float(words[1]), int(words[2]), usage.ru_maxrss * 1024)

    def scalar(self, work: tuple[str, int, int]) -> Timing:
        return self.time([str(self.folder / "scalar")], work)

    def ours(self, work: tuple[str, int, int], *options: str, jobs: int = 1, repeats: int = 0) -> Timing:
        run = [str(self.warplint), "run", "--jobs", str(jobs), "--format", "json", "-o", str(self.report)]
        return self.time([*run, *options, str(self.folder / "cuda"), "--"], work, repeats)

    def opencl(self, work: tuple[str, int, int], simulated: bool) -> Timing:
        simulator = ["oclgrind", "--num-threads", "1"] if simulated else []
        return self.time([*simulator, str(self.folder / "opencl")], work, 1 if simulated else 0)

    def warp_instructions(self) -> float:
        """Machine instructions in one launch of the last run."""
        kernel = json.loads(self.report.read_text())["kernels"][0]
        return float(kernel["counters"]["warp_instructions"] / kernel["launches"])


def agree(name: str, *timings: Timing) -> None:
    if not all(math.isclose(timing.checksum, timings[0].checksum, rel_tol=1e-6) for timing in timings):
        sys.exit(f"{name}: the results differ: {[timing.checksum for timing in timings]}")


def measure(bench: Bench, name: str, workers: list[int]) -> dict[str, float]:
    work, small = (name, SIZES[name][0], 1), (name, SIZES[name][1], 1)
    scalar, ours = bench.scalar(work), bench.ours(work)
    row = {"ms": ours.seconds * 1e3, "x C": ours.seconds / scalar.seconds}
    row["M instr/s"] = bench.warp_instructions() / ours.seconds / 1e6
    plain, fast = bench.ours(work, "--kernel", "none"), bench.ours(work, "--fast")
    shared = [bench.ours(work, jobs=jobs) for jobs in workers]
    agree(name, scalar, ours, plain, fast, *shared)
    row |= {"x plain": ours.seconds / plain.seconds, "--fast": ours.seconds / fast.seconds}
    row |= {f"{jobs} jobs": ours.seconds / timing.seconds for jobs, timing in zip(workers, shared, strict=True)}
    if bench.has_opencl:
        compiled, simulated, ours_small = bench.opencl(work, False), bench.opencl(small, True), bench.ours(small)
        agree(name, ours, compiled)
        agree(name, ours_small, simulated)
        row |= {"x PoCL": ours.seconds / compiled.seconds, "Oclgrind x": simulated.seconds / ours_small.seconds}
    return row | {"peak MB": ours.peak_bytes / MEGABYTE}


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:<10}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def compare(bench: Bench, names: list[str]) -> None:
    workers = [jobs for jobs in (2, 16) if jobs <= len(os.sched_getaffinity(0))]
    rows: list[dict[str, float]] = []
    for name in names:
        rows.append(measure(bench, name, workers))
        if len(rows) == 1:
            print_row("", list(rows[0]))
        print_row(name, [f"{value:.2f}" if value < 100 else f"{value:.0f}" for value in rows[-1].values()])
    print_row("geo. mean", [f"{statistics.geometric_mean(row[key] for row in rows):.2f}" for key in rows[0]])
    print("\n`x ...`: one worker's time, with full analysis, over the other's. The rest are speed-ups over one")
    print("worker, but for `Oclgrind x`, which is its time over ours. `plain` is warplint with no analysis.")
    if not bench.has_opencl:
        print("Oclgrind is not installed, so it and PoCL were left out.")


def scale(bench: Bench) -> None:
    tiny = ("tiny", TINY_THREADS, TINY_LAUNCHES)
    timing = bench.ours(tiny)
    agree("tiny", timing, bench.scalar(tiny))
    print(f"\nA tiny launch takes {timing.seconds / TINY_LAUNCHES * 1e6:.1f} us.\n")
    print_row("", ["items", "launches", "seconds", "peak MB", "bound MB"])
    for work in [("stream", 1 << 22, 1), ("stream", 10 << 22, 1), ("tiny", 256, 10**5), ("tiny", 256, 10**6)]:
        timing = bench.ours(work, repeats=1 if work[2] > 1 else 2)
        # The program has each buffer twice: on the host, and on the device.
        bound = 1.2 * 2 * timing.buffer_bytes / MEGABYTE + 150
        figures = [f"{timing.seconds:.3f}", f"{timing.peak_bytes / MEGABYTE:.0f}", f"{bound:.0f}"]
        print_row(work[0], [str(work[1]), str(work[2]), *figures])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warplint", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(SIZES)}; by default all, then the scaling runs")
    parser.add_argument("--repeats", type=int, default=4, help="the best of this many is taken")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.workloads) - set(SIZES):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.warplint.resolve(), Path(folder), arguments.repeats)
        compare(bench, arguments.workloads or list(SIZES))
        if not arguments.workloads:
            scale(bench)


if __name__ == "__main__":
    main()
