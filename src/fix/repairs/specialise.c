// The repair that gives a kernel a second path for the argument values that every launch had. The
// body becomes a lambda that is inlined twice, once with constants, so that it is still written
// only once.
#include "fix/repairer.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

#define BODY "kernel_body"

// The shortest literal that has exactly this value; null if a test for equality cannot pick it out.
static const char *floating_literal(Arena *arena, double value, bool is_float)
{
    const char *text = NULL;
    for (int digits = 6; digits <= 17 && !text; digits++) {
        const char *tried = arena_format(arena, "%.*g", digits, value);
        if (is_float ? strtof(tried, NULL) == value : strtod(tried, NULL) == value)
            text = tried;
    }
    if (!text || !isfinite(value) || value == 0) // a test for 0 would let -0 pass
        return NULL;
    return arena_format(arena, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0",
                        is_float ? "f" : "");
}

// An argument's value as a literal of its type; null for a type that has none.
static const char *literal(Arena *arena, SourceType type, RepairArgument argument)
{
    unsigned unused = 64 - 8 * argument.bytes;
    float narrow;
    double wide;
    memcpy(&narrow, &argument.bits, sizeof narrow);
    memcpy(&wide, &argument.bits, sizeof wide);
    switch (type.is_pointer || unused >= 64 ? SOURCE_OTHER : type.scalar) {
    case SOURCE_BOOL: return argument.bits & 1 ? "true" : "false";
    case SOURCE_SIGNED:
        return arena_format(arena, "%lld", (long long)(argument.bits << unused) >> unused);
    case SOURCE_UNSIGNED: return arena_format(arena, "%lluu", (unsigned long long)argument.bits);
    case SOURCE_FLOAT: return floating_literal(arena, narrow, true);
    case SOURCE_DOUBLE: return floating_literal(arena, wide, false);
    default: return NULL;
    }
}

static bool repair_specialise(RepairTask *task, Error *error)
{
    if (!task_need_kernel(task, error))
        return false;
    Arena *arena = task->arena;
    const Node *body = node_body(task->kernel), *first = node_child(body, 0);
    if (!first || !node_is_spelled_out(body) || node_is(node_child(first, 0), NODE_VARIABLE, BODY))
        return error_set(error, "the kernel is in a macro, or is specialised already");
    Nodes parameters = node_parameters(arena, task->kernel);
    Strings declared = {0}, names = {0}, values = {0}, tests = {0};
    ARRAY_EACH (argument, &task->finding->repair.arguments) {
        const Node *parameter =
            argument->parameter < parameters.count ? parameters.items[argument->parameter] : NULL;
        const char *value = parameter ? literal(arena, parameter->type, *argument) : NULL;
        if (!value)
            continue;
        ARRAY_PUSH(arena, &declared, span_text(arena, parameter->span));
        ARRAY_PUSH(arena, &names, parameter->name);
        ARRAY_PUSH(arena, &values, value);
        ARRAY_PUSH(arena, &tests, arena_format(arena, "%s == %s", parameter->name, value));
    }
    if (!tests.count)
        return error_set(error, "the constant argument is not a plain number");

    const char *test = text_join(arena, &tests, " && ");
    Proposal *proposal = task_propose(task, "add a path for `%s`", test);
    // The lambda starts and ends at the braces, so that it also holds whatever `#if` leaves out.
    SourceSpan opener = span_first(body->span);
    const char *gap = edit_starts_line(first->span)
                          ? arena_format(arena, "\n%s", edit_indent(arena, first->span))
                          : " ";
    edit_after(proposal, opener, "%sauto " BODY " = [&](%s) __attribute__((always_inline)) {", gap,
               text_join(arena, &declared, ", "));
    SourceSpan closer = span_closer(opener);
    closer.start -= edit_starts_line(closer) ? span_range(closer).column - 1 : 0;
    edit_before(proposal, closer, "%s};%sif (%s) " BODY "(%s);%selse " BODY "(%s);%s",
                *gap == '\n' ? gap + 1 : "", gap, test, text_join(arena, &values, ", "), gap,
                text_join(arena, &names, ", "), *gap == '\n' ? "\n" : " ");
    return true;
}

const Repairer specialise_repairer = {
    .summary = "specialise on an argument",
    .propose = repair_specialise,
    .least_gain = CLEAR_GAIN,
    .assumption = "other rounding",
    .changes_rounding = true,
    .by_hand = "make the argument a template's, and choose on the host",
};
