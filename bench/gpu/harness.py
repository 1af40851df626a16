"""Tunes the block shape of simulation.cu's kernel with Kernel Tuner, over the shapes that warplint tries."""

import importlib
from pathlib import Path

SIDE = 16384

numpy = importlib.import_module("numpy")
kernel_tuner = importlib.import_module("kernel_tuner")

source = Path(__file__).with_name("simulation.cu").read_text().split("#include")[0]
field = numpy.random.default_rng(1).random(SIDE * SIDE, dtype=numpy.float32)
sizes = [1 << power for power in range(11)]
results, _ = kernel_tuner.tune_kernel(
    "diffuse",
    source,
    (SIDE, SIDE),
    [field, numpy.zeros_like(field), numpy.int32(SIDE)],
    {"block_size_x": [size for size in sizes if size != 2], "block_size_y": sizes},
    restrictions=["64 <= block_size_x * block_size_y <= 1024"],
    lang="cupy",
    quiet=True,
)
best = min((result for result in results if isinstance(result["time"], float)), key=lambda result: result["time"])
print(f"{1000 * best['time']:.1f} us, block {best['block_size_x']}x{best['block_size_y']}, {len(results)} trials")
