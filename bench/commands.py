#!/usr/bin/env python3
"""Time whole commands, with their peak memory, on a tiny input, a usual one, and one ten times that."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from run import MEGABYTE, Row, print_table


class Size(NamedTuple):
    kernels: int  # in the program; every third has a fault that `fix` repairs, and the others have faults too
    reports: int  # of that program under other names, which are merged into one
    launches: int  # of a second program's small kernel
    turns: int  # of that kernel's loop, when it is launched once


SIZES = {"tiny": Size(1, 1, 1, 1), "usual": Size(3, 32, 30_000, 300_000), "10x": Size(30, 32, 300_000, 3_000_000)}
MARK = "n00"  # in every kernel's name, and changed in each copy of a report

KERNELS = [
    """__global__ void NAME(float *out, const float *in, int n)
{
    __shared__ float tile[32][32];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * n + top + x] = tile[x][y] + NUMBER;
}""",
    """__global__ void NAME(float *out, const float *in, int n)
{
    int x = blockIdx.x * 32 + threadIdx.x;
    for (int y = blockIdx.y * 32 + threadIdx.y; y < blockIdx.y * 32 + 32; y += 8)
        out[y * n + x] = in[(y * n + x) * 37 % (n * n)] + NUMBER;
}""",
    """__global__ void NAME(float *out, const float *in, int n)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int k = 0; k < n / 32; k++)
        out[y * n + x] += in[k * n + x] * NUMBER;
}""",
]
PROGRAM = """#include <cstdio>
KERNELS
int main()
{
    const int n = 1024;
    float *a, *b, corner;
    cudaMalloc(&a, n * n * sizeof(float));
    cudaMalloc(&b, n * n * sizeof(float));
    cudaMemset(a, 0, n * n * sizeof(float));
LAUNCHES
    cudaMemcpy(&corner, a, sizeof corner, cudaMemcpyDeviceToHost);
    printf("%g\\n", corner);
}
"""
LONG_PROGRAM = """#include <cstdlib>
__global__ void stir(unsigned *state, int turns)
{
    for (int turn = 0; turn < turns; turn++)
        state[threadIdx.x] = state[threadIdx.x] * 5 + state[256 + (state[threadIdx.x] >> 24)] + turn;
}
int main(int, char **arguments)
{
    int launches = atoi(arguments[1]), turns = atoi(arguments[2]);
    unsigned *state;
    cudaMalloc(&state, 512 * sizeof *state);
    for (int launch = 0; launch < launches; launch++) {
        stir<<<1, 256>>>(state, turns);
        cudaDeviceSynchronize();
    }
}
"""


def write_program(path: Path, kernels: int) -> None:
    definitions, launches = [], []
    for number in range(kernels):
        name = f"{MARK}_step{number}"
        definitions.append(KERNELS[number % len(KERNELS)].replace("NAME", name).replace("NUMBER", str(number + 2)))
        launches.append(f"    {name}<<<dim3(n / 32, n / 32), dim3(32, 8)>>>({'a, b' if number % 2 else 'b, a'}, n);")
    path.write_text(PROGRAM.replace("KERNELS", "\n\n".join(definitions)).replace("LAUNCHES", "\n".join(launches)))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of the largest process, which may be one of nvcc's


class Project:
    """A folder with the inputs of one size, and a build cache of its own."""

    def __init__(self, warplint: Path, folder: Path, size: Size) -> None:
        self.warplint, self.folder, self.size = warplint, folder, size
        folder.mkdir()
        write_program(folder / "program.cu", size.kernels)
        (folder / "long.cu").write_text(LONG_PROGRAM)

    def time(self, *arguments: str) -> Cost:
        variables = {**os.environ, "WARPLINT_CACHE": str(self.folder / "cache")}
        with tempfile.TemporaryFile("w+") as said:
            start = time.monotonic()
            child = subprocess.Popen(
                [self.warplint, *arguments],
                cwd=self.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=said,
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.monotonic() - start
            if status:
                said.seek(0)
                sys.exit(f"warplint {' '.join(arguments)} failed:\n{said.read()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    def built(self, *arguments: str) -> Cost:
        """After a run of the program, which leaves its build in the cache."""
        self.time("run", "program.cu")
        return self.time(*arguments)

    def long(self, launches: int, turns: int) -> Cost:
        self.time("run", "long.cu", "--", "1", "1")
        return self.time("run", "--no-reuse", "long.cu", "--", str(launches), str(turns))

    def reports(self) -> list[str]:
        names = [f"part{number}.json" for number in range(self.size.reports)]
        if not (self.folder / "whole.json").exists():
            self.time("run", "program.cu", "-o", "one.json")
            text = (self.folder / "one.json").read_text()
            for number, name in enumerate(names):
                (self.folder / name).write_text(text.replace(MARK, f"n{number:02}"))
            self.time("report", *names, "-o", "whole.json")
        return names

    def on_report(self, *arguments: str) -> Cost:
        self.reports()
        return self.time(*arguments)


ROWS: dict[str, Callable[[Project], Cost]] = {
    "run": lambda project: project.time("run", "program.cu"),
    "rerun": lambda project: project.built("run", "program.cu"),
    "launches": lambda project: project.long(project.size.launches, 1),
    "loop": lambda project: project.long(1, project.size.turns),
    "check": lambda project: project.time("check", "program.cu"),
    "fix": lambda project: project.built("fix", "program.cu"),
    "report": lambda project: project.on_report("report", "--all", "whole.json"),
    "html": lambda project: project.on_report("report", "--format", "html", "whole.json"),
    "merge": lambda project: project.time("report", "--format", "json", *project.reports()),
    "diff": lambda project: project.on_report("diff", "--all", "whole.json", "whole.json"),
}


def measure(projects: dict[str, Project], name: str) -> Row:
    costs = {size: ROWS[name](project) for size, project in projects.items()}
    row = {f"{size} ms": cost.seconds * 1e3 for size, cost in costs.items()}
    row |= {"x usual": costs["10x"].seconds / costs["usual"].seconds, "10x CPU ms": costs["10x"].cpu_seconds * 1e3}
    return row | {f"{size} MB": cost.peak_bytes / MEGABYTE for size, cost in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warplint", type=Path)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        warplint = arguments.warplint.resolve()
        projects = {name: Project(warplint, Path(folder) / name, size) for name, size in SIZES.items()}
        names = [name for name in ROWS if name in (arguments.rows or ROWS)]
        print_table("Whole commands", names, partial(measure, projects), False)


if __name__ == "__main__":
    main()
