// Finds where a 64-bit division is written. nvcc gives such a division no line, so all that is
// known is the lines of the code before it and after it.
#include "source/source.h"

#include "source/tree.h"
#include "support/file.h"
#include "support/text.h"

enum { DEEPEST_CALL = 3 };

static bool may_divide_wide(const Node *node)
{
    if ((node->kind != NODE_BINARY && node->kind != NODE_ASSIGNMENT) ||
        !name_is_among(node->name, "/ % /= %=") || !node->span.file)
        return false;
    const Node *divisor = node_child(node, 1);
    return divisor && !(divisor->flags & NODE_IS_CONSTANT) &&
           (node->flags & NODE_IS_DEPENDENT ||
            (type_is_integer(divisor->type) && divisor->type.bytes == sizeof(uint64_t)));
}

// The first such division between two lines of a function, or in what is called there.
static const Node *first_division(const Node *function, uint32_t first, uint32_t last, int depth)
{
    EACH_NODE (node, function) {
        uint32_t line = node->span.file ? span_range(node->span).line : 0;
        if (line < first || line > last)
            continue;
        if (may_divide_wide(node))
            return node;
        const Node *callee = node->kind == NODE_CALL ? node->declaration : NULL;
        const Node *found = depth && node_is(callee, NODE_FUNCTION, NULL)
                                ? first_division(callee, 1, UINT32_MAX, depth - 1)
                                : NULL;
        if (found)
            return found;
    }
    return NULL;
}

static const Node *function_at(const SourceUnit *unit, const char *path, uint32_t line)
{
    ARRAY_EACH (each, &unit->nodes) {
        const Node *node = *each;
        if (node->kind != NODE_FUNCTION || !node_body(node) || !node->span.file ||
            !text_equal(node->span.file->path, path))
            continue;
        SourceRange range = span_range(node->span);
        if (range.line <= line && line <= range.end_line)
            return node;
    }
    return NULL;
}

bool source_find_division(Arena *arena, const SourceUnit *unit, const char *file, uint32_t before,
                          uint32_t after, SourceRange *range)
{
    const char *path = path_absolute(arena, file);
    const Node *from = function_at(unit, path, before), *to = function_at(unit, path, after);
    const Node *found = NULL;
    if (to)
        found = first_division(to, from == to && before <= after ? before : 1, after, DEEPEST_CALL);
    if (from && !found)
        found = first_division(from, before, UINT32_MAX, DEEPEST_CALL);
    if (found)
        *range = span_range(found->span);
    return found;
}
