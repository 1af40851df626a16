"""The executor on what nvcc makes of ordinary C++, optimised and not."""

import pytest
from conftest import PROGRAMS, analyse, too_slow_if_sanitized


@pytest.mark.parametrize("flags", ["-O2", "-G"])
def test_both_paths_compute_and_count_alike(flags):
    source = PROGRAMS / "language.cu"
    plain = analyse("--nvcc", flags, "--jobs", "1", source, env={"WARPLINT_EXEC_PATH": "plain"})
    best = analyse("--nvcc", flags, "--jobs", "3", source)
    assert plain.stdout == best.stdout == "right\n"
    assert [k["counters"] for k in plain.report["kernels"]] == [k["counters"] for k in best.report["kernels"]]


def test_compiled_arithmetic_changes_nothing_and_neither_does_a_compiler_that_fails(tmp_path):
    def run(**variables):
        done = analyse("--jobs", "2", PROGRAMS / "language.cu", env=variables)
        return done.stdout, done.stderr.count("\n"), done.report

    calls, gcc = tmp_path / "calls", tmp_path / "gcc"
    gcc.write_text(f'#!/bin/sh\necho >> "{calls}"\nexec "$REAL" "$@"\n')
    gcc.chmod(0o755)
    eager = {"WARPLINT_COMPILE": "always", "WARPLINT_GCC": str(gcc), "WARPLINT_CACHE": str(tmp_path / "cache")}
    interpreted = run(WARPLINT_COMPILE="never")
    assert run(**eager, REAL="false") == interpreted
    assert run(**eager, REAL="gcc") == interpreted
    compiled = calls.read_text()
    assert compiled
    assert run(**eager, REAL="gcc") == interpreted
    assert calls.read_text() == compiled  # the cache had it all


def test_compiled_arithmetic_uses_none_of_the_program_s_names(tmp_path):
    source = tmp_path / "names.cu"
    source.write_text("""#include <cstdio>
extern "C" void settle() {}
__managed__ double value = NAN;
__global__ void square() { value = (value * value + 1.5) * value; }
int main() { square<<<1, 1>>>(); cudaDeviceSynchronize(); printf("%g\\n", value); }
""")
    done = analyse("--nvcc", "-Xcompiler -rdynamic", source, env={"WARPLINT_COMPILE": "always"})
    assert done.stdout == "nan\n"


# The sanitizers' own frames outgrow the small stack.
@pytest.mark.parametrize("limit", [pytest.param("STACK", marks=too_slow_if_sanitized), "FILES"])
def test_a_small_stack_or_file_limit_only_keeps_arithmetic_from_being_compiled(tmp_path, limit):
    source = tmp_path / "limits.cu"
    source.write_text("""#include <cstdio>
#include <pthread.h>
#include <sys/resource.h>
__managed__ float value = 2;
__global__ void idle() {}
__global__ void square() { value = (value * value + 1.5f) * value; }
void *launch(void *) { square<<<1, 1>>>(); return nullptr; }
int main(int, char **words) {
    bool is_stack = words[1][0] == 'S';
    rlimit usual, small;
    getrlimit(RLIMIT_FSIZE, &usual);
    small = usual, small.rlim_cur = is_stack ? usual.rlim_cur : 32 << 10;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (is_stack) pthread_attr_setstacksize(&attributes, 32 << 10);
    idle<<<1, 1>>>();
    setrlimit(RLIMIT_FSIZE, &small);
    pthread_t thread;
    pthread_create(&thread, &attributes, launch, nullptr);
    pthread_join(thread, nullptr);
    setrlimit(RLIMIT_FSIZE, &usual);
    cudaDeviceSynchronize();
    printf("%g\\n", value);
}
""")
    assert analyse(source, "--", limit, env={"WARPLINT_COMPILE": "always"}).stdout == "11\n"
