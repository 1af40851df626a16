// Options: the parsed command line, which every command is given. One table (option_table.c)
// defines every option, and drives parsing, warplint.json, --help, the man page and shell
// completion. To add an option, add a member here and a row there.
#pragma once

#include "report/format.h"
#include "support/dim3.h"
#include "support/error.h"
#include "support/text.h"

typedef enum CommandId {
    COMMAND_RUN,
    COMMAND_CHECK,
    COMMAND_FIX,
    COMMAND_TUNE,
    COMMAND_PROBE,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_OCCUPANCY,
    COMMAND_DEVICES,
    COMMAND_EXPLAIN,
    COMMAND_HELP,
    COMMAND_COUNT
} CommandId;

// An option with a fixed set of words is an enum in the order of those words.
typedef enum Colour { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER } Colour;
typedef enum FailOn { FAIL_ON_NEVER, FAIL_ON_WARNING, FAIL_ON_NOTE } FailOn;
typedef enum CachesOption { CACHES_OPTION_WARM, CACHES_OPTION_COLD } CachesOption;
typedef enum ClockOption { CLOCK_OPTION_REAL, CLOCK_OPTION_MODEL } ClockOption;
typedef enum ObjectiveOption { OBJECTIVE_OPTION_TIME, OBJECTIVE_OPTION_ENERGY } ObjectiveOption;

// What was not given is zero, unless a default is named.
typedef struct Options {
    CommandId command;
    Strings inputs;    // the operands before `--`
    Strings arguments; // all after `--`; with no inputs, the command to run

    // What to analyse, and how
    Strings devices;             // names or files, split at commas; just "h100" by default
    bool has_devices;            // whether the user chose them
    Strings nvcc_flags;          // the words of --nvcc, and each -I, -D, -L and -l
    Strings kernels;             // each --kernel pattern
    const char *kernel_patterns; // those patterns, a line each; null for every kernel
    bool gpu, fast, skim;
    bool no_reuse;
    CachesOption caches;
    ClockOption clock;
    uint64_t jobs; // 0 is every core
    uint64_t gpus; // how many the program sees
    uint64_t max_launches;
    double time_limit; // seconds

    // The report
    Format format; // by default from the name of `output`, else text
    const char *output;
    Colour colour;
    bool all;
    FailOn fail_on;
    Strings select, ignore; // rule names, already checked
    const char *baseline, *write_baseline;
    const char *config; // the warplint.json in use, or "none"

    // check and occupancy
    const char *compile_commands; // -p
    Dim3 grid, block;
    uint64_t shared_bytes, registers;
    Strings kernel_arguments; // each --arg NAME=VALUE
    Strings instantiations;   // each --instantiate 'name<float, 32>'

    // fix and tune
    bool write, unsafe, exhaustive;
    double tolerance;   // see support/tolerance.h; 1e-4 by default
    Strings parameters; // each --param NAME=A,B,C
    double budget;      // seconds; 60 by default
    ObjectiveOption objective;

    // diff
    double fail_above; // percent; negative by default, for no gate

    bool help;
} Options;
