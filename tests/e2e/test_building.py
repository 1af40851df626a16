"""What warplint builds, or a command builds under it: the cache, file names, and the program's place."""

import os
import shutil

import pytest
from conftest import NVCC, PROGRAMS, SANITIZED, analyse, execute, needs_libclang, warplint

TINY = "__global__ void tiny(int *p) { *p = 1; }\nint main() { int *p; cudaMalloc(&p, 4); tiny<<<1, 1>>>(p); }\n"
PRINT = '#include <stdio.h>\nint main(void) { printf("%d", VALUE); }\n'


def put(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
        else:
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)


def defines(value):
    return f"#define VALUE {value}\n"


def if_there(test):
    return f"#if {test}\n{defines(2)}#else\n{defines(1)}#endif\n{PRINT}"


def compiler(value):
    return f'#!/bin/sh\nexec {shutil.which("g++")} -DVALUE={value} "$@"\n'


# The files at first, the flags, the environment, and the change that turns the program's 1 into 2.
# They are in C, which builds quickly.
CHANGES = {
    "tested header appears": ({"main.c": if_there('__has_include("local.h")')}, "", {}, {"local.h": ""}),
    "tested header goes": (
        {"main.c": if_there("!__has_include(<sub/x.h>)"), "inc/sub/x.h": ""},
        "-I inc",
        {},
        {"inc/sub/x.h": None},
    ),
    "tested through a macro": (
        {"main.c": "#define NAME <x.h>\n" + if_there("__has_include(NAME)")},
        "-I.",
        {},
        {"x.h": ""},
    ),
    "beside the including header": (
        {"main.c": '#include "lib/a.h"\n' + PRINT, "lib/a.h": '#include "v.h"\n', "inc/v.h": defines(1)},
        "-I inc",
        {},
        {"lib/v.h": defines(2)},
    ),
    "in a new system folder": (
        {"main.c": "#include <v.h>\n" + PRINT, "late/v.h": defines(1)},
        "-isystem early -isystem late",
        {},
        {"early/v.h": defines(2)},
    ),
    "on CPATH": (
        {"main.c": "#include <iso646.h>\n#ifndef VALUE\n" + defines(1) + "#endif\n" + PRINT},
        "",
        {"CPATH": "inc"},
        {"inc/iso646.h": defines(2)},
    ),
    "nested files of options": (
        {"main.c": PRINT, "outer": "-optf inner", "inner": "-DVALUE=1"},
        "",
        {"NVCC_PREPEND_FLAGS": "--options-file outer"},
        {"inner": "-DVALUE=2"},
    ),
    "the host compiler's options": (
        {"main.c": PRINT, "more": "-DVALUE=1"},
        "-Xcompiler @more",
        {},
        {"more": "-DVALUE=2"},
    ),
    "another host compiler": (
        {"main.c": PRINT, "bin/g++": compiler(1)},
        "-ccbin bin/g++",
        {},
        {"bin/g++": compiler(2)},
    ),
    "an earlier library": (
        {"main.c": "int value(void);\n" + defines("value()") + PRINT, "late/libv.so": "INPUT(v1.o)"},
        "-L early -L late -lv",
        {},
        {"early/libv.so": "INPUT(v2.o)"},
    ),
}


def entries(cache):
    return {path: path.stat().st_ino for path in cache.rglob("*.entry")}


@pytest.mark.parametrize("name", CHANGES)
def test_the_cache_is_never_stale(tmp_path, name):
    files, flags, env, change = CHANGES[name]
    put(tmp_path, files)
    for value in (1, 2) if "library" in name else ():
        execute("gcc", "-c", "-xc", "-", "-o", f"v{value}.o", stdin=f"int value() {{ return {value}; }}", cwd=tmp_path)
    cache = tmp_path / "cache"

    def printed():
        return warplint("run", "main.c", f"--nvcc={flags}", cwd=tmp_path, env={**env, "WARPLINT_CACHE": cache}).stdout

    assert printed() == "1"
    stored = entries(cache)
    put(tmp_path, {"unrelated.h": ""})
    if "macro" not in name:  # which could name any file, and so is built each time
        assert printed() == "1" and stored and entries(cache) == stored
    put(tmp_path, change)
    assert printed() == "2"


def test_a_cache_that_cannot_be_written_is_named_and_stops_nothing(tmp_path):
    put(tmp_path, {"main.c": defines(1) + PRINT, "file": ""})
    done = warplint("run", "main.c", cwd=tmp_path, env={"WARPLINT_CACHE": tmp_path / "file"})
    assert done.stdout == "1" and "builds are not being cached" in done.stderr and "Not a directory" in done.stderr


def test_a_compiler_that_runs_out_of_room_has_tmpdir_named(tmp_path):
    full = "#!/bin/sh\necho 'cc1plus: error writing to x.s: No space left on device' >&2\nexit 1\n"
    put(tmp_path, {"main.cu": TINY, "nvcc": full})
    for command in "run", "check", "occupancy":
        done = warplint(command, "main.cu", cwd=tmp_path, env={"WARPLINT_NVCC": "./nvcc", "TMPDIR": tmp_path}, expect=2)
        assert f"{tmp_path}, is full" in done.stderr and "TMPDIR" in done.stderr


def test_capitals_in_a_name_change_nothing(tmp_path):
    put(tmp_path, {"KERNEL.CU": "int help();\nint used = help();\n" + TINY, "HELP.CPP": "int help() { return 0; }\n"})
    kernel = analyse("KERNEL.CU", "HELP.CPP", cwd=tmp_path).kernel("tiny")
    assert (kernel["file"], kernel["line"], kernel["launches"]) == ("KERNEL.CU", 3, 1)
    assert "tiny" in warplint("occupancy", "KERNEL.CU", cwd=tmp_path).stdout
    assert "will not write over" in warplint("devices", "-o", "KERNEL.CU", cwd=tmp_path, expect=2).stderr


@pytest.mark.parametrize("command, name", [("run", "main.cu"), ("run", "k.cuh"), ("check", "k.cuh")])
def test_utf16_is_named(tmp_path, command, name):
    put(tmp_path, {"main.cu": '#include "k.cuh"\n', "k.cuh": "#include <cstdio>\n" + TINY})
    (tmp_path / name).write_text((tmp_path / name).read_text(), encoding="utf-16")
    assert f"{name} is UTF-16" in warplint(command, "main.cu", cwd=tmp_path, expect=2).stderr


def test_a_program_finds_and_leaves_files_as_if_built_in_place(tmp_path):
    project = tmp_path / "mon été"
    put(project, {"src/near.txt": "1", "src/solver/own.txt": "2", "data/far.txt": "3", "src/state.txt": "old"})
    put(project, {"src/stale.txt": "old"})
    put(project, {"lib/util.c": "int unused;\n", "src/solver.c": (PROGRAMS / "beside.c").read_text()})
    before = set(project.rglob("*"))
    done = warplint("run", project / "lib/util.c", project / "src/solver.c", cwd=tmp_path)
    assert done.stdout == "123123123" + f"{project}/src/solver.out\n" * 5  # the plain name is a folder's
    made = {str(path.relative_to(project)): path.is_file() and path.read_text() for path in project.rglob("*")}
    assert {name: text for name, text in made.items() if project / name not in before} == {
        "src/result.txt": "new",
        "frames": False,
        "frames/1.txt": "new",
        "src/mirrored.txt": "new",
    }
    assert made["src/state.txt"] == "new" and "src/stale.txt" not in made


@needs_libclang
def test_the_trials_of_fix_find_the_data_too_and_leave_nothing(tmp_path):
    needs_data = (
        "#include <cstdio>\n#include <cstdlib>\n#include <libgen.h>\n#include <unistd.h>\n"
        'static int checked = !chdir(dirname(realpath("/proc/self/exe", nullptr))) &&\n'
        '    fopen("../data/in", "r") && fopen("out", "wx") ? 0 : (exit(7), 0);\n'
    )
    put(tmp_path, {"data/in": "", "src/APP.CU": needs_data + (PROGRAMS / "flaws.cu").read_text()})
    assert "+    __shared__ float tile[32][33];" in warplint("fix", "src/APP.CU", cwd=tmp_path).stdout
    assert [path.name for path in (tmp_path / "src").iterdir()] == ["APP.CU"]


def test_nvrtc_compiles_with_no_gpu(tmp_path):
    put(
        tmp_path,
        {
            "main.c": "#include <nvrtc.h>\nint main(void) { nvrtcProgram p; size_t size = 0;\n"
            'nvrtcCreateProgram(&p, "__global__ void k(int *a) { *a = 1; }", "k.cu", 0, 0, 0);\n'
            "return nvrtcCompileProgram(p, 0, 0) || nvrtcGetPTXSize(p, &size) || size < 100; }\n"
        },
    )
    assert analyse("main.c", "-lnvrtc", cwd=tmp_path).report["complete"]


# A sanitized warplint preloads the sanitizer, which crashes NVIDIA's compiler.
UNSANITIZED = "LD_PRELOAD= " if SANITIZED else ""
ON_PATH = {"PATH": f"{os.path.dirname(os.path.realpath(NVCC))}:{os.environ['PATH']}"}
PRINTS_ARCHITECTURE = (
    "#include <cstdio>\n__global__ void tiny() {\n#ifdef __CUDA_ARCH__\n"
    'printf("built for %d\\n", __CUDA_ARCH__);\n#endif\n}\nint main() { tiny<<<1, 1>>>(); cudaDeviceSynchronize(); }\n'
)


@pytest.mark.parametrize("debug", ["-G", "-optf debug.txt"])
def test_a_build_for_debugging_gets_no_warning_to_fail_on(tmp_path, debug):
    put(tmp_path, {"k.cu": "__global__ void idle() {}\n", "debug.txt": "-G"})
    line = f"{UNSANITIZED}nvcc -Werror all-warnings {debug} -arch=sm_90 -cubin k.cu"
    done = warplint("run", "--", "sh", "-c", line, cwd=tmp_path, env=ON_PATH)
    assert (tmp_path / "k.cubin").exists() and (debug != "-G" or "lineinfo" not in done.stderr)


def test_a_makefile_that_asks_for_the_card_gets_the_modelled_one(tmp_path):
    makefile = (
        "CC := $(shell __nvcc_device_query)\n"
        f"all:\n\t{UNSANITIZED}nvcc -gencode arch=compute_$(CC),code=sm_$(CC) app.cu -o app\n\t./app\n"
    )
    put(tmp_path, {"Makefile": makefile, "app.cu": PRINTS_ARCHITECTURE})
    result = analyse("--device", "rtx4090", "--", "make", cwd=tmp_path, env=ON_PATH)
    assert "built for 890" in result.stdout and result.kernel("tiny")["launches"] == 1


CMAKE_LISTS = "cmake_minimum_required(VERSION 3.24)\nproject(app CUDA)\nadd_executable(app app.cu)\n"


def test_a_plain_cmake_project_just_runs(tmp_path):
    put(tmp_path, {"CMakeLists.txt": CMAKE_LISTS, "app.cu": PRINTS_ARCHITECTURE})
    execute("cmake", "-B", "b", "-DCMAKE_CUDA_ARCHITECTURES=90-real", cwd=tmp_path, env=ON_PATH)
    result = analyse("--", "sh", "-c", f"{UNSANITIZED}cmake --build b && b/app", cwd=tmp_path)
    assert "built for 900" in result.stdout and result.kernel("tiny")["launches"] == 1
    execute(tmp_path / "b" / "app")  # it still finds NVIDIA's runtime by itself


def test_native_in_cmake_is_the_modelled_card(tmp_path):
    put(tmp_path, {"CMakeLists.txt": CMAKE_LISTS, "app.cu": PRINTS_ARCHITECTURE})
    line = f"{UNSANITIZED}cmake -B b -DCMAKE_CUDA_ARCHITECTURES=native && {UNSANITIZED}cmake --build b && b/app"
    assert "built for 800" in warplint("run", "-d", "a100", "--", "sh", "-c", line, cwd=tmp_path, env=ON_PATH).stdout
