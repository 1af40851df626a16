#!/usr/bin/env python3
"""Score `warplint run` against recordings from a real H100. README.md defines the scores."""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TOLERANCES = {
    "global_load_requests": 0.01,
    "global_load_sectors": 0.01,
    "global_store_requests": 0.01,
    "global_store_sectors": 0.01,
    "shared_wavefronts": 0.01,
    "registers": 0.0,
    "occupancy_percent": 0.01,
    "local_load_sectors": 0.10,
    "fp64_thread_instructions": 0.25,
}
MOST_WARNINGS = 3  # on one kernel
SCORES = ["outputs", "advice", "gains", "time", *TOLERANCES]
SHORTEST_TIMED_US = 10  # below this, launch overhead is most of the recording


def run(warplint: str, source: Path) -> tuple[list[str], dict]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [
            warplint,
            "run",
            "--device",
            "h100",
            "--caches",
            "cold",
            "--nvcc",
            "-O2",
            "--format",
            "json",
            "-o",
            report,
            source,
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode or not report.exists():
            print(f"{source.stem}: exit {done.returncode}: {done.stderr.strip()[-300:]}")
            return [], {"kernels": [], "findings": []}
        return done.stdout.splitlines(), json.loads(report.read_text())


def same_line(got: str, want: str, tolerance: float) -> bool:
    label, _, value = got.rpartition(" ")
    want_label, _, want_value = want.rpartition(" ")
    try:
        return label == want_label and math.isclose(float(value), float(want_value), rel_tol=tolerance)
    except ValueError:
        return False


def counter_checks(symbol: str, got: dict, want: dict) -> dict[str, tuple[bool, str]]:
    ours = {**got, **got.get("counters", {})}
    if "registers" in ours:
        ours["registers"] = max(16, ours["registers"])  # the profiler never shows fewer
    return {
        key: (
            math.isclose(ours.get(key, -1), want[key], rel_tol=tolerance),
            f"{symbol[:60]}: {ours.get(key)}, H100 {want[key]}",
        )
        for key, tolerance in TOLERANCES.items()
        if ours.get(key) or want[key]
    }


def warnings(report: dict, symbol: str, rules: list[str]) -> list[dict]:
    return [
        f
        for f in report["findings"]
        if f.get("kernel") == symbol and f["level"] == "warning" and (rules == ["*"] or f["rule"] in rules)
    ]


def well_placed(finding: dict, row: dict) -> bool:
    lines = row["lines"].split()
    return Path(finding["file"]).stem == row["program"] and (
        finding["line"] > 0 if lines == ["*"] else str(finding["line"]) in lines
    )


def advice_checks(row: dict, report: dict, real: dict) -> dict[str, tuple[bool, str]]:
    kernel, repaired, rules = row["kernel"], row["repaired"], row["rules"].split()
    found = warnings(report, kernel, rules)
    if repaired == "-":
        ran = any(k["symbol"] == kernel for k in report["kernels"])
        return {"advice": (ran and not found, f"{kernel}: must run and draw no warning of {rules}")}
    right = (
        any(well_placed(f, row) for f in found)
        and not warnings(report, repaired, rules)
        and len(warnings(report, kernel, ["*"])) <= MOST_WARNINGS
    )
    measured = real[kernel]["time_us"] / real[repaired]["time_us"]
    estimated = max((f["kernel_speedup"] for f in found), default=1.0)
    return {
        "advice": (
            right,
            f"{kernel} must draw {rules} at line {row['lines']}, "
            f"among at most {MOST_WARNINGS} warnings; {repaired} must not",
        ),
        "gains": (
            bool(found) and 1 / 1.5 <= estimated / measured <= 1.5,
            f"{kernel}: estimated {estimated:.2f}x, measured {measured:.2f}x",
        ),
    }


def check_program(warplint: str, root: Path, name: str, rows: list[dict]) -> dict[str, list[tuple[bool, str]]]:
    want = json.loads((root / "h100" / f"{name}.json").read_text())
    stdout, report = run(warplint, root / "programs" / f"{name}.cu")
    kernels = {k["symbol"]: k for k in report["kernels"]}
    tolerance = want.get("tolerance", 1e-6)
    wrong = [w for g, w in zip(stdout, want["stdout"], strict=False) if not same_line(g, w, tolerance)]
    checks: dict[str, list[tuple[bool, str]]] = {score: [] for score in SCORES}
    checks["outputs"].append(
        (len(stdout) == len(want["stdout"]) and not wrong, f"{len(stdout)} lines; expected {wrong[:3]}")
    )
    for symbol, real in want["kernels"].items():
        got = kernels.get(symbol, {})
        for key, check in counter_checks(symbol, got, real).items():
            checks[key].append(check)
        if real["time_us"] / real["launches"] >= SHORTEST_TIMED_US:
            estimate = got.get("estimated_us", 0)
            checks["time"].append(
                (abs(estimate / real["time_us"] - 1) <= 0.25, f"{symbol[:60]}: {estimate} us, H100 {real['time_us']}")
            )
    for row in rows:
        for score, check in advice_checks(row, report, want["kernels"]).items():
            checks[score].append(check)
    return checks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warplint")
    parser.add_argument("programs", nargs="*", help="names under programs/; all by default")
    parser.add_argument("--root", type=Path, default=Path(__file__).parent)
    parser.add_argument("--require", action="append", default=[], metavar="SCORE=PERCENT")
    args = parser.parse_args()
    with open(args.root / "expected.tsv", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    marks: dict[str, list[float]] = {score: [] for score in SCORES}
    for name in args.programs or sorted(p.stem for p in (args.root / "programs").glob("*.cu")):
        for score, checks in check_program(
            args.warplint, args.root, name, [r for r in rows if r["program"] == name]
        ).items():
            for text in [text for passed, text in checks if not passed][:12]:
                print(f"{name}: {score}: {text}")
            passes = [float(passed) for passed, _ in checks]
            # Counters weigh each program alike, so that one with many tiny kernels cannot carry the score.
            marks[score] += [statistics.mean(passes)] if score in TOLERANCES and passes else passes
    percent = {score: 100 * statistics.mean(values) for score, values in marks.items() if values}
    counters = {key: percent.pop(key) for key in TOLERANCES if key in percent}
    percent["counters"] = statistics.mean(counters.values()) if counters else 0
    for group in counters, percent:
        print(", ".join(f"{score} {value:.1f}%" for score, value in group.items()))
    return int(any(percent.get(score, 0) < float(least) for score, least in (r.split("=") for r in args.require)))


if __name__ == "__main__":
    sys.exit(main())
