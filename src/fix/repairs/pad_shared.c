// Lengthens the rows of a shared array, so that a column no longer lies in one bank. An array of
// one dimension has rows only in its indices, so those are rewritten.
#include "fix/repair.h"

#include "support/bits.h"
#include "support/text.h"

enum { WORD_BYTES = 4, WIDEST_ACCESS = 16 };

typedef struct Padding {
    RepairSite *site;
    const Node *array;
    SourceSpan size;     // between its last brackets
    uint32_t row, extra; // in elements
} Padding;

static const Node *find_array(const RepairSite *site)
{
    const char *name = site->finding->repair.variable;
    const Node *found = NULL;
    ARRAY_EACH (node, &site->code) {
        const Node *array = (*node)->kind == NODE_NAME ? (*node)->declaration : NULL;
        if (!array || !(array->flags & NODE_IS_SHARED) || !array->dimensions)
            continue;
        bool unsized = span_is(span_next(span_next(array->token)), "]");
        if ((name ? text_equal(array->name, name) : unsized) &&
            (!found || site_is_blamed(site, *node)))
            found = array;
    }
    return found;
}

static bool in_code(const RepairSite *site, const Node *wanted)
{
    ARRAY_EACH (node, &site->code)
        if (*node == wanted)
            return true;
    return false;
}

// A template's parameter that does nothing but size the rows is padded where it is given, which
// leaves the template's other users alone.
static void pad_template_argument(const Padding *padding)
{
    RepairSite *site = padding->site;
    ARRAY_EACH (child, &padding->array->children) {
        const Node *parameter = node_variable(*child);
        if (!span_equal((*child)->span, padding->size) ||
            !node_is(parameter, NODE_TEMPLATE_VALUE, NULL) || parameter->uses.count != 1)
            continue;
        Proposal *proposal = site_propose(site, "pad the rows of `%s` by %u, through `%s`",
                                          padding->array->name, padding->extra, parameter->name);
        Nodes calls = site_calls(site, parameter->parent);
        size_t position = 0;
        while (node_child(parameter->parent, (int)position) != parameter)
            position++;
        ARRAY_EACH (call, &calls) {
            SourceSpan opener = span_next(node_bare(node_child(*call, 0))->token);
            SourceSpans given = span_list(site->arena, opener);
            if (((*call)->kind == NODE_LAUNCH || in_code(site, *call)) && span_is(opener, "<") &&
                position < given.count)
                edit_replace(proposal, given.items[position], "%s",
                             source_sum(site->arena, span_text(site->arena, given.items[position]),
                                        padding->extra));
        }
    }
}

static void pad_rows(const Padding *padding)
{
    Arena *arena = padding->site->arena;
    pad_template_argument(padding);
    const char *size = source_sum(arena, span_text(arena, padding->size), padding->extra);
    Proposal *proposal =
        site_propose(padding->site, "pad the rows of `%s` to %s", padding->array->name, size);
    edit_replace(proposal, padding->size, "%s", size);
}

// The factor that is the row's length, in `a * ROW` or in a sum that has such a term.
static const Node *row_factor(const Padding *padding, const Node *expression)
{
    const Node *node = node_bare(expression);
    for (int side = 1; side >= 0; side--) {
        const Node *operand = node_child(node, side), *inner;
        if (node_is(node, NODE_BINARY, "*") && operand->flags & NODE_IS_CONSTANT &&
            operand->value == padding->row && node_is_written(operand))
            return operand;
        if (node_is(node, NODE_BINARY, "+") && (inner = row_factor(padding, operand)))
            return inner;
    }
    return NULL;
}

static void widen(const Padding *padding, Proposal *proposal, const Node *expression)
{
    Arena *arena = proposal->arena;
    const Node *factor = row_factor(padding, expression);
    SourceSpan span = factor ? factor->span : (SourceSpan){0};
    const char *sum = source_sum(arena, span_text(arena, span), padding->extra);
    edit_replace(proposal, span,
                 text_ends_with(sum, arena_format(arena, " + %u", padding->extra)) ? "(%s)" : "%s",
                 sum);
}

static void pad_launches(const Padding *padding, Proposal *proposal, const char *macro)
{
    Nodes launches;
    Error none;
    if (!site_launches(padding->site, true, &launches, &none))
        return;
    ARRAY_EACH (launch, &launches) {
        SourceSpans given = span_list(proposal->arena, node_child(*launch, 1)->token);
        SourceSpan bytes = given.count > 2 ? given.items[2] : (SourceSpan){0};
        edit_replace(proposal, bytes, "%s(%s)", macro, span_text(proposal->arena, bytes));
    }
}

// Two ways: wider rows where every index spells them out, or a gap after every row's worth.
static bool pad_flat(const Padding *padding, Error *error)
{
    RepairSite *site = padding->site;
    const Node *array = padding->array;
    ARRAY_EACH (use, &array->uses)
        if (!node_is(node_user(*use), NODE_SUBSCRIPT, NULL))
            return error_set(error, "`%s` is also used as a pointer", array->name);
    const char *macro = site_fresh_name(site, arena_format(site->arena, "%s_padded", array->name));
    Proposal *wider = site_propose(site, "pad the rows of `%s` from %u to %u", array->name,
                                   padding->row, padding->row + padding->extra);
    Proposal *gaps = site_propose(site, "leave a gap of %u after every %u items of `%s`",
                                  padding->extra, padding->row, array->name);
    edit_add_declaration(
        gaps, array,
        arena_format(site->arena,
                     "// Leaves gaps in `%s`, so that lanes meet different banks.\n"
                     "#define %s(i) ((i) + (unsigned)(i) / %u%s)\n",
                     array->name, macro, padding->row,
                     padding->extra > 1 ? arena_format(site->arena, " * %u", padding->extra) : ""));
    widen(padding, wider, node_child(array, 0));
    if (padding->size.file)
        edit_replace(gaps, padding->size, "%s(%s)", macro, span_text(site->arena, padding->size));
    else
        pad_launches(padding, gaps, macro); // a size in bytes gains the same share
    ARRAY_EACH (use, &array->uses) {
        widen(padding, wider, node_child(node_user(*use), 1));
        SourceSpan opener = span_next((*use)->token), closer = span_closer(opener);
        if (span_is(opener, "[") && edit_replace(gaps, opener, "[%s(", macro))
            edit_replace(gaps, closer, ")]");
    }
    return true;
}

bool repair_pad_shared(RepairSite *site, Error *error)
{
    const Repair *repair = &site->finding->repair;
    Padding padding = {site, find_array(site)};
    if (!padding.array)
        return error_set(error, "the shared array's declaration was not found");
    SourceSpan opener = span_next(padding.array->token);
    while (span_is(span_next(span_closer(opener)), "["))
        opener = span_next(span_closer(opener));
    SourceSpans size = span_list(site->arena, opener);
    if (!span_is(opener, "["))
        return error_set(error, "the size of `%s` is not in its declaration", padding.array->name);
    padding.size = size.count ? size.items[0] : (SourceSpan){0};

    uint32_t element = padding.array->type.bytes ? padding.array->type.bytes : WORD_BYTES;
    padding.row = MAX(repair->row_bytes / element, 1);
    padding.extra = (uint32_t)divide_up(repair->padding_bytes, element);
    if (padding.array->dimensions == 1)
        return pad_flat(&padding, error);
    pad_rows(&padding);
    // Rows that stay aligned keep the wide loads that the smallest padding may lose.
    if (padding.extra * element % WIDEST_ACCESS) {
        padding.extra = (uint32_t)divide_up(WIDEST_ACCESS, element);
        pad_rows(&padding);
    }
    return true;
}
