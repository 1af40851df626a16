// Writes the man page, in roff.
#include "cli/man_page.h"

#include "cli/option_table.h"
#include "cli/usage.h"
#include "support/bits.h"

static const char *const environment[][2] = {
    {"NO_COLOR", "Turns colour off."},
    {"CUDA_HOME, CUDA_PATH", "Where the CUDA toolkit is, if nvcc is not on PATH."},
    {"WARPLINT_NVCC, WARPLINT_PTXAS, WARPLINT_CLANG, WARPLINT_GCC", "The compilers to use."},
    {"WARPLINT_LIBCLANG", "The libclang to use for exact carets and for fix, or none."},
    {"XDG_CACHE_HOME", "Builds are cached in its warplint folder."},
};

static const char *roff(Arena *arena, const char *words)
{
    Text text = {arena};
    text_add(&text, "\\&"); // a line that starts with a stop or a quote is a request
    for (const char *at = words; *at; at++)
        if (*at == '-')
            text_add(&text, "\\-");
        else if (*at == '\'')
            text_add(&text, "\\(aq");
        else if (*at != '`')
            text_add_bytes(&text, at, 1);
    return text.bytes;
}

static void add_entry(Text *text, const char *term, const char *meaning)
{
    text_addf(text, ".TP\n\\fB%s\\fR\n%s\n", roff(text->arena, term), roff(text->arena, meaning));
}

static void add_command(Text *text, const Command *command)
{
    Arena *arena = text->arena;
    text_addf(text, ".SS %s: %s\n.nf\n", command->name, command->summary);
    Strings forms = text_split(arena, command->operands, '\n');
    ARRAY_EACH (form, &forms)
        text_addf(text, "\\fBwarplint %s\\fR %s\n", command->name, roff(arena, *form));
    text_addf(text, ".fi\n.PP\n%s\n", roff(arena, command->details));
    Strings examples = text_split(arena, command->examples, '\n');
    ARRAY_EACH (example, &examples) {
        Strings parts = text_split(arena, *example, '\t');
        add_entry(text, arena_format(arena, "warplint %s", parts.items[0]), parts.items[1]);
    }
}

static void add_option(Text *text, const Option *option)
{
    Arena *arena = text->arena;
    Strings users = {0};
    for (CommandId id = 0; id < COMMAND_COUNT; id++)
        if (option_is_for(option, id))
            ARRAY_PUSH(arena, &users, commands[id].name);
    const char *letter = option->letter ? arena_format(arena, "-%c, ", option->letter) : "";
    add_entry(
        text,
        arena_format(arena, "%s--%s %s", letter, option->name, option->value ? option->value : ""),
        option->help);
    text_addf(text, ".br\nFor: %s.%s\n", text_join(arena, &users, ", "),
              option->is_setting ? " Also a key of warplint.json." : "");
}

void man_page_write(Text *text)
{
    text_add(text, ".TH WARPLINT 1 \"\" \"warplint " WARPLINT_VERSION "\" \"User Commands\"\n"
                   ".nh\n.ad l\n"
                   ".SH NAME\nwarplint \\- " USAGE_SUMMARY "\n"
                   ".SH SYNOPSIS\n\\fBwarplint\\fR COMMAND [OPTIONS] ...\n"
                   ".SH DESCRIPTION\n"
                   "warplint runs an unmodified CUDA program on the CPU, warp by warp, and counts "
                   "what the hardware would count. It reports which line is slow, what that costs, "
                   "and how to repair it. Each figure says whether it is counted, estimated or "
                   "measured.\n"
                   ".SH COMMANDS\n");
    for (CommandId id = 0; id < COMMAND_COUNT; id++)
        add_command(text, &commands[id]);
    text_add(text, ".SH OPTIONS\n");
    for (const Option *option = option_table; option->name; option++)
        add_option(text, option);
    text_add(text, ".SH EXIT STATUS\n");
    for (int code = 0; code < USAGE_EXIT_CODES; code++)
        add_entry(text, arena_format(text->arena, "%d", code), usage_exit_codes[code]);
    text_add(text, ".SH ENVIRONMENT\n");
    for (size_t i = 0; i < COUNT_OF(environment); i++)
        add_entry(text, environment[i][0], environment[i][1]);
    text_add(text, ".SH FILES\n");
    add_entry(text, "warplint.json",
              "A project's defaults, found in the current folder or above it. Its keys are the "
              "long names of options.");
    text_add(text, ".SH SEE ALSO\n\\fBnvcc\\fR(1), and the manual in share/doc/warplint.\n");
}
