// Finds a finding's kernel in the syntax tree, by its symbol and its lines, and answers the
// questions of task.h.
#include "fix/task.h"

#include "source/calls.h"
#include "source/mentions.h"
#include "support/text.h"

#include <assert.h>
#include <string.h>

Proposal *task_propose(RepairTask *task, const char *format, ...)
{
    Proposal *proposal = ARENA_NEW(task->arena, Proposal);
    va_list arguments;
    va_start(arguments, format);
    *proposal = (Proposal){task->arena, arena_vformat(task->arena, format, arguments)};
    va_end(arguments);
    return *ARRAY_PUSH(task->arena, &task->proposals, proposal);
}

void task_withdraw(RepairTask *task)
{
    assert(task->proposals.count);
    task->proposals.count--;
}

bool task_refuse_unlaunched(const RepairTask *task, Error *error)
{
    return error_set(error, "no `%s<<<...>>>` was found", task->kernel->name);
}

bool task_need_kernel(const RepairTask *task, Error *error)
{
    return task->kernel || error_set(error, "the kernel's definition was not found in your files");
}

// Whether a node's lines include a location.
static bool covers(const Node *node, Location at)
{
    SourceRange range = span_range(node->span);
    return range.line <= at.line && at.line <= range.end_line && at.file &&
           text_equal(range.file, at.file);
}

bool task_is_blamed(const RepairTask *task, const Node *node)
{
    // Line tables may give any line of a statement.
    const Node *statement = node_statement(node);
    if (statement && (statement->kind >= NODE_EXPRESSION || statement->kind == NODE_RETURN ||
                      statement->kind == NODE_DECLARATIONS))
        node = statement;
    const Finding *finding = task->finding;
    ARRAY_EACH (line, finding->written.count ? &finding->written : &finding->also)
        if (covers(node, *line))
            return true;
    return !finding->written.count && covers(node, finding->at);
}

bool task_launches(const RepairTask *task, Nodes *launches, Error *error)
{
    if (!task_need_kernel(task, error))
        return false;
    Nodes uses = codebase_uses(task->codebase, task->kernel), all = {0};
    *launches = (Nodes){0};
    ARRAY_EACH (use, &uses) {
        const Node *launch = call_through(*use);
        if (node_is(launch, NODE_LAUNCH, NULL))
            nodes_add(task->arena, covers(launch, task->finding->launched_at) ? launches : &all,
                      launch);
    }
    if (!launches->count)
        *launches = all;
    return launches->count || task_refuse_unlaunched(task, error);
}

Nodes task_declarations(const RepairTask *task)
{
    Nodes declarations = {0}, named = codebase_functions(task->codebase, task->kernel->name);
    ARRAY_EACH (node, &named)
        if (text_equal((*node)->symbol, task->kernel->symbol) &&
            text_equal((*node)->identity, task->kernel->identity) &&
            (task->kernel->identity || span_same_place((*node)->token, task->kernel->token) ||
             (*node)->unit == task->kernel->unit))
            ARRAY_PUSH(task->arena, &declarations, *node);
    return declarations;
}

bool task_owns_token(const RepairTask *task, const Node *node, const Nodes *own, Error *error)
{
    if (!node->token.file)
        return error_at(error, node->span, "this comes from a macro that is not yours");
    Nodes sharers = codebase_spelled_at(task->codebase, node->token);
    ARRAY_EACH (sharer, &sharers)
        if ((*sharer)->kind == node->kind && !nodes_have(own, *sharer))
            return error_at(error, (*sharer)->span, "an edit of line %u would change this too",
                            span_range(node->token).line);
    if (span_contains(node->span, node->token))
        return true;
    SourceSpans unread =
        mentions_of_library(task->codebase, NULL, span_text(task->arena, node->token));
    ARRAY_EACH (token, &unread)
        if (span_same_place(*token, node->token))
            return error_at(error, *token, "this macro is also used in code that is compiled out");
    return true;
}

// How well a definition fits the finding's kernel: 3 for its symbol, 2 for its name and line, 1 for
// its name alone, and 0 for not at all.
static int kernel_likeness(const RepairTask *task, const Node *function)
{
    const Finding *finding = task->finding;
    if (!node_is(function, NODE_FUNCTION, NULL) || !(function->flags & NODE_IS_KERNEL) ||
        !node_body(function) || !finding->kernel)
        return 0;
    if (text_equal(function->symbol, finding->kernel))
        return 3;
    // A template has no symbol, and nvcc has its own for a static function.
    const char *mangled =
        arena_format(task->arena, "%zu%s", strlen(function->name), function->name);
    return strstr(finding->kernel, mangled) ? 1 + covers(function, finding->at) : 0;
}

static void add_code(RepairTask *task, const Node *root)
{
    if (nodes_have(&task->code, root))
        return;
    Nodes reach = codebase_reach(task->codebase, root);
    size_t known = task->code.count;
    ARRAY_EACH (node, &reach)
        if (!nodes_have(&(Nodes){task->code.items, known}, *node))
            ARRAY_PUSH(task->arena, &task->code, *node);
}

static bool is_device_code(const Node *node)
{
    return node_body(node) && (node->kind == NODE_LAMBDA || node->flags & NODE_IS_DEVICE);
}

static void find_code(RepairTask *task)
{
    int best = 0;
    ARRAY_EACH (node, &task->codebase->nodes) {
        int likeness = kernel_likeness(task, *node);
        if (likeness > best) {
            best = likeness;
            task->kernel = *node;
        }
    }
    if (task->kernel)
        add_code(task, task->kernel);
    // A functor or a lambda is reached through a template, so only its lines lead to it.
    ARRAY_EACH (node, &task->codebase->nodes)
        if (task->finding->kernel && is_device_code(*node) && task_is_blamed(task, *node))
            add_code(task, *node);
}

RepairTask task_start(Codebase *codebase, const Finding *finding)
{
    RepairTask task = {codebase->arena, finding, codebase};
    find_code(&task);
    return task;
}
