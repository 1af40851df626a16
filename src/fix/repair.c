// The table of repairs, and the look-ups that they share.
#include "fix/repair.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

// The time model is least sure of launch shapes, so a new one must promise more.
#define SMALL_GAIN 1.03
#define CLEAR_GAIN 1.1

static const Repairer repairers[] = {
    [REPAIR_PAD_SHARED] = {"pad a shared array", repair_pad_shared, false, SMALL_GAIN},
    [REPAIR_LAUNCH_BOUNDS] = {"change `__launch_bounds__`", repair_launch_bounds, false,
                              CLEAR_GAIN},
    [REPAIR_NATIVE_ATOMIC] = {"use a native atomic", repair_native_atomic, false, SMALL_GAIN},
    [REPAIR_PIN_HOST] = {"pin a host buffer", repair_pin_host, false, CLEAR_GAIN},
    [REPAIR_PREFETCH] = {"prefetch managed memory", repair_prefetch, false, CLEAR_GAIN},
    [REPAIR_FLOAT_MATH] = {"compute in float", repair_float_math, true, SMALL_GAIN},
    [REPAIR_FAST_MATH] = {"use fast intrinsics", repair_fast_math, true, CLEAR_GAIN},
    [REPAIR_BLOCK] = {"change the block", repair_block, true, CLEAR_GAIN},
    [REPAIR_GRID] = {"launch more blocks", repair_grid, true, CLEAR_GAIN},
    [REPAIR_SWAP_INDICES] = {"swap the x and y indices", repair_swap_indices, true, CLEAR_GAIN},
    [REPAIR_RESTRICT] = {"add `__restrict__`", repair_restrict, true, SMALL_GAIN},
    [REPAIR_DROP_DEBUG_CALL] = {"compile out a debug call", repair_drop_debug_call, true, 1.01},
    [REPAIR_SPECIALISE] = {"specialise on an argument", repair_specialise, true, CLEAR_GAIN},
    [REPAIR_WARP_SUM] = {"sum in the warp before the atomic", repair_warp_sum, true, CLEAR_GAIN},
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

Nodes site_calls(const RepairSite *site, const Node *function)
{
    Nodes calls = {0};
    ARRAY_EACH (node, &site->everything)
        if (node_is(*node, NODE_CALL, function->name) ||
            node_is(*node, NODE_LAUNCH, function->name))
            if (!node_callee(*node) || node_callee(*node) == function ||
                (*node)->unit != function->unit)
                ARRAY_PUSH(site->arena, &calls, *node);
    return calls;
}

bool site_launches(const RepairSite *site, bool all, Nodes *launches, Error *error)
{
    if (!site_need_kernel(site, error))
        return false;
    Nodes calls = site_calls(site, site->kernel);
    *launches = (Nodes){0};
    ARRAY_EACH (call, &calls)
        if (!all && covers(*call, site->finding->launched_at))
            ARRAY_PUSH(site->arena, launches, *call);
    if (!launches->count)
        *launches = calls;
    return launches->count || error_set(error, "no `%s<<<...>>>` was found", site->kernel->name);
}

Nodes site_declarations(const RepairSite *site)
{
    Nodes declarations = {0};
    ARRAY_EACH (node, &site->everything)
        if (node_is(*node, NODE_FUNCTION, site->kernel->name) &&
            text_equal((*node)->symbol, site->kernel->symbol))
            ARRAY_PUSH(site->arena, &declarations, *node);
    return declarations;
}

const Node *site_callee(const RepairSite *site, const Node *call)
{
    const Node *callee = node_callee(call);
    if (!callee && call->declaration)
        ARRAY_EACH (node, &site->everything)
            if (node_is(*node, NODE_FUNCTION, call->name) && node_body(*node))
                return *node;
    return callee;
}

static SourceSpan macro_body(SourceSpan name)
{
    SourceSpan body = span_next(name);
    const char *text = name.file->text, *end = text + name.end;
    for (; *end && *end != '\n'; end++)
        if (*end == '\\')
            end += end[1] == '\r' ? 2 : end[1] != 0;
    body.end = (uint32_t)(end - text);
    return body.start < body.end ? body : (SourceSpan){0};
}

SourceSpan site_macro(const RepairSite *site, SourceSpan name)
{
    const char *wanted = span_text(site->arena, name);
    ARRAY_EACH (unit, &site->units)
        ARRAY_EACH (file, &(*unit)->files)
            ARRAY_EACH (token, &(*file)->tokens)
                if (span_is(*token, wanted) && span_is(span_previous(*token), "define"))
                    return macro_body(*token);
    return (SourceSpan){0};
}

const char *site_fresh_name(const RepairSite *site, const char *wish)
{
    const char *name = wish;
    for (size_t i = 0, number = 1; i < site->everything.count;)
        if (text_equal(site->everything.items[i++]->name, name)) {
            name = arena_format(site->arena, "%s%zu", wish, ++number);
            i = 0;
        }
    return name;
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
    ARRAY_EACH (node, &site->code)
        if (*node == root)
            return;
    EACH_NODE (node, root)
        ARRAY_PUSH(site->arena, &site->code, node);
    EACH_NODE (node, root) {
        const Node *callee = node_is(node, NODE_CALL, NULL) ? site_callee(site, node) : NULL;
        if (callee)
            add_code(site, callee);
    }
}

static bool is_device_code(const Node *node)
{
    return node_body(node) && (node->kind == NODE_LAMBDA || node->flags & NODE_IS_DEVICE);
}

static void find_code(RepairSite *site)
{
    int best = 0;
    ARRAY_EACH (node, &site->everything) {
        int likeness = kernel_likeness(site, *node);
        if (likeness > best) {
            best = likeness;
            site->kernel = *node;
        }
    }
    if (site->kernel)
        add_code(site, site->kernel);
    // A functor or a lambda is reached through a template, so only its lines lead to it.
    ARRAY_EACH (node, &site->everything)
        if (site->finding->kernel && is_device_code(*node) && site_is_blamed(site, *node))
            add_code(site, *node);
}

bool repair_propose(Arena *arena, SourceUnits units, const Finding *finding, Proposals *proposals,
                    Error *error)
{
    RepairSite site = {arena, finding, units};
    const char *complaint = NULL;
    ARRAY_EACH (unit, &units) {
        complaint = complaint ? complaint : (*unit)->complaint;
        ARRAY_EACH (node, &(*unit)->nodes)
            ARRAY_PUSH(arena, &site.everything, *node);
    }
    find_code(&site);
    *proposals = (Proposals){0};
    if (repair_for(finding->repair.kind)->propose(&site, error)) {
        ARRAY_EACH (proposal, &site.proposals)
            if ((*proposal)->edits.count && !(*proposal)->out_of_reach)
                ARRAY_PUSH(arena, proposals, *proposal);
        if (proposals->count)
            return true;
        error_set(error, "nothing that it would change was found in your files");
    }
    return complaint && error_set(error, "%s (clang: %s)", error->message, complaint);
}
