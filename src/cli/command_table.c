// A row for each command, with the words that --help and the man page show.
#include "cli/command_table.h"

#include "support/file.h"

#include <string.h>

// clang-format off
const Command commands[COMMAND_COUNT] = {
    [COMMAND_RUN] = {
        .name = "run",
        .operands = "SOURCE... [-- ARGS]\nPROGRAM [-- ARGS]\n-- COMMAND...",
        .most_operands = SIZE_MAX,
        .runs_program = true,
        .summary = "run a CUDA program on the CPU, and report its slow lines",
        .details = "Builds the sources with nvcc, runs the program on the CPU, and counts what the "
                   "GPU would count. A prebuilt program, or a command that starts some, must be "
                   "linked with -cudart shared and built with -lineinfo. The program keeps its "
                   "input and output; the report goes to standard error, or to -o.",
        .examples = "run saxpy.cu -- 1000000\tbuild, run with an argument, report\n"
                    "run *.cu -Iinclude --nvcc \"-O2\"\tseveral sources, with flags\n"
                    "run --skim ./app\ta report in about a minute, at any size\n"
                    "run app.cu -o report.html\ta page to read in a browser\n"
                    "run app.cu --device a100,rtx3080\ttwo cards side by side\n"
                    "run --fail-on warning -- ctest\tgate a whole test suite\n"
                    "run --gpu -- python train.py\tmeasure on the real GPU",
    },
    [COMMAND_CHECK] = {
        .name = "check",
        .operands = "FILE...\n-p compile_commands.json",
        .most_operands = SIZE_MAX,
        .summary = "analyse kernels that have no host program",
        .details = "Takes CUDA source, PTX, OpenCL C or a cubin. With no launch given, it infers "
                   "one, makes up the data, and says what it assumed. State a launch with options, "
                   "or with a `// warplint: launch ...` comment above the kernel.",
        .examples = "check kernels.cu\tevery kernel, launches inferred\n"
                    "check k.cu -k blur --block 32x8 --arg n=4096\tone kernel, as you launch it\n"
                    "check -p build/compile_commands.json\ta whole project",
    },
    [COMMAND_FIX] = {
        .name = "fix",
        .operands = "SOURCE... [-- ARGS]",
        .most_operands = SIZE_MAX,
        .runs_program = true,
        .summary = "repair the source, and try each repair",
        .details = "A repair is made only if every use of what it changes is understood. It is "
                   "then built and run in a scratch copy, and kept only if the results are "
                   "unchanged and the program is faster. That trial covers the one input that "
                   "you give, so review the patch. Prints a unified diff.",
        .examples = "fix app.cu > repairs.patch\ta patch for git apply\n"
                    "fix app.cu --unsafe --write\tallow other rounding; edit in place\n"
                    "fix app.cu --gpu\tmeasure each gain on the GPU",
    },
    [COMMAND_TUNE] = {
        .name = "tune",
        .operands = "SOURCE... [-- ARGS]\nPROGRAM [-- ARGS]",
        .most_operands = SIZE_MAX,
        .runs_program = true,
        .summary = "search launch shapes and build options on the GPU",
        .details = "Captures the launches of the slowest kernels and replays them with other "
                   "block shapes, register caps and options. A variant counts only if its outputs "
                   "match. Needs a GPU, and no harness.",
        .examples = "tune app.cu\tthe slowest kernels\n"
                    "tune app.cu -k matmul --param TILE=8,16,32\tsearch a macro of yours too\n"
                    "tune app.cu --objective energy\tthe fewest joules",
    },
    [COMMAND_PROBE] = {
        .name = "probe",
        .operands = "",
        .summary = "measure this GPU, and write its device file",
        .details = "Measures bandwidths, latencies and rates, so that --device can model this card "
                   "on any machine.",
        .examples = "probe -o mine.json\tthen: run app.cu --device mine.json",
    },
    [COMMAND_REPORT] = {
        .name = "report",
        .operands = "FILE.json...",
        .most_operands = SIZE_MAX,
        .summary = "render or merge saved reports",
        .details = "Reads reports saved with --format json. They hold the source that they quote, "
                   "so this works on any machine. Several are merged into one.",
        .examples = "report saved.json -o saved.html\tthe same report as a page\n"
                    "report shard-*.json --fail-on warning\tone verdict for a suite",
    },
    [COMMAND_DIFF] = {
        .name = "diff",
        .operands = "OLD.json NEW.json",
        .most_operands = 2,
        .summary = "show what got slower between two saved reports, and why",
        .details = "Compares the time of each kernel and of the whole program, and names the "
                   "counters and findings that changed. Estimates are the same every time, so "
                   "this is a regression test that needs no GPU.",
        .examples = "diff main.json branch.json --fail-above 5%\texit with 1 on a regression",
    },
    [COMMAND_OCCUPANCY] = {
        .name = "occupancy",
        .operands = "--block N [--registers N] [--shared BYTES]\nFILE [--kernel PATTERN] [--block N]",
        .most_operands = SIZE_MAX,
        .summary = "how many blocks fit on a multiprocessor, and what limits them",
        .details = "Works from plain numbers or from a kernel. Names the limiter and the next "
                   "step, and charts occupancy against registers, block size and shared memory.",
        .examples = "occupancy -d a100 --block 128 --registers 96\tfrom numbers\n"
                    "occupancy k.cu -k blur --block 256\tfrom a kernel",
    },
    [COMMAND_DEVICES] = {
        .name = "devices",
        .operands = "[NAME|FILE]",
        .most_operands = 1,
        .summary = "list the GPUs that can be modelled, or show one",
        .details = "With a name, shows each figure of that device and where it comes from.",
        .examples = "devices\tthe list\n"
                    "devices rtx4090\tone card's figures",
    },
    [COMMAND_EXPLAIN] = {
        .name = "explain",
        .operands = "[RULE]",
        .most_operands = 1,
        .summary = "list the rules, or show the page of one",
        .details = "A rule's page says what it finds, why that costs time, how to repair it and "
                   "when to ignore it.",
        .examples = "explain\tthe list\n"
                    "explain bank-conflict\tone rule's page",
    },
    [COMMAND_HELP] = {
        .name = "help",
        .operands = "[COMMAND]\nman|bash|zsh|fish",
        .most_operands = 1,
        .summary = "show help, the man page or a shell's completion script",
        .details = "With the name of a command, shows its options and examples.",
        .examples = "help run\tthe same as run --help\n"
                    "help bash > ~/.warplint.bash\tcompletion, to source from .bashrc",
    },
};
// clang-format on

const Command *command_find(const char *name, Error *error)
{
    const char *names[COMMAND_COUNT];
    for (CommandId id = 0; id < COMMAND_COUNT; id++) {
        names[id] = commands[id].name;
        if (text_equal(names[id], name))
            return &commands[id];
    }
    const char *meant = text_closest(name, names, COMMAND_COUNT);
    if (file_exists(name) && (!meant || strchr(name, '.')))
        error_set(error, "a command comes first; did you mean `warplint run %s`?", name);
    else if (meant)
        error_set(error, "unknown command \"%s\"; did you mean `warplint %s`?", name, meant);
    else
        error_set(error, "unknown command \"%s\"; `warplint --help` lists them", name);
    return NULL;
}
