"""Measures `run --gpu` and `tune` on an H100, for the figures in docs/gpu.md and docs/tune.md.

Usage: measure.py WARPLINT [PART...]. The programs and Nsight Compute's times are in tests/truth.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TRUTH = HERE.parents[1] / "tests" / "truth"
SCRATCH = tempfile.TemporaryDirectory()
COUNTERS = [
    "global_load_requests",
    "global_load_sectors",
    "global_store_requests",
    "global_store_sectors",
    "local_load_sectors",
    "shared_wavefronts",
    "fp64_thread_instructions",
]
PARTNERS = {
    "copies": {"block_32": "block_256", "shape_2x128": "shape_256x1", "grid_8_blocks": "block_256"},
    "registers": {"mix_capped": "mix_free"},
}
SEARCHED = {
    "copies": ["block_32", "block_48", "shape_2x128", "grid_8_blocks"],
    "registers": ["mix_capped", "bins_indexed"],
    "tiles": ["product_direct"],
    "layout": ["sum_aos"],
    "control": ["digits_general"],
    "read_only": ["sum_aliased"],
}


def run(*command: str | Path) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def report(*arguments: str | Path) -> dict[str, Any]:
    """The kernels of a command's JSON report, by symbol."""
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        run(sys.argv[1], arguments[0], "-o", file.name, *arguments[1:])
        return {kernel["symbol"]: kernel for kernel in json.loads(Path(file.name).read_text())["kernels"]}


def build(source: Path, *flags: str) -> Path:
    program = Path(SCRATCH.name) / (source.stem + "".join(flags))
    if not program.exists():
        run("nvcc", "-O2", "-arch=sm_90", "-lineinfo", "-Xcompiler=-g1", *flags, source, "-o", program)
    return program


def build_truth(names: list[str], *flags: str) -> dict[str, Path]:
    with ThreadPoolExecutor() as pool:
        programs = pool.map(lambda name: build(TRUTH / "programs" / f"{name}.cu", *flags), names)
        return dict(zip(names, programs, strict=True))


def kernel_options(names: list[str]) -> list[str]:
    return [f"--kernel={name}" for name in names]


def summarise(what: str, errors: dict[str, float], limit: float) -> None:
    misses = {name: f"{error:+.1%}" for name, error in errors.items() if abs(error) > limit}
    worst = max(map(abs, errors.values()))
    print(f"{what}: {len(errors) - len(misses)} of {len(errors)} within {limit:.0%}, worst {worst:.1%}", misses)


def accuracy() -> None:
    """Times against Nsight Compute's, and sampled counters against a count of every block."""
    names = sorted(path.stem for path in (TRUTH / "programs").glob("*.cu"))
    on_cpu = build_truth(names, "-cudart=shared")
    on_gpu = build_truth(names)
    with ThreadPoolExecutor(4) as pool:
        counted = {name: pool.submit(report, "run", on_cpu[name]) for name in names}
        traced = {name: report("run", "--gpu", "--caches=cold", on_gpu[name]) for name in names}
    times, counters = {}, {}
    for name in names:
        recorded = json.loads((TRUTH / "h100" / f"{name}.json").read_text()).get("kernels", {})
        for symbol, full in counted[name].result().items():
            kernel = traced[name][symbol]
            if recorded.get(symbol, {}).get("time_us", 0) >= 50:
                times[symbol] = kernel["measured_us"] / recorded[symbol]["time_us"] - 1
            for counter in filter(full["counters"].get, COUNTERS):
                counters[f"{symbol} {counter}"] = kernel["counters"].get(counter, 0) / full["counters"][counter] - 1
    summarise("times", times, 0.05)
    summarise("counters", counters, 0.03)


def overhead() -> None:
    """Ten thousand launches in ten seconds, alone and under warplint."""
    program = build(HERE / "simulation.cu")
    start = time.monotonic()
    alone = run(program)
    middle = time.monotonic()
    traced = run(sys.argv[1], "run", "--gpu", program)
    plain, slowed = middle - start, time.monotonic() - middle
    print(f"alone {plain:.2f} s, traced {slowed:.2f} s: {slowed / plain:.3f} times; same output: {alone == traced}")


def partners() -> None:
    """What `tune` makes of a slow kernel, against its hand-written partner as it is."""
    for name, program in build_truth(list(PARTNERS)).items():
        pairs = PARTNERS[name]
        tuned = report("tune", program, *kernel_options([*pairs, *pairs.values()]))
        for slow, partner in pairs.items():
            before, after = (tuned[slow][when]["measured_us"] for when in ("before", "after"))
            target = tuned[partner]["before"]["measured_us"]
            print(f"{slow}: {before:.1f} -> {after:.1f} us, {partner} {target:.1f} us", tuned[slow]["changes"])


def exhaustive() -> None:
    """The guided search against one of every variant."""
    for name, program in build_truth(list(SEARCHED)).items():
        options = [*kernel_options(SEARCHED[name]), "--budget=600"]
        guided, full = report("tune", program, *options), report("tune", program, *options, "--exhaustive")
        for symbol in SEARCHED[name]:
            ours, theirs = guided[symbol], full[symbol]
            best = min(attempt["measured"] for attempt in theirs["attempts"] if attempt["outcome"] == "right")
            print(
                f"{symbol}: {ours['after']['measured_us']:.1f} us in {ours['trials']} trials;",
                f"exhaustive {theirs['after']['measured_us']:.1f} us in {theirs['trials']} (least sample {best:.1f})",
                flush=True,
            )


def kernel_tuner() -> None:
    """The same kernel and block shapes in Kernel Tuner, which must be installed. Both start from source."""
    start = time.monotonic()
    tuned = report("tune", HERE / "simulation.cu", "--", "1")["diffuse"]
    middle = time.monotonic()
    print(f"warplint: {tuned['after']['measured_us']:.1f} us {tuned['changes']} after {middle - start:.1f} s")
    print("Kernel Tuner:", run(sys.executable, HERE / "harness.py").strip(), f"after {time.monotonic() - middle:.1f} s")


PARTS = {part.__name__: part for part in (accuracy, overhead, partners, exhaustive, kernel_tuner)}

if __name__ == "__main__":
    for chosen in sys.argv[2:] or PARTS:
        print(f"== {chosen}", flush=True)
        PARTS[chosen]()
