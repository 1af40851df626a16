// Makes repairs with no run and no trial, so that tests can try hundreds for the price of one
// parse, and so that no trial hides a repair that is wrong.
//
//     make_repairs first|last SOURCE... < requests
//
// A request is a line of "kind kernel variable file line x y", with "-" for no name. Each is
// answered by a line that starts with "made", "unsafe" or "refused". The first or the last way of
// every repair that is not refused is written into the sources.
#include "fix/repairers.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/tools.h"

#include <stdio.h>

static const char *const kinds[] = {
    [REPAIR_PAD_SHARED] = "pad",        [REPAIR_LAUNCH_BOUNDS] = "bounds",
    [REPAIR_NATIVE_ATOMIC] = "atomic",  [REPAIR_WARP_SUM] = "sum",
    [REPAIR_FLOAT_MATH] = "float",      [REPAIR_FAST_MATH] = "fast",
    [REPAIR_BLOCK] = "block",           [REPAIR_GRID] = "grid",
    [REPAIR_SWAP_INDICES] = "swap",     [REPAIR_RESTRICT] = "restrict",
    [REPAIR_DROP_DEBUG_CALL] = "debug", [REPAIR_PIN_HOST] = "pin",
    [REPAIR_PREFETCH] = "prefetch"};

static Finding read_request(Arena *arena, const char *line)
{
    Strings words = text_split(arena, line, ' ');
    const char *kernel = words.items[1], *variable = words.items[2];
    uint32_t x = strtoul(words.items[5], NULL, 10), y = strtoul(words.items[6], NULL, 10);
    Finding finding = {
        .at = {path_absolute(arena, words.items[3]), strtoul(words.items[4], NULL, 10)},
        .repair = {.variable = *variable == '-' ? NULL : variable,
                   .row_bytes = x,
                   .padding_bytes = y,
                   .threads = x,
                   .blocks = y,
                   .block = {x, y, 1}}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (text_equal(kinds[kind], words.items[0]))
            finding.repair.kind = (RepairKind)kind;
    if (*kernel != '-')
        finding.kernel = arena_format(arena, "_Z%zu%s", strlen(kernel), kernel);
    finding.launched_at = finding.at;
    return finding;
}

static bool make_repairs(Arena *arena, bool takes_last, char **sources, size_t count, Error *error)
{
    const SourceUnit **units = ARENA_ARRAY(arena, const SourceUnit *, count);
    const char *toolkit = tool_cuda_root(arena, error);
    for (size_t i = 0; i < count; i++)
        if (!toolkit || !(units[i] = source_parse(
                              arena, &(SourceRequest){sources[i], .toolkit = toolkit}, error)))
            return false;
    Codebase *codebase = codebase_link(arena, units, count, false);
    Proposal all = {arena};
    for (char line[512]; fgets(line, sizeof line, stdin);) {
        Finding finding = read_request(arena, line);
        Proposals proposals;
        if (!repairers_propose(codebase, &finding, &proposals, error)) {
            printf("refused %s\n", error->message);
            continue;
        }
        const Proposal *taken = proposals.items[takes_last ? proposals.count - 1 : 0];
        printf("%s %s\n", taken->assumption ? "unsafe" : "made", taken->description);
        edit_merge(&all, taken);
    }
    ARRAY_EACH (file, &codebase->files) {
        const char *text;
        size_t size;
        if (!edit_apply(arena, &all, (*file)->path, &text, &size, error) ||
            (text && !file_write((*file)->path, text, size, error)))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    Error error = {EXIT_CANNOT, "usage: make_repairs first|last SOURCE... < requests"};
    bool made = argc > 2 && make_repairs(&arena, text_equal(argv[1], "last"), argv + 2,
                                         (size_t)argc - 2, &error);
    if (!made)
        fprintf(stderr, "%s\n", error.message);
    arena_free(&arena);
    return !made;
}
