// Writes the text of --help, wrapped to 80 columns.
#include "cli/usage.h"

#include "cli/option_table.h"
#include "support/bits.h"

#include <string.h>

enum { WIDTH = 80, OPTION_COLUMN = 28 };

const char *const usage_exit_codes[USAGE_EXIT_CODES] = {
    [EXIT_DONE] = "done",
    [EXIT_GATE] = "a --fail-on or --fail-above gate tripped",
    [EXIT_CANNOT] = "warplint could not do the job: usage, a failed build, something unsupported",
    [EXIT_PROGRAM] = "the program failed, faulted or ran past --time-limit",
};

// Adds a paragraph to a line that has reached the column `indent`, and wraps it to there.
static void add_wrapped(Text *text, const char *paragraph, int indent)
{
    Strings words = text_split(text->arena, paragraph, ' ');
    int column = indent;
    ARRAY_EACH (word, &words) {
        int size = (int)strlen(*word);
        if (column > indent && column + 1 + size > WIDTH) {
            text_addf(text, "\n%*s", indent, "");
            column = indent;
        }
        text_addf(text, "%s%s", column > indent ? " " : "", *word);
        column += size + (column > indent);
    }
    text_add(text, "\n");
}

static void add_option(Text *text, const Option *option)
{
    const char *letter = option->letter ? arena_format(text->arena, "-%c,", option->letter) : "";
    const char *form = arena_format(text->arena, "  %-3s --%s %s", letter, option->name,
                                    option->value ? option->value : "");
    if (strlen(form) < OPTION_COLUMN)
        text_addf(text, "%-*s", OPTION_COLUMN, form);
    else
        text_addf(text, "%s\n%*s", form, OPTION_COLUMN, "");
    add_wrapped(text, option->help, OPTION_COLUMN);
}

static void add_examples(Text *text, const char *examples)
{
    Strings lines = text_split(text->arena, examples, '\n');
    int widest = 0;
    ARRAY_EACH (line, &lines)
        widest = MAX(widest, (int)strcspn(*line, "\t"));
    text_add(text, "\nExamples:\n");
    ARRAY_EACH (line, &lines) {
        int size = (int)strcspn(*line, "\t");
        text_addf(text, "  warplint %-*.*s  # %s\n", widest, size, *line, *line + size + 1);
    }
}

void usage_of_command(Text *text, CommandId id)
{
    const Command *command = &commands[id];
    text_addf(text, "warplint %s: %s\n\n", command->name, command->summary);
    Strings forms = text_split(text->arena, command->operands, '\n');
    ARRAY_EACH (form, &forms)
        text_addf(text, "%-6s warplint %s [OPTIONS]%s%s\n", form == forms.items ? "Usage:" : "",
                  command->name, **form ? " " : "", *form);
    text_add(text, "\n");
    add_wrapped(text, command->details, 0);
    text_add(text, "\nOptions:\n");
    for (const Option *option = option_table; option->name; option++)
        if (option_is_for(option, id))
            add_option(text, option);
    add_examples(text, command->examples);
}

void usage_overview(Text *text)
{
    text_add(text, "warplint: " USAGE_SUMMARY "\n\n"
                   "Usage: warplint COMMAND [OPTIONS] ...\n"
                   "       warplint --version\n\nCommands:\n");
    for (CommandId id = 0; id < COMMAND_COUNT; id++)
        text_addf(text, "  %-10s %s\n", commands[id].name, commands[id].summary);
    add_examples(text, "run app.cu\tthe main job\n"
                       "fix app.cu\ta patch, tried on this input\n"
                       "run --help\ta command's options and examples");
    text_add(text, "\nExit codes:\n");
    for (int code = 0; code < USAGE_EXIT_CODES; code++)
        text_addf(text, "  %d  %s\n", code, usage_exit_codes[code]);
}
