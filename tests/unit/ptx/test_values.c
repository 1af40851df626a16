// The graph of values, the worklist that spreads facts along it, and the origins of values.
#include "testing.h"

#include "ptx/origins.h"
#include "ptx/worklist.h"
#include "support/text.h"

static Arena arena;

// Before the body: %a0 is the parameter `data`, %r0 is `n`, and %a1 is the thread's word of `data`.
static const PtxValues *analyse(const char *body)
{
    const char *text = arena_format(
        &arena,
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".func (.param .b32 out) invert(.param .b32 in) {\n"
        ".reg .b32 %%r<2>; ld.param.b32 %%r0, [in]; not.b32 %%r1, %%r0; st.param.b32 [out], %%r1; "
        "}\n"
        ".entry k(.param .u64 data, .param .u32 n) {\n"
        ".reg .b32 %%r<9>; .reg .b64 %%a<9>; .reg .f32 %%f<9>; .reg .f64 %%d<9>; .reg .pred %%p;\n"
        ".shared .b8 tile[128];\n"
        "ld.param.u64 %%a0, [data]; ld.param.u32 %%r0, [n]; mov.u32 %%r1, %%tid.x;\n"
        "mad.wide.u32 %%a1, %%r1, 4, %%a0;\n%s\nret; }\n",
        body);
    Error error;
    PtxModule *module = ptx_module_create(&arena);
    const PtxListing *listing = ptx_module_add(module, text, strlen(text), &error)
                                    ? ptx_listing(module, ptx_function(module, NULL, "k"), &error)
                                    : NULL;
    if (!listing)
        fail_msg("%s", error.message);
    const PtxValues *values = ptx_values(listing);
    assert_ptr_equal(ptx_values(listing), values);
    return values;
}

#define INVERT_R1_INTO_R2                                                           \
    "{ .param .b32 x; .param .b32 y; st.param.b32 [x], %r1; call (y), invert, (x);" \
    "ld.param.s32 %r2, [y]; }"

// The first with that mnemonic.
static uint32_t step_of(const PtxValues *values, const char *mnemonic)
{
    for (uint32_t step = 0; ptx_step_instruction(values, step); step++)
        if (text_equal(ptx_step_instruction(values, step)->mnemonic, mnemonic))
            return step;
    fail_msg("no %s", mnemonic);
    return 0;
}

static uint32_t result_of(const PtxValues *values, const char *mnemonic)
{
    return ptx_operand_value(values, step_of(values, mnemonic), 0);
}

TEST(a_step_tells_its_data_its_guard_and_its_base_apart)
{
    const PtxValues *values =
        analyse("setp.eq.u32 %p, %r0, 0; @%p atom.global.add.u32 %r2, [%a1+4], %r1;");
    uint32_t atomic = step_of(values, "atom.global.add.u32");
    const uint32_t reads[] = {result_of(values, "mov.u32"), result_of(values, "setp.eq.u32")};
    assert_int_equal(ptx_reads(values, atomic).count, 2);
    assert_memory_equal(ptx_reads(values, atomic).items, reads, sizeof reads);
    assert_int_equal(ptx_base(values, atomic), result_of(values, "mad.wide.u32"));
    assert_int_equal(ptx_base(values, step_of(values, "ld.param.u32")), PTX_NO_VALUE);
    assert_int_equal(ptx_writes(values, atomic).count, 1);
    assert_false(ptx_result_is_read(values, atomic));
    assert_true(ptx_result_is_read(values, step_of(values, "setp.eq.u32")));
    assert_true(ptx_result_is_read(values, step_of(values, "mad.wide.u32")));
}

TEST(writers_and_readers_are_in_order_and_repeat)
{
    const PtxValues *values =
        analyse("neg.s32 %r2, %r0; again: mul.lo.s32 %r2, %r2, %r2; abs.s32 %r3, %r2; bra again;");
    uint32_t first = step_of(values, "neg.s32"), value = result_of(values, "neg.s32");
    const uint32_t writers[] = {first, first + 1}, readers[] = {first + 1, first + 1, first + 2};
    assert_int_equal(ptx_writers(values, value).count, 2);
    assert_memory_equal(ptx_writers(values, value).items, writers, sizeof writers);
    assert_int_equal(ptx_readers(values, value).count, 3);
    assert_memory_equal(ptx_readers(values, value).items, readers, sizeof readers);
    assert_int_equal(ptx_steps_within(ptx_readers(values, value), first, first + 2).count, 2);
    assert_int_equal(*ptx_steps_within(ptx_readers(values, value), first + 2, 99).items, first + 2);
    assert_int_equal(ptx_step_block(values, first)->loop_depth, 0);
    assert_int_equal(ptx_step_block(values, first + 1)->loop_depth, 1);
}

TEST(a_definition_and_a_literal_are_found_through_copies)
{
    const PtxValues *values =
        analyse("neg.s32 %r3, %r0; mov.b32 %r4, %r3; mov.s32 %r5, 7; mov.b32 %r6, %r5;"
                "add.s32 %r7, %r4, %r6; sub.s32 %r7, %r7, 2;" INVERT_R1_INTO_R2);
    uint32_t sum = step_of(values, "add.s32");
    assert_int_equal(ptx_definition(values, ptx_operand_value(values, sum, 1)),
                     step_of(values, "neg.s32"));
    assert_int_equal(ptx_definition(values, result_of(values, "add.s32")), PTX_NO_STEP);
    assert_int_equal(ptx_definition(values, PTX_NO_VALUE), PTX_NO_STEP);
    uint32_t returned = ptx_reads(values, step_of(values, "ld.param.s32")).items[0];
    assert_int_equal(ptx_definition(values, returned), PTX_NO_STEP);
    uint64_t bits;
    assert_false(ptx_literal(values, sum, 1, &bits));
    assert_true(ptx_literal(values, sum, 2, &bits) && bits == 7);
    assert_true(ptx_literal(values, sum + 1, 2, &bits) && bits == 2);
}

// Against the plainest way to do the same, at sizes that fill each level's words or just fail to.
TEST(the_worklist_takes_each_waiting_step_once_in_sweeps)
{
    enum { FIRST = 5 };
    const uint32_t sizes[] = {1, 63, 64, 65, 4096, 4097, 64 * 4096};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint32_t size = sizes[i], next = 0, sweep = 0, step;
        char *waits = ARENA_ARRAY(&arena, char, size);
        PtxWorklist work = ptx_worklist(&arena, FIRST, FIRST + size);
        for (int turn = 0; turn < 300; turn++) {
            for (uint64_t added = test_random(&seed) % 3; added--;) {
                uint32_t at = turn % 7 ? (uint32_t)(test_random(&seed) % size) : size - 1;
                ptx_worklist_add(&work, (PtxSpan){(uint32_t[]){0, FIRST + at, FIRST + size}, 3});
                waits[at] = true;
            }
            char *later = memchr(waits + next, true, size - next);
            char *expected = later ? later : memchr(waits, true, size);
            assert_int_equal(ptx_worklist_take(&work, &step), expected != NULL);
            if (!expected)
                continue;
            sweep += !later;
            assert_int_equal(step, FIRST + (expected - waits));
            assert_int_equal(work.sweep, sweep);
            *expected = false;
            next = step - FIRST + 1;
        }
    }
}

TEST(marks_go_round_a_loop_and_only_where_there_is_news)
{
    const PtxValues *values = analyse("again: neg.s32 %r3, %r2; abs.s32 %r2, %r0;"
                                      "not.b32 %r4, %r1; bra again;");
    const PtxFunction *kernel = values->listing->kernel;
    PtxMarks marks = ptx_marks(&arena, values, values->parts, 0, kernel->instructions.count);
    ptx_mark_results(&marks, ptx_step_instruction(values, step_of(values, "ld.param.u32")), 4);
    unsigned visits = 0;
    for (uint32_t index; ptx_marks_next(&marks, &index); visits++) {
        const PtxInstruction *instruction = &kernel->instructions.items[index];
        ptx_mark_results(&marks, instruction, ptx_marks_of_operands(&marks, instruction, 1));
    }
    assert_int_equal(marks.of[result_of(values, "neg.s32")], 4);
    assert_int_equal(marks.of[result_of(values, "not.b32")], 0);
    assert_int_equal(visits, 2);
}

static bool is_step(const void *context, uint32_t step)
{
    return step == *(const uint32_t *)context;
}

TEST(a_slice_goes_back_through_calls_until_it_is_stopped)
{
    const PtxValues *values = analyse(INVERT_R1_INTO_R2);
    uint32_t wanted = result_of(values, "ld.param.s32"), stop = PTX_NO_STEP;
    const bool *whole = ptx_slice(&arena, values, &(PtxIndices){&wanted, 1}, is_step, &stop);
    assert_true(whole[step_of(values, "not.b32")] && whole[step_of(values, "mov.u32")]);
    assert_false(whole[step_of(values, "mad.wide.u32")]);
    stop = step_of(values, "not.b32");
    const bool *part = ptx_slice(&arena, values, &(PtxIndices){&wanted, 1}, is_step, &stop);
    assert_true(part[stop]);
    assert_false(part[step_of(values, "mov.u32")]);
}

TEST(an_index_is_gathered_only_if_threads_load_different_ones)
{
    const PtxValues *values = analyse("ld.global.u32 %r2, [%a1]; mad.wide.u32 %a2, %r2, 4, %a0;"
                                      "st.global.u32 [%a2], %r0;"
                                      "ld.global.s32 %r3, [%a0]; mad.wide.u32 %a3, %r3, 4, %a1;"
                                      "st.global.s32 [%a3], %r0;");
    const PtxOrigins *origins = ptx_origins(&arena, values);
    assert_true(origins->addresses[step_of(values, "st.global.u32")].traits & PTX_FROM_GATHER);
    uint32_t store = step_of(values, "st.global.s32");
    assert_int_equal(origins->addresses[store].traits, PTX_FROM_LOAD | PTX_FROM_THREAD_X);
    assert_int_equal(origins->addresses[store].parameters, 1);
    assert_int_equal(origins->inputs[store].parameters, 2);
}

TEST(origins_pass_through_calls_and_an_address_knows_its_variable)
{
    const PtxValues *values = analyse(
        INVERT_R1_INTO_R2 "mov.u32 %r3, tile; add.u32 %r4, %r3, %r2; st.shared.u32 [%r4], 0;");
    PtxOrigin address = ptx_origins(&arena, values)->addresses[step_of(values, "st.shared.u32")];
    assert_int_equal(address.traits, PTX_FROM_THREAD_X);
    assert_string_equal(address.variable->name, "tile");
}

TEST(a_double_knows_why_it_is_one_until_it_is_narrowed)
{
    const PtxValues *values =
        analyse("cvt.f64.f32 %d0, %f0; mul.f64 %d1, %d0, 0d3FE6666666666666;"
                "cvt.rn.f32.f64 %f1, %d1; cvt.rzi.s32.f32 %r2, %f1;"
                "mov.f64 %d2, 0d0000000000000000; again: add.f64 %d2, %d2, %d2; @%p bra again;");
    const PtxOrigin *of = ptx_origins(&arena, values)->of;
    assert_int_equal(of[result_of(values, "mul.f64")].traits,
                     PTX_FROM_WIDENING | PTX_FROM_DOUBLE_LITERAL);
    assert_int_equal(of[result_of(values, "cvt.rzi.s32.f32")].traits, PTX_FROM_COORDINATE);
    assert_int_equal(of[result_of(values, "add.f64")].traits, PTX_FROM_DOUBLE_DATA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_tells_its_data_its_guard_and_its_base_apart),
        cmocka_unit_test(writers_and_readers_are_in_order_and_repeat),
        cmocka_unit_test(a_definition_and_a_literal_are_found_through_copies),
        cmocka_unit_test(the_worklist_takes_each_waiting_step_once_in_sweeps),
        cmocka_unit_test(marks_go_round_a_loop_and_only_where_there_is_news),
        cmocka_unit_test(a_slice_goes_back_through_calls_until_it_is_stopped),
        cmocka_unit_test(an_index_is_gathered_only_if_threads_load_different_ones),
        cmocka_unit_test(origins_pass_through_calls_and_an_address_knows_its_variable),
        cmocka_unit_test(a_double_knows_why_it_is_one_until_it_is_narrowed),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
