// Follows an address forwards. `follow` looks at what encloses an expression, and either records a
// use, or goes on with the enclosing expression, or hands the address to a variable, whose own
// uses are then followed.
#include "source/uses.h"

#include "source/calls.h"
#include "source/mentions.h"
#include "source/values.h"
#include "support/text.h"

enum { DEPTH_LIMIT = 8 };

// Library functions that may return the pointer that they are given. In a template a call has no
// type that would show it.
#define RETURN_POINTERS                                                                           \
    "memcpy memmove memset memchr strcpy strncpy fgets fill_n copy copy_n generate_n transform "  \
    "partial_sum inclusive_scan exclusive_scan find find_if min_element max_element lower_bound " \
    "upper_bound"

// Something that may hold the address, and whose uses are therefore followed.
typedef struct Holder {
    const Node *declaration; // a variable, a parameter, or a function for its result
    Address address;
} Holder;

typedef struct UseSearch {
    Codebase *code;
    UseList uses;
    ARRAY(Holder) holders;
    const Node *name; // where the present walk began
} UseSearch;

static void follow(UseSearch *search, const Node *value, Address address);

static Use *add(UseSearch *search, UseKind kind, const Node *value, const Node *user,
                Address address)
{
    return ARRAY_PUSH(search->code->arena, &search->uses,
                      (Use){kind, value->span, search->name, value, user, .address = address});
}

static void escape(UseSearch *search, const Node *value, Address address, const char *how)
{
    add(search, USE_ESCAPE, value, value->parent, address)->escape = how;
}

static void escape_for(UseSearch *search, const Error *reason)
{
    ARRAY_PUSH(search->code->arena, &search->uses,
               (Use){USE_ESCAPE, .escape = arena_string(search->code->arena, reason->message)});
}

static bool is_same(Address a, Address b)
{
    return a.depth == b.depth && a.place == b.place && a.handed == b.handed &&
           a.inside == b.inside && a.recast == b.recast && a.bytes == b.bytes;
}

static void hold(UseSearch *search, const Node *declaration, Address address)
{
    ARRAY_EACH (holder, &search->holders)
        if (holder->declaration == declaration && is_same(holder->address, address))
            return;
    ARRAY_PUSH(search->code->arena, &search->holders, (Holder){declaration, address});
}

static bool is_place(const Node *value)
{
    while (value->kind == NODE_PARENTHESES)
        value = node_child(value, -1);
    return value->kind == NODE_NAME || value->kind == NODE_MEMBER;
}

// Gives a value to a variable, a parameter or a function's result. An element is only copied,
// unless a reference takes it.
static void hand(UseSearch *search, const Node *value, const Node *taker, Address address)
{
    bool is_reference = taker->flags & NODE_IS_REFERENCE;
    if (!address.depth && !is_reference) {
        add(search, USE_ELEMENT, value, taker, address);
    } else if (is_reference && address.depth && is_place(value) && !value->dimensions &&
               !values_is_read(search->code, value)) {
        escape(search, value, address, "is bound to a reference");
    } else if (taker->flags & NODE_IS_FIELD && !(taker->parent->flags & NODE_IS_RECORD)) {
        escape(search, value, address, "is stored in a union");
    } else {
        add(search, USE_HANDED, value, taker, address);
        address.handed = true;
        hold(search, taker, address);
    }
}

static size_t position_among(const Nodes *arguments, const Node *value)
{
    size_t position = 0;
    while (position < arguments->count && arguments->items[position] != value)
        position++;
    return position;
}

static void follow_into_library(UseSearch *search, const Node *value, Address address)
{
    const Node *call = value->parent;
    if (!address.depth && !name_is_among(call->name, "addressof ref cref tie")) {
        add(search, USE_ELEMENT, value, call, address);
        return;
    }
    Nodes arguments = call_arguments(search->code->arena, call, NULL);
    add(search, USE_LIBRARY, value, call, address)->position = position_among(&arguments, value);
    address.place = PLACE_ANYWHERE;
    bool may_return_it = call->flags & NODE_IS_DEPENDENT
                             ? name_is_among(call->name, RETURN_POINTERS)
                             : call->type.is_pointer;
    if (address.depth && may_return_it)
        follow(search, call, address); // as `memset` and `std::find` do, it may give it back
}

static void follow_into_call(UseSearch *search, const Node *value, Address address)
{
    Codebase *code = search->code;
    const Node *call = value->parent;
    Nodes callees;
    CallTarget target = codebase_callees(code, call, &callees);
    if (!address.depth && (call_through(value) || call->kind == NODE_LAUNCH ||
                           (target == CALL_UNKNOWN && value->kind == NODE_IMPLICIT))) {
        add(search, USE_ELEMENT, value, call, address);
        return;
    }
    if (call->kind == NODE_LAUNCH) {
        Nodes arguments = call_arguments(code->arena, call, NULL);
        add(search, USE_KERNEL, value, call, address)->position = position_among(&arguments, value);
        return;
    }
    if (target == CALL_LIBRARY)
        follow_into_library(search, value, address);
    else if (target == CALL_UNKNOWN)
        escape(search, value, address, "is passed to a function whose body is not in the sources");
    ARRAY_EACH (callee, &callees) {
        Nodes arguments = call_arguments(code->arena, call, *callee);
        Nodes parameters = node_parameters(code->arena, *callee);
        size_t position = position_among(&arguments, value);
        bool is_pack = position + 1 >= parameters.count && parameters.count &&
                       strstr(parameters.items[parameters.count - 1]->type.text, "...");
        if (position < arguments.count && position < parameters.count && !is_pack)
            hand(search, value, parameters.items[position], address);
        else if (address.depth || is_pack)
            escape(search, value, address, "is one of a variable number of arguments");
        else
            add(search, USE_ELEMENT, value, call, address);
    }
}

static void follow_return(UseSearch *search, const Node *value, Address address)
{
    const Node *function = node_enclosing(value, NODE_FUNCTION);
    const Node *lambda = node_enclosing(value, NODE_LAMBDA);
    if (!lambda || (function && node_contains(lambda, function)))
        hand(search, value, function, address);
    else if (!address.depth && value->kind == NODE_IMPLICIT)
        add(search, USE_ELEMENT, value, value->parent, address);
    else
        escape(search, value, address, "is returned by a lambda");
}

// The steps that are alike for an address and for an element. Yields false if it is none of them.
static bool follow_common(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent;
    if (node_is_call(parent))
        follow_into_call(search, value, address);
    else if (parent->kind == NODE_PARENTHESES ||
             (parent->kind == NODE_CONDITIONAL && value != node_child(parent, 0)) ||
             (node_is(parent, NODE_BINARY, ",") && value == node_child(parent, 1)))
        follow(search, parent, address);
    else if (parent->initialiser == value)
        hand(search, value, parent, address);
    else if (parent->kind == NODE_FIELD_VALUE && parent->declaration)
        hand(search, value, parent->declaration, address);
    else if (parent->kind == NODE_RETURN)
        follow_return(search, value, address);
    else
        return false;
    return true;
}

static Address recast(Address address, const Node *cast)
{
    const Node *operand = node_child(cast, -1);
    if (cast->type.bytes && cast->type.bytes == operand->type.bytes &&
        cast->dimensions + 1 == (address.depth ? address.depth : 1))
        return address;
    address.recast = true;
    address.bytes = cast->dimensions ? 0 : cast->type.bytes;
    return address;
}

static void follow_element(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent;
    if (follow_common(search, value, address))
        return;
    if (node_is(parent, NODE_UNARY, "&")) {
        address.depth = 1;
        follow(search, parent, address);
    } else if (parent->kind == NODE_CAST && node_casts_to_reference(parent)) {
        address = recast(address, parent);
        add(search, USE_INDEX, value, parent, address);
        address.depth = parent->dimensions;
        follow(search, parent, address);
    } else if (parent->kind == NODE_MEMBER && !node_is_arrow(parent)) {
        address.depth = parent->type.is_pointer ? 0 : parent->dimensions;
        address.inside |= address.depth;
        follow(search, parent, address);
    } else if (parent->kind == NODE_IMPLICIT && parent->type.is_const && !parent->type.is_pointer) {
        follow(search, parent, address); // a reference to const is about to take it
    } else {
        add(search, USE_ELEMENT, value, parent, address);
    }
}

static void follow_index(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent, *index = node_child(parent, 1);
    add(search, USE_INDEX, value, parent, address);
    bool moves =
        parent->kind == NODE_SUBSCRIPT && !(index->flags & NODE_IS_CONSTANT && !index->value);
    if (address.place == PLACE_START)
        address.place = moves && address.depth == 1 ? PLACE_ELEMENT : PLACE_START;
    else if (moves)
        address.place = PLACE_ANYWHERE;
    address.depth--;
    if (parent->kind == NODE_MEMBER && !parent->type.is_pointer && parent->dimensions) {
        address.depth = parent->dimensions;
        address.inside = true;
    }
    follow(search, parent, address);
}

static void follow_conversion(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent;
    const char *type = parent->type.text;
    if (parent->kind == NODE_CAST && node_casts_to_reference(parent)) {
        escape(search, value, address, "is cast to a reference");
    } else if (parent->type.is_pointer || parent->dimensions) {
        bool decays = parent->kind == NODE_IMPLICIT && (parent->type.bytes || !value->type.bytes);
        Address next = decays ? address : recast(address, parent);
        next.depth = next.recast ? parent->dimensions + parent->type.is_pointer : address.depth;
        follow(search, parent, next);
    } else if (parent->type.scalar == SOURCE_BOOL || text_equal(type, "void")) {
        add(search, USE_TEST, value, parent, address);
    } else if (parent->kind == NODE_IMPLICIT && parent->flags & NODE_IS_DEPENDENT) {
        follow(search, parent, address);
    } else {
        escape(search, value, address, "is turned into something that is no pointer");
    }
}

static void follow_assignment(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent, *target = node_bare(node_child(parent, 0));
    const Node *variable = target->kind == NODE_CAST ? NULL : node_variable(target);
    if (value == node_child(parent, 0))
        add(search, USE_ASSIGNED, value, parent, address);
    else if (variable && !(variable->flags & NODE_IS_REFERENCE) && text_equal(parent->name, "="))
        hand(search, value, variable, address);
    else
        escape(search, value, address, "is stored in memory");
    follow(search, parent, address);
}

static void follow_operator(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent;
    bool is_unary = parent->kind == NODE_UNARY;
    bool is_difference = text_equal(parent->name, "-") && !parent->type.is_pointer &&
                         !(parent->flags & NODE_IS_DEPENDENT);
    if (is_unary && text_equal(parent->name, "*")) {
        follow_index(search, value, address);
    } else if (is_unary && text_equal(parent->name, "&")) {
        if (value->type.is_pointer || (is_place(value) && !value->dimensions))
            escape(search, value, address, "has its address taken");
        else
            follow(search, parent, (address.depth++, address));
    } else if (is_difference || name_is_among(parent->name, "! == != < > <= >= && || ,")) {
        add(search, USE_TEST, value, parent, address);
    } else if (name_is_among(parent->name, "+ - ++ --")) {
        address.place = PLACE_ANYWHERE;
        follow(search, parent, address);
    } else {
        escape(search, value, address, "is given to an operator");
    }
}

static void follow_address(UseSearch *search, const Node *value, Address address)
{
    const Node *parent = value->parent;
    if (follow_common(search, value, address))
        return;
    switch (parent->kind) {
    case NODE_IMPLICIT:
    case NODE_CAST: follow_conversion(search, value, address); return;
    case NODE_ASSIGNMENT: follow_assignment(search, value, address); return;
    case NODE_UNARY:
    case NODE_BINARY: follow_operator(search, value, address); return;
    case NODE_MEMBER: follow_index(search, value, address); return;
    case NODE_DELETE: add(search, USE_DELETE, value, parent, address); return;
    case NODE_SIZEOF: add(search, USE_SIZE, value, parent, address); return;
    case NODE_CONDITIONAL:
    case NODE_IF:
    case NODE_WHILE:
    case NODE_DO: add(search, USE_TEST, value, parent, address); return;
    default: break;
    }
    // The last statement of `({ ... })` is its value, and a `for` may run over an array.
    bool is_dropped =
        (parent->kind == NODE_BLOCK && parent->parent->kind != NODE_EXPRESSION) ||
        (parent->kind == NODE_FOR && (value->type.is_pointer || !value->dimensions)) ||
        (parent->kind == NODE_OTHER && node_enclosing(parent, NODE_BLOCK) &&
         name_is_among(span_text(search->code->arena, parent->token), "case default"));
    if (parent->kind == NODE_SUBSCRIPT && value == node_child(parent, 0))
        follow_index(search, value, address);
    else if (parent->flags & NODE_IS_LIST)
        escape(search, value, address, "is stored by a list in braces");
    else if (!is_dropped && !(parent->kind == NODE_LAMBDA && node_is_plain_capture(value)))
        escape(search, value, address, "is used in a way that cannot be followed");
}

static void follow(UseSearch *search, const Node *value, Address address)
{
    if (!value->parent || address.depth > DEPTH_LIMIT)
        escape(search, value, address, "is used in a way that cannot be followed");
    else if (address.depth)
        follow_address(search, value, address);
    else
        follow_element(search, value, address);
}

// Whether the tokens are `name[...]`, down to an element whose address is not taken.
static bool names_element(SourceSpan name, uint32_t depth)
{
    SourceSpan before = span_previous(name), last = name;
    for (uint32_t i = 0; i < depth; i++) {
        if (!span_is(span_next(last), "["))
            return false;
        last = span_closer(span_next(last));
    }
    while (span_is(before, "(") || span_is(before, ".") || span_is(before, "->"))
        before = span_previous(span_is(before, "(") ? before : span_previous(before));
    return !span_is(before, "&") && !span_is(before, ">");
}

static bool is_user_struct(const Node *value)
{
    return value->type.scalar == SOURCE_OTHER && value->type.bytes &&
           !strstr(value->type.text, "std::") && !strstr(value->type.text, "cuda") &&
           !strstr(value->type.text, "FILE");
}

// Whether a node may get at a struct's fields without naming them: by a structured binding, by a
// cast to another type, or in a function that has no source.
static bool may_open_struct(const Codebase *code, const Node *node, const Node *record)
{
    const Node *operand = node_bare(node_child(node, -1));
    if (node->kind == NODE_CAST && operand && *record->name)
        return node->type.is_pointer && operand->type.is_pointer &&
               strstr(operand->type.text, record->name) && !strstr(node->type.text, record->name) &&
               node->type.scalar == SOURCE_OTHER && node->type.bytes > 1;
    if (node->kind == NODE_CALL && node_is(node->declaration, NODE_FUNCTION, NULL) &&
        !(node->declaration->flags & NODE_IS_VIRTUAL) &&
        codebase_callees(code, node, NULL) == CALL_UNKNOWN)
        for (size_t i = 0; node_argument(node, i); i++)
            if (is_user_struct(node_uncast(node_argument(node, i))))
                return true;
    return node->kind == NODE_OTHER && *node->name == '[';
}

static void add_unseen_uses(UseSearch *search, Holder holder)
{
    Codebase *code = search->code;
    Error error;
    if (!codebase_has_all_sources(code, holder.declaration, &error))
        escape_for(search, &error);
    SourceSpans mentions = mentions_unexplained(code, holder.declaration);
    ARRAY_EACH (mention, &mentions) {
        const char *callee = mentions_callee(code->arena, *mention);
        bool is_element = names_element(*mention, holder.address.depth);
        if (is_element || (*callee && !codebase_functions(code, callee).count))
            ARRAY_PUSH(code->arena, &search->uses,
                       (Use){USE_UNREAD, *mention, .address = holder.address,
                             .callee = is_element ? NULL : callee});
        else if (!mentions_refuse(*mention, &error))
            escape_for(search, &error);
    }
    if (holder.declaration->flags & NODE_IS_FIELD)
        ARRAY_EACH (node, &code->nodes)
            if (may_open_struct(code, *node, holder.declaration->parent))
                escape(search, *node, holder.address, "is in a struct, which may be opened here");
}

static bool is_stepped(const Codebase *code, const Nodes *uses)
{
    ARRAY_EACH (use, uses) {
        const Node *user = node_user(*use);
        if (user && name_is_among(user->name, "++ -- += -=") && !values_is_read(code, *use))
            return true;
    }
    return false;
}

static void follow_holder(UseSearch *search, Holder holder)
{
    Nodes uses = {0};
    Error error;
    if (holder.declaration->kind != NODE_FUNCTION) {
        uses = codebase_uses(search->code, holder.declaration);
        add_unseen_uses(search, holder);
    } else if (!codebase_calls(search->code, holder.declaration, "", &uses, &error)) {
        escape_for(search, &error);
    }
    if (holder.address.depth && is_stepped(search->code, &uses))
        holder.address.place = PLACE_ANYWHERE;
    ARRAY_EACH (use, &uses) {
        search->name = *use;
        if ((*use)->kind != NODE_FIELD_VALUE)
            follow(search, *use, holder.address);
    }
}

static UseList follow_holders(UseSearch *search)
{
    for (size_t i = 0; i < search->holders.count; i++)
        follow_holder(search, search->holders.items[i]);
    return search->uses;
}

UseList uses_of_array(Codebase *code, const Node *variable)
{
    UseSearch search = {code};
    hold(&search, variable, (Address){variable->dimensions});
    return follow_holders(&search);
}

UseList uses_of_pointer(Codebase *code, const Node *expression)
{
    UseSearch search = {code, .name = expression};
    follow(&search, expression, (Address){1});
    return follow_holders(&search);
}

bool use_refuse(Arena *arena, const Use *use, const char *subject, Error *error)
{
    const char *how = use->escape;
    if (use->kind == USE_ESCAPE && !use->value) // its message is whole
        return error_set(error, "%s", how);
    if (use->kind == USE_UNREAD)
        return mentions_refuse(use->at, error);
    if (use->kind == USE_LIBRARY || use->kind == USE_KERNEL)
        how = arena_format(arena, "is passed to `%s`", use->user->name);
    else if (use->kind == USE_TEST)
        how = "has its address compared or subtracted";
    else if (use->kind == USE_SIZE)
        how = "has its size taken";
    else if (!how)
        how = use->address.recast ? "is used as another type" : "is used through a pointer";
    return error_at(error, use->at, "`%s` %s", subject, how);
}
