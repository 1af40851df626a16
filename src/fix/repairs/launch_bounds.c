// The repair that adds, changes or drops a kernel's __launch_bounds__, on each of its declarations.
//
// A launch fails if its block is larger than the bound, or, with no bound, if its threads need more
// registers than there are. So a bound that the kernel has keeps its threads, and one is added or
// dropped only where the blocks of all launches are known.
#include "fix/repairer.h"
#include "fix/safety/block_waits.h"
#include "source/calls.h"
#include "source/mentions.h"
#include "source/ranges.h"
#include "support/bits.h"
#include "support/text.h"

#define ATTRIBUTE "__launch_bounds__"

// A block of up to ALWAYS_FITS threads has room for the most registers that a thread can have.
enum { ALWAYS_FITS = 256 };

typedef struct LaunchedBlocks {
    double least, most;  // threads, over all launches
    const Node *largest; // the launch that has the most
    const char *name;    // a constant by which all of them give it, or null
} LaunchedBlocks;

// The attribute's name within a span, or within the macros that the span uses.
static SourceSpan find_between(const RepairTask *task, SourceSpan span, int macros_followed)
{
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token)) {
        if (span_is(token, ATTRIBUTE) && !span_is_unread(token))
            return token;
        SourceSpans bodies =
            macros_followed ? mentions_macro(task->codebase, token) : (SourceSpans){0};
        ARRAY_EACH (body, &bodies) {
            SourceSpan inner = find_between(task, *body, macros_followed - 1);
            if (inner.file)
                return inner;
        }
    }
    return (SourceSpan){0};
}

// The attribute's name in a declaration of the kernel; a span with no file if it has none.
static SourceSpan find_bounds(const RepairTask *task, const Node *declaration)
{
    SourceSpan head = span_join(declaration->span, declaration->token);
    return find_between(task, head.file ? head : declaration->span, 3);
}

// Proposes the attribute with these arguments, or drops it if they are null. An attribute in a
// macro may be other kernels' too, so it is edited only if the edit `keeps_threads`.
static void propose(RepairTask *task, const char *arguments, bool keeps_threads)
{
    Proposal *proposal = arguments ? task_propose(task, "use `" ATTRIBUTE "(%s)`", arguments)
                                   : task_propose(task, "drop `" ATTRIBUTE "`");
    Nodes declarations = task_declarations(task);
    Error ignored;
    ARRAY_EACH (declaration, &declarations) {
        SourceSpan name = find_bounds(task, *declaration);
        SourceSpan whole = span_join(name, span_closer(span_next(name)));
        proposal->out_of_reach |=
            name.file && !keeps_threads && !span_contains((*declaration)->span, name);
        if (name.file && arguments) {
            edit_replace(proposal, whole, ATTRIBUTE "(%s)", arguments);
        } else if (name.file) {
            whole.end += name.file->text[whole.end] == ' ';
            edit_replace(proposal, whole, "%s", "");
        } else if (arguments && node_body(*declaration) && !keeps_threads) {
            SourceSpan kernel = (*declaration)->token;
            proposal->out_of_reach |= !task_owns_token(task, *declaration, &declarations, &ignored);
            edit_replace(proposal, kernel, ATTRIBUTE "(%s) %s", arguments,
                         span_text(task->arena, kernel));
        }
    }
}

// The name of the global constant or macro that gives a launch its block; null if none does.
static const char *constant_name(const RepairTask *task, const Node *block)
{
    const Node *value = node_bare(block), *variable = node_variable(value);
    SourceSpan word = span_first(value->span);
    ARRAY_EACH (other, &task->codebase->nodes) // the kernel might see another of that name
        if (variable && (*other)->kind == NODE_VARIABLE &&
            text_equal((*other)->name, variable->name) &&
            !span_same_place((*other)->token, variable->token))
            return NULL;
    bool is_global = variable ? !node_enclosing(variable, NODE_FUNCTION)
                              : mentions_macro(task->codebase, word).count;
    return value->flags & NODE_IS_CONSTANT && is_global && span_equal(word, value->span)
               ? span_text(task->arena, word)
               : NULL;
}

static LaunchedBlocks blocks_of(const RepairTask *task, const Nodes *launches)
{
    LaunchedBlocks blocks = {LARGEST_BLOCK};
    ARRAY_EACH (launch, launches) {
        const Node *block = launch_part(*launch, LAUNCH_BLOCK);
        const char *name = constant_name(task, block);
        double least = 1, most = 1;
        for (int axis = 0; axis < AXES; axis++) {
            ValueRange range = range_of_axis(task->codebase, block, axis);
            least *= MAX(range.low, 1);
            most *= MAX(range.high, 1);
        }
        blocks.name = launch == launches->items || text_equal(name, blocks.name) ? name : NULL;
        blocks.least = MIN(blocks.least, least);
        if (most > blocks.most) {
            blocks.most = most;
            blocks.largest = *launch;
        }
    }
    return blocks;
}

// Proposes a bound for the largest block that is launched. If that is larger than the finding's,
// fewer blocks are asked for, so that the resident threads, and with them the registers, stay as
// the finding meant.
static bool propose_threads(RepairTask *task, LaunchedBlocks blocks, Error *error)
{
    const Repair *repair = &task->finding->repair;
    uint64_t wanted = repair->threads ? repair->threads : dim3_volume(task->finding->block);
    if (!blocks.largest)
        return task_refuse_unlaunched(task, error);
    if (blocks.most > LARGEST_BLOCK)
        return error_at(error, blocks.largest->span,
                        "the size of this block is not known until the program runs");
    unsigned threads = (unsigned)MAX(blocks.most, (double)wanted);
    unsigned resident = (unsigned)MAX(repair->blocks * wanted / threads, 1);
    const char *rest = repair->blocks ? arena_format(task->arena, ", %u", resident) : "";
    // By its name, the bound follows the block into builds that define it otherwise.
    if (blocks.name && threads == blocks.most && blocks.least == blocks.most && !repair->as_given)
        propose(task, arena_format(task->arena, "%s%s", blocks.name, rest), false);
    propose(task, arena_format(task->arena, "%u%s", threads, rest), false);
    return true;
}

static bool repair_launch_bounds(RepairTask *task, Error *error)
{
    if (!task_need_kernel(task, error) || !blocks_never_wait(task->codebase, task->kernel, error))
        return false;
    Arena *arena = task->arena;
    const Repair *repair = &task->finding->repair;
    Nodes launches, declarations = task_declarations(task);
    if (!launches_of(task->codebase, task->kernel, &launches, error))
        return false;
    SourceSpans old = {0};
    ARRAY_EACH (declaration, &declarations)
        if (!old.count)
            old = span_list(arena, span_next(find_bounds(task, *declaration)));
    LaunchedBlocks blocks = blocks_of(task, &launches);
    if (!old.count || repair->as_given)
        return propose_threads(task, blocks, error);

    const char *threads = span_text(arena, old.items[0]);
    const char *cluster =
        old.count > 2 ? arena_format(arena, ", %s", span_text(arena, old.items[2])) : "";
    if (repair->blocks || *cluster)
        propose(task, arena_format(arena, "%s, %u%s", threads, MAX(repair->blocks, 1), cluster),
                true);
    else if (old.count != 1)
        propose(task, threads, true);
    bool is_tried = blocks.least == blocks.most && !(task->kernel->flags & NODE_IS_TEMPLATE);
    if (!repair->blocks && !*cluster && (blocks.most <= ALWAYS_FITS || is_tried))
        propose(task, NULL, false);
    return task->proposals.count ||
           error_at(error, blocks.largest->span,
                    "without its bound, the kernel may need too many registers for this block");
}

const Repairer launch_bounds_repairer = {
    .summary = "change `__launch_bounds__`",
    .propose = repair_launch_bounds,
    .least_gain = CLEAR_GAIN,
    .by_hand = "give `__launch_bounds__` the largest block that any run launches",
};
