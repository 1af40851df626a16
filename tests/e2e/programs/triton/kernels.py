import triton
import triton.language as tl


# The PTX beside this file is what Triton 3.6 makes of these for sm_90, with BLOCK=1024, less its debug sections.
@triton.jit
def softmax(out, x, row_stride, columns, BLOCK: tl.constexpr):
    start = tl.program_id(0) * row_stride
    offsets = tl.arange(0, BLOCK)
    inside = offsets < columns
    row = tl.load(x + start + offsets, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + start + offsets, powers / tl.sum(powers, axis=0), mask=inside)


@triton.jit
def layer_norm(out, x, weight, bias, row_stride, columns, epsilon, BLOCK: tl.constexpr):
    start = tl.program_id(0) * row_stride
    sums = tl.zeros([BLOCK], dtype=tl.float32)
    squares = tl.zeros([BLOCK], dtype=tl.float32)
    for first in range(0, columns, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        part = tl.load(x + start + offsets, mask=offsets < columns, other=0.0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums, axis=0) / columns
    scale = 1 / tl.sqrt(tl.sum(squares, axis=0) / columns - mean * mean + epsilon)
    for first in range(0, columns, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        inside = offsets < columns
        part = (tl.load(x + start + offsets, mask=inside).to(tl.float32) - mean) * scale
        part = part * tl.load(weight + offsets, mask=inside) + tl.load(bias + offsets, mask=inside)
        tl.store(out + start + offsets, part, mask=inside)
