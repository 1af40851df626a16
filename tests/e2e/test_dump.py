"""WARPLINT_DUMP_CODE, through the commands. tests/unit/exec/test_dump.c checks what a dump says."""

import pytest
from conftest import analyse

SOURCE = """
extern "C" __global__ void scale(float *x) { x[threadIdx.x] *= 3; }
int main() { float *x; cudaMalloc(&x, 128); scale<<<1, 32>>>(x); }
"""


@pytest.mark.parametrize("command", ["run", "check"])
def test_decoded_code_is_appended_to_a_file_or_standard_error(command, tmp_path):
    (tmp_path / "scale.cu").write_text(SOURCE)
    (tmp_path / "code.txt").write_text("kept\n")
    in_file, shown = (
        analyse("scale.cu", command=command, cwd=tmp_path, env={"WARPLINT_DUMP_CODE": name})
        for name in ("code.txt", "-")
    )
    dump = (tmp_path / "code.txt").read_text()
    assert dump == "kept\n" + shown.stderr[shown.stderr.index("kernel scale") : shown.stderr.rindex("\n\n") + 2]
    assert any("mul_f32" in line and "mul.f32" in line for line in dump.splitlines())
    assert "kernel scale" not in in_file.stderr
    assert in_file.report["kernels"] == shown.report["kernels"]
