// Every vector form of arithmetic against the plain path, bit for bit, on hard and random operands.
#include "exec/rig.h"

#include "exec/isa/isa.h"
#include "exec/semantics/floats.h"
#include "support/text.h"

enum { THREADS = 1024, ROW_BYTES = 8 * THREADS };

#define PICK(array, bits) (array)[(bits) % COUNT_OF(array)]

// An f16 or a bf16: a limit, one near 1, or any.
static uint32_t hard_half(uint64_t bits)
{
    static const uint16_t edges[] = {0,      1,      0x007f, 0x0080, 0x03ff, 0x0400,
                                     0x3c00, 0x3e00, 0x3f80, 0x3fc0, 0x5f00, 0x7bff,
                                     0x7c00, 0x7c01, 0x7f7f, 0x7f80, 0x7f81, 0x7fff};
    uint32_t sign = bits & 0x8000, rest = bits >> 20 & 0x7fff;
    return sign | (bits % 4 == 0   ? PICK(edges, rest)
                   : bits % 4 == 1 ? 0x3c00 + rest % 0x800
                                   : rest);
}

// Few bits at the top, and perhaps one more or less at the bottom: a tie, or nearly one.
static uint64_t near_tie(uint64_t value, unsigned width, uint64_t bits)
{
    return (value & ~low_mask(bits % width)) + (bits >> 8) % 3 - 1;
}

static uint32_t hard_word(uint64_t *seed, bool is_edge)
{
    static const uint32_t edges[] = {
        0,          1,          2,          3,          31,         32,         33,
        63,         64,         255,        0x7fff,     0x8000,     0xffff,     0x007fffff,
        0x00800000, 0x00800001, 0x33000000, 0x387fe000, 0x3f000000, 0x3f7fffff, 0x3f800000,
        0x3fc00000, 0x40200000, 0x43e80000, 0x47000000, 0x477ff000, 0x47800000, 0x4b000000,
        0x4f000000, 0x4f800000, 0x5f000000, 0x5f800000, 0x7e800001, 0x7f7fffff, 0x7f800000,
        0x7f800001, 0x7fc00001, 0x7fffffff};
    uint64_t choice = test_random(seed), bits = test_random(seed);
    uint32_t sign = choice & 1U << 31, edge = PICK(edges, bits);
    switch (is_edge ? 7 : choice % 8) {
    case 0: return (uint32_t)bits;
    case 1: return bits % 70; // a count of bits
    case 2: return (uint32_t)((int32_t)near_tie(bits, 32, bits >> 32) >> (choice >> 8) % 32);
    case 3: return sign | (uint32_t)near_tie(0x32000000 + bits % 0x2f000000, 24, choice >> 32);
    case 4: return hard_half(bits) << 16 | hard_half(test_random(seed));
    case 5: return hard_half(bits);
    default: return choice & 256 ? edge ^ sign : sign ? -edge : edge;
    }
}

static uint64_t hard_pair(uint64_t *seed, bool is_edge)
{
    static const uint64_t edges[] = {
        0x0000000000000000, 0x0000000000000001, 0x00000000ffffffff, 0x0000000100000000,
        0x000fffffffffffff, 0x0010000000000000, 0x380fffffe0000000, 0x3fe0000000000000,
        0x3ff0000000000000, 0x41dfffffffe00000, 0x41e0000000000000, 0x41effffffff00000,
        0x43e0000000000000, 0x43f0000000000000, 0x47effffff0000000, 0x7fd0000100000000,
        0x7fefffffffffffff, 0x7ff0000000000000, 0x7ff8000000000123, 0x7ff0000000000456,
        0x7ff4500000000000, 0x7fffffffffffffff};
    uint64_t choice = test_random(seed), bits = test_random(seed);
    uint64_t sign = choice & UINT64_C(1) << 63, edge = PICK(edges, bits);
    switch (is_edge ? 7 : choice % 8) {
    case 0: return bits;
    case 1:
    case 2: return (uint64_t)((int64_t)near_tie(bits, 64, choice >> 32) >> (choice >> 8) % 64);
    case 3: return sign | near_tie(0x3e40000000000000 + bits % 0x5d0000000000000, 53, choice >> 8);
    case 4: return double_bits(float_of(hard_word(seed, false))) + bits % 3 - 1;
    default: return choice & 256 ? edge ^ sign : sign ? -edge : edge;
    }
}

// Operands that chance would miss: a product, a quotient and a reciprocal that round up to the
// smallest normal float, and fmas of f16 and of bf16 whose tiny addend breaks a tie.
static const uint32_t close_calls[][3] = {
    {0x00800000, 0x3f7fffff, 0},          {0x00ffffff, 0x40000000, 0},
    {0x7e800001, 0x7e800001, 0},          {0x3e003e00, 0x3c013c01, 0x80018001},
    {0x3fc03fc0, 0x3f813f81, 0x80018001},
};

// A quarter of the warps get ordinary values, so that wary handlers do not always fall back. In
// another quarter all but the first operand are the same in every lane, as a divisor often is.
// A third quarter pairs edges with edges.
static void fill_operands(uint64_t *rows, const char *letters, size_t results, uint64_t *seed)
{
    for (size_t i = 0; i < strlen(letters) * THREADS; i++) {
        bool is_wide = letters[i / THREADS] == 'w';
        size_t quarter = i / WARP_SIZE % 4;
        if (quarter == 0)
            rows[i] = is_wide ? 0x4000000000000000 | test_random(seed) >> 8
                              : 0x3f000000 + test_random(seed) % (1 << 26);
        else if (quarter == 1 && i % WARP_SIZE && i / THREADS > results)
            rows[i] = rows[i - 1];
        else
            rows[i] = is_wide ? hard_pair(seed, quarter == 2) : hard_word(seed, quarter == 2);
    }
    for (size_t i = 0; i < 3 * COUNT_OF(close_calls); i++)
        rows[(results + i % 3) * THREADS + 3 * WARP_SIZE + i / 3] = close_calls[i / 3][i % 3];
}

static const char *register_name(Arena *arena, char letter, size_t number)
{
    const char *prefix = letter == 'p' ? "p" : letter == 'h' ? "h" : letter == 'w' ? "rd" : "r";
    return arena_format(arena, "%%%s%zu", prefix, number);
}

static int bits_of(char letter)
{
    return letter == 'w' ? 64 : letter == 'h' ? 16 : 32;
}

// Operand i lives in row i of the buffer.
static void add_transfer(Text *body, char letter, size_t number, bool loads)
{
    const char *name = register_name(body->arena, letter == 'p' ? 'n' : letter, number);
    int bits = bits_of(letter);
    if (letter == 'p' && !loads)
        text_addf(body, "selp.u32 %s, 1, 0, %%p%zu;", name, number);
    if (loads)
        text_addf(body, "ld.global.b%d %s, [%%rd15+%zu];", bits, name, number * ROW_BYTES);
    else
        text_addf(body, "st.global.b%d [%%rd15+%zu], %s;", bits, number * ROW_BYTES, name);
    if (letter == 'p' && loads)
        text_addf(body, "setp.lt.s32 %%p%zu, %s, 0;", number, name);
}

static void add_named(Text *body, const char *mnemonic, char result_letter, const char **names,
                      size_t results, size_t count)
{
    if (text_starts_with(mnemonic, "fms") || text_starts_with(mnemonic, "fnma")) {
        const char *type = strstr(mnemonic, ".rn") + 3;
        bool subtracts_product = mnemonic[1] == 'n';
        text_addf(body, "{ .reg .b%d q; mul%s q, %s, %s; sub%s %s, %s, %s; }",
                  bits_of(result_letter), type, names[1], names[2], type, names[0],
                  subtracts_product ? names[3] : "q", subtracts_product ? "q" : names[3]);
    } else if (text_starts_with(mnemonic, "mov") && count == 5) {
        text_addf(body, results == 4 ? "%s {%s, %s, %s, %s}, %s;" : "%s %s, {%s, %s, %s, %s};",
                  mnemonic, names[0], names[1], names[2], names[3], names[4]);
    } else if (text_starts_with(mnemonic, "mov") && count == 3) {
        text_addf(body, results == 2 ? "%s {%s, %s}, %s;" : "%s %s, {%s, %s};", mnemonic, names[0],
                  names[1], names[2]);
    } else {
        text_add(body, mnemonic);
        for (size_t i = 0; i < count; i++)
            text_addf(body, "%s%s", i == 0 ? " " : i < results ? "|" : ", ", names[i]);
        text_add(body, ";");
    }
}

static void add_instruction(Text *body, const char *mnemonic, const char *letters, size_t results,
                            uint64_t *seed)
{
    const char *names[6] = {0};
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++)
        names[i] = letters[i] == 'u' ? arena_format(body->arena, "%u", hard_word(seed, false))
                                     : register_name(body->arena, letters[i], i);
    if (strstr(mnemonic, ".sync"))
        names[count - 1] = "%r12";
    add_named(body, mnemonic, letters[0], names, results, count);
}

// The last warps run it with some lanes only. Those of a .sync name their group in %r12: the whole
// warp, each half, or the lanes that have not skipped. The carry flags go in and come out in %r13.
static Rig *open_form(Arena *arena, const char *mnemonic, const char *letters, size_t results,
                      uint64_t *seed)
{
    Text body = {arena};
    text_add(&body, "mad.wide.u32 %rd15, %id, 8, %base;");
    for (size_t i = 0; letters[i]; i++)
        add_transfer(&body, letters[i], i, true);
    text_add(&body, "and.b32 %r12, %id, 16; shl.b32 %r12, 0xffff, %r12;"
                    "setp.lt.u32 %p14, %id, 640; selp.b32 %r12, -1, %r12, %p14;"
                    "setp.ge.u32 %p14, %id, 768; selp.b32 %r12, 0x0f0f0f0f, %r12, %p14;"
                    "mul.lo.u32 %r13, %id, 0x9e3779b9; add.cc.u32 %r13, %r13, %r13;"
                    "and.b32 %r14, %id, 4; setp.ne.and.u32 %p15, %r14, 0, %p14; @%p15 bra skip;");
    add_instruction(&body, mnemonic, letters, results, seed);
    text_add(&body, "skip: addc.u32 %r13, 0, 0; st.global.u32 [%own+61440], %r13;");
    for (size_t i = 0; i < results; i++)
        add_transfer(&body, letters[i], i, false);
    return rig_open("", text_string(&body));
}

static bool is_chosen(Rig *rig, const VectorForm *form)
{
    ExecKernel *kernel =
        exec_kernel_decode(rig->module, rig->listing, EXEC_PATH_PORTABLE, &rig->error);
    ARRAY_EACH (op, &kernel->code)
        if (op->run == form->run)
            return true;
    return false;
}

static void fail_at(const Rig *rig, const char *mnemonic, ExecPath path, const uint64_t *input,
                    const uint64_t *expected)
{
    const uint64_t *rows = (const uint64_t *)rig->words;
    size_t i = 0;
    while (rows[i] == expected[i])
        i++;
    const uint64_t *operands = input + i % THREADS;
    fail_msg("%s, path %d, thread %zu: %lx, not %lx; the next rows had %lx, %lx and %lx", mnemonic,
             path, i % THREADS, rows[i], expected[i], operands[THREADS], operands[2 * THREADS],
             operands[3 * THREADS]);
}

static void compare_form(const VectorForm *form, const char *mnemonic, uint64_t *seed)
{
    Arena arena = {0};
    const char *signature = form->signature;
    size_t results = strcspn(signature, ":");
    const char *letters =
        arena_format(&arena, "%.*s%s", (int)results, signature, signature + results + 1);
    Rig *rig = open_form(&arena, mnemonic, letters, results, seed);
    if (!is_chosen(rig, form))
        fail_msg("%s does not get the handler %s", mnemonic, form->name);
    fill_operands((uint64_t *)rig->words, letters, results, seed);
    size_t size = rig->buffer->size;
    const void *input = arena_copy(&arena, rig->words, size), *expected = NULL;
    EACH_PATH (path) {
        memcpy(rig->words, input, size);
        if (!rig_run(rig, path, 1, THREADS))
            fail_msg("%s: %s", mnemonic, rig->error.message);
        expected = expected ? expected : arena_copy(&arena, rig->words, size);
        if (memcmp(rig->words, expected, size) != 0)
            fail_at(rig, mnemonic, path, input, expected);
    }
    rig_close(rig);
    arena_free(&arena);
}

// Tables give some forms spellings that PTX does not have, such as add.b32.
static bool is_ptx(const char *mnemonic)
{
    static const char *const typed[] = {"add.b",    "sub.b",   "mul.lo.b",
                                        "mad.lo.b", "mov.f16", "selp.f16"};
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        if (text_starts_with(mnemonic, typed[i]))
            return false;
    return *mnemonic;
}

TEST(every_vector_form_agrees_with_the_plain_path)
{
    Arena arena = {0};
    uint64_t seed = 1;
    size_t compared = 0;
    for (size_t i = 0; i < COUNT_OF(isa_set_portable.forms); i++)
        for (const VectorForm *form = isa_set_portable.forms[i]; form->run; form++) {
            Strings spellings = text_split(&arena, form->spellings, ' ');
            size_t trials = strchr(form->signature, 'u') ? 30 : 1; // each has other literals
            ARRAY_EACH (mnemonic, &spellings)
                for (size_t trial = 0; trial < trials && is_ptx(*mnemonic); trial++) {
                    compare_form(form, *mnemonic, &seed);
                    compared++;
                }
        }
    assert_true(compared > 800);
    arena_free(&arena);
}

enum { CHAIN_THREADS = 200, CHAIN_INPUTS = 6, CHAINS = 24, CHAIN_LENGTH = 8 };
enum { CHAIN_ROW = 2048, VALUES_OF_A_KIND = CHAIN_INPUTS / 2 + CHAIN_LENGTH * 2 };

// Values are named by a letter of a signature, and a number that counts up from the inputs'.
typedef struct Chain {
    Text *body;
    uint64_t *seed;
    unsigned counts[128];
    bool is_read[128][VALUES_OF_A_KIND];
} Chain;

static const char *chain_operand(Chain *chain, char letter, bool is_result)
{
    unsigned *count = &chain->counts[(int)letter];
    uint64_t bits = test_random(chain->seed);
    if (letter == 'u')
        return arena_format(chain->body->arena, "%u", hard_word(chain->seed, false));
    if (!is_result && letter != 'p' && bits % 8 == 0) {
        const char *name = arena_format(chain->body->arena, "k%zu", chain->body->size);
        text_addf(chain->body, ".reg .b%d %s; mov.b%d %s, %#lx;", bits_of(letter), name,
                  bits_of(letter), name,
                  letter == 'w'   ? hard_pair(chain->seed, bits & 8)
                  : letter == 'n' ? hard_word(chain->seed, bits & 8)
                                  : hard_half(bits >> 8));
        return name;
    }
    unsigned number = is_result ? (*count)++ : *count - 1 - (bits % 3 ? 0 : (bits >> 8) % *count);
    chain->is_read[(int)letter][number] = !is_result;
    return arena_format(chain->body->arena, "%c%u", letter, number);
}

static void add_link(Chain *chain, const VectorForm *form)
{
    Arena *arena = chain->body->arena;
    Strings spellings = text_split(arena, form->spellings, ' ');
    const char *mnemonic = "", *letters = form->signature, *names[6] = {0};
    while (!is_ptx(mnemonic))
        mnemonic = spellings.items[test_random(chain->seed) % spellings.count];
    size_t results = strcspn(letters, ":"), count = strlen(letters) - 1;
    for (size_t i = count; i--;)
        names[i] = chain_operand(chain, letters[i + (i >= results)], i < results);
    add_named(chain->body, mnemonic, letters[0], names, results, count);
}

// Folds the values that nothing has read into the chain's row.
static void add_chain_end(Chain *chain, unsigned number)
{
    static const char *const widenings[128] = {['p'] = "selp.u64 %%rd14, 1, 0, p%u;",
                                               ['h'] = "cvt.u64.u16 %%rd14, h%u;",
                                               ['n'] = "cvt.u64.u32 %%rd14, n%u;",
                                               ['w'] = "mov.b64 %%rd14, w%u;"};
    text_add(chain->body, "mov.u64 %rd13, 0;");
    for (const char *letter = "phnw"; *letter; letter++)
        for (unsigned i = 0; i < chain->counts[(int)*letter]; i++)
            if (!chain->is_read[(int)*letter][i]) {
                text_addf(chain->body, widenings[(int)*letter], i);
                text_add(chain->body, "mad.lo.u64 %rd13, %rd13, 3, %rd14;");
            }
    text_addf(chain->body, "st.global.u64 [%%rd15+%u], %%rd13; skip%u: }",
              (CHAIN_INPUTS + number) * CHAIN_ROW, number);
}

// Each form mostly reads the latest results. Odd chains run with some lanes only.
static void add_chain(Text *body, const VectorForm *const *forms, unsigned number, uint64_t *seed)
{
    Chain chain = {body, seed, {['p'] = 1, ['h'] = 1, ['n'] = 3, ['w'] = 3}};
    text_addf(body, "{ .reg .pred p<%d>; .reg .b16 h<%d>; .reg .b32 n<%d>; .reg .b64 w<%d>;",
              VALUES_OF_A_KIND, VALUES_OF_A_KIND, VALUES_OF_A_KIND, VALUES_OF_A_KIND);
    for (unsigned i = 0; i < CHAIN_INPUTS; i++)
        text_addf(body, "ld.global.%s%u, [%%rd15+%u];", i < 3 ? "b32 n" : "b64 w", i % 3,
                  i * CHAIN_ROW);
    text_addf(body,
              "ld.global.b16 h0, [%%rd15]; setp.lt.s32 p0, n1, 0; and.b32 %%r15, %%id, %u;"
              "setp.ne.u32 %%p15, %%r15, 0; @%%p15 bra skip%u;",
              number % 2 * 5, number);
    for (unsigned i = 0; i < CHAIN_LENGTH; i++)
        add_link(&chain, forms[i]);
    add_chain_end(&chain, number);
}

static void compare_chains(const VectorForm *const *forms, uint64_t *seed)
{
    Arena arena = {0};
    Text body = {&arena};
    text_add(&body, "mad.wide.u32 %rd15, %id, 8, %base;");
    const char *texts[CHAINS];
    for (unsigned chain = 0; chain < CHAINS; chain++) {
        size_t start = body.size;
        add_chain(&body, forms + (size_t)chain * CHAIN_LENGTH, chain, seed);
        texts[chain] = arena_string(&arena, text_string(&body) + start);
    }
    Rig *rig = rig_open("", text_string(&body));
    uint64_t *rows = (uint64_t *)rig->words;
    const size_t row = CHAIN_ROW / sizeof *rows;
    for (size_t i = 0; i < CHAIN_INPUTS * row; i++)
        rows[i] = i < 3 * row ? hard_word(seed, i % 2) : hard_pair(seed, i % 2);
    assert_true(rig_run(rig, EXEC_PATH_PLAIN, 1, CHAIN_THREADS));
    const uint64_t *expected = arena_copy(&arena, rows, rig->buffer->size);
    for (ExecPath path = EXEC_PATH_AVX2; path <= EXEC_PATH_AVX512 && exec_path_available(path);
         path++) {
        memset(rows + CHAIN_INPUTS * row, 0, (size_t)CHAINS * CHAIN_ROW);
        assert_true(rig_run(rig, path, 1, CHAIN_THREADS));
        assert_true(rig_compiled_count(rig) >= CHAINS * 3 / 4);
        for (size_t i = CHAIN_INPUTS * row; i < (CHAIN_INPUTS + CHAINS) * row; i++)
            if (rows[i] != expected[i])
                fail_msg("path %d, thread %zu: %lx, not %lx, from %s", path, i % row, rows[i],
                         expected[i], texts[i / row - CHAIN_INPUTS]);
    }
    rig_close(rig);
    arena_free(&arena);
}

// First each form beside its neighbours in its table, which feed it values of its own type, and
// then beside any.
TEST(compiled_chains_of_forms_agree_with_the_plain_path)
{
    Arena arena = {0};
    ARRAY(const VectorForm *) forms = {0};
    for (size_t i = 0; i < COUNT_OF(isa_set_portable.forms); i++)
        for (const VectorForm *form = isa_set_portable.forms[i]; form->run; form++)
            if (form->texts)
                ARRAY_PUSH(&arena, &forms, form);
    rig_compile_always(true);
    uint64_t seed = 2;
    const VectorForm *chosen[CHAINS * CHAIN_LENGTH];
    for (size_t first = 0; first < forms.count + COUNT_OF(chosen); first += COUNT_OF(chosen)) {
        for (size_t i = 0; i < COUNT_OF(chosen); i++)
            chosen[i] =
                forms.items[first + i < forms.count ? first + i : test_random(&seed) % forms.count];
        compare_chains(chosen, &seed);
    }
    rig_compile_always(false);
    arena_free(&arena);
}

// gcc would take each for trunc(), which keeps the sign of a zero.
TEST(a_compiled_round_trip_through_an_integer_gives_a_positive_zero)
{
    static const char *const trips[] = {
        "cvt.rzi.s32.f64 %r0, %fd0; cvt.rn.f64.s32 %fd1, %r0;",
        "cvt.rzi.u32.f64 %r0, %fd0; cvt.rn.f64.u32 %fd1, %r0;",
        "cvt.rzi.s64.f64 %rd0, %fd0; cvt.rn.f64.s64 %fd1, %rd0;",
        "cvt.rn.f32.f64 %f0, %fd0; cvt.rzi.s32.f32 %r0, %f0; cvt.rn.f32.s32 %f1, %r0;"
        "cvt.f64.f32 %fd1, %f1;"};
    Arena arena = {0};
    Text body = {&arena};
    for (size_t i = 0; i < COUNT_OF(trips); i++)
        text_addf(&body, "ld.global.f64 %%fd0, [%%base+%zu]; %s st.global.f64 [%%base+%zu], %%fd1;",
                  i * sizeof(double), trips[i], i * sizeof(double));
    Rig *rig = rig_open("", text_string(&body));
    uint64_t *values = (uint64_t *)rig->words;
    for (size_t i = 0; i < COUNT_OF(trips); i++)
        values[i] = double_bits(-0.5);
    rig_compile_always(true);
    assert_true(rig_run(rig, EXEC_PATH_BEST, 1, 1));
    rig_compile_always(false);
    for (size_t i = 0; i < COUNT_OF(trips); i++)
        assert_int_equal(values[i], 0);
    rig_close(rig);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_vector_form_agrees_with_the_plain_path),
        cmocka_unit_test(compiled_chains_of_forms_agree_with_the_plain_path),
        cmocka_unit_test(a_compiled_round_trip_through_an_integer_gives_a_positive_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
