// The repair that puts a printf or an assert under `#ifdef KERNEL_DEBUG`, together with an `if`
// that guards nothing else.
#include "fix/repairer.h"
#include "source/effects.h"

#include <string.h>

#define SWITCH "KERNEL_DEBUG"

// The statement that does nothing but make the call; null if there is none.
static const Node *statement_of(const RepairTask *task, const Node *call)
{
    const Node *statement = node_spelled_statement(call);
    if (!statement || statement->span.start != call->span.start)
        return NULL;
    const Node *body = statement;
    if (body->parent->kind == NODE_BLOCK && body->parent->children.count == 1)
        body = body->parent;
    const Node *test = body->parent;
    bool only_guards = test->kind == NODE_IF && test->children.count == 2 &&
                       effects_none(task->codebase, node_child(test, 0)) &&
                       node_is_spelled_out(test);
    return only_guards ? test : statement;
}

static void compile_out(Proposal *proposal, const Node *statement)
{
    Arena *arena = proposal->arena;
    SourceSpan span = edit_statement_span(statement);
    const char *indent = edit_indent(arena, span), *text = span_text(arena, span);
    bool braces = statement->parent->kind != NODE_BLOCK;
    if (!braces && edit_starts_line(span) && edit_ends_line(span)) {
        span.start -= span_range(span).column - 1;
        span.end += (uint32_t)strcspn(span.file->text + span.end, "\r\n");
        edit_replace(proposal, span, "#ifdef " SWITCH "\n%s\n#endif", span_text(arena, span));
    } else {
        edit_replace(proposal, span, "%s\n#ifdef " SWITCH "\n%s%s\n#endif\n%s%s", braces ? "{" : "",
                     indent, text, indent, braces ? "}" : "");
    }
}

static bool repair_drop_debug_call(RepairTask *task, Error *error)
{
    Proposal *proposal = task_propose(task, "compile the debug call only with -D" SWITCH);
    ARRAY_EACH (node, &task->code) {
        bool is_debug =
            node_is(*node, NODE_CALL, "printf") || node_is(*node, NODE_CALL, "__assert_fail");
        const Node *statement =
            is_debug && task_is_blamed(task, *node) ? statement_of(task, *node) : NULL;
        const Node *effect =
            statement ? effects_first(task->codebase, statement, "printf __assert_fail") : NULL;
        if (effect)
            return error_at(error, effect->span, "the debug statement also does this");
        if (statement)
            compile_out(proposal, statement);
    }
    return proposal->edits.count || error_set(error, "the call is not a statement of its own");
}

const Repairer drop_debug_call_repairer = {
    .summary = "compile out a debug call",
    .propose = repair_drop_debug_call,
    .least_gain = 1.01,
    .assumption = "it no longer prints or stops the kernel",
    .by_hand = "put the call, and no more, behind a macro",
};
