// Kernels made of well-formed words in any order must be refused, fault or run, but never crash.
#include "exec/rig.h"

#include "support/text.h"

static const char *const mnemonics[] = {"mov.b32",
                                        "mov.b64",
                                        "mov.pred",
                                        "add.s32",
                                        "add.s64",
                                        "sub.s64",
                                        "sub.f32",
                                        "mul.f32",
                                        "mul.lo.s32",
                                        "mul.wide.s32",
                                        "mad.lo.s32",
                                        "mad.wide.u32",
                                        "shl.b64",
                                        "cvt.s64.s32",
                                        "cvta.shared.u64",
                                        "cvta.to.local.u64",
                                        "setp.lt.s32",
                                        "selp.b32",
                                        "ld.global.u32",
                                        "ld.shared.v2.f32",
                                        "ld.param.u64",
                                        "ld.local.s8",
                                        "ld.u64",
                                        "st.global.u32",
                                        "st.v4.u8",
                                        "st.param.b32",
                                        "st.shared.u64",
                                        "atom.add.u32",
                                        "red.shared.add.f32",
                                        "shfl.sync.up.b32",
                                        "vote.sync.ballot.b32",
                                        "bar.sync",
                                        "bar.red.popc.u32",
                                        "bar.arrive",
                                        "bar.warp.sync",
                                        "alloca.u64",
                                        "stackrestore.u64",
                                        "isspacep.shared",
                                        "membar.gl",
                                        "ret",
                                        "exit",
                                        "trap"};
static const char *const operands[] = {
    "%r0",       "%r1",    "%id",    "%t2",        "%rd0",
    "%own",      "%base",  "%f0",    "%h0",        "%p0",
    "!%p0",      "-%r0",   "%r0+4",  "_",          "0",
    "4",         "-1",     "%tid.x", "%ctaid.x",   "%clock",
    "tile",      "buffer", "f",      "{%r0, %r1}", "{%h0, _, 1, %r0}",
    "%r0|%p0",   "{}",     "[%own]", "[%own]",     "[%rd0+4]",
    "[%r0]",     "[%h0]",  "[%p0]",  "[tile]",     "[buffer]",
    "[depot+4]", "[8]",    "[_]",    "[f]"};
static const char *const statements[] = {"@%p0 bra a;",
                                         "bra b;",
                                         "@!%p0 bra b;",
                                         "call f;",
                                         "call (%r0), f, (%r1, depot);",
                                         "call (depot), %rd0, (tile);",
                                         "call (%r0), malloc, (8);",
                                         "call vprintf;",
                                         "brx.idx %r0, ways;",
                                         "brx.idx %r0, a;",
                                         "brx.idx {%r0, %r1}, ways;"};

#define ANY(words) words[test_random(&seed) % COUNT_OF(words)]

TEST(nonsense_never_crashes)
{
    size_t finished = 0;
    for (uint64_t program = 0; program < 3000; program++) {
        uint64_t seed = program << 20;
        Arena arena = {0};
        Text body = {&arena};
        text_add(&body, ".local .align 8 .b8 depot[16]; ways: .branchtargets a, b;");
        for (int i = 0; i < 4; i++) {
            text_add(&body, i == 1 ? "a:" : i == 3 ? "b:" : "");
            if (test_random(&seed) % 5 == 0) {
                text_add(&body, ANY(statements));
                continue;
            }
            text_addf(&body, "%s%s", test_random(&seed) % 2 ? "@%p1 " : "", ANY(mnemonics));
            for (uint64_t left = test_random(&seed) % 5, first = left; left; left--)
                text_addf(&body, "%s %s", left == first ? "" : ",", ANY(operands));
            text_add(&body, ";");
        }
        Rig *rig = rig_open(
            ".shared .align 8 .b8 tile[64]; .func (.param .b32 r) f(.param .b32 a) { ret; }"
            ".extern .func (.param .b64 r) malloc(.param .b64 a);"
            ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);",
            text_string(&body));
        rig->launch.warp_work_limit = 500;
        bool done = rig_run(rig, program % 4 ? EXEC_PATH_BEST : EXEC_PATH_PLAIN, 1, 40);
        assert_true(done || *rig->error.message);
        finished += done;
        rig_close(rig);
        arena_free(&arena);
    }
    assert_true(finished > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nonsense_never_crashes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
