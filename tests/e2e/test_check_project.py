"""`warplint check -p`: any command that nvcc or clang accepts builds the same kernel, and writes nothing."""

import json
import shlex

import pytest
from conftest import analyse, warplint

# Each command must lead to a WIDTH of 32, and to whatever EXPECT says.
SOURCE = """\
#ifndef WIDTH
#include "width.h"
#endif
#ifdef EXPECT
#include "expect.h"
static_assert(EXPECT, "a flag was lost");
#endif
__global__ void NAME(float *out, const float *in)
{
    __shared__ float tile[32][WIDTH];
    int i = blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[threadIdx.x][threadIdx.y];
}
"""
FILES = {
    "right/width.h": "#define WIDTH 32\n",
    "wrong/width.h": "#define WIDTH 33\n",
    "a, b/width.h": "#define WIDTH 32\n",
    "expect.h": "constexpr int sum(int a, int b) { return a + b; }\nextern __device__ int elsewhere[4];\n",
    "right.rsp": "-Iright\r\n",
    "other.rsp": "-DOTHER=1",
    "nested.rsp": "-optf right.rsp",
    "language.rsp": "-x cu -Iright",
}
CLANG = "clang++ -x cuda --cuda-gpu-arch=sm_80"
COMMANDS = {
    "host_dependencies": "nvcc -Iright -Xcompiler -MD -Xcompiler -MF -Xcompiler out.d -Xcompiler=-save-temps,-Wall",
    "files_of_nvcc": "nvcc -Iright --time=t.csv -keep -odir . -objtemp -fdevice-time-trace t -MMD -MF d.d",
    "files_of_ptxas": "nvcc -Iright -Xptxas -o,p.cubin -Xcudafe --gen_c_file_name=g.c -Wp,-MD,w.d",
    "link_time": "nvcc -Iright -arch=sm_80 -dlto -dc '-DEXPECT=__CUDA_ARCH__ == 800 && __CUDACC_RDC__'",
    "old_card": "nvcc -Iright --generate-code=arch=compute_52,code=[compute_52,sm_52] -ccbin /absent/g++",
    "files_in_order": "nvcc --options-file right.rsp,other.rsp -Iwrong -DEXPECT=OTHER",
    "file_in_file": "ccache /opt/cuda/bin/nvcc --options-file=nested.rsp",
    "through_the_host": "nvcc -Xcompiler '-Iright -fopenmp' -Xcompiler @other.rsp '-DEXPECT=OTHER && _OPENMP'",
    "nvcc_lists": r"""nvcc -isystem=absent,right -DA=1,B=2 '-DP=A\,B' '-DEXPECT=sum(P) == 3'""",
    "shell_line": "cd . && env A=b nvcc -Iright -c FILE -o k.o && nvcc -Iwrong -M FILE -o k.d",
    "precompiled": f"{CLANG} -Xclang -include-pch -Xclang x.pch -Xclang -include -Xclang right/width.h -MJ e.json",
    "quoted_folder": f"{CLANG} -Iwrong -iquote 'a, b' -std=gnu++2a '-DEXPECT=__cplusplus > 201703L'",
    "commas": f"{CLANG} '-Ia, b' -DP=1,2 '-DEXPECT=sum(P) == sum(2, 1) && __CUDA_ARCH__ == 800' -std=gnu++23",
    "text": rf"""{CLANG} @right.rsp '-DWORDS="$(touch x)`touch y`\",\\"' '-DEXPECT=sizeof WORDS == 23' -ftime-trace""",
    "preprocessor": "clang++ -xcuda -Wp,-DWIDTH=32,-MD,w.d -Xarch_host -DWIDTH=33 --offload-arch=sm_80,sm_90",
}


def entry(folder, name, command, ending=".cu"):
    (folder / f"{name}{ending}").write_text(SOURCE.replace("NAME", name))
    command = command if "FILE" in command else f"{command} -c FILE -o k.o"
    return {"directory": ".", "file": name + ending, "command": command.replace("FILE", name + ending)}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    entries = [entry(folder, name, command) for name, command in COMMANDS.items()]
    entries.append(entry(folder, "by_flag", "nvcc -optf language.rsp", ".cpp"))
    entries.append({"directory": ".", "file": "host.c", "arguments": shlex.split("cc @absent.rsp -c host.c")})
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    before = contents(folder)
    return analyse("-p", folder, command="check", cwd=folder, expect=None), before, contents(folder)


@pytest.mark.parametrize("kernel", [*COMMANDS, "by_flag"])
def test_the_kernel_is_built_as_its_command_says(project, kernel):
    result, _, _ = project
    assert [problem for problem in result.report.get("problems", []) if kernel in problem] == []
    assert [finding["rule"] for finding in result.warnings(kernel=kernel)] == ["bank-conflict"]
    assert "block=32x32" in result.kernel(kernel)["assumptions"][0]


def test_nothing_is_written_into_the_project(project):
    result, before, after = project
    assert result.report["complete"]
    assert after == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [("@loop.rsp", "seems to include itself"), ("-optf absent.rsp", "absent.rsp"), ("'-I$(touch x)'", "character $")],
)
def test_a_command_that_cannot_be_used_is_named(tmp_path, flags, words):
    (tmp_path / "loop.rsp").write_text("@loop.rsp")
    (tmp_path / "db.json").write_text(json.dumps([entry(tmp_path, "k", f"nvcc {flags}")]))
    message = warplint("check", "-p", tmp_path / "db.json", expect=2).stderr
    assert "db.json, entry 1" in message and words in message


def test_choices_of_machine_code_are_kept_and_other_files_variables_are_made_up(tmp_path):
    (tmp_path / "k.cu").write_text(
        "extern __constant__ float weights[64];\n"
        "__global__ void k(float *a) { float v[64];\n"
        '_Pragma("unroll") for (int i = 0; i < 64; i++) v[i] = a[threadIdx.x + 256 * i];\n'
        "__syncthreads();\n"
        '_Pragma("unroll") for (int i = 0; i < 64; i++) a[threadIdx.x + 256 * i] = v[63 - i] * weights[i]; }\n'
    )
    command = "nvcc -dc -Xptxas -O3,--maxrregcount -Xptxas 40 -c k.cu"
    (tmp_path / "db.json").write_text(json.dumps([{"directory": ".", "file": "k.cu", "command": command}]))
    assert 0 < analyse("-p", tmp_path / "db.json", command="check").kernel("k")["registers"] <= 40
