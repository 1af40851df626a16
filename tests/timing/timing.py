#!/usr/bin/env python3
"""Kernel times on real GPUs, and warplint's estimates of them. README.md explains both commands."""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARM = {"solvers"}  # every other program is timed with caches flushed before each launch
SHORTEST_COLD_US = 10  # below this, launch overhead is most of a lone launch
TOLERANCE = 0.25


def source(name):
    own = HERE / "programs" / f"{name}.cu"
    return own if own.exists() else HERE.parent / "truth" / "programs" / f"{name}.cu"


def recorded(device, name):
    """Microseconds for each kernel, summed over its launches."""
    return json.loads((HERE / device / f"{name}.json").read_text())


def time_once(program, warm):
    command = ["ncu", "--clock-control", "none", "--cache-control", "none" if warm else "all", "--csv"]
    command += ["--page", "raw", "--print-units", "base", "--metrics", "gpu__time_duration.sum", program]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    totals = defaultdict(float)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        if row["ID"].isdigit():
            totals[row["Kernel Name"]] += float(row["gpu__time_duration.sum"].replace(",", "")) / 1000
    return totals


def record(device, names):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        builds = [["nvcc", "-O2", "-arch=sm_90", source(name), "-o", Path(folder, name)] for name in names]
        list(pool.map(subprocess.check_call, builds))
        for name in names:
            runs = [time_once(Path(folder, name), name in WARM) for _ in range(3)]
            times = {kernel: round(statistics.median(run[kernel] for run in runs), 2) for kernel in runs[0]}
            (HERE / device / f"{name}.json").write_text(json.dumps(times, indent=1) + "\n")


def ratios(warplint, device, name):
    """Estimated over measured time, for each kernel that is long enough to judge."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [warplint, "run", "--device", device, "--caches", "warm" if name in WARM else "cold"]
        command += ["--nvcc", "-O2", "--format", "json", "-o", report, source(name)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        estimates = {k["symbol"]: k["estimated_us"] for k in json.loads(report.read_text())["kernels"]}
    times = recorded(device, name)
    return {k: estimates[k] / us for k, us in times.items() if name in WARM or us >= SHORTEST_COLD_US}


def misses(found):
    return {kernel: round(ratio, 2) for kernel, ratio in found.items() if abs(ratio - 1) > TOLERANCE}


def compare(warplint, device, names):
    for name in names:
        found = ratios(warplint, device, name)
        error = statistics.median(abs(ratio - 1) for ratio in found.values())
        good = len(found) - len(misses(found))
        print(f"{name}: {good} of {len(found)} within {TOLERANCE:.0%}, median error {error:.0%};", misses(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["record", "compare"])
    parser.add_argument("device")
    parser.add_argument("programs", nargs="*", help="all that the device has recordings of, by default")
    parser.add_argument("--warplint", default="build/warplint")
    args = parser.parse_args()
    programs = args.programs or sorted(path.stem for path in (HERE / args.device).glob("*.json"))
    if args.command == "record":
        record(args.device, programs)
    else:
        compare(args.warplint, args.device, programs)
