// What each instruction of a kernel is found to be for.
#include "../testing.h"

#include "rules/kernel/shared/code.h"

static Arena arena;

static const Code *analyse(const char *body)
{
    const char *text = arena_format(
        &arena,
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".func (.param .b64 out) twice(.param .b64 in) {\n"
        ".reg .f64 %%d<2>; ld.param.f64 %%d0, [in]; fma.rn.f64 %%d1, %%d0, 0d4008000000000000, "
        "%%d0;\n"
        "st.param.f64 [out], %%d1; ret; }\n"
        ".entry k(.param .u64 data, .param .u32 n) {\n"
        ".reg .b32 %%r<9>; .reg .b64 %%a<9>; .reg .f32 %%f<9>; .reg .f64 %%d<9>; .reg .pred %%p;\n"
        ".shared .b8 tile[128];\n"
        "ld.param.u64 %%a0, [data]; ld.param.u32 %%r0, [n]; mov.u32 %%r1, %%tid.x;\n"
        "mad.wide.u32 %%a1, %%r1, 4, %%a0; ld.global.f32 %%f0, [%%a1];\n%s\nret; }\n",
        body);
    Error error;
    PtxModule *module = ptx_module_create(&arena);
    if (!ptx_module_add(module, text, strlen(text), &error))
        fail_msg("%s", error.message);
    const PtxListing *listing = ptx_listing(module, ptx_function(module, NULL, "k"), &error);
    if (!listing)
        fail_msg("%s", error.message);
    return code_analyse(&arena, listing);
}

static const CodeStep *step_of(const Code *code, const char *mnemonic)
{
    ARRAY_EACH (step, &code->steps)
        if (!strcmp(step->instruction->mnemonic, mnemonic))
            return step;
    fail_msg("no %s", mnemonic);
    return code->steps.items;
}

TEST(an_address_is_told_from_data)
{
    const Code *code = analyse("mov.u32 %r2, tile; add.u32 %r3, %r2, %r1; neg.f32 %f1, %f0;"
                               "st.shared.f32 [%r3], %f1;");
    assert_true(step_of(code, "neg.f32")->makes_data);
    assert_false(step_of(code, "add.u32")->makes_data);
    assert_true(step_of(code, "mad.wide.u32")->makes_address);
}

TEST(promotion_is_double_arithmetic_that_a_literal_starts_and_a_float_ends)
{
#define WIDEN "cvt.f64.f32 %d0, %f0;"
#define SCALE "mul.f64 %d1, %d0, 0d3FE6666666666666;"
#define NARROW "cvt.rn.f32.f64 %f1, %d1; st.global.f32 [%a1], %f1;"
    static const struct {
        const char *body;
        bool promoted;
    } cases[] = {
        {WIDEN SCALE NARROW, true},
        {WIDEN SCALE "setp.gt.f64 %p, %d1, 0d3FE6666666666666;", true},
        {WIDEN SCALE "st.global.f64 [%a1], %d1;", false},
        {WIDEN SCALE NARROW "st.global.f64 [%a1], %d1;", false},
        {"ld.global.f64 %d0, [%a1];" SCALE NARROW, false},
        {WIDEN "mul.f64 %d1, %d0, %d0;" NARROW, false},
        {WIDEN
         "mov.f64 %d1, 0d3FF0000000000000; again: mul.f64 %d1, %d1, %d0; @%p bra again;" NARROW,
         false},
        {WIDEN "mul.f64 %d2, %d0, %d0; { .param .b64 x; .param .b64 y; st.param.f64 [x], %d2;"
               "call (y), twice, (x); ld.param.f64 %d1, [y]; }" NARROW,
         true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (step_of(analyse(cases[i].body), "mul.f64")->promoted != cases[i].promoted)
            fail_msg("%s", cases[i].body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_told_from_data),
        cmocka_unit_test(promotion_is_double_arithmetic_that_a_literal_starts_and_a_float_ends),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
