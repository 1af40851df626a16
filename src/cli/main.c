// warplint's entry point. It finds the command, parses its options, and runs it under the guardian
// (process/guardian.h). This is the one place that prints an error.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "cli/usage.h"
#include "process/child.h"
#include "process/guardian.h"
#include "process/interrupt.h"
#include "process/watchdog.h"
#include "report/terminal.h"
#include "toolchain/cache.h"

#include <stdio.h>

// Added to a compiler's time limit, so that a limit which suits a quick program still lets it be
// built.
enum { EXTRA_BUILD_SECONDS = 20 };

static CommandFunction *const functions[COMMAND_COUNT] = {
    [COMMAND_RUN] = command_run,         [COMMAND_CHECK] = command_check,
    [COMMAND_FIX] = command_fix,         [COMMAND_TUNE] = command_tune,
    [COMMAND_PROBE] = command_probe,     [COMMAND_REPORT] = command_report,
    [COMMAND_DIFF] = command_diff,       [COMMAND_OCCUPANCY] = command_occupancy,
    [COMMAND_DEVICES] = command_devices, [COMMAND_EXPLAIN] = command_explain,
    [COMMAND_HELP] = command_help,
};

static bool run_guarded(Arena *arena, const Command *command, const Options *options, Error *error)
{
    double limit = options->time_limit;
    double tool_limit = limit && command->runs_program ? limit + EXTRA_BUILD_SECONDS : limit;
    if (!watchdog_start(limit, tool_limit, error) || !guardian_start(error))
        return false;
    if (functions[options->command](arena, options, error))
        return true;
    if (error->code == EXIT_CANNOT && (interrupt_has_come() || process_tool_was_late()))
        error->code = EXIT_PROGRAM;
    return false;
}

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
        usage_of_command(&text, options.command);
        return output_print(stdout, text.bytes, error);
    }
    return output_check(arena, &options, error) && run_guarded(arena, command, &options, error);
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
        usage_overview(&complaint);
    else if (dispatch(&arena, argv[1], &words, &error))
        error.code = EXIT_DONE;
    else if (*error.message)
        text_addf(&complaint, "warplint: %s%s\n",
                  error.code == EXIT_GATE ? "" : "error: ", terminal_safe(&arena, error.message));
    if (cache_problem())
        fprintf(stderr, "warplint: note: %s\n", terminal_safe(&arena, cache_problem()));
    fputs(text_string(&complaint), stderr);
    arena_free(&arena);
    return (int)error.code;
}
