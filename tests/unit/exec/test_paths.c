// The vector paths against the plain one, bit for bit: every access on many address patterns, and
// random programs that branch and loop. test_forms.c does the same for arithmetic.
#include "exec/rig.h"

#include "support/text.h"

static void add_to_digest(void *state, const ExecAccess *access)
{
    uint64_t *digest = state;
    uint64_t base = access->base - (access->buffer ? access->buffer->address : 0);
    *digest = bits_hash(access->pattern->offsets, sizeof access->pattern->offsets,
                        *digest + base + bits_mix(access->pattern->mask + access->instruction));
}

// Memory, counts and what observers were told must all agree.
static void compare_paths(Rig *rig, unsigned blocks, unsigned threads, const char *what)
{
    size_t size = rig->buffer->size;
    const void *input = arena_copy(&rig->arena, rig->words, size);
    const uint32_t *expected = NULL;
    uint64_t digest, expected_digest = 0;
    rig->launch.observer_list = &(ExecObserver){&digest, .access = add_to_digest};
    rig->launch.observer_count = 1;
    EACH_PATH (path) {
        memcpy(rig->words, input, size);
        digest = 0;
        if (!rig_run(rig, path, blocks, threads))
            fail_msg("%s: %s", what, rig->error.message);
        digest = bits_hash(rig->result.counts, rig->listing->instructions.count * sizeof(ExecCount),
                           digest);
        if (!expected) {
            expected = arena_copy(&rig->arena, rig->words, size);
            expected_digest = digest;
        }
        for (size_t i = 0; i < RIG_WORDS; i++)
            if (rig->words[i] != expected[i])
                fail_msg("%s, path %d: word %zu is %08x, not %08x", what, path, i, rig->words[i],
                         expected[i]);
        if (digest != expected_digest)
            fail_msg("%s, path %d: counts or accesses differ", what, path);
    }
    rig_close(rig);
}

static Rig *open_with_random_words(const char *declarations, const char *body, uint64_t *seed)
{
    Rig *rig = rig_open(declarations, body);
    for (size_t i = 0; i < RIG_WORDS; i++)
        rig->words[i] = (uint32_t)test_random(seed);
    return rig;
}

// Each puts an element's index in %r0. A lane takes part if its number has none of a mask's bits.
static const char *const indices[] = {"mov.u32 %r0, %id;",
                                      "shr.u32 %r0, %id, 3;",
                                      "shr.u32 %r0, %id, 5;",
                                      "xor.b32 %r0, %id, 21;",
                                      "mul.lo.u32 %r0, %id, 3;",
                                      "shr.u32 %r0, %id, 3; mad.lo.u32 %r0, %r0, 5, %id;",
                                      "shr.u32 %r0, %id, 4; mad.lo.u32 %r0, %r0, 24, %id;",
                                      "ld.global.u8 %r0, [%own];"};
static const char *const masks[] = {"0", "8", "1", "30", "3"};

// Starts a kernel in which %rd9 points at the element's place in the buffer, and %r8 at that in
// shared memory. The lanes that take no part go to `done`.
static void begin_accesses(Text *body, size_t index, size_t mask, int width)
{
    text_addf(body,
              "mov.u32 %%r1, 7; mov.u64 %%rd1, 9; mov.u16 %%h0, 3; mov.u16 %%h1, 5;"
              "add.u32 %%r9, %%id, 1; and.b32 %%r9, %%r9, %s; setp.ne.u32 %%p0, %%r9, 0;"
              "@%%p0 bra done; %s mul.wide.s32 %%rd8, %%r0, %d; add.s64 %%rd9, %%base, %%rd8;"
              "mov.u32 %%r8, tile; mad.lo.u32 %%r8, %%r0, %d, %%r8;",
              masks[mask % COUNT_OF(masks)], indices[index], width, width);
}

static void compare_accesses(Text *body, uint64_t *seed)
{
    text_add(body,
             "done: st.global.u32 [%own+49152], %r1; st.global.v2.u16 [%own+51200], {%h0, %h1};"
             "mad.wide.u32 %rd7, %id, 8, %base; st.global.u64 [%rd7+53248], %rd1;");
    const char *variables = ".shared .align 16 .b8 tile[8192];";
    compare_paths(open_with_random_words(variables, text_string(body), seed), 2, 72,
                  text_string(body));
    arena_free(body->arena);
}

TEST(accesses_agree_on_every_pattern)
{
    static const struct {
        const char *type, *registers;
        int width;
    } forms[] = {{"u8", "%h0", 1},
                 {"s8", "%h0", 1},
                 {"s8", "%r1", 1},
                 {"u8", "%rd1", 1},
                 {"s8", "%rd1", 1},
                 {"s16", "%r1", 2},
                 {"u16", "%rd1", 2},
                 {"s16", "%rd1", 2},
                 {"u32", "%r1", 4},
                 {"s32", "%rd1", 4},
                 {"u64", "%rd1", 8},
                 {"v2.u8", "{%h0, %h1}", 2},
                 {"v2.u16", "{%h0, %h1}", 4},
                 {"v4.u8", "{%h0, %h2, %h3, %h1}", 4},
                 {"v4.u16", "{%h2, %h0, %h1, %h3}", 8},
                 {"v2.f32", "{%r2, %r1}", 8},
                 {"v4.u32", "{%r2, %r1, %r3, %r4}", 16},
                 {"v2.u64", "{%rd2, %rd1}", 16}};
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(forms) * COUNT_OF(indices) * 2; i++) {
        Arena arena = {0};
        Text body = {&arena};
        const char *type = forms[i / 2 % COUNT_OF(forms)].type,
                   *data = forms[i / 2 % COUNT_OF(forms)].registers;
        begin_accesses(&body, i / 2 / COUNT_OF(forms), i % 2 * (1 + test_random(&seed) % 4),
                       forms[i / 2 % COUNT_OF(forms)].width);
        text_addf(&body,
                  "ld.global.%s %s, [%%rd9+16384]; st.shared.%s [%%r8], %s; bar.sync 0;"
                  "ld.shared.%s %s, [%%r8]; st.%s [%%rd9+32768], %s;",
                  type, data, type, data, type, data, type, data);
        compare_accesses(&body, &seed);
    }
}

TEST(atomics_agree_on_every_pattern)
{
    static const char *const forms[] = {
        "add.u32", "add.f32", "min.s32",  "max.s32",  "min.u32", "max.u32", "and.b32", "or.b32",
        "xor.b32", "inc.u32", "dec.u32",  "exch.b32", "cas.b32", "add.u64", "add.f64", "min.s64",
        "max.s64", "min.u64", "exch.b64", "max.u64",  "and.b64", "or.b64",  "xor.b64", "cas.b64"};
    static const size_t chosen_indices[] = {0, 2, 7};
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT_OF(forms) * COUNT_OF(chosen_indices) * 2; i++) {
        Arena arena = {0};
        Text body = {&arena};
        const char *form = forms[i / 2 % COUNT_OF(forms)], *type = strchr(form, '.');
        const char *r = strstr(type, "64") ? "%rd" : "%r";
        const char *rest = strstr(form, "cas") ? arena_format(&arena, ", %s3", r) : "";
        begin_accesses(&body, chosen_indices[i / 2 / COUNT_OF(forms)],
                       i % 2 * (1 + test_random(&seed) % 4), 8 >> !strstr(type, "64"));
        text_addf(&body,
                  "mad.wide.u32 %%rd7, %%id, 8, %%base; ld%s %s2, [%%rd7+4096];"
                  "ld%s %s3, [%%rd7+8192]; atom.global.%s %s4, [%%rd9+16384], %s2%s;"
                  "atom.%s %s5, [%%rd9+16384], %s4%s; atom.shared.%s %s5, [%%r8], %s2%s;"
                  "atom.shared.%s %s1, [%%r8], %s4%s;",
                  type, r, type, r, form, r, r, rest, form, r, r, rest, form, r, r, rest, form, r,
                  r, rest);
        compare_accesses(&body, &seed);
    }
}

// Each thread sums its own row, which goes through tiles, until a store may have changed the rows.
TEST(walks_along_rows_agree)
{
    static const struct {
        const char *load;
        int step;
    } walks[] = {{"ld.global.s8 %r1, [%rd0];", 1},
                 {"ld.global.u16 %r1, [%rd0];", 2},
                 {"ld.global.u32 %r1, [%rd0];", 4},
                 {"ld.global.u64 %rd1, [%rd0]; shr.u64 %rd1, %rd1, 9; cvt.u32.u64 %r1, %rd1;", 8},
                 {"ld.global.v4.u32 {%r1, %r2, %r5, %r6}, [%rd0]; xor.b32 %r1, %r1, %r6;", 16}};
    uint64_t seed = 5;
    for (size_t i = 0; i < 4 * COUNT_OF(walks); i++) {
        Arena arena = {0};
        int stride = i % 2 ? 256 : 240, blocks = 3, threads = 80;
        const char *body = arena_format(
            &arena,
            "mov.u32 %%r0, 0; mov.u32 %%r4, 0; and.b32 %%r9, %%id, %d; setp.ne.u32 %%p0, %%r9, 0;"
            "mad.wide.u32 %%rd0, %%id, %d, %%base; add.u64 %%rd0, %%rd0, %d; @%%p0 bra done;"
            "again: %s mad.lo.u32 %%r4, %%r4, 31, %%r1; setp.eq.u32 %%p1, %%r0, 144;"
            "mov.u32 %%r7, %%ctaid.x; setp.eq.and.u32 %%p1, %%r7, 2, %%p1;"
            "@%%p1 st.global.u32 [%%rd0+16], %%r4; add.u64 %%rd0, %%rd0, %d; add.u32 %%r0, %%r0, "
            "%d;"
            "setp.lt.u32 %%p0, %%r0, %d; @%%p0 bra again;"
            "done: mov.u32 %%r7, %%ctaid.x; setp.eq.u32 %%p1, %%r7, %d; @%%p1 st.global.u32 "
            "[%%own], %%r4;",
            i & 2 ? 4 : 0, stride, 4 * RIG_WORDS - blocks * threads * stride, walks[i / 4].load,
            walks[i / 4].step, walks[i / 4].step, stride, i % 2 ? 2 : 1);
        compare_paths(open_with_random_words("", body, &seed), blocks, threads, body);
        arena_free(&arena);
    }
}

// Arithmetic that the decoder may split, on the index %r12, the count %r13 and the pointers %rd2,
// %rd3 and q; and the waits and calls across which it may split only if the team stays together.
static void add_affine_statement(Text *body, uint64_t bits)
{
    static const char *const statements[] = {
        "add.s32 %r12, %r12, 1;",
        "add.s32 %r12, %t2, 9;",
        "add.s64 %rd2, %rd2, 4;",
        "add.s64 %rd3, %rd2, 8;",
        "mad.wide.s32 %rd2, %t2, 8, %base;",
        "add.s32 %r0, %r0, %r12;",
        "add.s32 %r13, %r13, 1;",
        "add.s32 %r13, %r13, 2; add.s64 q, q, 8;",
        "ld.global.u32 %r2, [q+32768]; add.s64 q, q, 4; ld.global.u32 %r3, [q+32768];",
        "{ .reg .b64 p; add.s64 p, q, 12; ld.global.u32 %r4, [p+32768]; mov.u64 q, p; }",
        "{ .reg .b64 p; mad.wide.u32 p, %r13, 4, %base; ld.global.u32 %r14, [p+32768]; }",
        "call (%r5), halve, (%r6);",
        "bar.sync 0;",
        "bar.warp.sync -1;",
        "{ .reg .b32 t, u; mov.b32 t, %r12; mov.b32 u, t; add.s32 %r12, u, 1; add.s32 %r3, %r3, u; "
        "}",
        "{ .reg .b32 t; .reg .b64 p; mov.u32 t, -3; mov.u64 p, %rd2; ld.global.u32 %r1, [p+32768];"
        "mul.lo.s32 %r2, %r1, t; }",
        "ld.global.u32 %r1, [%rd2+32768];",
        "ld.global.u32 %r2, [%rd3+32768]; add.s64 %rd3, %rd3, 4; ld.global.u32 %r3, [%rd3+32768];",
        "{ .reg .b64 p; mad.wide.s32 p, %r12, 12, %base; add.s32 %r12, %r12, 2; ld.global.u32 %r4, "
        "[p+32768]; }",
        "{ .reg .b32 t; .reg .b64 p; shl.b32 t, %r12, 1; sub.s32 t, t, %t2; mad.wide.u32 p, t, 4, "
        "%base;"
        "ld.global.u32 %r5, [p+32768]; }",
        "{ .reg .b32 t, u; .reg .b64 p; mad.lo.s32 t, %r12, 3, %t2; add.s32 u, t, 1; mad.wide.s32 "
        "p, u, 4, %base;"
        "ld.global.u32 %r6, [p+32768]; xor.b32 %r7, %r7, u; }",
    };
    text_add(body, statements[bits % COUNT_OF(statements)]);
}

#define NEW_POINTER ".reg .b64 q; and.b32 %%r15, %%r%u, 63; mad.wide.u32 q, %%r15, 4, %%base;"

static const char halve[] =
    ".func (.param .b32 out) halve(.param .b32 in) { .reg .pred p; .reg .b32 y;"
    "ld.param.u32 y, [in]; again: shr.u32 y, y, 7; setp.gt.u32 p, y, 9; @p bra again;"
    "st.param.u32 [out], y; ret; }";

// Sets %p0, alike in all lanes or not.
static void add_test(Text *body, uint64_t bits, unsigned a, unsigned b)
{
    switch (bits % 7) {
    case 0: text_addf(body, "setp.lt.u32 %%p0, %%r%u, %%r%u;", a, b); break;
    case 1: text_addf(body, "setp.lt.u32 %%p0, %%id, %u;", 16 * (a + b)); break;
    case 2: text_addf(body, "setp.lt.s32 %%p0, %%r12, %u;", 3 * (a + b)); break;
    case 3: text_add(body, "setp.lt.s32 %p0, %r14, 0;"); break;
    default: text_addf(body, "setp.gt.s32 %%p0, %%r13, %u;", a / 2);
    }
}

// Statements over %r0 to %r7. A loop at depth d counts in %r(8 + d).
static void add_statements(Text *body, uint64_t *seed, unsigned depth)
{
    static const char *const operations[] = {"add.u32", "xor.b32", "mul.lo.u32", "sub.u32",
                                             "min.s32"};
    for (uint64_t left = 2 + test_random(seed) % 4; left; left--) {
        uint64_t bits = test_random(seed), label = body->size;
        unsigned a = bits >> 8 & 7, b = bits >> 12 & 7, c = bits >> 16 & 7,
                 kind = bits % (depth < 3 ? 10 : 7);
        const char *operation = operations[(bits >> 20) % COUNT_OF(operations)];
        if (kind < 2) {
            text_addf(body, "{ .reg .b32 t; mad.lo.u32 t, %%r%u, 5, %%t2; %s %%r%u, t, %%r%u; }", b,
                      operation, a, c);
        } else if (kind == 2) {
            text_addf(body, "setp.lt.u32 %%p1, %%r%u, %%r%u; @!%%p1 %s %%r%u, %%r%u, 77;", b, c,
                      operation, a, c);
        } else if (kind == 3) {
            text_addf(body,
                      "{ .reg .b32 t; .reg .b64 w, p; and.b32 t, %%r%u, 255; cvt.s64.s32 w, t; "
                      "shl.b64 w, w, 2;"
                      "add.s64 p, %%base, w; ld.global.u32 %%r%u, [p+32768]; }",
                      b, a);
        } else if (kind < 7) {
            add_affine_statement(body, bits >> 24);
        } else if (kind < 9) {
            add_test(body, bits >> 24, a, b);
            if ((bits >> 32) % 8 == 0)
                text_add(body, "@%p0 bra leave;");
            text_addf(body, "@%%p0 bra else%lu;", label);
            add_statements(body, seed, depth + 1);
            text_addf(body, "bra end%lu; else%lu:", label, label);
            add_statements(body, seed, depth + 1);
            text_addf(body, "end%lu:", label);
        } else {
            text_add(body, "{");
            if (bits >> 26 & 1)
                text_addf(body, NEW_POINTER, b);
            text_addf(body, "and.b32 %%r%u, %%r%u, 3; top%lu:", 8 + depth, bits >> 24 & 3 ? 13 : a,
                      label);
            add_statements(body, seed, depth + 1);
            text_addf(body,
                      "sub.u32 %%r%u, %%r%u, 1; setp.ge.s32 %%p0, %%r%u, 0; @%%p0 bra top%lu; }",
                      8 + depth, 8 + depth, 8 + depth, label);
        }
    }
}

static Rig *run_program(const char *body, uint64_t seed, ExecPath path, unsigned blocks,
                        unsigned threads)
{
    Rig *rig = open_with_random_words(halve, body, &seed);
    rig->launch.jobs = 2;
    assert_true(rig_run(rig, path, blocks, threads));
    return rig;
}

static void assert_counts_equal(const Rig *a, const Rig *b)
{
    for (size_t i = 0; i < a->listing->instructions.count; i++)
        assert_memory_equal(&a->result.counts[i], &b->result.counts[i], offsetof(ExecCount, idle));
}

// A thread that runs alone shares no slot, and a warp that runs alone has no team. They are the
// references for results and for counts.
static void compare_random_program(uint64_t program)
{
    Arena arena = {0};
    uint64_t seed = program;
    Text body = {&arena};
    text_add(&body, "{ .reg .b32 %t2; and.b32 %t2, %id, 31; add.s32 %r12, %t2, 0;"
                    "mad.wide.s32 %rd2, %t2, 4, %base; mov.u64 %rd3, %rd2;"
                    "mov.u32 %r13, 1; mov.u32 %r14, 0;");
    for (int i = 0; i < 8; i++)
        text_addf(&body, "ld.global.u32 %%r%d, [%%own+%d];", i, 2048 * i);
    text_addf(&body, NEW_POINTER, 0);
    add_statements(&body, &seed, 0);
    for (int i = 0; i < 8; i++)
        text_addf(&body, "st.global.u32 [%%own+%d], %%r%d;", 2048 * i, i);
    text_add(&body, "leave: ret; }");
    unsigned warps = program % 2 ? 5 : 10; // one team, and two
    const char *text = text_string(&body);
    Rig *lanes = run_program(text, seed, EXEC_PATH_PLAIN, WARP_SIZE * warps, 1);
    Rig *lone_warps = run_program(text, seed, EXEC_PATH_BEST, warps, WARP_SIZE);
    Rig *teams = run_program(text, seed, EXEC_PATH_BEST, 1, WARP_SIZE * warps);
    assert_memory_equal(lanes->words, teams->words, lanes->buffer->size);
    assert_counts_equal(lone_warps, teams);
    rig_close(lanes);
    rig_close(lone_warps);
    rig_close(teams);
    // Again with a root that is the same in every block.
    memcpy(strstr(body.bytes, "%id, 31"), "%t3", 3);
    compare_paths(open_with_random_words(halve, text, &seed), 2, 104, text);
    arena_free(&arena);
}

TEST(random_programs_give_each_lane_and_warp_what_it_gets_alone)
{
    for (uint64_t program = 0; program < 300; program++)
        compare_random_program(program);
}

TEST(random_programs_do_so_when_compiled)
{
    rig_compile_always(true);
    for (uint64_t program = 0; program < 3; program++)
        compare_random_program(program);
    rig_compile_always(false);
}

// The first warp waits for a lane that only has to exit, and meanwhile the second runs the loop.
TEST(a_warp_that_waits_for_its_own_lanes_keeps_its_own_count)
{
    uint64_t seed = 5;
    const char *body = "setp.eq.u32 %p0, %t2, 5; @%p0 bra leave; mov.u32 %r0, 0; mov.u32 %r1, 0;"
                       "top: bar.warp.sync -1; mad.wide.u32 %rd0, %r0, 4, %base;"
                       "ld.global.u32 %r2, [%rd0+32768]; add.u32 %r1, %r1, %r2;"
                       "add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 3; @%p1 bra top;"
                       "st.global.u32 [%own], %r1; leave: ret;";
    compare_paths(open_with_random_words("", body, &seed), 2, 64, body);
}

// Both sides lie near zero or near the sign bit, so that the lanes' values often wrap round.
TEST(branches_on_a_vector_plus_a_scalar_agree_with_the_plain_path)
{
    static const char *const tests[] = {"eq", "ne", "lt", "le", "gt", "ge"};
    static const int64_t strides[] = {0, 1, -1, 1 << 26};
    uint64_t seed = 4;
    for (unsigned i = 0; i < 32 * COUNT_OF(tests); i++) {
        Arena arena = {0};
        uint64_t bits = test_random(&seed);
        uint32_t start = (uint32_t)(bits << 31) + (bits >> 8) % 200 - 100;
        uint32_t bound = (uint32_t)(bits >> 1 << 31) + (bits >> 16) % 200 - 100;
        const char *body = arena_format(
            &arena,
            "mad.lo.s32 %%r0, %%t0, 37, %u; mad.lo.s32 %%r1, %%t2, %ld, %%r0;"
            "mad.lo.s32 %%r2, %%t0, -5, %u; setp.%s.%s %%p0, %s; @%s%%p0 bra over;"
            "st.global.u32 [%%own], 1; over: ret;",
            start, strides[(bits >> 24) % COUNT_OF(strides)], bound, tests[i % COUNT_OF(tests)],
            bits & 4 ? "s32" : "u32", bits & 8 ? "%r1, %r2" : "%r2, %r1", bits & 16 ? "!" : "");
        compare_paths(open_with_random_words("", body, &seed), 6, 40, body);
        arena_free(&arena);
    }
}

// Each stride comes twice, so it is kept, and there are more of them than the table holds. The
// access through %own must then find its pattern again.
TEST(accesses_agree_when_the_table_of_patterns_starts_again)
{
    uint64_t seed = 3;
    const char *body = "mov.u32 %r0, 0; mov.u32 %r4, 0; again: shr.u32 %r1, %r0, 1;"
                       "mul.lo.u32 %r1, %r1, %id; and.b32 %r1, %r1, 8191;"
                       "mad.wide.u32 %rd0, %r1, 4, %base; ld.global.u32 %r2, [%rd0+32768];"
                       "ld.global.u32 %r3, [%own+4096]; mad.lo.u32 %r4, %r4, %r3, %r2;"
                       "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 1200; @%p0 bra again;"
                       "st.global.u32 [%own], %r4;";
    compare_paths(open_with_random_words("", body, &seed), 2, 96, body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_agree_on_every_pattern),
        cmocka_unit_test(atomics_agree_on_every_pattern),
        cmocka_unit_test(walks_along_rows_agree),
        cmocka_unit_test(random_programs_give_each_lane_and_warp_what_it_gets_alone),
        cmocka_unit_test(random_programs_do_so_when_compiled),
        cmocka_unit_test(a_warp_that_waits_for_its_own_lanes_keeps_its_own_count),
        cmocka_unit_test(branches_on_a_vector_plus_a_scalar_agree_with_the_plain_path),
        cmocka_unit_test(accesses_agree_when_the_table_of_patterns_starts_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
