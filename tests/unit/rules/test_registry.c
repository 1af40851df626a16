// The list of rules against the files in the tree, so that a slip in adding a rule is named.
#include "testing.h"

#include "rules/registry.h"
#include "support/file.h"
#include "support/text.h"

#include <glob.h>

static Arena arena;

// The name of the rule that a file such as kernel/bank_conflict.c is for.
static const char *name_of(const char *path)
{
    const char *file = path_name(path);
    Strings words = text_split(&arena, arena_copy(&arena, file, strlen(file) - 2), '_');
    return text_join(&arena, &words, "-");
}

static size_t check_folder(const char *pattern, bool is_kernel)
{
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    size_t count = files.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        const Rule *rule = rules_find(name_of(files.gl_pathv[i]), &(Error){0});
        if (!rule || is_kernel != (rule->in_kernel != NULL))
            fail_msg("rule_list.def has no rule of the name and kind of %s", files.gl_pathv[i]);
    }
    globfree(&files);
    return count;
}

TEST(each_rule_is_one_file_with_its_name)
{
    assert_int_equal(check_folder("src/rules/kernel/*.c", true) +
                         check_folder("src/rules/program/*.c", false),
                     all_rules.count);
}

TEST(each_rule_has_a_summary_and_one_function)
{
    ARRAY_EACH (entry, &all_rules) {
        const Rule *rule = *entry;
        int functions =
            !!rule->in_kernel + !!rule->in_log + !!rule->in_profile + !!rule->across_devices;
        if (!rule->summary || functions != 1)
            fail_msg("%s needs a summary and exactly one function", rule->name);
    }
}

TEST(a_rule_with_no_place_is_listed_last_in_its_group)
{
    const Rule added = {"a-new-rule", .group = GROUP_MEMORY};
    assert_true(rule_compare(rules_find("register-spill", &(Error){0}), &added) < 0);
    assert_true(rule_compare(&added, rules_find("double-promotion", &(Error){0})) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_is_one_file_with_its_name),
        cmocka_unit_test(each_rule_has_a_summary_and_one_function),
        cmocka_unit_test(a_rule_with_no_place_is_listed_last_in_its_group),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
