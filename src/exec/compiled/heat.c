// Compiling and interpreting both cost about in proportion to a formula's size, so it is worth
// compiling if it will run often enough. The blocks still to run are taken to be like those so far,
// and later launches to do half as much as the earlier ones did. A kernel that an earlier process
// ran is likely to run again, in a trial of `fix` or after an edit elsewhere, so it repays sooner.
#include "exec/compiled/heat.h"

#include "exec/compiled/library.h"
#include "exec/compiled/source.h"
#include "support/bits.h"
#include "support/map.h"
#include "support/text.h"

#include <math.h>

enum {
    // Compiling a term takes as long as it saves when this many warps run it.
    WARPS_TO_REPAY = 700000,
    // What else the compiler's time goes on, in terms.
    COMPILER_START = 50,
    FORMULA_START = 6,
    MOST_COMPILED_AT_ONCE = 4000,
    RUNS_OF_A_KNOWN_KERNEL = 3, // that are expected to share the cost
    // Instructions before the first review, which writes every formula's source.
    FIRST_REVIEW = 1 << 22,
    FIRST_REVIEW_PER_OPERATION = 1 << 13,
};

struct Heat {
    Arena *arena;
    bool is_eager;      // everything is compiled before the first block
    uint64_t work;      // the instructions in earlier launches
    uint64_t review_at; // such work
    uint64_t *warps;    // by tally: a worker's share of those in earlier launches
    bool has_formulas;  // they have been looked for
    Formulas formulas;
    unsigned runs; // that will use what this one compiles
    CacheKey key;  // of the kernel's next library
};

bool heat_begin(Arena *arena, ExecKernel *kernel, Error *error)
{
    const char *when = getenv("WARPLINT_COMPILE");
    Heat *heat = kernel->heat = ARENA_NEW(arena, Heat);
    *heat = (Heat){arena, text_equal(when, "always"),
                   .warps = ARENA_ARRAY(arena, uint64_t, kernel->tallies.count)};
    if (text_equal(when, "never"))
        heat->review_at = UINT64_MAX;
    else if (!when || !*when)
        heat->review_at = MAX(FIRST_REVIEW, FIRST_REVIEW_PER_OPERATION * kernel->code.count);
    else if (!heat->is_eager)
        return error_set(error, "WARPLINT_COMPILE is `%s`, not always or never", when);
    return true;
}

static void settle(Team *team, const Op *op, const uint32_t (*doubts)[WARP_SIZE])
{
    const ExecKernel *kernel = team->worker->run->kernel;
    const Formulas *formulas = &kernel->heat->formulas;
    size_t before =
        ARRAY_COUNT_LEADING(formula, formulas, kernel->code.items + formula->first < op);
    formula_settle(team, &formulas->items[before], doubts);
}

static void install(ExecKernel *kernel, const CodeLibrary *library)
{
    Heat *heat = kernel->heat;
    ARRAY_EACH (formula, &heat->formulas) {
        Handler *compiled = formula->interpreted ? NULL : library_handler(library, formula);
        formula->is_tried |= compiled != NULL;
        if (compiled && library_vectorised(library, formula))
            formula_install(heat->arena, kernel, formula, compiled);
    }
    cache_key_add(&heat->key, "next");
}

// Looks in the cache for the empty entry that an earlier process left, and leaves it if none did.
static bool is_known(Arena *scratch, CacheKey key)
{
    cache_key_add(&key, "known");
    if (cache_load(scratch, &key, &(CacheEntry){0}))
        return true;
    cache_store(&key, &(CacheEntry){{""}});
    return false;
}

static void find_formulas(Arena *scratch, ExecKernel *kernel)
{
    Heat *heat = kernel->heat;
    heat->has_formulas = true;
    heat->formulas = formulas_find(heat->arena, kernel);
    source_write(heat->arena, kernel, &heat->formulas);
    heat->key = library_key(kernel->set, &heat->formulas);
    heat->runs = is_known(scratch, heat->key) ? RUNS_OF_A_KNOWN_KERNEL : 1;
    for (CodeLibrary kept; (kept = library_from_cache(scratch, &heat->key, settle)).handle;)
        install(kernel, &kept);
}

static uint64_t warps_so_far(const Worker *worker, const Formula *formula)
{
    return worker->run->kernel->heat->warps[formula->tally] + worker->tallies[formula->tally].warps;
}

// The time that compiling would save, in the unit of COMPILER_START. Other workers go on with this
// launch meanwhile, so all its blocks count, but only one worker's share of later launches.
static double saving(const Worker *worker, const Formula *formula, uint64_t blocks)
{
    const ExecRun *run = worker->run;
    double per_block = (double)worker->tallies[formula->tally].warps / (double)(blocks + 1);
    uint64_t left = run->block_count - MIN(run->block_count, (blocks + 1) * run->jobs);
    double warps = per_block * (double)left + (double)warps_so_far(worker, formula) / 2;
    const Heat *heat = run->kernel->heat;
    return heat->is_eager ? INFINITY : heat->runs * warps / WARPS_TO_REPAY * formula->size;
}

// Returns whether more may be worth compiling. Formulas that nearly repay it go along with the
// rest, so that the compiler is seldom started twice.
static bool compile_hottest(Arena *scratch, const Worker *worker, uint64_t blocks)
{
    ExecKernel *kernel = worker->run->kernel;
    Heat *heat = kernel->heat;
    ARRAY(Formula *) chosen = {0};
    double cost = COMPILER_START, saved = 0;
    ARRAY_EACH (formula, &heat->formulas) {
        double own_cost = FORMULA_START + formula->size, own = saving(worker, formula, blocks);
        if (formula->is_tried || own < own_cost / 3 || cost >= MOST_COMPILED_AT_ONCE)
            continue;
        ARRAY_PUSH(scratch, &chosen, formula);
        cost += own_cost;
        saved += own;
    }
    if (saved < cost)
        return false;
    Text sources = {scratch};
    Map written = {0};
    ARRAY_EACH (formula, &chosen) {
        if (!map_get(&written, (*formula)->name))
            text_add(&sources, (*formula)->source);
        map_put(scratch, &written, (*formula)->name, *formula);
        (*formula)->is_tried = true;
    }
    CodeLibrary library = library_compile(scratch, kernel->set, text_string(&sources), &heat->key,
                                          worker->run->launch->stop, settle);
    if (library.handle)
        install(kernel, &library);
    return library.handle && cost >= MOST_COMPILED_AT_ONCE;
}

static void review(const Worker *worker, uint64_t blocks)
{
    ExecKernel *kernel = worker->run->kernel;
    if (!library_is_safe_here())
        return;
    Arena scratch = {0};
    if (!kernel->heat->has_formulas)
        find_formulas(&scratch, kernel);
    while (compile_hottest(&scratch, worker, blocks))
        continue;
    arena_free(&scratch);
    // On data that is full of NaNs, say, a formula would be run twice.
    ARRAY_EACH (formula, &kernel->heat->formulas)
        if (formula->settled > warps_so_far(worker, formula) / 8 && !kernel->heat->is_eager)
            formula_uninstall(kernel, formula);
}

static unsigned workers_in(const ExecRun *run)
{
    return run->has_helpers ? run->jobs : 1;
}

// All workers' work counts, so that code that is in the cache is found as soon as with one.
uint64_t heat_review(Worker *worker, uint64_t work, uint64_t blocks)
{
    Heat *heat = worker->run->kernel->heat;
    unsigned workers = workers_in(worker->run);
    uint64_t total = heat->work + work * workers;
    if (total >= heat->review_at) {
        review(worker, blocks);
        heat->review_at = total + total / 4 + FIRST_REVIEW;
    }
    return (heat->review_at - heat->work) / workers;
}

void heat_end_launch(const ExecRun *run)
{
    const ExecKernel *kernel = run->kernel;
    kernel->heat->work += run->work;
    for (size_t i = 0; i < kernel->tallies.count; i++)
        kernel->heat->warps[i] += kernel->totals[i].warps / workers_in(run);
}
