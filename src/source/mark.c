// Finds the expression that a finding is about. This takes the likeliest reading of the code, where
// values.h would give up: a wrong mark misplaces a caret, and no repair rests on it.
#include "source/accesses.h"
#include "support/file.h"
#include "support/text.h"

static bool is_access_to(const WrittenAccess *access, SourceSubject subject, bool strictly)
{
    const Node *array = access->array;
    bool shared = array && array->flags & NODE_IS_SHARED;
    bool local = array && !shared && !array->type.is_pointer && array->dimensions &&
                 node_enclosing(array, NODE_FUNCTION);
    bool maybe_shared = strictly ? shared : !local; // a pointer may lead there
    switch (subject) {
    case SOURCE_GLOBAL_READ: return !shared && !local && access->reads;
    case SOURCE_GLOBAL_WRITE: return !shared && !local && access->writes;
    case SOURCE_SHARED_READ: return maybe_shared && access->reads;
    case SOURCE_SHARED_WRITE: return maybe_shared && access->writes;
    default: return local;
    }
}

// Whether a node may be a finding's subject. Unless `strictly`, its name is not compared, and any
// pointer may lead to shared memory.
static bool fits(const Node *node, SourceSubject subject, const char *name, bool strictly)
{
    switch (subject) {
    case SOURCE_CONDITION: return node->parent && node == node_condition(node->parent);
    case SOURCE_DOUBLE_LITERAL:
        return node->kind == NODE_FLOATING && node->type.scalar == SOURCE_DOUBLE;
    case SOURCE_CALL:
        return node_is(node, NODE_CALL, name) && !text_starts_with(node->name, "__fetch");
    default: {
        WrittenAccess access = access_at(node);
        return is_access_to(&access, subject, strictly) &&
               (!name || !strictly || (access.holder && text_equal(access.holder->name, name)) ||
                (access.array && text_equal(access.array->name, name)));
    }
    }
}

static SourceDeclaration describe(Arena *arena, const WrittenAccess *access)
{
    const char *name = access_name(arena, access);
    const Node *variable = access->array;
    if (!variable)
        return (SourceDeclaration){name};
    SourceSpan declarator = variable->token;
    while (span_is(span_next(declarator), "["))
        declarator = span_join(declarator, span_closer(span_next(declarator)));
    return (SourceDeclaration){name, span_range(declarator), span_text(arena, declarator),
                               variable->type.bytes,
                               variable->type.is_pointer ? 0 : variable->dimensions};
}

// Whether a node is a whole function in the file, and lies above or below the line.
static bool is_function_elsewhere(const Node *node, const char *path, uint32_t line)
{
    const Node *body = node->kind == NODE_FUNCTION ? node_body(node) : NULL;
    if (!body || !node->span.file || body->span.file != node->span.file ||
        body->span.start >= node->span.end)
        return false;
    SourceRange range = span_range(node->span);
    return (line < range.line || line > range.end_line) && text_equal(range.file, path);
}

static Nodes candidates(Arena *arena, const SourceUnit *unit, const char *path, uint32_t line,
                        SourceSubject subject, const char *name, bool strictly)
{
    Nodes found = {0};
    for (size_t i = 0; i < unit->nodes.count; i++) {
        const Node *node = unit->nodes.items[i];
        if (is_function_elsewhere(node, path, line)) {
            i = node->after - 1;
            continue;
        }
        if (!node->span.file || !text_equal(node->span.file->path, path))
            continue;
        const Node *statement = node_statement(node);
        bool on_line =
            span_range(node->span).line == line || (statement && statement->kind != NODE_BLOCK &&
                                                    span_range(statement->span).line == line);
        if (on_line && fits(node, subject, name, strictly) &&
            !(found.count && span_equal(found.items[found.count - 1]->span, node->span)))
            ARRAY_PUSH(arena, &found, node);
    }
    return found;
}

// An access that a macro's argument begins, as in `AT(a, i)`, has a span that begins there too.
static SourceSpan with_macro_name(SourceSpan span)
{
    SourceSpan before = span_previous(span);
    while (before.file && !span_is(before, "(") && !span_is(before, ";"))
        before = span_previous(before);
    bool is_argument = span_is(before, "(") && span_closer(before).end == span.end;
    return is_argument ? span_join(span_previous(before), span) : span;
}

// Of several different accesses to one array, the whole statement is marked.
static bool mark_access(Arena *arena, const Nodes *nodes, SourceChoice choice, SourceMark *mark)
{
    WrittenAccesses all = {0};
    ARRAY_EACH (node, nodes)
        ARRAY_PUSH(arena, &all, access_at(*node));
    WrittenAccesses chosen = accesses_choose(arena, &all, choice);
    const WrittenAccess *first = chosen.items;
    *mark = (SourceMark){span_range(with_macro_name(first->node->span)), describe(arena, first)};
    ARRAY_EACH (access, &chosen) {
        if (!text_equal(access_name(arena, access), mark->declaration.name))
            return false;
        const Node *statement = node_statement(first->node);
        if (statement && !span_reads_as(access->node->span, first->node->span))
            mark->range = span_range(statement->span);
    }
    return true;
}

bool source_mark(Arena *arena, const SourceUnit *unit, const char *file, uint32_t line,
                 uint32_t column, SourceSubject subject, const char *name, SourceChoice choice,
                 SourceMark *mark)
{
    const char *path = path_absolute(arena, file);
    Nodes found = candidates(arena, unit, path, line, subject, name, true);
    if (!found.count)
        found = candidates(arena, unit, path, line, subject, name, false);
    Nodes here = {0};
    ARRAY_EACH (node, &found) {
        const Node *statement = node_statement(*node);
        SourceRange range = span_range((statement ? statement : *node)->span);
        if (range.column <= column && (column < range.end_column || range.end_line > range.line))
            ARRAY_PUSH(arena, &here, *node);
    }
    if (here.count)
        found = here;
    if (found.count && subject <= SOURCE_LOCAL_ACCESS)
        return mark_access(arena, &found, choice, mark);
    // Every double literal on the line is to blame, so the first will do.
    if (!found.count || (found.count > 1 && subject != SOURCE_DOUBLE_LITERAL))
        return false;
    *mark = (SourceMark){span_range(found.items[0]->span)};
    return true;
}
