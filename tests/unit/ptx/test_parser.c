#include "testing.h"

#include "ptx/flow.h"
#include "support/text.h"

static const char header[] = ".version 9.0\n.target sm_90\n.address_size 64\n";

static const PtxListing *parse(Arena *arena, const char *text, Error *error)
{
    PtxModule *module = ptx_module_create(arena);
    if (!ptx_module_add(module, text, strlen(text), error))
        return NULL;
    PtxFunction *kernel = ptx_function(module, NULL, "k");
    return kernel ? ptx_listing(module, kernel, error) : NULL;
}

static const PtxListing *parse_body(Arena *arena, const char *before, const char *body)
{
    Error error = {0};
    const PtxListing *listing =
        parse(arena,
              arena_format(arena, "%s%s\n.entry k() { .reg .b32 %%r<9>; .reg .pred %%p; %s }",
                           header, before, body),
              &error);
    if (!listing)
        fail_msg("%s", error.message);
    return listing;
}

TEST(an_instruction_keeps_its_words_and_flat_operands)
{
    Arena arena = {0};
    const PtxListing *listing =
        parse_body(&arena, "",
                   "@!%p ld.global.nc.L1::evict_last.v2.f32 {%r1, _}, [%r2+-8];"
                   "mov.f32 %r1, -1.5; shl.b32 %r1, %r1, (1 << 2) + 1;");
    const PtxInstruction *load = listing->instructions.items[0];
    assert_int_equal(load->opcode, PTX_OP_LD);
    assert_true(load->guard->negated && ptx_has(load, PTX_MOD_NC));
    assert_int_equal(load->spaces[0], PTX_GLOBAL);
    assert_int_equal(ptx_access_width(load), 8);
    assert_int_equal(load->result_count, 2);
    assert_int_equal(load->operands[1].kind, PTX_SINK);
    assert_int_equal(ptx_address(load)->value, -8);
    assert_int_equal(listing->instructions.items[1]->operands[1].value, 0xbfc00000);
    assert_int_equal(listing->instructions.items[2]->operands[2].value, 5);
    arena_free(&arena);
}

TEST(locations_follow_inlining_and_decode_their_paths)
{
    Arena arena = {0};
    const PtxListing *listing =
        parse_body(&arena, ".file 1 \"caf\\303\\251 a.cu\"\r\n.file 2 \"/inc\" \"b.h\"\r\n",
                   ".loc 1 9 3\r\n.loc 2 5 1, function_name f, inlined_at 1 9 3\r\n"
                   ".loc 2 2 7, function_name g+4, inlined_at 2 5 1\r\nmov.b32 %r0, 0;");
    const PtxLocation *location = listing->instructions.items[0]->location;
    assert_string_equal(location->file, "/inc/b.h");
    assert_int_equal(location->inlined_at->line, 5);
    assert_string_equal(location->inlined_at->inlined_at->file, "caf\xc3\xa9 a.cu");
    arena_free(&arena);
}

TEST(inner_scopes_hide_registers_and_labels)
{
    Arena arena = {0};
    const PtxListing *listing =
        parse_body(&arena, "",
                   "mov.b32 %r0, 0; { .reg .b32 %r0; l: mov.b32 %r0, 1; @%p bra l; }"
                   "{ @%p bra l; l: ret; }");
    const PtxInstruction *const *code = listing->instructions.items;
    assert_int_not_equal(code[0]->operands[0].index, code[1]->operands[0].index);
    assert_int_equal(code[2]->operands[0].index, 1);
    assert_int_equal(code[3]->operands[0].index, 4);
    arena_free(&arena);
}

TEST(sources_link_by_name_and_keep_their_own_statics)
{
    Arena arena = {0};
    Error error;
    PtxModule *module = ptx_module_create(&arena);
    const char *texts[] = {
        ".extern .func f(); .global .u32 own = 1; .visible .entry k() { call f; }",
        ".global .u32 own = 2; .visible .func f() { ret; } .func unused() { ? }"};
    for (int i = 0; i < 2; i++) {
        const char *text = arena_format(&arena, "\xef\xbb\xbf%s%s", header, texts[i]);
        assert_true(ptx_module_add(module, text, strlen(text), &error));
    }
    assert_int_equal(ptx_listing(module, ptx_function(module, NULL, "k"), &error)->functions.count,
                     2);
    for (int i = 0; i < 2; i++)
        assert_int_equal(ptx_variable(module, module->sources.items[i], "own")->initial.items[0],
                         i + 1);
    arena_free(&arena);
}

TEST(errors_give_the_line_and_the_cause)
{
    Arena arena = {0};
    Text deep = {&arena};
    for (int i = 0; i < 2 * 300; i++)
        text_add(&deep, i < 300 ? "{" : "}");
    const char *const cases[][2] = {
        {".entry k() {\nbra nowhere; }", "line 5: there is no label `nowhere`"},
        {".entry k() { ret;", "never closed"},
        {".global .u32 a[2] = {1, 2, 3};", "more values than room"},
        {".global .b8 a[99999999999][99999999999];", "larger than the limit"},
        {".global .u32 a = 1 / 0;", "divided by zero"},
        {".global .f32 a = 1.0 + 2;", "do not suit their operator"},
        {"int main() {}", "line 4: expected a function or a variable, found `int`"},
        {arena_format(&arena, ".entry k() %s", text_string(&deep)), "nested more than 256 deep"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        assert_null(parse(&arena, arena_format(&arena, "%s%s", header, cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
    }
    arena_free(&arena);
}

TEST(the_order_keeps_every_loop_in_one_piece)
{
    enum { BLOCKS = 12 };
    for (uint64_t seed = 0; seed < 300 << 8; seed += 1 << 8) {
        Arena arena = {0};
        Text body = {&arena};
        uint64_t random = seed;
        for (int i = 0; i < BLOCKS; i++)
            text_addf(&body, "b%d: %s bra b%d;", i, test_random(&random) % 4 ? "@%p" : "",
                      (int)(test_random(&random) % BLOCKS));
        const PtxFlow *flow = ptx_flow(&arena, parse_body(&arena, "", text_string(&body))->kernel);
        size_t reachable = 0;
        ARRAY_EACH (block, &flow->blocks)
            reachable += block->is_reachable;
        assert_int_equal(flow->order.count, reachable);
        for (size_t place = 0; place < flow->order.count; place++) {
            uint32_t block = flow->order.items[place];
            for (uint32_t loop = flow->blocks.items[block].loop; loop != PTX_NO_BLOCK;
                 loop = flow->blocks.items[loop].outer_loop)
                assert_true(loop == block ||
                            ptx_loop_holds(flow, loop, flow->order.items[place - 1]));
        }
        arena_free(&arena);
    }
}

TEST(constants_have_the_values_that_ptxas_gives_them)
{
    static const struct {
        const char *instruction;
        uint64_t first_source;
    } cases[] = {
        {"mov.s64 %r1, -8 / 2", -4},
        {"mov.s64 %r1, -8 / 2U", 0x7ffffffffffffffc},
        {"mov.s64 %r1, -8 >> 1U", -4},
        {"mov.s64 %r1, ~7 >> 1", 0x7ffffffffffffffc},
        {"mov.s64 %r1, 0xfffffffffffffff8 >> 1", 0x7ffffffffffffffc},
        {"mov.f32 %r1, 1.0 / 4.0", 0x3e800000},
        {"mov.f32 %r1, -(1.5)", 0xbfc00000},
        {"mov.f32 %r1, 0d3ff0000000000000 * 2.0", 0x40000000},
        {"slct.f32.s32 %r1, 1.5, %r2, %r3", 0x3fc00000},
        {"slct.f64.f32 %r1, 1.5, %r2, %r3", 0x3ff8000000000000},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const PtxListing *listing =
            parse_body(&arena, "", arena_format(&arena, "%s;", cases[i].instruction));
        assert_int_equal(listing->instructions.items[0]->operands[1].value, cases[i].first_source);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_instruction_keeps_its_words_and_flat_operands),
        cmocka_unit_test(locations_follow_inlining_and_decode_their_paths),
        cmocka_unit_test(inner_scopes_hide_registers_and_labels),
        cmocka_unit_test(sources_link_by_name_and_keep_their_own_statics),
        cmocka_unit_test(errors_give_the_line_and_the_cause),
        cmocka_unit_test(the_order_keeps_every_loop_in_one_piece),
        cmocka_unit_test(constants_have_the_values_that_ptxas_gives_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
