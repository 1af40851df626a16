// Checks that docs/support.md lists the instructions as the code has them, and that malformed
// forms are refused.
#include "testing.h"

#include "exec/semantics.h"
#include "forms.h"
#include "support/file.h"
#include "support/text.h"

// Null if the text does not parse.
static const PtxListing *parse(Arena *arena, const char *text)
{
    Error error;
    PtxModule *module = ptx_module_create(arena);
    return ptx_module_add(module, text, strlen(text), &error)
               ? ptx_listing(module, ptx_function(module, NULL, "form"), &error)
               : NULL;
}

static const PtxInstruction *parse_mnemonic(Arena *arena, const char *mnemonic)
{
    const PtxListing *listing = parse(
        arena,
        arena_format(arena, ".version 8.5\n.target sm_90\n.address_size 64\n.entry form() { %s; }",
                     mnemonic));
    assert_non_null(listing);
    return listing->instructions.items[0];
}

static void check_word(Arena *arena, const char *word, bool runs, bool *listed)
{
    PtxOpcode opcode = 0;
    while (opcode < PTX_OP_UNKNOWN && !text_equal(ptx_opcodes[opcode].name, word))
        opcode++;
    listed[opcode] = true;
    if (runs) {
        assert_int_not_equal(ptx_opcodes[opcode].class, PTX_CLASS_REFUSED);
        return;
    }
    Error error;
    Semantic semantic;
    assert_false(semantic_choose(arena, parse_mnemonic(arena, word), &semantic, &error));
    assert_contains(error.message, "there is no support for");
}

TEST(the_table_lists_every_opcode_and_says_whether_it_runs)
{
    Arena arena = {0};
    Error error;
    const char *manual = file_read_text(&arena, "docs/support.md", 1 << 20, &error);
    assert_non_null(manual);
    bool listed[PTX_OPCODE_COUNT] = {0};
    Strings lines = text_split(&arena, strstr(manual, "| Instructions | Runs |"), '\n');
    for (size_t row = 2; *lines.items[row] == '|'; row++) {
        Strings cells = text_split(&arena, lines.items[row], '|');
        Strings words = text_split(&arena, cells.items[3], '`');
        for (size_t i = 1; i < words.count; i += 2)
            check_word(&arena, words.items[i], text_equal(cells.items[2], " yes "), listed);
    }
    for (PtxOpcode opcode = 0; opcode < PTX_OP_UNKNOWN; opcode++)
        if (!listed[opcode])
            fail_msg("docs/support.md does not list `%s`", ptx_opcodes[opcode].name);
    arena_free(&arena);
}

// Meanings index their operands freely, so none may be chosen for an instruction that has none.
TEST(a_form_without_its_operands_is_refused)
{
    Arena arena = {0};
    Error error;
    Strings texts = {0};
    assert_true(forms_read(&arena, FORMS_PATH, &texts, &error));
    ARRAY_EACH (text, &texts) {
        const char *start = strchr("~&@", **text) ? strchr(*text, ' ') + 1 : *text;
        Arena scratch = {0};
        const char *mnemonic = arena_copy(&scratch, start, strcspn(start, " ;"));
        Semantic semantic;
        if (semantic_choose(&scratch, parse_mnemonic(&scratch, mnemonic), &semantic, &error))
            fail_msg("`%s` was accepted with no operands", mnemonic);
        arena_free(&scratch);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_lists_every_opcode_and_says_whether_it_runs),
        cmocka_unit_test(a_form_without_its_operands_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
