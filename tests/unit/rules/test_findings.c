// Findings without a program: levels, kernels that have no PTX, and comparing devices.
#include "../testing.h"

#include "device/device_file.h"
#include "profile/profile.h"
#include "rules/registry.h"
#include "rules/rules.h"

static Arena arena;

static const Device *load(const char *name)
{
    Error error;
    return device_load(&arena, name, &error);
}

// The findings for one measured launch of which only the shape is known.
static Findings lint_opaque(uint32_t blocks, uint32_t threads, double measured_us)
{
    ProfileKernel kernel = {.symbol = "k", .name = "k", .module = PROFILE_NONE};
    ARRAY_PUSH(&arena, &kernel.groups,
               (ProfileGroup){.grid = {blocks, 1, 1},
                              .workload = {.launches = 1,
                                           .blocks = blocks,
                                           .block = {threads, 1, 1},
                                           .resources.registers = 32},
                              .measured_us = measured_us});
    Profile profile = {0};
    ARRAY_PUSH(&arena, &profile.kernels, kernel);
    return rules_apply(&arena, load("h100"), &profile);
}

TEST(a_trade_off_needs_a_larger_gain)
{
    assert_int_equal(finding_level(1.09, false), LEVEL_NOTE);
    assert_int_equal(finding_level(1.1, false), LEVEL_WARNING);
    assert_int_equal(finding_level(1.9, true), LEVEL_NOTE);
    assert_int_equal(finding_level(2, true), LEVEL_WARNING);
}

TEST(a_kernel_without_ptx_gets_launch_findings_from_its_measured_time)
{
    Findings findings = lint_opaque(1 << 20, 32, 632);
    assert_int_equal(findings.count, 1);
    assert_string_equal(findings.items[0].rule->name, "block-size");
    assert_true(findings.items[0].measured);
    assert_float_equal(findings.items[0].before_us, 632, 0);
    assert_contains(findings.items[0].caveat, "no PTX");

    findings = lint_opaque(8, 256, 6200);
    assert_int_equal(findings.count, 1);
    assert_string_equal(findings.items[0].rule->name, "small-grid");

    assert_int_equal(lint_opaque(1 << 17, 256, 110).count, 0);
    assert_int_equal(lint_opaque(1 << 12, 128, 5000).count, 0);
}

TEST(no_launch_gives_a_gain_that_is_not_a_number)
{
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        uint32_t blocks = 1 + test_random(&seed) % (1U << i % 24);
        uint32_t threads = 1 + test_random(&seed) % 1024;
        Findings findings = lint_opaque(blocks, threads, (double)(test_random(&seed) % 3000));
        ARRAY_EACH (finding, &findings)
            assert_true(finding->after_us > 0 && finding->after_us <= finding->before_us);
    }
}

static Findings one_finding(const char *device, double speedup)
{
    Findings findings = {0};
    ARRAY_PUSH(&arena, &findings,
               (Finding){rules_find("double-precision", &(Error){0}), finding_level(speedup, true),
                         "k", "k", .message = "slow", .help = "use float", .before_us = 100,
                         .after_us = 100 / speedup, .device = device});
    return findings;
}

TEST(portability_is_for_the_device_that_pays)
{
    const Device *devices[] = {load("a100"), load("rtx3080")};
    Findings cheap = one_finding("a100", 1.7), costly = one_finding("rtx3080", 20);
    rules_compare(&arena, devices, (Findings *[]){&cheap, &costly}, 2);
    assert_int_equal(cheap.count, 1);
    assert_int_equal(costly.count, 2);
    assert_string_equal(costly.items[1].rule->name, "portability");
    assert_string_equal(costly.items[1].help, "on a100, keep it as it is; on rtx3080, use float");

    cheap = one_finding("a100", 1.9);
    costly = one_finding("rtx3080", 2.1);
    rules_compare(&arena, devices, (Findings *[]){&cheap, &costly}, 2);
    assert_int_equal(costly.count, 1);
}

TEST(portability_keeps_what_the_source_may_still_name)
{
    const Device *devices[] = {load("a100"), load("rtx3080")};
    Findings cheap = one_finding("a100", 1.7), costly = one_finding("rtx3080", 20);
    Finding *slow = costly.items;
    slow->kernel_name = "each<{array}>";
    slow->message = slow->help = NULL;
    slow->message_phrases = phrases_copy(&arena, (Phrase[]){{"a read"}, {"", " of `{array}`"}}, 2);
    slow->help_phrases = phrases_copy(&arena, &(Phrase){"pad it", "pad `{array}`"}, 1);
    rules_compare(&arena, devices, (Findings *[]){&cheap, &costly}, 2);

    const Finding *added = &costly.items[1];
    assert_string_equal(finding_message(&arena, added),
                        "`each<{array}>` suits another device better than rtx3080: a read");
    assert_null(added->message_phrases.items[0].named);
    assert_string_equal(added->message_phrases.items[2].named, " of `{array}`");
    assert_string_equal(finding_help(&arena, added),
                        "on a100, keep it as it is; on rtx3080, pad it");
}

TEST(an_estimate_reads_as_one_line)
{
    Finding finding = {.kernel = "k", .before_us = 86, .after_us = 43, .device = "h100"};
    assert_string_equal(finding_estimate(&arena, &finding),
                        "2.0x faster kernel on h100 (86 us -> 43 us)");
}

TEST(a_rough_count_keeps_three_digits)
{
    static const struct {
        double count;
        const char *exact, *rough;
    } cases[] = {{0, "0", "0"},
                 {999.4, "999", "999"},
                 {1024, "1,024", "1,020"},
                 {999500, "999,500", "1,000,000"},
                 {16777216, "16,777,216", "16,800,000"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(finding_count(&arena, cases[i].count, false), cases[i].exact);
        assert_string_equal(finding_count(&arena, cases[i].count, true), cases[i].rough);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trade_off_needs_a_larger_gain),
        cmocka_unit_test(a_kernel_without_ptx_gets_launch_findings_from_its_measured_time),
        cmocka_unit_test(no_launch_gives_a_gain_that_is_not_a_number),
        cmocka_unit_test(portability_is_for_the_device_that_pays),
        cmocka_unit_test(portability_keeps_what_the_source_may_still_name),
        cmocka_unit_test(an_estimate_reads_as_one_line),
        cmocka_unit_test(a_rough_count_keeps_three_digits),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
