// Every option of every command, in the order that --help lists them.
#include "cli/option_table.h"

enum {
    RUN = 1 << COMMAND_RUN,
    CHECK = 1 << COMMAND_CHECK,
    FIX = 1 << COMMAND_FIX,
    TUNE = 1 << COMMAND_TUNE,
    PROBE = 1 << COMMAND_PROBE,
    REPORT = 1 << COMMAND_REPORT,
    DIFF = 1 << COMMAND_DIFF,
    OCCUPANCY = 1 << COMMAND_OCCUPANCY,
    DEVICES = 1 << COMMAND_DEVICES,
    EXPLAIN = 1 << COMMAND_EXPLAIN,
    EVERY = (1 << COMMAND_COUNT) - 1,

    ANALYSING = RUN | CHECK | FIX | TUNE,
    BUILDING = ANALYSING | OCCUPANCY,
    REPORTING = RUN | CHECK | REPORT,
};

// An ARGUMENT belongs to one invocation. A SETTING may also stand in warplint.json.
#define ARGUMENT(name, letter, value, kind, member, commands, help)                          \
    {                                                                                        \
        name, letter, value, OPTION_##kind, offsetof(Options, member), commands, false, help \
    }
#define SETTING(name, letter, value, kind, member, commands, help)                          \
    {                                                                                       \
        name, letter, value, OPTION_##kind, offsetof(Options, member), commands, true, help \
    }

// clang-format off
const Option option_table[] = {
    SETTING("device", 'd', "NAME|FILE", DEVICES, devices, TUNE | RUN | CHECK | FIX | OCCUPANCY,
            "the GPU to model (default h100); several, with commas, are compared"),
    ARGUMENT("gpu", 0, NULL, SWITCH, gpu, RUN | FIX,
             "run on the real GPU, and measure times"),
    SETTING("kernel", 'k', "PATTERN", LIST, kernels, BUILDING,
            "analyse only the kernels that match; may be repeated"),

    SETTING("nvcc", 0, "FLAGS", NVCC_WORDS, nvcc_flags, BUILDING,
            "flags for the compiler, as one quoted argument"),
    SETTING("include", 'I', "FOLDER", NVCC_FLAG, nvcc_flags, BUILDING,
            "a folder to search for headers"),
    SETTING("define", 'D', "NAME[=VALUE]", NVCC_FLAG, nvcc_flags, BUILDING,
            "a macro to define"),
    SETTING("library-path", 'L', "FOLDER", NVCC_FLAG, nvcc_flags, RUN | FIX | TUNE,
            "a folder to search for libraries"),
    SETTING("library", 'l', "NAME", NVCC_FLAG, nvcc_flags, RUN | FIX | TUNE,
            "a library to link"),
    ARGUMENT("project", 'p', "FILE", PATH, compile_commands, CHECK,
             "check the files of a compile_commands.json, each with its own flags"),

    ARGUMENT("grid", 0, "XxYxZ", SHAPE, grid, CHECK,
             "the blocks of the launch"),
    ARGUMENT("block", 0, "XxYxZ", SHAPE, block, CHECK | OCCUPANCY,
             "the threads of a block"),
    ARGUMENT("threads", 0, "N", SHAPE, block, OCCUPANCY,
             "the same as --block"),
    ARGUMENT("registers", 0, "N", COUNT, registers, OCCUPANCY,
             "registers a thread"),
    ARGUMENT("shared", 0, "BYTES", BYTES, shared_bytes, CHECK | OCCUPANCY,
             "shared memory a block, beyond what the kernel declares: 4096, 48K"),
    ARGUMENT("arg", 0, "NAME=VALUE", LIST, kernel_arguments, CHECK,
             "an argument of the kernel: n=4096, or a=@data.npy; may be repeated"),
    ARGUMENT("instantiate", 0, "NAME<...>", LIST, instantiations, CHECK,
             "a kernel template to instantiate, such as 'scale<float, 4>'"),

    ARGUMENT("write", 0, NULL, SWITCH, write, FIX,
             "apply the patch to the files too"),
    ARGUMENT("unsafe", 0, NULL, SWITCH, unsafe, FIX | TUNE,
             "also try changes that alter rounding, or rest on what this run saw"),
    SETTING("tolerance", 0, "FRACTION", FRACTION, tolerance, FIX | TUNE,
            "how far floats may differ, where rounding is accepted (default 1e-4)"),
    ARGUMENT("param", 0, "NAME=A,B,...", LIST, parameters, TUNE,
             "a macro of yours, and the values to try; may be repeated"),
    SETTING("budget", 0, "SECONDS", SECONDS, budget, TUNE,
            "how long to search (default 60)"),
    SETTING("objective", 0, "time|energy", CHOICE, objective, TUNE,
            "what to minimise (default time)"),
    ARGUMENT("exhaustive", 0, NULL, SWITCH, exhaustive, TUNE,
             "try every candidate, without pruning"),

    SETTING("caches", 0, "warm|cold", CHOICE, caches, ANALYSING,
            "whether L2 keeps its contents between launches (default warm)"),
    SETTING("fast", 0, NULL, SWITCH, fast, RUN,
            "count a sample of blocks and launches; every result is still computed"),
    ARGUMENT("skim", 0, NULL, SWITCH, skim, RUN,
             "run only a sample, for a report at any size; the program's results are wrong"),
    SETTING("no-reuse", 0, NULL, SWITCH, no_reuse, RUN | FIX | TUNE,
            "run every launch, even one that repeats another on the same input"),
    SETTING("clock", 0, "real|model", CHOICE, clock, RUN,
            "whether the program's own clocks show the card's time (default real)"),
    SETTING("jobs", 'j', "N", COUNT, jobs, ANALYSING,
            "how many cores to use (default all)"),
    SETTING("time-limit", 0, "SECONDS", SECONDS, time_limit, ANALYSING,
            "stop the program after this long, and report what ran"),
    SETTING("max-launches", 0, "N", COUNT, max_launches, RUN | FIX | TUNE,
            "stop the program after this many launches"),
    SETTING("gpus", 0, "N", COUNT, gpus, RUN | FIX,
            "how many GPUs the program sees (default 1)"),

    SETTING("format", 'f', "text|json|sarif|github|html|lines", CHOICE, format, REPORTING,
            "the form of the report (default: by the name given to -o, else text)"),
    ARGUMENT("format", 'f', "text|json", CHOICE, format, FIX | TUNE | DIFF | OCCUPANCY | DEVICES,
             "the form of the output (default: by the name given to -o, else text)"),
    ARGUMENT("output", 'o', "FILE", PATH, output, EVERY,
             "write to this file; - is standard output"),
    SETTING("color", 0, "auto|always|never", CHOICE, colour, REPORTING | DIFF,
            "colour the text (default: on a terminal, unless NO_COLOR is set)"),
    SETTING("all", 'a', NULL, SWITCH, all, REPORTING | DIFF | TUNE,
            "show notes and every kernel too"),
    SETTING("select", 0, "RULE,...", RULES, select, REPORTING | FIX,
            "use only these rules"),
    SETTING("ignore", 0, "RULE,...", RULES, ignore, REPORTING | FIX,
            "leave out these rules"),
    SETTING("baseline", 0, "FILE", PATH, baseline, REPORTING,
            "hide the findings that this baseline or JSON report already has"),
    ARGUMENT("write-baseline", 0, "FILE", PATH, write_baseline, REPORTING,
             "record the findings as known, for --baseline"),
    SETTING("fail-on", 0, "never|warning|note", CHOICE, fail_on, REPORTING,
            "exit with 1 if there is a finding of this level or above"),
    SETTING("fail-above", 0, "PERCENT", PERCENT, fail_above, DIFF,
            "exit with 1 if a kernel, or the whole program, is this much slower"),

    ARGUMENT("config", 0, "FILE|none", PATH, config, BUILDING | REPORT | DIFF,
             "the project's defaults (default: the nearest warplint.json)"),
    ARGUMENT("help", 'h', NULL, SWITCH, help, EVERY,
             "show this help"),
    {0},
};
// clang-format on
