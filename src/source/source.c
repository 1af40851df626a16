// Answers the questions of source.h from the syntax tree of one unit. To mark a finding takes the
// likeliest reading of the code, where values.h would give up: a wrong mark misplaces a caret, and
// no repair rests on it.
#include "source/source.h"

#include "source/tree.h"
#include "support/file.h"
#include "support/text.h"

#include <string.h>

// Whether an expression is assigned to, stepped, or has its address taken.
static bool looks_changed(const Node *node)
{
    const Node *user = node_user(node);
    if (node_is(user, NODE_MEMBER, NULL) && !node->type.is_pointer)
        return looks_changed(user);
    if (node_is(user, NODE_ASSIGNMENT, NULL) || node_is(user, NODE_CALL, "operator="))
        return node_contains(node_child(user, 0), node);
    if (node_is(user, NODE_UNARY, NULL))
        return text_equal(user->name, "++") || text_equal(user->name, "--") ||
               text_equal(user->name, "&");
    // Passed by reference: a number that is only read would have been converted first.
    bool is_place =
        node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_SUBSCRIPT;
    return is_place && node_is(user, NODE_CALL, NULL) && node->parent == user &&
           !node->type.is_const && node->type.scalar != SOURCE_OTHER &&
           !(user->flags & NODE_IS_DEPENDENT);
}

// The value that a variable is given, if the tree shows just one; else null.
static const Node *likely_value(const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE, NULL))
        return NULL;
    const Node *value = variable->initialiser;
    ARRAY_EACH (use, &variable->uses) {
        if (!looks_changed(*use))
            continue;
        const Node *user = node_user(*use);
        if (value || !node_is(user, NODE_ASSIGNMENT, "="))
            return NULL;
        value = node_child(user, 1);
    }
    return value;
}

// Whether a node is the whole of `a[i][j]` or `*p`, and not a row on the way to it.
static bool is_access(const Node *node)
{
    if (node->kind != NODE_SUBSCRIPT && !node_is(node, NODE_UNARY, "*"))
        return false;
    const Node *user = node_user(node);
    return !node->dimensions && !node_is(user, NODE_UNARY, "&") &&
           !(node_is(user, NODE_SUBSCRIPT, NULL) && node->flags & NODE_IS_DEPENDENT &&
             node_contains(node_child(user, 0), node));
}

static bool is_read(const Node *node)
{
    const Node *user = node_user(node);
    if (node_is(user, NODE_MEMBER, NULL))
        return is_read(user);
    bool assigns = node_is(user, NODE_ASSIGNMENT, "=") || node_is(user, NODE_CALL, "operator=");
    return !assigns || !looks_changed(node);
}

// The array behind an access, through any pointer that is set to it once.
static const Node *array_of(const Node *access)
{
    const Node *variable = node_variable(node_base(access));
    for (int step = 0; step < 4 && variable && variable->type.is_pointer; step++) {
        const Node *target = node_variable(node_base(likely_value(variable)));
        if (!target || target->type.is_pointer)
            break;
        variable = target;
    }
    return variable;
}

static bool is_access_to(const Node *node, SourceSubject subject, bool strictly)
{
    if (!is_access(node))
        return false;
    const Node *array = array_of(node);
    bool shared = array && array->flags & NODE_IS_SHARED;
    bool local = array && !shared && !array->type.is_pointer && array->dimensions &&
                 node_enclosing(array, NODE_FUNCTION);
    bool maybe_shared = strictly ? shared : !local; // a pointer may lead there
    switch (subject) {
    case SOURCE_GLOBAL_READ: return !shared && !local && is_read(node);
    case SOURCE_GLOBAL_WRITE: return !shared && !local && looks_changed(node);
    case SOURCE_SHARED_READ: return maybe_shared && is_read(node);
    case SOURCE_SHARED_WRITE: return maybe_shared && looks_changed(node);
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
    default:
        if (!is_access_to(node, subject, strictly))
            return false;
        const Node *base = node_base(node), *array = array_of(node);
        return !name || !strictly || (base && text_equal(base->name, name)) ||
               (array && text_equal(array->name, name));
    }
}

static SourceDeclaration describe(Arena *arena, const Node *variable)
{
    if (!variable)
        return (SourceDeclaration){0};
    SourceSpan declarator = variable->token;
    while (span_is(span_next(declarator), "["))
        declarator = span_join(declarator, span_closer(span_next(declarator)));
    return (SourceDeclaration){variable->name, span_range(declarator), span_text(arena, declarator),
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
        if (!node->span.file || !text_equal(node->span.file->path, path) ||
            !fits(node, subject, name, strictly))
            continue;
        const Node *statement = node_statement(node);
        bool on_line =
            span_range(node->span).line == line || (statement && statement->kind != NODE_BLOCK &&
                                                    span_range(statement->span).line == line);
        if (on_line && !(found.count && span_equal(found.items[found.count - 1]->span, node->span)))
            ARRAY_PUSH(arena, &found, node);
    }
    return found;
}

bool source_mark(Arena *arena, const SourceUnit *unit, const char *file, uint32_t line,
                 uint32_t column, SourceSubject subject, const char *name, SourceMark *mark)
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
    // Every double literal on the line is to blame, so the first will do.
    if (!found.count || (found.count > 1 && subject != SOURCE_DOUBLE_LITERAL))
        return false;
    const Node *node = found.items[0];
    *mark = (SourceMark){span_range(node->span)};
    if (is_access(node))
        mark->declaration = describe(arena, array_of(node));
    return true;
}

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
