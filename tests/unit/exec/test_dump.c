// The dump of decoded code that WARPLINT_DUMP_CODE asks for.
#include "exec/rig.h"

#include "support/file.h"
#include "support/text.h"

#include <unistd.h>

// Decodes a kernel `times` times, and gives the dump with each run of spaces as one.
static const char *dump_of(Rig *rig, ExecPath path, unsigned times)
{
    char *name =
        (char *)arena_format(&rig->arena, "%s/dump-XXXXXX", path_temporary_root(&rig->arena));
    close(mkstemp(name));
    setenv("WARPLINT_DUMP_CODE", name, true);
    while (times--)
        assert_non_null(exec_kernel_decode(rig->module, rig->listing, path, &rig->error));
    unsetenv("WARPLINT_DUMP_CODE");
    const char *dump = file_read_text(&rig->arena, name, 1 << 20, &rig->error);
    unlink(name);
    Text text = {&rig->arena};
    for (const char *at = dump; *at; at++)
        text_add_bytes(&text, at, at[0] != ' ' || at[1] != ' ');
    return text_string(&text);
}

// The first line that holds `part`.
static const char *line_with(Rig *rig, const char *dump, const char *part)
{
    Strings lines = text_split(&rig->arena, dump, '\n');
    ARRAY_EACH (line, &lines)
        if (strstr(*line, part))
            return *line;
    fail_msg("no line holds \"%s\" in:\n%s", part, dump);
    return NULL;
}

// Its first instruction has the listing index 7, and is on line 11.
static const char arithmetic[] = "shl.b32 %r0, %t2, 3;\n"
                                 "ld.global.f32 %f0, [%own+8];\n"
                                 "mul.f32 %f1, %f0, %f0;\n"
                                 "add.f32 %f2, %f1, 0f3f800000;\n"
                                 "prefetch.global.L2 [%own];\n"
                                 "neg.f32 %f3, %f2;\n"
                                 "st.global.f32 [%own], %f2;\n"
                                 "setp.lt.u32 %p0, %id, %r0;\n"
                                 "@%p0 bra DONE;\n"
                                 "trap;\n"
                                 "DONE: ret;";

TEST(each_line_has_its_handler_its_operands_and_its_ptx)
{
    Rig *rig = rig_open("", arithmetic);
    const char *dump = dump_of(rig, EXEC_PATH_PORTABLE, 1);
    assert_contains(dump, "kernel k, on the portable path\n");
    assert_contains(line_with(rig, dump, " shl_32 "), ", #3 ; [7] 11: shl.b32 %r0, %t2, 3;");
    assert_true(strstr(dump, " shl_32 ") < strstr(dump, "block 0"));
    assert_contains(dump, "(hoisted) ; [7] 11: shl.b32");
    assert_contains(line_with(rig, dump, "access_LOAD_4x1"), "+ #8], memo c");
    assert_contains(dump, "(folded) into [10] ; [9] 13: mul.f32");
    assert_contains(
        line_with(rig, dump, " fma_f32 "),
        "#0x3f800000 ; [10] 14: add.f32 %f2, %f1, 0f3f800000; (rewritten as fma.rn.f32)");
    assert_contains(dump, "(hint) ; [11] 15: prefetch");
    assert_contains(dump, "(dropped) ; [12] 16: neg.f32");
    assert_contains(dump, "<- %ctaid.x * %ntid.x");

    // The branch names the place of the `ret`.
    const char *branch = line_with(rig, dump, " branch_if_below @");
    assert_contains(branch, "[15] 19: @%p0 bra DONE; (fused with its comparison)");
    assert_int_equal(strtol(strchr(branch, '@') + 1, NULL, 10),
                     strtol(line_with(rig, dump, "DONE: ret;"), NULL, 10));
    rig_close(rig);
}

TEST(nested_loops_round_a_barrier_step_their_counters_and_pointers_as_scalars)
{
    Rig *rig = rig_open("", "ld.global.u64 %rd0, [%own]; and.b32 %r0, %t1, 3;\n"
                            "OUTER: mov.u32 %r1, 0;\n"
                            "INNER: ld.global.u32 %r2, [%rd0]; st.global.u32 [%own], %r2;\n"
                            "add.s64 %rd0, %rd0, 4; bar.sync 0; add.s32 %r1, %r1, 1;\n"
                            "setp.lt.s32 %p0, %r1, 9; @%p0 bra INNER;\n"
                            "add.s32 %r0, %r0, -1; setp.ne.s32 %p1, %r0, 0; @%p1 bra OUTER;");
    const char *dump = dump_of(rig, EXEC_PATH_PORTABLE, 1);
    assert_null(strstr(dump, " add_32 "));
    assert_null(strstr(dump, " add_64 "));
    assert_contains(line_with(rig, dump, "bra INNER; (fused"), " branch_if_at_least ");
    assert_contains(line_with(rig, dump, "bra OUTER; (fused"), " branch_if_exactly ");
    rig_close(rig);
}

TEST(a_copy_costs_nothing_unless_its_source_changes_first)
{
    Rig *rig = rig_open("", "ld.global.f32 %f0, [%own];\n mov.b32 %r0, %f0;\n mov.u32 %r1, 77;\n"
                            "xor.b32 %r2, %r0, %r1;\n mov.b32 %r3, %r2;\n"
                            "not.b32 %r2, %r2;\n st.global.v2.u32 [%base], {%r2, %r3};");
    const char *dump = dump_of(rig, EXEC_PATH_PORTABLE, 1);
    assert_contains(line_with(rig, dump, "mov.b32 %r0, %f0"), "(folded)");
    assert_contains(line_with(rig, dump, " xor_32 "), ", #77 ;");
    assert_contains(line_with(rig, dump, "mov.b32 %r3, %r2"), " mov_32 ");
    rig_close(rig);
}

TEST(the_plain_path_shows_every_instruction_where_it_stands_and_kernels_are_appended)
{
    Rig *rig = rig_open("", arithmetic);
    const char *dump = dump_of(rig, EXEC_PATH_PLAIN, 2);
    assert_null(strstr(dump, "hoisted"));
    assert_contains(line_with(rig, dump, "[12] 16: neg.f32"), " plain_run s");
    assert_contains(dump + 1, "kernel k, on the plain path\n");
    rig_close(rig);
}

TEST(handlers_for_calls_waits_and_guards_have_names)
{
    EACH_PATH (path) {
        Rig *rig =
            rig_open(".func f() { ret; }",
                     "POLL: ld.volatile.global.u32 %r0, [%base]; setp.eq.u32 %p0, %r0, 0;\n"
                     "@%p0 bra POLL;\n @%p0 membar.gl;\n call f;\n bar.sync 0;\n"
                     "mov.u32 %r1, %clock;\n st.u32 [%own], %r1;\n wgmma.fence.sync.aligned;");
        const char *dump = dump_of(rig, path, 1);
        const char *const parts[] = {"heads a loop that waits for another block",
                                     "latch of block 1\n",
                                     " wait_end_turn @",
                                     " guard if s",
                                     " call_enter ",
                                     "function f, at address",
                                     " synchronise #0",
                                     " inputs_read_clock %clock",
                                     " general_refuse cannot run",
                                     "each warp runs alone"};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            assert_contains(dump, parts[i]);
        assert_null(strstr(dump, "(unnamed)"));
        rig_close(rig);
    }
}

TEST(a_file_that_cannot_be_written_is_an_error)
{
    Rig *rig = rig_open("", "");
    setenv("WARPLINT_DUMP_CODE", "/dev/null/dump", true);
    assert_null(exec_kernel_decode(rig->module, rig->listing, EXEC_PATH_BEST, &rig->error));
    unsetenv("WARPLINT_DUMP_CODE");
    assert_contains(rig->error.message, "WARPLINT_DUMP_CODE, /dev/null/dump: Not a directory");
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_line_has_its_handler_its_operands_and_its_ptx),
        cmocka_unit_test(
            the_plain_path_shows_every_instruction_where_it_stands_and_kernels_are_appended),
        cmocka_unit_test(nested_loops_round_a_barrier_step_their_counters_and_pointers_as_scalars),
        cmocka_unit_test(a_copy_costs_nothing_unless_its_source_changes_first),
        cmocka_unit_test(handlers_for_calls_waits_and_guards_have_names),
        cmocka_unit_test(a_file_that_cannot_be_written_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
