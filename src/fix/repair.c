// The table of repairs, and the look-ups that they share.
#include "fix/repair.h"

#include "source/mentions.h"
#include "source/numbers.h"
#include "support/bits.h"
#include "support/text.h"

#include <string.h>

// The time model is least sure of launch shapes, so a new one must promise more.
#define SMALL_GAIN 1.03
#define CLEAR_GAIN 1.1

#define ROUNDING "other rounding"
#define NO_RACES "no thread relies on which others share its warp"

static const Repairer repairers[] = {
    [REPAIR_PAD_SHARED] = {"pad a shared array", repair_pad_shared, SMALL_GAIN,
                           .by_hand = "lengthen the rows, and give the new length to all code that "
                                      "steps from row to row"},
    [REPAIR_LAUNCH_BOUNDS] = {"change `__launch_bounds__`", repair_launch_bounds, CLEAR_GAIN,
                              .by_hand = "give `__launch_bounds__` the largest block that any run "
                                         "launches"},
    [REPAIR_NATIVE_ATOMIC] = {"use a native atomic", repair_native_atomic, SMALL_GAIN,
                              .by_hand = "call the native atomic wherever the loop's other cases "
                                         "cannot arise"},
    [REPAIR_PIN_HOST] = {"pin a host buffer", repair_pin_host, CLEAR_GAIN,
                         .by_hand = "allocate it with `cudaMallocHost` and free it with "
                                    "`cudaFreeHost`, before any reset of the device; wait for each "
                                    "asynchronous copy before touching it again"},
    [REPAIR_PREFETCH] = {"prefetch managed memory", repair_prefetch, CLEAR_GAIN,
                         .by_hand =
                             "call `cudaMemPrefetchAsync` before the launch, on each managed "
                             "buffer that is not null"},
    [REPAIR_FLOAT_MATH] = {"compute in float", repair_float_math, SMALL_GAIN, ROUNDING,
                           "write `0.7f` and `sinf` where float is precise enough"},
    [REPAIR_FAST_MATH] = {"use fast intrinsics", repair_fast_math, CLEAR_GAIN,
                          "lower accuracy, most of all for large arguments",
                          "call `__sinf`, `__expf` and the like where their accuracy is enough"},
    [REPAIR_BLOCK] = {"change the block", repair_block, CLEAR_GAIN, NO_RACES,
                      "change the block, the grid and all that is sized by them together, and test "
                      "each thread's index against the size"},
    [REPAIR_GRID] = {"launch more blocks", repair_grid, CLEAR_GAIN,
                     "the kernel's loop covers the same items with any grid",
                     "launch more blocks, and enlarge whatever has an item for each"},
    [REPAIR_SWAP_INDICES] =
        {"swap the x and y indices", repair_swap_indices, CLEAR_GAIN,
         "the grid's new y extent stays within 65,535",
         "let `threadIdx.x` run along the rows, and swap x and y in each launch"},
    [REPAIR_RESTRICT] = {"add `__restrict__`", repair_restrict, SMALL_GAIN,
                         "no run passes buffers that overlap",
                         "mark the pointers that never overlap `__restrict__`, or add into a local "
                         "variable"},
    [REPAIR_DROP_DEBUG_CALL] = {"compile out a debug call", repair_drop_debug_call, 1.01,
                                "it no longer prints or stops the kernel",
                                "put the call, and no more, behind a macro"},
    [REPAIR_SPECIALISE] = {"specialise on an argument", repair_specialise, CLEAR_GAIN, ROUNDING,
                           "make the argument a template's, and choose on the host"},
    [REPAIR_WARP_SUM] = {"sum in the warp before the atomic", repair_warp_sum, CLEAR_GAIN,
                         "another order of additions",
                         "sum within the warp, and let one lane make the atomic"},
};

const Repairer *repair_for(RepairKind kind)
{
    return kind < COUNT_OF(repairers) && repairers[kind].propose ? &repairers[kind] : NULL;
}

Proposal *site_propose(RepairSite *site, const char *format, ...)
{
    Proposal *proposal = ARENA_NEW(site->arena, Proposal);
    va_list arguments;
    va_start(arguments, format);
    *proposal = (Proposal){site->arena, arena_vformat(site->arena, format, arguments)};
    va_end(arguments);
    return *ARRAY_PUSH(site->arena, &site->proposals, proposal);
}

bool site_need_kernel(const RepairSite *site, Error *error)
{
    return site->kernel || error_set(error, "the kernel's definition was not found in your files");
}

static bool covers(const Node *node, Location at)
{
    SourceRange range = span_range(node->span);
    return range.line <= at.line && at.line <= range.end_line && at.file &&
           text_equal(range.file, at.file);
}

bool site_is_blamed(const RepairSite *site, const Node *node)
{
    // Line tables may give any line of a statement.
    const Node *statement = node_statement(node);
    if (statement && (statement->kind >= NODE_EXPRESSION || statement->kind == NODE_RETURN ||
                      statement->kind == NODE_DECLARATIONS))
        node = statement;
    ARRAY_EACH (also, &site->finding->also)
        if (covers(node, *also))
            return true;
    return covers(node, site->finding->at);
}

bool site_launches(const RepairSite *site, Nodes *launches, Error *error)
{
    if (!site_need_kernel(site, error))
        return false;
    Nodes uses = codebase_uses(site->codebase, site->kernel), all = {0};
    *launches = (Nodes){0};
    ARRAY_EACH (use, &uses) {
        const Node *launch = call_through(*use);
        if (node_is(launch, NODE_LAUNCH, NULL))
            nodes_add(site->arena, covers(launch, site->finding->launched_at) ? launches : &all,
                      launch);
    }
    if (!launches->count)
        *launches = all;
    return launches->count || error_set(error, "no `%s<<<...>>>` was found", site->kernel->name);
}

Nodes site_declarations(const RepairSite *site)
{
    Nodes declarations = {0}, named = codebase_functions(site->codebase, site->kernel->name);
    ARRAY_EACH (node, &named)
        if (text_equal((*node)->symbol, site->kernel->symbol) &&
            text_equal((*node)->identity, site->kernel->identity) &&
            (site->kernel->identity || span_same_place((*node)->token, site->kernel->token) ||
             (*node)->unit == site->kernel->unit))
            ARRAY_PUSH(site->arena, &declarations, *node);
    return declarations;
}

bool site_owns_token(const RepairSite *site, const Node *node, const Nodes *own, Error *error)
{
    if (!node->token.file)
        return error_at(error, node->span, "this comes from a macro that is not yours");
    Nodes sharers = codebase_spelled_at(site->codebase, node->token);
    ARRAY_EACH (sharer, &sharers)
        if ((*sharer)->kind == node->kind && !nodes_have(own, *sharer))
            return error_at(error, (*sharer)->span, "an edit of line %u would change this too",
                            span_range(node->token).line);
    if (node->token.file == node->span.file && node->span.start <= node->token.start &&
        node->token.end <= node->span.end)
        return true;
    SourceSpans unread =
        mentions_of_library(site->codebase, NULL, span_text(site->arena, node->token));
    ARRAY_EACH (token, &unread)
        if (span_same_place(*token, node->token))
            return error_at(error, *token, "this macro is also used in code that is compiled out");
    return true;
}

bool site_may_round(const RepairSite *site, const Node *number)
{
    // Other kernels may share a function.
    bool is_own = node_contains(site->kernel, number);
    return !(is_own ? site->steers : site->any_steers) ||
           number_is_only_stored(site->codebase, number);
}

// How well a definition fits the finding's kernel: 0 for not at all.
static int kernel_likeness(const RepairSite *site, const Node *function)
{
    const Finding *finding = site->finding;
    if (!node_is(function, NODE_FUNCTION, NULL) || !(function->flags & NODE_IS_KERNEL) ||
        !node_body(function) || !finding->kernel)
        return 0;
    if (text_equal(function->symbol, finding->kernel))
        return 3;
    // A template has no symbol, and nvcc has its own for a static function.
    const char *mangled =
        arena_format(site->arena, "%zu%s", strlen(function->name), function->name);
    return strstr(finding->kernel, mangled) ? 1 + covers(function, finding->at) : 0;
}

static void add_code(RepairSite *site, const Node *root)
{
    if (nodes_have(&site->code, root))
        return;
    Nodes reach = codebase_reach(site->codebase, root);
    size_t known = site->code.count;
    ARRAY_EACH (node, &reach)
        if (!nodes_have(&(Nodes){site->code.items, known}, *node))
            ARRAY_PUSH(site->arena, &site->code, *node);
}

static bool is_device_code(const Node *node)
{
    return node_body(node) && (node->kind == NODE_LAMBDA || node->flags & NODE_IS_DEVICE);
}

static void find_code(RepairSite *site)
{
    int best = 0;
    ARRAY_EACH (node, &site->codebase->nodes) {
        int likeness = kernel_likeness(site, *node);
        if (likeness > best) {
            best = likeness;
            site->kernel = *node;
        }
    }
    if (site->kernel)
        add_code(site, site->kernel);
    // A functor or a lambda is reached through a template, so only its lines lead to it.
    ARRAY_EACH (node, &site->codebase->nodes)
        if (site->finding->kernel && is_device_code(*node) && site_is_blamed(site, *node))
            add_code(site, *node);
}

void site_find_steering(RepairSite *site)
{
    Nodes device_code = {0};
    ARRAY_EACH (node, &site->codebase->nodes)
        if ((*node)->kind == NODE_FUNCTION && (*node)->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE))
            EACH_NODE (inner, *node)
                ARRAY_PUSH(site->arena, &device_code, inner);
    site->steers = numbers_steer(site->codebase, &site->code);
    site->any_steers = site->steers || numbers_steer(site->codebase, &device_code);
}

bool repair_propose(Codebase *codebase, const Finding *finding, Proposals *proposals, Error *error)
{
    RepairSite site = {codebase->arena, finding, codebase};
    const Repairer *repairer = repair_for(finding->repair.kind);
    find_code(&site);
    *proposals = (Proposals){0};
    if (repairer->propose(&site, error)) {
        ARRAY_EACH (proposal, &site.proposals) {
            if (!(*proposal)->assumption)
                (*proposal)->assumption = repairer->assumption;
            if ((*proposal)->edits.count && !(*proposal)->out_of_reach)
                ARRAY_PUSH(site.arena, proposals, *proposal);
        }
        if (proposals->count)
            return true;
        error_set(error,
                  "what it would change is in a macro, under a directive, or not in your files");
    }
    ARRAY_EACH (node, &codebase->nodes)
        if ((*node)->unit->complaint)
            return error_set(error, "%s (clang: %s)", error->message, (*node)->unit->complaint);
    return false;
}
