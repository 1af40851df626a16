// Finds the command, parses its options, runs it, and is the one place that prints an error.
#include "cli/help.h"
#include "cli/output.h"
#include "report/terminal.h"

#include <stdio.h>

static bool dispatch(Arena *arena, const char *name, const Strings *words, Error *error)
{
    if (text_equal(name, "--version") || text_equal(name, "-V"))
        return output_print(stdout, "warplint " WARPLINT_VERSION "\n", error);
    if (text_equal(name, "--help") || text_equal(name, "-h"))
        name = "help";
    const Command *command = command_find(name, error);
    Options options;
    if (!command || !options_parse(arena, (CommandId)(command - commands), words, &options, error))
        return false;
    if (options.help) {
        Text text = {arena};
        help_command(&text, options.command);
        return output_print(stdout, text.bytes, error);
    }
    return output_check(arena, &options, error) && command->run(arena, &options, error);
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    Error error = {EXIT_CANNOT};
    Strings words = {0};
    for (int i = 2; i < argc; i++)
        ARRAY_PUSH(&arena, &words, argv[i]);

    Text complaint = {&arena};
    if (argc < 2)
        help_overview(&complaint);
    else if (dispatch(&arena, argv[1], &words, &error))
        error.code = EXIT_DONE;
    else if (*error.message)
        text_addf(&complaint, "warplint: %s%s\n",
                  error.code == EXIT_GATE ? "" : "error: ", terminal_safe(&arena, error.message));
    fputs(text_string(&complaint), stderr);
    arena_free(&arena);
    return (int)error.code;
}
