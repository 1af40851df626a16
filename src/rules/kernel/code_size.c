// code-size: the code that warps go through does not fit in the instruction cache, because some
// statements were copied many times. Priced as a loop around fewer copies, or as calls of one copy.
#include "binary/sass.h"
#include "binary/user_file.h"
#include "rules/kernel/shared/sketch.h"

#include <math.h>

enum {
    LEAST_COPIES = 4,
    LEAST_BLAMED_SPAN = 128, // instructions from the first copy to the last
    MOST_UNROLLING = 8,
    LEAST_BODY = 64,        // instructions; a shorter one is taken to hide an inner loop
    LOOP_INSTRUCTIONS = 3,  // count, compare and branch
    CALL_INSTRUCTIONS = 12, // with the moves of arguments and results
};

// The copies have their constants folded in, which can be worth a fifth of the instructions.
static const double least_speedup = 1.3;

// The instructions of one statement that miss. For unrolling, a statement that is inlined in two
// places is two; for inlining, it is one.
typedef struct CopiedStatement {
    Map opcodes;           // how many there are of each
    Map callers;           // the places into which it was inlined
    uint32_t caller_count; // of those
    double copies;         // of its rarest opcode
    double bytes, misses;
    const SketchSite *first, *last;
    const PtxLocation *location;
} CopiedStatement;

typedef struct CodeSurvey {
    Map by_place, files;
    ARRAY(CopiedStatement *) all;
    CopiedStatement **of; // by the place of a site; null if it does not miss
} CodeSurvey;

static uint64_t place_key(const PtxLocation *location, bool with_callers)
{
    uint64_t key = 0;
    for (; location; location = with_callers ? location->inlined_at : NULL) {
        const uint64_t place[] = {(uintptr_t)location->file, location->line, location->column};
        key = bits_hash(place, sizeof place, key);
    }
    return key;
}

static double *opcode_count(Arena *arena, CopiedStatement *statement, const SketchSite *site)
{
    PtxOpcode opcode = site->step->instruction->opcode;
    void **slot = map_slot(arena, &statement->opcodes, &opcode, sizeof opcode);
    return *slot = *slot ? *slot : ARENA_NEW(arena, double);
}

static double site_bytes(const SketchSite *site)
{
    return SASS_BYTES * site->recorded->cost.machine.warp_instructions /
           fmax((double)site->recorded->executed.warps, 1);
}

static bool is_own(Arena *arena, CodeSurvey *survey, const char *file)
{
    const bool *known = map_get(&survey->files, file);
    if (!known) {
        bool *answer = ARENA_NEW(arena, bool);
        *answer = is_user_file(file);
        map_put(arena, &survey->files, file, answer);
        known = answer;
    }
    return *known;
}

// The innermost location in the user's own code: a library's function cannot be marked.
static const PtxLocation *own_location(Arena *arena, CodeSurvey *survey, const SketchSite *site)
{
    const PtxLocation *location = site->step->instruction->location;
    while (location && !(location->file && is_own(arena, survey, location->file)))
        location = location->inlined_at;
    return location && location->line ? location : NULL;
}

static CodeSurvey survey_of(const Sketch *sketch, bool for_inlining)
{
    Arena *arena = sketch->arena;
    CodeSurvey survey = {.of = ARENA_ARRAY(arena, CopiedStatement *, sketch->sites.count + 1)};
    ARRAY_EACH (site, &sketch->sites) {
        const PtxLocation *location = own_location(arena, &survey, site);
        if (site->cost->machine.code_misses <= 0 || !location)
            continue;
        uint64_t key = place_key(location, !for_inlining);
        void **slot = map_slot(arena, &survey.by_place, &key, sizeof key);
        CopiedStatement *statement = *slot;
        if (!statement) {
            statement = *slot = *ARRAY_PUSH(arena, &survey.all, ARENA_NEW(arena, CopiedStatement));
            *statement = (CopiedStatement){.location = location, .copies = INFINITY, .first = site};
        }
        key = for_inlining ? place_key(location->inlined_at, true) : 0;
        slot = map_slot(arena, &statement->callers, &key, sizeof key);
        statement->caller_count += !*slot;
        *slot = statement;
        ++*opcode_count(arena, statement, site);
        statement->last = site;
        statement->bytes += site_bytes(site);
        statement->misses += site->cost->machine.code_misses;
        survey.of[site - sketch->sites.items] = statement;
    }
    ARRAY_EACH (site, &sketch->sites) {
        CopiedStatement *statement = survey.of[site - sketch->sites.items];
        if (statement)
            statement->copies =
                for_inlining ? statement->caller_count
                             : fmin(statement->copies, *opcode_count(arena, statement, site));
    }
    return survey;
}

static double missing_bytes(const Sketch *sketch)
{
    double bytes = 0;
    ARRAY_EACH (site, &sketch->sites)
        bytes += site->cost->machine.code_misses > 0 ? site_bytes(site) : 0;
    return bytes;
}

static ptrdiff_t span(const CopiedStatement *statement)
{
    return statement->last - statement->first;
}

// What goes if each statement that has many copies keeps only one.
static double spare_bytes(const CodeSurvey *survey)
{
    double bytes = 0;
    ARRAY_EACH (each, &survey->all)
        if ((*each)->copies >= LEAST_COPIES)
            bytes += (*each)->bytes * (1 - 1 / (*each)->copies);
    return bytes;
}

// Blames the copies, and takes away the misses of each cache in which `bytes` now fit.
static void shrink(Sketch *sketch, const CodeSurvey *survey, double bytes)
{
    ARRAY_EACH (site, &sketch->sites) {
        if (site->cost->machine.code_misses <= 0)
            continue;
        const CopiedStatement *statement = survey->of[site - sketch->sites.items];
        Cost better = *site->cost;
        if (statement && statement->copies >= LEAST_COPIES && span(statement) >= LEAST_BLAMED_SPAN)
            site->blame = better.machine.code_misses;
        if (bytes <= sketch->device->code_near_bytes)
            better.machine.code_misses = 0;
        if (bytes <= sketch->device->code_far_bytes)
            better.machine.far_code_misses = better.machine.far_code_jumps = 0;
        sketch_replace(sketch, site, &better);
    }
}

static void add_jumps(Sketch *sketch, double times, double instructions, double branches)
{
    cost_add_instructions(&sketch->workload.cost, PIPE_INTEGER, times * instructions);
    sketch->workload.cost.machine.taken_branches += times * branches;
}

// The loop may be around the statement, or around a call that leads to it.
static const char *say_lines(const Sketch *sketch, const PtxLocation *location)
{
    const char *calls = NULL;
    Map named = {0}; // a template that calls itself is inlined at one line many times
    *map_slot(sketch->arena, &named, &location->line, sizeof location->line) = &named;
    for (const PtxLocation *call = location->inlined_at; call; call = call->inlined_at) {
        if (!text_equal(call->file, location->file))
            continue;
        void **slot = map_slot(sketch->arena, &named, &call->line, sizeof call->line);
        if (!*slot)
            calls = calls ? SAY("%s or %u", calls, call->line) : SAY("%u", call->line);
        *slot = &named;
    }
    return calls ? SAY("line %u or its call at line %s", location->line, calls)
                 : SAY("line %u", location->line);
}

// A statement in nested loops has more copies than the outermost has trips, so of those that run
// right through it, the one with the fewest tells the trips best.
static void roll_up(Sketch *sketch, const CodeSurvey *survey, const CopiedStatement *worst,
                    double bytes)
{
    double spare = spare_bytes(survey), trips = worst->copies;
    double room = fmax(sketch->device->code_near_bytes - (bytes - spare), 0) / 2;
    ARRAY_EACH (each, &survey->all)
        if ((*each)->copies >= LEAST_COPIES && (*each)->copies * room >= spare &&
            2 * span(*each) >= span(worst))
            trips = fmin(trips, (*each)->copies);
    double unrolling = exp2(floor(log2(fmin(fmax(trips * room / spare, 1), MOST_UNROLLING))));
    double runs = worst->misses * SASS_BYTES / worst->bytes;
    double rounds = fmin(trips / unrolling, spare / SASS_BYTES / LEAST_BODY);
    add_jumps(sketch, runs * rounds, LOOP_INSTRUCTIONS, 1);
    sketch->finding.message = SAY(
        "unrolling made %s copies of this statement, and the code overflows the instruction cache",
        EXACT(worst->copies));
    sketch->finding.help =
        SAY("put `#pragma unroll %.0f` on the outermost unrolled loop around %s, or write a "
            "loop if a macro or a template makes the copies; keep unrolled any loop that indexes a "
            "thread's array",
            unrolling, say_lines(sketch, worst->location));
}

static void call_instead(Sketch *sketch, const CopiedStatement *worst)
{
    double runs = worst->misses * SASS_BYTES / worst->bytes;
    add_jumps(sketch, runs * worst->copies, CALL_INSTRUCTIONS, 2);
    sketch->workload.cost.machine.calls += runs * worst->copies;
    sketch->standing = STANDING_TRADE_OFF; // calls also keep ptxas from interleaving the copies
    sketch->finding.message =
        SAY("this function is inlined in %s places, and the code overflows the instruction cache",
            EXACT(worst->copies));
    sketch->finding.help = SAY("mark the function around line %u `__noinline__`, or call it from "
                               "one loop with `#pragma unroll 1`",
                               worst->location->line);
}

static bool find_code_size(Sketch *sketch)
{
    double misses = sketch->workload.cost.machine.code_misses;
    if (misses <= 0 || !sketch->code)
        return false;
    Sketch before = *sketch;
    double bytes = missing_bytes(sketch);
    CodeSurvey survey = survey_of(sketch, false);
    bool is_inlined = false;
    if (bytes - spare_bytes(&survey) > sketch->device->code_near_bytes) {
        CodeSurvey inlined = survey_of(sketch, true);
        if ((is_inlined = spare_bytes(&inlined) > spare_bytes(&survey)))
            survey = inlined;
    }
    shrink(sketch, &survey, bytes - spare_bytes(&survey));
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    const CopiedStatement *worst = survey.of[site - sketch->sites.items];
    if (is_inlined)
        call_instead(sketch, worst);
    else
        roll_up(sketch, &survey, worst, bytes);
    sketch_require_gain(sketch, &before, least_speedup, STANDING_REMARK);
    sketch->finding.counted =
        SAY("%s of code pass through a cache of %s; about %s instructions miss it",
            text_bytes(sketch->arena, bytes),
            text_bytes(sketch->arena, sketch->device->code_near_bytes), ROUGH(misses));
    return true;
}

const Rule rule_code_size = {
    .name = "code-size",
    .summary = "unrolled or inlined code overflows the instruction cache",
    .group = GROUP_CONTROL,
    .in_kernel = find_code_size,
    .threshold = THRESHOLD_ADVICE,
};
