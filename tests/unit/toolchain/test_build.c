#include "binary/executable.h"
#include "support/temporary.h"
#include "support/text.h"
#include "testing.h"
#include "toolchain/build.h"
#include "toolchain/cache.h"
#include "toolchain/flags.h"
#include "toolchain/tools.h"

#include <stdlib.h>
#include <sys/stat.h>

static Arena arena;
static Error error;
static const char *folder;

static const char *put(const char *name, const char *text)
{
    const char *path = path_join(&arena, folder, name);
    assert_true(folder_make(path_folder(&arena, path), &error));
    assert_true(file_write(path, text, strlen(text), &error));
    return path;
}

// nvcc is reached through a script that counts its runs.
static int set_up(void **state __attribute__((unused)))
{
    folder = path_join(&arena, folder_make_temporary(&arena, &error), "caf\xc3\xa9 dir");
    setenv("WARPLINT_CACHE", path_join(&arena, folder, "cache"), 1);
    setenv("REAL_NVCC", tool_find(&arena, TOOL_NVCC, &error), 1);
    const char *script =
        put("counting", "#!/bin/sh\nprintf x >>runs\nexec \"$REAL_NVCC\" \"$@\"\n");
    return chmod(script, 0755) || setenv("WARPLINT_NVCC", script, 1);
}

static int tear_down(void **state __attribute__((unused)))
{
    folder_remove(path_folder(&arena, folder));
    arena_free(&arena);
    return 0;
}

static size_t runs(void)
{
    return strlen(file_read_text(&arena, path_join(&arena, folder, "runs"), 100, &error));
}

static Build build_of(const char *source, const char *flags)
{
    Build build = {.architecture = 90, .folder = folder};
    ARRAY_PUSH(&arena, &build.sources, source);
    assert_true(flags_split(&arena, flags, &build.flags, &error));
    return build;
}

static const char *ptx_of(const Build *build)
{
    DeviceCode code;
    if (!build_cuda_ptx(&arena, build, &code, &error))
        fail_msg("%s", error.message);
    return code.ptx;
}

TEST(a_build_is_repeated_only_when_an_input_changes)
{
    put("my kernel.cu", "#include \"value.h\"\n__global__ void k(int *a) { *a = VALUE; }\n");
    const char *header = put("include/value.h", "#define VALUE 1111\n");
    Strings inputs = {0};
    Build build = build_of("my kernel.cu", "-I include");
    assert_contains(ptx_of(&build), "1111");
    size_t before = runs();
    put("include/value.h", "#define VALUE 1111\n");
    build.inputs = &inputs;
    assert_contains(ptx_of(&build), "1111");
    assert_int_equal(runs(), before);
    assert_int_equal(inputs.count, 2);
    assert_string_equal(inputs.items[1], header);

    put("include/value.h", "#define VALUE 2222\n");
    assert_contains(ptx_of(&build), "2222");
    put("value.h", "#define VALUE 3333\n"); // which is found first
    assert_contains(ptx_of(&build), "3333");
}

TEST(a_program_is_built_to_run_on_the_cpu_unless_it_is_for_a_gpu)
{
    put("main.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n");
    const char *program = path_join(&arena, folder, "program");
    Build build = build_of("main.cu", "-cudart static -gencode arch=compute_80,code=sm_80");
    Executable executable;
    assert_true(build_program(&arena, &build, program, &error));
    assert_true(executable_inspect(&arena, program, &executable, &error));
    assert_true(executable.has_ptx && executable.runtime_version >= 12);
    assert_true(executable_check(program, &executable, &error));
    executable.runtime_version = 11;
    assert_false(executable_check(program, &executable, &error));
    assert_contains(error.message, "needs the runtime of CUDA 11");

    build.for_gpu = true;
    assert_true(build_program(&arena, &build, program, &error));
    assert_true(executable_inspect(&arena, program, &executable, &error));
    assert_false(executable_check(program, &executable, &error));
    assert_contains(error.message, "-cudart shared");
}

static void assert_refused(const char *source, const char *reason)
{
    Build build = build_of(source, "");
    DeviceCode code;
    assert_false(build_cuda_ptx(&arena, &build, &code, &error));
    assert_contains(error.message, reason);
}

TEST(failures_name_their_cause)
{
    Text noisy = {&arena};
    for (int i = 0; i < 40; i++)
        text_addf(&noisy, "__global__ void k%d() { int unused; }\n", i);
    text_add(&noisy, "__global__ void last() { missing(); }\n");
    put("broken.cu", text_string(&noisy));
    assert_refused("broken.cu", "broken.cu(41): error: identifier \"missing\" is undefined");
    assert_refused("absent.cu", "cannot read absent.cu: No such file");
    assert_refused(".", "is a folder");
    put("cost$5.cu", "");
    assert_refused("cost$5.cu", "the character $");
    setenv("WARPLINT_PTXAS", "absent", 1);
    assert_null(tool_find(&arena, TOOL_PTXAS, &error));
    assert_contains(error.message, "WARPLINT_PTXAS is set to absent");
}

TEST(the_cache_is_bounded_and_distrusts_damage)
{
    enum { STORED = 600, SAME_FOLDER = 16 };
    CacheEntry entry = {{"output", 6}}, loaded;
    unsigned kept = 0;
    for (uint64_t i = 0; i < STORED; i++)
        cache_store(&(CacheKey){{i * SAME_FOLDER}}, &entry);
    for (uint64_t i = 0; i < STORED; i++)
        kept += cache_load(&arena, &(CacheKey){{i * SAME_FOLDER}}, &loaded);
    assert_in_range(kept, 500, 512);

    cache_store(&(CacheKey){{1, 2}}, &entry);
    assert_true(cache_load(&arena, &(CacheKey){{1, 2}}, &loaded));
    assert_string_equal(loaded.output.data, "output");
    const char *path = path_join(&arena, folder, "cache/1/00000000000000010000000000000002.entry");
    Bytes stored;
    assert_true(file_read(&arena, path, 100, &stored, &error));
    assert_true(file_write(path, stored.data, stored.size - 1, &error));
    assert_false(cache_load(&arena, &(CacheKey){{1, 2}}, &loaded));
}

TEST(a_header_in_a_subfolder_and_a_file_of_options_are_inputs)
{
    put("nested.cu", "#include <sub/base.h>\n__global__ void k(int *a) { *a = BASE + MORE; }\n");
    put("second/sub/base.h", "#define BASE 4400\n");
    put("options", "-DMORE=44\n");
    Build build = build_of("nested.cu", "-I first,./second --options-file=options");
    assert_contains(ptx_of(&build), "4444");
    put("first/sub/base.h", "#define BASE 5500\n");
    assert_contains(ptx_of(&build), "5544");
    put("options", "-DMORE=55\n");
    assert_contains(ptx_of(&build), "5555");
}

TEST(the_toolkit_is_found_behind_a_script)
{
    const char *script = put("bin/nvcc", "#!/bin/sh\nexec \"$REAL_NVCC\" \"$@\"\n");
    const char *counting = arena_string(&arena, getenv("WARPLINT_NVCC"));
    assert_int_equal(chmod(script, 0755) | setenv("WARPLINT_NVCC", script, 1), 0);
    const char *root = tool_cuda_root(&arena, &error);
    setenv("WARPLINT_NVCC", counting, 1);
    assert_true(file_exists(path_join(&arena, root, "bin/nvcc.profile")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_build_is_repeated_only_when_an_input_changes),
        cmocka_unit_test(a_program_is_built_to_run_on_the_cpu_unless_it_is_for_a_gpu),
        cmocka_unit_test(failures_name_their_cause),
        cmocka_unit_test(the_cache_is_bounded_and_distrusts_damage),
        cmocka_unit_test(a_header_in_a_subfolder_and_a_file_of_options_are_inputs),
        cmocka_unit_test(the_toolkit_is_found_behind_a_script),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
