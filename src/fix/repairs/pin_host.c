// Allocates a copy's host buffer with cudaMallocHost, and frees it with cudaFreeHost. The pointer
// is followed through assignments and calls to every allocation and release that it can meet: a
// pinned buffer must never reach `free`.
#include "fix/repair.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

typedef struct Buffer {
    RepairSite *site;
    Nodes variables;             // that may hold it
    Nodes allocations, releases; // assignments or variables; calls or deletes
} Buffer;

static bool follow(Buffer *buffer, const Node *variable, Error *error);

static bool is_allocation(const Node *value)
{
    return node_is(value, NODE_CALL, "malloc") || node_is(value, NODE_CALL, "calloc") ||
           (node_is(value, NODE_NEW, NULL) && value->children.count &&
            value->type.scalar != SOURCE_OTHER);
}

static bool is_release(const Node *node)
{
    return node_is(node, NODE_CALL, "free") || node_is(node, NODE_DELETE, NULL);
}

static const Node *user_past_casts(const Node *node)
{
    do
        node = node_user(node);
    while (node_is(node, NODE_CAST, NULL));
    return node;
}

// `receiver` is the assignment or the variable that takes the value, or null for an argument.
static bool follow_value(Buffer *buffer, const Node *receiver, const Node *given, Error *error)
{
    const Node *value = node_uncast(given), *variable = node_variable(node_base(value));
    if (!value || value->kind == NODE_INTEGER || value->kind == NODE_EXPRESSION) // a null pointer
        return true;
    if (receiver && is_allocation(value) && node_is_written(value))
        return ARRAY_PUSH(buffer->site->arena, &buffer->allocations, receiver);
    return variable ? follow(buffer, variable, error)
                    : error_set(error, "the buffer does not come from a plain `malloc` or `new[]`");
}

// Into a function only if that frees it: most just read or fill it.
static bool follow_argument(Buffer *buffer, const Node *call, const Node *use, Error *error)
{
    const Node *callee = site_callee(buffer->site, call);
    Nodes parameters = callee ? node_parameters(buffer->site->arena, callee) : (Nodes){0};
    for (size_t i = 0; i < parameters.count; i++)
        ARRAY_EACH (inner, &parameters.items[i]->uses)
            if (node_contains(node_argument(call, i), use) && is_release(user_past_casts(*inner)))
                return follow(buffer, parameters.items[i], error);
    return true;
}

static bool follow_use(Buffer *buffer, const Node *use, Error *error)
{
    const Node *user = user_past_casts(use);
    if (is_release(user))
        return ARRAY_PUSH(buffer->site->arena, &buffer->releases, user);
    if (node_is(user, NODE_CALL, "realloc") || node_is(user, NODE_RETURN, NULL) ||
        node_is(user, NODE_UNARY, "&"))
        return error_set(error, "`%s` may be allocated or freed elsewhere", use->name);
    if (node_is(user, NODE_ASSIGNMENT, "=") && node_is_changed(use))
        return follow_value(buffer, user, node_child(user, 1), error);
    if (node_is(user, NODE_ASSIGNMENT, "="))
        return follow_value(buffer, NULL, node_child(user, 0), error);
    if (node_is(user, NODE_VARIABLE, NULL))
        return follow(buffer, user, error);
    return !node_is(user, NODE_CALL, NULL) || follow_argument(buffer, user, use, error);
}

static bool follow(Buffer *buffer, const Node *variable, Error *error)
{
    ARRAY_EACH (known, &buffer->variables)
        if (*known == variable)
            return true;
    ARRAY_PUSH(buffer->site->arena, &buffer->variables, variable);
    if (!variable->type.is_pointer)
        return error_set(error, "`%s` does not come from `malloc` or `new[]`", variable->name);
    if (variable->kind == NODE_PARAMETER) {
        Nodes calls = site_calls(buffer->site, variable->parent);
        ARRAY_EACH (call, &calls)
            if (!follow_value(buffer, NULL, node_argument(*call, node_position(variable)), error))
                return false;
    }
    if (!follow_value(buffer, variable, variable->initialiser, error))
        return false;
    ARRAY_EACH (use, &variable->uses)
        if (!follow_use(buffer, *use, error))
            return false;
    return true;
}

static const char *pinned_allocation(Arena *arena, const Node *value, const char *target)
{
    bool is_new = value->kind == NODE_NEW, is_calloc = text_equal(value->name, "calloc");
    const Node *first = node_child(value, !is_new);
    const char *size = span_text(arena, first->span);
    if (is_new || is_calloc)
        size = arena_format(arena, "%s * %s", edit_operand(arena, first->span),
                            is_new ? arena_format(arena, "sizeof(*%s)", target)
                                   : edit_operand(arena, node_child(value, -1)->span));
    const char *text = arena_format(arena, "cudaMallocHost((void **)&%s, %s);", target, size);
    bool zeroed = is_calloc || (is_new && value->span.file->text[value->span.end - 1] != ']');
    return zeroed ? arena_format(arena, "%s\nmemset(%s, 0, %s);", text, target, size) : text;
}

static bool pin(Proposal *proposal, const Node *receiver, Error *error)
{
    Arena *arena = proposal->arena;
    const Node *statement = node_statement(receiver), *given = node_child(receiver, -1);
    bool declares = receiver->kind == NODE_VARIABLE;
    if (!statement || !node_is_written(statement) ||
        statement != (declares ? receiver->parent : receiver))
        return error_set(error, "the allocation is part of a larger expression, or of a macro");
    const char *target =
        declares ? receiver->name : span_text(arena, node_child(receiver, 0)->span);
    const char *text = pinned_allocation(arena, node_uncast(given), target);
    // The null stays if the allocation fails, as it would have with `malloc`.
    edit_replace(proposal, given->span, "NULL");
    edit_add_statements(proposal, statement, text, true);
    return true;
}

// A reset of the device frees pinned memory too, under the program's feet.
static bool is_reset_before(const RepairSite *site, const Node *release)
{
    ARRAY_EACH (node, &site->everything)
        if (node_is(*node, NODE_CALL, "cudaDeviceReset") && (*node)->index < release->index &&
            node_statement(*node) && node_statement(*node)->parent->parent->kind == NODE_FUNCTION &&
            (*node)->unit == release->unit)
            return true;
    return false;
}

static bool propose(RepairSite *site, const Node *variable, Error *error)
{
    Buffer buffer = {site};
    if (!follow(&buffer, variable, error))
        return false;
    if (!buffer.allocations.count)
        return error_set(error, "the allocation of `%s` was not found", variable->name);
    Proposal *proposal = site_propose(site, "pin `%s`", variable->name);
    bool possible = true;
    ARRAY_EACH (allocation, &buffer.allocations)
        possible = possible && pin(proposal, *allocation, error);
    ARRAY_EACH (release, &buffer.releases) {
        if (is_reset_before(site, *release))
            possible = error_set(error, "`cudaDeviceReset` would free `%s` early", variable->name);
        edit_replace(proposal, node_is_written(*release) ? (*release)->span : (SourceSpan){0},
                     "cudaFreeHost(%s)", span_text(site->arena, node_child(*release, -1)->span));
    }
    site->proposals.count -= !possible;
    return possible;
}

static void propose_for_copy(RepairSite *site, const Node *copy, Error *error)
{
    const char *text = span_text(site->arena, copy->span);
    bool uploads = strstr(text, "ToSymbol") || strstr(text, "HostToDevice");
    bool downloads = strstr(text, "FromSymbol") || strstr(text, "DeviceToHost");
    // If the direction is not spelled out, the device's side fails for not coming from `malloc`.
    const Node *sides[] = {uploads ? NULL : node_argument(copy, 0),
                           downloads ? NULL
                                     : node_argument(copy, strstr(copy->name, "2D") ? 2 : 1)};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (node_variable(node_base(sides[i])))
            propose(site, node_variable(node_base(sides[i])), error);
}

bool repair_pin_host(RepairSite *site, Error *error)
{
    error_set(error, "the copy's host buffer is not a plain pointer");
    ARRAY_EACH (node, &site->everything)
        if ((*node)->kind == NODE_CALL && text_starts_with((*node)->name, "cudaMemcpy") &&
            site_is_blamed(site, *node))
            propose_for_copy(site, *node, error);
    return site->proposals.count;
}
