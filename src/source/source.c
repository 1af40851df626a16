// Lists a unit's kernels, and rewrites declarators for a help to quote. mark.c has source_mark.
#include "source/source.h"

#include "source/tree.h"

#include <string.h>

const char *source_padded(Arena *arena, const SourceDeclaration *declaration, uint32_t elements)
{
    const char *text = declaration->text, *row = strrchr(text, '[');
    if (!row)
        return text;
    const char *size = arena_copy(arena, row + 1, strcspn(row + 1, "]"));
    return arena_format(arena, "%.*s[%s]", (int)(row - text), text,
                        source_sum(arena, size, elements));
}

const char *source_sum(Arena *arena, const char *expression, uint32_t more)
{
    char *end;
    unsigned long number = strtoul(expression, &end, 0);
    if (end > expression && !end[strspn(end, " ")])
        return arena_format(arena, "%lu", number + more);
    bool binds_loosely = strpbrk(expression, "<>&|^?");
    return arena_format(arena, binds_loosely ? "(%s) + %u" : "%s + %u", expression, more);
}

static const char *qualified_name(Arena *arena, const Node *node)
{
    const Node *scope = node_enclosing(node, NODE_SCOPE);
    return scope && *scope->name
               ? arena_format(arena, "%s::%s", qualified_name(arena, scope), node->name)
               : node->name;
}

SourceKernels source_kernels(Arena *arena, const SourceUnit *unit)
{
    SourceKernels kernels = {0};
    ARRAY_EACH (each, &unit->nodes) {
        const Node *node = *each;
        if (!(node->flags & NODE_IS_KERNEL) || !node_body(node))
            continue;
        SourceKernel kernel = {qualified_name(arena, node), node->symbol, span_range(node->span)};
        Nodes parameters = node_parameters(arena, node);
        ARRAY_EACH (parameter, &parameters)
            ARRAY_PUSH(arena, &kernel.parameters,
                       (SourceParameter){(*parameter)->name, (*parameter)->type});
        ARRAY_PUSH(arena, &kernels, kernel);
    }
    return kernels;
}
