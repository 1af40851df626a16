// Runs one round of a compare-and-swap loop on symbols. The *word* is the memory that is swapped.
// The round must guess the word's value, try to swap in one operation on that guess, leave if the
// swap found the guess, and otherwise come round with what it found. A maximum or a minimum may
// also leave early when there is nothing to do.
#include "fix/safety/cas_loop.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/values.h"
#include "support/text.h"

typedef enum RoundValueKind {
    HOLDS_UNKNOWN,
    HOLDS_FIXED,   // `node` is an expression that is the same in every round
    HOLDS_CARRIED, // `node` is a variable, as the round found it
    HOLDS_LOADED,  // `node` reads the word
    HOLDS_FOUND,   // it is what the swap found in the word
    HOLDS_UPDATE,  // `operation` on `old` and the fixed `node`, in the type `done_in`
} RoundValueKind;

// What an expression or a variable holds. Two values of one kind and node have the same bits,
// whatever their types.
typedef struct RoundValue {
    RoundValueKind kind;
    const Node *node;
    SourceType type;
    const char *operation;
    const struct RoundValue *old;
    SourceType done_in;
} RoundValue;

typedef struct BoundVariable {
    const Node *variable;
    RoundValue held;
} BoundVariable;

typedef ARRAY(BoundVariable) BoundVariables;

// A way out of the loop, taken if `left relation right`.
typedef struct LoopExit {
    const Node *test, *statement; // the statement is null for the loop's own condition
    const char *relation;
    RoundValue left, right;
    bool after_swap;
    BoundVariables bindings;
} LoopExit;

typedef struct LoopRound {
    Codebase *code;
    CasLoop *result;
    BoundVariables bindings; // of every variable that the loop declares or changes
    ARRAY(LoopExit) exits;
    bool swapped;
    RoundValue guess, stored;
    const Node *obstacle; // the first thing that was not understood
} LoopRound;

static RoundValue evaluate(LoopRound *round, const Node *node);

static RoundValue give_up(LoopRound *round, const Node *node)
{
    if (!round->obstacle)
        round->obstacle = node;
    return (RoundValue){0};
}

static bool keeps_bits(SourceType from, SourceType to)
{
    return from.bytes == to.bytes && from.is_pointer == to.is_pointer &&
           (from.scalar == to.scalar || (type_is_integer(from) && type_is_integer(to)));
}

static BoundVariable *binding_of(const BoundVariables *bindings, const Node *variable)
{
    ARRAY_EACH (binding, bindings)
        if (binding->variable == variable)
            return binding;
    return NULL;
}

// Whether a load reads the word, as far as its text and the swap's show.
static bool is_word(const LoopRound *round, const Node *load)
{
    Codebase *code = round->code;
    const Node *address = node_argument(round->result->swap, 0);
    const Node *target = values_resolve(code, address);
    if (node_is(load, NODE_UNARY, "*"))
        return values_resolve(code, node_child(load, 0)) == target ||
               (node_variable(node_child(load, 0)) &&
                node_variable(node_child(load, 0)) == node_variable(address)) ||
               (node_variable(target) &&
                node_variable(values_resolve(code, node_child(load, 0))) == node_variable(target));
    return load->kind == NODE_SUBSCRIPT && node_is(target, NODE_UNARY, "&") &&
           node_is_spelled_out(load) &&
           span_reads_as(load->span, node_bare(node_child(target, 0))->span);
}

// Whether an expression has the same value in every round.
static bool is_fixed(const LoopRound *round, const Node *expression, bool is_address)
{
    const Node *buffer = node_variable(
        node_base(values_resolve(round->code, node_argument(round->result->swap, 0))));
    EACH_NODE (node, expression) {
        if (node->kind == NODE_NAME && binding_of(&round->bindings, node->declaration))
            return false;
        // Other threads change the word's own buffer meanwhile.
        if (node_accesses_memory(node) && !is_address &&
            (is_word(round, node) || (buffer && node_variable(node_base(node)) == buffer)))
            return false;
    }
    return effects_none(round->code, expression) ||
           (is_address && effects_is_harmless(round->code, expression));
}

static bool is_same(RoundValue a, RoundValue b)
{
    if (a.kind == HOLDS_FIXED && b.kind == HOLDS_FIXED && node_is_spelled_out(a.node) &&
        node_is_spelled_out(b.node))
        return span_reads_as(a.node->span, b.node->span);
    return a.kind == b.kind && a.node == b.node && a.kind != HOLDS_UNKNOWN;
}

static RoundValue update(LoopRound *round, const Node *node, const char *operation, RoundValue left,
                         RoundValue right)
{
    bool commutes = !text_equal(operation, "-");
    RoundValue old = left.kind == HOLDS_FIXED && commutes ? right : left;
    RoundValue operand = left.kind == HOLDS_FIXED && commutes ? left : right;
    if (operand.kind != HOLDS_FIXED || (old.kind != HOLDS_CARRIED && old.kind != HOLDS_LOADED))
        return give_up(round, node);
    return (RoundValue){HOLDS_UPDATE,
                        operand.node,
                        node->type,
                        operation,
                        arena_copy(round->code->arena, &old, sizeof old),
                        old.type};
}

// Reads `a < b ? b : a` and its like as a maximum or a minimum.
static RoundValue evaluate_choice(LoopRound *round, const Node *node)
{
    const Node *test = node_bare(node_child(node, 0));
    if (!node_is(test, NODE_BINARY, NULL) || !name_is_among(test->name, "< <= > >="))
        return give_up(round, node);
    RoundValue left = evaluate(round, node_child(test, 0)),
               right = evaluate(round, node_child(test, 1));
    RoundValue then = evaluate(round, node_child(node, 1)),
               otherwise = evaluate(round, node_child(node, 2));
    bool straight = is_same(left, then) && is_same(right, otherwise);
    if (!straight && !(is_same(right, then) && is_same(left, otherwise)))
        return give_up(round, node);
    return update(round, node, (*test->name == '<') == straight ? "min" : "max", left, right);
}

static RoundValue evaluate_call(LoopRound *round, const Node *call)
{
    const Node *first = node_argument(call, 0), *second = node_argument(call, 1);
    if (call == round->result->swap && !round->swapped && is_fixed(round, first, true)) {
        round->guess = evaluate(round, second);
        round->stored = evaluate(round, node_argument(call, 2));
        round->swapped = true;
        return (RoundValue){HOLDS_FOUND, call, call->type};
    }
    if (codebase_calls_library(round->code, call, "max min umax umin llmax llmin ullmax ullmin") &&
        second) {
        RoundValue left = evaluate(round, first), right = evaluate(round, second);
        if (left.type.scalar == right.type.scalar)
            return update(round, call, call->name + strlen(call->name) - strlen("max"), left,
                          right);
    }
    if (codebase_calls_library(round->code, call,
                               "__float_as_int __float_as_uint __int_as_float __uint_as_float "
                               "__double_as_longlong __longlong_as_double")) {
        RoundValue held = evaluate(round, first);
        held.type = call->type;
        return held.kind == HOLDS_FIXED ? give_up(round, call) : held;
    }
    return give_up(round, call);
}

static RoundValue assign(LoopRound *round, const Node *at, const Node *variable, const Node *value)
{
    RoundValue held = evaluate(round, value);
    BoundVariable *binding = binding_of(&round->bindings, variable);
    return binding ? (binding->held = held) : give_up(round, at);
}

static RoundValue evaluate(LoopRound *round, const Node *node)
{
    const Node *first = node_child(node, 0), *last = node_child(node, -1);
    bool converts = node->kind == NODE_IMPLICIT || node->kind == NODE_PARENTHESES ||
                    (node->kind == NODE_CAST && last && !node_casts_to_reference(node));
    if (converts && keeps_bits(last->type, node->type)) {
        RoundValue held = evaluate(round, last);
        held.type = node->type;
        if (held.kind == HOLDS_FIXED && !node_is_spelled_out(held.node) &&
            node_contains(node, held.node))
            held.node = node;
        return held;
    }
    // What is converted from a float may not be converted alike by the atomic.
    if (is_fixed(round, node, false))
        return type_is_integer(node->type) && node_bare(node)->type.scalar >= SOURCE_FLOAT
                   ? give_up(round, node)
                   : (RoundValue){HOLDS_FIXED, node, node->type};
    if (node->kind == NODE_NAME && binding_of(&round->bindings, node->declaration))
        return binding_of(&round->bindings, node->declaration)->held;
    if (node_accesses_memory(node) && is_word(round, node) &&
        node->type.bytes == round->result->swap->type.bytes)
        return (RoundValue){HOLDS_LOADED, node, node->type};
    if (node_is(node, NODE_ASSIGNMENT, "=") && node_is(node_bare(first), NODE_NAME, NULL))
        return assign(round, node, node_bare(first)->declaration, last);
    if (node->kind == NODE_BINARY && name_is_among(node->name, "+ - & | ^")) {
        RoundValue left = evaluate(round, first);
        return update(round, node, node->name, left, evaluate(round, last));
    }
    return node->kind == NODE_CONDITIONAL ? evaluate_choice(round, node)
           : node->kind == NODE_CALL      ? evaluate_call(round, node)
                                          : give_up(round, node);
}

static const char *opposite(const char *relation)
{
    static const char *const pairs[] = {"==", "!=", "<", ">=", ">", "<="};
    size_t i = 0;
    while (!text_equal(pairs[i], relation))
        i++;
    return pairs[i ^ 1];
}

// Adds the exits by which the loop is left if `test` yields `when`.
static void leave_if(LoopRound *round, const Node *test, bool when, const Node *statement)
{
    const Node *node = node_bare(test), *left = node_child(node, 0), *right = node_child(node, 1);
    if (test->flags & NODE_IS_CONSTANT && (test->value != 0) != when)
        return;
    if (node_is(node, NODE_UNARY, "!")) {
        leave_if(round, left, !when, statement);
    } else if (node_is(node, NODE_BINARY, when ? "||" : "&&")) {
        leave_if(round, left, when, statement);
        leave_if(round, right, when, statement);
    } else if (node->kind == NODE_BINARY && name_is_among(node->name, "== != < <= > >=") &&
               type_is_integer(left->type)) {
        LoopExit exit = {node, statement, when ? node->name : opposite(node->name),
                         evaluate(round, left)};
        exit.right = evaluate(round, right);
        exit.after_swap = round->swapped;
        ARRAY_EACH (binding, &round->bindings)
            ARRAY_PUSH(round->code->arena, &exit.bindings, *binding);
        ARRAY_PUSH(round->code->arena, &round->exits, exit);
    } else {
        give_up(round, node);
    }
}

static void execute(LoopRound *round, const Node *statement)
{
    const Node *then = node_child(statement, 1);
    while (node_is(then, NODE_BLOCK, NULL) && then->children.count == 1)
        then = node_child(then, 0);
    if (statement->kind == NODE_BLOCK || statement->kind == NODE_DECLARATIONS) {
        ARRAY_EACH (child, &statement->children)
            execute(round, *child);
    } else if (statement->kind == NODE_VARIABLE) {
        if (statement->initialiser)
            assign(round, statement, statement, statement->initialiser);
    } else if (statement->kind == NODE_IF && node_condition(statement) &&
               (node_is(then, NODE_JUMP, "break") || node_is(then, NODE_RETURN, NULL))) {
        leave_if(round, node_condition(statement), true, then);
        if (node_child(statement, 2))
            execute(round, node_child(statement, 2));
    } else if (statement->kind >= NODE_EXPRESSION) {
        evaluate(round, statement);
    } else if (!span_is(statement->token, ";")) {
        give_up(round, statement);
    }
}

static void bind_variables(LoopRound *round)
{
    const Node *loop = round->result->loop;
    EACH_NODE (node, loop) {
        const Node *variable = node->kind == NODE_VARIABLE ? node : NULL;
        if (node->kind == NODE_NAME && node_variable(node) && !values_is_read(round->code, node))
            variable = node->declaration;
        Givens givens;
        Error ignored;
        if (!variable || binding_of(&round->bindings, variable))
            continue;
        if (variable->flags & (NODE_IS_STATIC | NODE_IS_REFERENCE) ||
            (!values_assigned(round->code, variable, &givens, &ignored) &&
             !mentions_unexplained(round->code, variable).count))
            give_up(round, node);
        RoundValue carried = {HOLDS_CARRIED, variable, variable->type};
        ARRAY_PUSH(
            round->code->arena, &round->bindings,
            (BoundVariable){variable, node_contains(loop, variable) ? (RoundValue){0} : carried});
    }
}

static void run_round(LoopRound *round)
{
    const Node *loop = round->result->loop, *test = node_condition(loop);
    const Node *body = node_child(loop, loop->kind == NODE_DO ? 0 : -1);
    bind_variables(round);
    if (loop->children.count != 1 + (size_t)(test != NULL))
        give_up(round, loop);
    if (test && loop->kind != NODE_DO)
        leave_if(round, test, false, NULL);
    execute(round, body);
    if (test && loop->kind == NODE_DO)
        leave_if(round, test, false, NULL);
}

// Whether a guess that is carried in was read from the word, so that leaving early on it is right.
static bool starts_from_word(const LoopRound *round)
{
    Givens givens;
    Error ignored;
    if (round->guess.kind == HOLDS_LOADED)
        return true;
    if (!values_given(round->code, round->guess.node, &givens, &ignored))
        return false;
    size_t starts = 0;
    ARRAY_EACH (given, &givens) {
        if (node_contains(round->result->loop, given->at))
            continue;
        const Node *statement = node_statement(given->at), *value = node_uncast(given->value);
        if (!value || given->step || !is_word(round, value) || !statement ||
            !keeps_bits(value->type, round->guess.type) ||
            given->at->index > round->result->loop->index)
            return false;
        for (const Node *outer = round->result->loop->parent; !node_contains(outer, statement);
             outer = outer->parent)
            if (node_repeats(outer))
                return false;
        EACH_NODE (name, node_argument(round->result->swap, 0))
            if (name->kind == NODE_NAME && node_variable(name) &&
                !(name->flags & NODE_IS_CONSTANT) &&
                !values_kept(round->code, name->declaration, value, round->result->swap))
                return false;
        starts++;
    }
    return starts == 1;
}

// Whether an exit before the swap is taken only when there is nothing to do, as at `old >= value`
// for a maximum.
static bool read_early_exit(LoopRound *round, const LoopExit *exit)
{
    CasLoop *result = round->result;
    bool old_is_left = is_same(exit->left, round->guess);
    RoundValue old = old_is_left ? exit->left : exit->right,
               operand = old_is_left ? exit->right : exit->left;
    const char *operation = (*exit->relation == '>') == old_is_left ? "max" : "min";
    if (!strchr("<>", *exit->relation) || !is_same(old, round->guess) ||
        !is_same(operand, (RoundValue){HOLDS_FIXED, round->stored.node}))
        return false;
    if (!starts_from_word(round)) {
        if (result->loop->kind != NODE_WHILE ||
            exit->test != node_bare(node_condition(result->loop)) ||
            !node_is_spelled_out(exit->test) || !effects_none(round->code, exit->test))
            return false;
        result->guard = exit->test;
    }
    if (!result->operation) {
        result->operation = operation;
        result->type = old.type;
    }
    return text_equal(result->operation, operation) && result->type.scalar == old.type.scalar;
}

static bool is_old(const LoopRound *round, RoundValue held)
{
    return is_same(held, round->guess) || held.kind == HOLDS_FOUND;
}

static bool returns_old(LoopRound *round, const LoopExit *exit, const Node *statement)
{
    LoopRound copy = *round;
    copy.bindings = exit->bindings;
    if (!node_is(statement, NODE_RETURN, NULL) || !statement->children.count ||
        !effects_none(round->code, node_child(statement, 0)))
        return false;
    RoundValue held = evaluate(&copy, node_child(statement, 0));
    return is_old(round, held) && keeps_bits(held.type, round->result->type);
}

// This and check_round yield the first node that is in the way, or null.
static const Node *check_exits(LoopRound *round)
{
    CasLoop *result = round->result;
    size_t successes = 0;
    ARRAY_EACH (exit, &round->exits) {
        bool succeeds = text_equal(exit->relation, "==") && is_old(round, exit->left) &&
                        is_old(round, exit->right) && exit->left.kind != exit->right.kind;
        successes += succeeds;
        if (!succeeds && (exit->after_swap || !read_early_exit(round, exit)))
            return exit->test;
    }
    if (successes != 1 || !result->operation)
        return result->loop;
    const Node *first = round->exits.items[0].statement;
    result->returns = node_is(first, NODE_RETURN, NULL);
    result->returns_old = result->returns && first->children.count;
    result->next_returns_old = !result->returns && !result->guard;
    ARRAY_EACH (exit, &round->exits) {
        if (node_is(exit->statement, NODE_RETURN, NULL) != result->returns ||
            (result->returns_old && !returns_old(round, exit, exit->statement)))
            return exit->statement ? exit->statement : exit->test;
        result->next_returns_old &= returns_old(round, exit, node_sibling(result->loop, 1));
    }
    return NULL;
}

static const Node *check_round(LoopRound *round)
{
    CasLoop *result = round->result;
    RoundValue stored = round->stored;
    const BoundVariable *carrier = binding_of(&round->bindings, round->guess.node);
    bool is_renewed = round->guess.kind == HOLDS_LOADED ||
                      (round->guess.kind == HOLDS_CARRIED &&
                       (carrier->held.kind == HOLDS_FOUND || carrier->held.kind == HOLDS_LOADED));
    bool updates = stored.kind == HOLDS_UPDATE && is_same(*stored.old, round->guess) &&
                   (type_is_integer(stored.done_in) || name_is_among(stored.operation, "+ -"));
    if (!is_renewed || (!updates && stored.kind != HOLDS_FIXED) ||
        result->swap->type.bytes < sizeof(int))
        return result->swap;
    result->operation = updates ? stored.operation : NULL;
    result->type = stored.done_in;
    result->operand = stored.node;
    const Node *obstacle = check_exits(round);
    ARRAY_EACH (binding, &round->bindings) {
        bool holds_old = true;
        ARRAY_EACH (exit, &round->exits)
            holds_old &= is_old(round, binding_of(&exit->bindings, binding->variable)->held);
        if (!node_contains(result->loop, binding->variable))
            nodes_add(round->code->arena, holds_old ? &result->olds : &result->spoiled,
                      binding->variable);
    }
    return obstacle;
}

bool cas_loop_read(Codebase *code, const Node *swap, CasLoop *loop, Error *error)
{
    *loop = (CasLoop){swap, swap};
    while (loop->loop && !node_repeats(loop->loop))
        loop->loop = loop->loop->parent;
    if (!loop->loop || !node_is_spelled_out(loop->loop) || !node_argument(swap, 2))
        return error_at(error, swap->span, "the loop is inside a macro, or in another function");
    if (span_is_unread(loop->loop->span) || swap->flags & NODE_IS_DEPENDENT)
        return error_at(error, loop->loop->span,
                        "the loop depends on a template's type, or on `#if`");
    LoopRound round = {code, loop};
    run_round(&round);
    const Node *obstacle = round.obstacle ? round.obstacle : check_round(&round);
    return !obstacle ||
           error_at(error, obstacle->span, "no native atomic does what the loop does here");
}
