// Adds, changes or drops a kernel's __launch_bounds__, on each of its declarations.
//
// A launch fails if its block is larger than the bound, or, with no bound, if its threads need more
// registers than there are. So a bound that the kernel has keeps its threads, and one is added or
// dropped only where the blocks of all launches are known.
#include "fix/repair.h"

#include "source/mentions.h"
#include "source/ranges.h"
#include "support/bits.h"
#include "support/text.h"

#define ATTRIBUTE "__launch_bounds__"

// A block of up to ALWAYS_FITS threads has room for the most registers that a thread can have.
enum { ALWAYS_FITS = 256, BLOCK_LIMIT = 1024 };

typedef struct Blocks {
    double least, most;  // threads, over all launches
    const Node *largest; // the launch that has the most
    const char *name;    // a constant by which all of them give it, or null
} Blocks;

static SourceSpan find_between(const RepairSite *site, SourceSpan span, int macros_followed)
{
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token)) {
        if (span_is(token, ATTRIBUTE) && !span_is_unread(token))
            return token;
        SourceSpans bodies =
            macros_followed ? mentions_macro(site->codebase, token) : (SourceSpans){0};
        ARRAY_EACH (body, &bodies) {
            SourceSpan inner = find_between(site, *body, macros_followed - 1);
            if (inner.file)
                return inner;
        }
    }
    return (SourceSpan){0};
}

// The attribute's name, before the kernel's own. It has no file if there is none.
static SourceSpan find_bounds(const RepairSite *site, const Node *declaration)
{
    SourceSpan head = span_join(declaration->span, declaration->token);
    return find_between(site, head.file ? head : declaration->span, 3);
}

static bool is_own(const Node *declaration, SourceSpan token)
{
    return token.file == declaration->span.file && declaration->span.start <= token.start &&
           token.end <= declaration->span.end;
}

// Null `arguments` drop the attribute. One in a macro may be other kernels' too, and stays.
static void propose(RepairSite *site, const char *arguments, bool keeps_threads)
{
    Proposal *proposal = arguments ? site_propose(site, "use `" ATTRIBUTE "(%s)`", arguments)
                                   : site_propose(site, "drop `" ATTRIBUTE "`");
    Nodes declarations = site_declarations(site);
    Error ignored;
    ARRAY_EACH (declaration, &declarations) {
        SourceSpan name = find_bounds(site, *declaration);
        SourceSpan whole = span_join(name, span_closer(span_next(name)));
        proposal->out_of_reach |= name.file && !keeps_threads && !is_own(*declaration, name);
        if (name.file && arguments) {
            edit_replace(proposal, whole, ATTRIBUTE "(%s)", arguments);
        } else if (name.file) {
            whole.end += name.file->text[whole.end] == ' ';
            edit_replace(proposal, whole, "%s", "");
        } else if (arguments && node_body(*declaration) && !keeps_threads) {
            SourceSpan kernel = (*declaration)->token;
            proposal->out_of_reach |= !site_owns_token(site, *declaration, &declarations, &ignored);
            edit_replace(proposal, kernel, ATTRIBUTE "(%s) %s", arguments,
                         span_text(site->arena, kernel));
        }
    }
}

static const char *constant_name(const RepairSite *site, const Node *block)
{
    const Node *value = node_bare(block), *variable = node_variable(value);
    SourceSpan word = span_first(value->span);
    ARRAY_EACH (other, &site->codebase->nodes) // the kernel might see another of that name
        if (variable && (*other)->kind == NODE_VARIABLE &&
            text_equal((*other)->name, variable->name) &&
            !span_same_place((*other)->token, variable->token))
            return NULL;
    bool is_global = variable ? !node_enclosing(variable, NODE_FUNCTION)
                              : mentions_macro(site->codebase, word).count;
    return value->flags & NODE_IS_CONSTANT && is_global && span_equal(word, value->span)
               ? span_text(site->arena, word)
               : NULL;
}

static Blocks blocks_of(const RepairSite *site, const Nodes *launches)
{
    Blocks blocks = {BLOCK_LIMIT};
    ARRAY_EACH (launch, launches) {
        const Node *block = launch_part(*launch, LAUNCH_BLOCK);
        const char *name = constant_name(site, block);
        double least = 1, most = 1;
        for (int axis = 0; axis < AXES; axis++) {
            Range range = range_of_axis(site->codebase, block, axis);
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

// The registers that are meant go with the threads that a multiprocessor holds.
static bool propose_threads(RepairSite *site, Blocks blocks, Error *error)
{
    const Repair *repair = &site->finding->repair;
    uint64_t wanted = repair->threads ? repair->threads : dim3_volume(site->finding->block);
    if (!blocks.largest)
        return error_set(error, "no `%s<<<...>>>` was found", site->kernel->name);
    if (blocks.most > BLOCK_LIMIT)
        return error_at(error, blocks.largest->span,
                        "the size of this block is not known until the program runs");
    unsigned threads = (unsigned)MAX(blocks.most, (double)wanted);
    unsigned resident = (unsigned)MAX(repair->blocks * wanted / threads, 1);
    const char *rest = repair->blocks ? arena_format(site->arena, ", %u", resident) : "";
    // By its name, the bound follows the block into builds that define it otherwise.
    if (blocks.name && threads == blocks.most && blocks.least == blocks.most && !repair->as_given)
        propose(site, arena_format(site->arena, "%s%s", blocks.name, rest), false);
    propose(site, arena_format(site->arena, "%u%s", threads, rest), false);
    return true;
}

bool repair_launch_bounds(RepairSite *site, Error *error)
{
    if (!site_need_kernel(site, error) || !site_blocks_are_free(site, site->kernel, error))
        return false;
    Arena *arena = site->arena;
    const Repair *repair = &site->finding->repair;
    Nodes launches, declarations = site_declarations(site);
    if (!launches_of(site->codebase, site->kernel, &launches, error))
        return false;
    SourceSpans old = {0};
    ARRAY_EACH (declaration, &declarations)
        if (!old.count)
            old = span_list(arena, span_next(find_bounds(site, *declaration)));
    Blocks blocks = blocks_of(site, &launches);
    if (!old.count || repair->as_given)
        return propose_threads(site, blocks, error);

    const char *threads = span_text(arena, old.items[0]);
    const char *cluster =
        old.count > 2 ? arena_format(arena, ", %s", span_text(arena, old.items[2])) : "";
    if (repair->blocks || *cluster)
        propose(site, arena_format(arena, "%s, %u%s", threads, MAX(repair->blocks, 1), cluster),
                true);
    else if (old.count != 1)
        propose(site, threads, true);
    bool is_tried = blocks.least == blocks.most && !(site->kernel->flags & NODE_IS_TEMPLATE);
    if (!repair->blocks && !*cluster && (blocks.most <= ALWAYS_FITS || is_tried))
        propose(site, NULL, false);
    return site->proposals.count ||
           error_at(error, blocks.largest->span,
                    "without its bound, the kernel may need too many registers for this block");
}
