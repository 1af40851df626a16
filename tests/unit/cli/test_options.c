#include "testing.h"

#include "cli/command_table.h"
#include "cli/config.h"
#include "cli/parse.h"
#include "support/json.h"

static Arena arena;
static Error error;

// Words are parted by '|', so that one may hold a space.
static bool parse(CommandId command, const char *line, Options *options)
{
    Strings words = text_split(&arena, line, '|');
    return options_parse(&arena, command, &words, options, &error);
}

static const char *joined(const Strings *strings)
{
    return text_join(&arena, strings, "|");
}

TEST(every_form_of_option_is_read)
{
    Options options;
    assert_true(
        parse(COMMAND_RUN,
              "a.cu|--device=a100, t4|-j2|b.cu|-Iinc|-D|N=4|--nvcc|-O2 '-DA=b c'|--caches|cold|"
              "--time-limit|1.5m|-o|r.html|--|--all|x",
              &options));
    assert_string_equal(joined(&options.inputs), "a.cu|b.cu");
    assert_string_equal(joined(&options.arguments), "--all|x");
    assert_string_equal(joined(&options.devices), "a100|t4");
    assert_string_equal(joined(&options.nvcc_flags), "-Iinc|-DN=4|-O2|-DA=b c");
    assert_true(options.jobs == 2 && options.time_limit == 90 && !options.all);
    assert_true(options.caches == CACHES_OPTION_COLD && options.format == FORMAT_HTML);

    assert_true(
        parse(COMMAND_CHECK, "--grid|4,5,6|--block|32x8|--shared|48K|-f|json|-o|r.html", &options));
    assert_true(options.grid.z == 6 && options.block.y == 8 && options.block.z == 1);
    assert_true(options.shared_bytes == 49152 && options.format == FORMAT_JSON);
    assert_string_equal(joined(&options.devices), "h100");
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"--devcie|t4", "did you mean --device?"},
        {"-device|t4", "did you mean --device?"},
        {"--write", "not an option of `check`, only of: fix"},
        {"-O3", "--nvcc \"-O3\""},
        {"-arch=sm_90", "--nvcc \"-arch=sm_90\""},
        {"--jobs", "--jobs needs a value"},
        {"--jobs|0", "a whole number above zero"},
        {"--jobs|1.5", "a whole number above zero"},
        {"--time-limit|nan", "a time in seconds"},
        {"--all=yes", "takes no value"},
        {"--format|jsno", "did you mean json?"},
        {"--ignore|bank-conflicts", "did you mean `bank-conflict`?"},
        {"--block|32x", "one to three sizes"},
        {"--block|1x2x3x4", "one to three sizes"},
        {"--block|0", "one to three sizes"},
        {"--output=", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(parse(COMMAND_CHECK, cases[i][0], &(Options){0}));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(no_command_has_two_options_of_one_name)
{
    for (const Option *a = option_table; a->name; a++)
        for (const Option *b = a + 1; b->name; b++)
            if (a->commands & b->commands)
                assert_false(text_equal(a->name, b->name) || (a->letter && a->letter == b->letter));
}

static bool configure(const char *text, Options *options)
{
    json_t *json = json_parse(text, strlen(text), "warplint.json", &error);
    bool done =
        json && config_apply_json(&arena, json, "/top", &(GivenOptions){0}, options, &error);
    json_decref(json);
    return done;
}

TEST(settings_are_options)
{
    Options options = {COMMAND_RUN};
    assert_true(
        configure("{\"schema\": 1, \"device\": [\"t4\", \"mine.json\"], \"jobs\": 3, \"all\": true,"
                  "\"include\": \"inc\", \"baseline\": \"b.json\", \"budget\": 5}",
                  &options));
    assert_string_equal(joined(&options.devices), "t4|/top/mine.json");
    assert_string_equal(joined(&options.nvcc_flags), "-I/top/inc");
    assert_string_equal(options.baseline, "/top/b.json");
    assert_true(options.jobs == 3 && options.all);
    assert_true(options.budget == 0); // it is not for `run`

    options = (Options){COMMAND_RUN};
    assert_true(configure("{\"device\": \"t4, cards/a.json,b.json\"}", &options));
    assert_string_equal(joined(&options.devices), "t4|/top/cards/a.json|/top/b.json");
}

TEST(bad_settings_are_refused_for_any_command)
{
    static const char *const cases[][2] = {
        {"[]", "expected an object"},
        {"{\"fail_on\": \"note\"}", "did you mean \"fail-on\"?"},
        {"{\"write\": true}", "unknown key \"write\""},
        {"{\"budget\": \"soon\"}", "budget: expected a time"},
        {"{\"all\": \"yes\"}", "all: expected true or false"},
        {"{\"jobs\": [1]}", "jobs: expected N"},
        {"{\"schema\": 2}", "version 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(configure(cases[i][0], &(Options){COMMAND_RUN}));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_option_is_read),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(no_command_has_two_options_of_one_name),
        cmocka_unit_test(settings_are_options),
        cmocka_unit_test(bad_settings_are_refused_for_any_command),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
