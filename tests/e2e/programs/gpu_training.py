"""A PyTorch training step and a Triton kernel, with results that are the same at every run."""

import torch
import triton
import triton.language as tl


@triton.jit
def gather_columns(source, target, stride: tl.constexpr, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + index, tl.load(source + index * stride))  # strided


torch.manual_seed(1)
inputs = torch.rand(8192, 512, device="cuda")
model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 8)).cuda()
loss = model(inputs).square().mean()
loss.backward()
with torch.no_grad():
    for parameter in model.parameters():
        parameter -= 0.1 * parameter.grad

source = torch.rand(1 << 25, device="cuda")
target = torch.empty(1 << 22, device="cuda")
gather_columns[(4096,)](source, target, stride=8, block=1024)
print(f"{loss.item():.6f}", torch.equal(target, source[::8]))
