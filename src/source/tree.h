// The syntax tree of the user's files, as plain data: libclang is gone by the time it is read.
// Templates appear as written, not instantiated.
//
// A node has two places. Its `span` is where it shows in the file: for a node that comes out of a
// macro's body, the whole use of the macro. Its `token` is where its name, its literal or its first
// word is spelled, which may be inside the macro's definition.
#pragma once

#include "source/span.h"

#include <string.h>

// The variables through which a thread learns its place in the launch, for name_is_among.
#define BUILT_INS "threadIdx blockIdx blockDim gridDim"

enum { AXES = 3 };

// The order matters: `kind >= NODE_EXPRESSION` and the like test for a group.
typedef enum NodeKind {
    NODE_OTHER,
    // Declarations
    NODE_SCOPE, // a namespace or a record
    NODE_FUNCTION,
    NODE_PARAMETER,
    NODE_TEMPLATE_TYPE,
    NODE_TEMPLATE_VALUE,
    NODE_VARIABLE, // a variable or a field
    // Statements
    NODE_BLOCK,
    NODE_DECLARATIONS,
    NODE_IF,
    NODE_FOR,
    NODE_WHILE,
    NODE_DO,
    NODE_RETURN,
    NODE_JUMP, // named "break", "continue" or "goto"
    NODE_ASSEMBLY,
    // Expressions
    NODE_EXPRESSION, // of any other kind
    NODE_IMPLICIT,   // a conversion or a copy that is not written
    NODE_PARENTHESES,
    NODE_CAST,
    NODE_INTEGER,
    NODE_FLOATING,
    NODE_NULL,
    NODE_NAME,
    NODE_MEMBER,
    NODE_SUBSCRIPT,
    NODE_UNARY,
    NODE_BINARY,
    NODE_ASSIGNMENT, // compound ones too
    NODE_CONDITIONAL,
    NODE_CALL,      // the function, then the arguments
    NODE_CONSTRUCT, // the arguments of a constructor, or a list in braces
    NODE_LAUNCH,    // the kernel, a call that has the <<<arguments>>>, then the arguments
    NODE_NEW,
    NODE_DELETE,
    NODE_SIZEOF,
    NODE_LAMBDA,
    NODE_THROW,
    NODE_FIELD_VALUE, // `field(value)` before a constructor's body; its child is the value
} NodeKind;

typedef enum NodeFlag {
    NODE_IS_KERNEL = 1,
    NODE_IS_DEVICE = 2,
    NODE_IS_HOST = 4, // written `__host__`
    NODE_IS_SHARED = 8,
    NODE_IS_TEMPLATE = 16,
    NODE_IS_DEPENDENT = 32, // its type depends on a template's argument
    NODE_IS_RESTRICT = 64,
    NODE_IS_REFERENCE = 128, // a reference, or a function that returns one
    NODE_IS_CONSTANT = 256,  // `value` is known at compile time
    NODE_IS_VOLATILE = 512,
    NODE_IS_FIELD = 1024,
    NODE_IS_METHOD = 2048,
    NODE_IS_VIRTUAL = 4096,
    NODE_IS_STATIC = 8192,  // a variable that lives as long as the program
    NODE_IS_LIST = 16384,   // values in braces that no constructor takes
    NODE_IS_RECORD = 32768, // a struct or a class, and not a union
    NODE_IS_CONSTRUCTOR = 65536,
} NodeFlag;

typedef struct Node Node;
typedef ARRAY(const Node *) Nodes;

struct Node {
    NodeKind kind;
    unsigned flags;
    const char *name;   // the name that is declared, used or called, or the operator; else ""
    const char *symbol; // of a kernel that is no template
    // What ties a name to its declaration across units: its full name and type, in clang's
    // notation. Only a declaration that other units can name has one, and a use of a library's.
    // Otherwise null.
    const char *identity;
    SourceType type;
    uint32_t dimensions; // of an array
    uint32_t row_length; // the length of its last dimension, or 0 if that is not a known number
    uint32_t size;       // of a variable, in bytes; 0 if that is not a known number
    double value;
    SourceSpan span, token;
    const Node *parent;
    Nodes children;
    const Node *declaration; // of what is named or called, if the user's code has it
    const Node *initialiser; // of a variable
    Nodes uses;              // of a declaration
    size_t index, after;     // the node and its descendants are these items of the unit's `nodes`
    const SourceUnit *unit;
};

struct SourceUnit {
    Nodes nodes; // parents before their children, in the order of the source
    ARRAY(const SourceFile *) files;
    const char *complaint; // clang's first error, or null
    SourceTrail trail;     // only if it was parsed `only_to_mark`
};

// Loops over a node and all its descendants.
#define EACH_NODE(node, root)                                                             \
    for (const Node *const *node##_at = (root)->unit->nodes.items + (root)->index, *node; \
         node##_at < (root)->unit->nodes.items + (root)->after && (node = *node##_at);    \
         node##_at++)

// Whether a node has this kind and name. False for a null node; a null name matches any.
static inline bool node_is(const Node *node, NodeKind kind, const char *name)
{
    return node && node->kind == kind && (!name || !strcmp(node->name, name));
}

static inline bool type_is_integer(SourceType type)
{
    return !type.is_pointer && (type.scalar == SOURCE_SIGNED || type.scalar == SOURCE_UNSIGNED);
}

static inline bool node_is_address(const Node *node)
{
    return node->type.is_pointer || node->dimensions;
}

// Negative indices count from the end. Null if there is no such child, or no node.
const Node *node_child(const Node *node, int index);
// Down through implicit conversions and parentheses. node_uncast also goes through casts.
const Node *node_bare(const Node *node);
const Node *node_uncast(const Node *node);
// The nearest ancestor that is not implicit or a parenthesis.
const Node *node_user(const Node *node);
const Node *node_enclosing(const Node *node, NodeKind kind); // null if there is none
const Node *node_statement(const Node *node); // itself or its nearest ancestor that is a statement
const Node *node_sibling(const Node *statement, int step); // in its block; null if there is none
bool node_contains(const Node *node, const Node *inner);
bool node_is_loop(const Node *node);
bool node_repeats(const Node *node); // it is a loop, and not `do ... while (0)`
// Whether the text of a node's span is that node and no more, so that it can be copied or replaced.
// Inside a macro's body it is not.
bool node_is_spelled_out(const Node *node);
// The nearest statement around a node that is spelled out; null if there is none.
const Node *node_spelled_statement(const Node *node);

// The test of an `if`, a loop or `?:`. Null if it has none, or declares a variable in it.
const Node *node_condition(const Node *node);
bool node_is_null(const Node *node);  // it is a null pointer, if it is used as one
bool node_is_arrow(const Node *node); // a member that is reached through a pointer
bool node_casts_to_reference(const Node *cast);
bool node_is_plain_capture(const Node *name); // as in a lambda's `[a, &b]`, and not `[c = a]`
// "threadIdx" for `threadIdx.x`, and likewise blockIdx, blockDim and gridDim; else null.
const char *node_built_in(const Node *member);
// 0, 1 or 2 for a member that is named x, y or z, as in `threadIdx.x`; else -1.
int node_axis(const Node *member);
// The block, loop or function outside which a declaration is unknown; null if it is in none.
const Node *node_scope(const Node *declaration);

bool nodes_have(const Nodes *nodes, const Node *node);
bool nodes_add(Arena *arena, Nodes *nodes, const Node *node); // false if it was there already
bool name_is_among(const char *name, const char *names);      // `names` is a list such as "a b c"
bool unit_has_file(const SourceUnit *unit, const SourceFile *file);

const Node *node_argument(const Node *call, size_t index); // of a call or launch; null past the end
const Node *node_body(const Node *function);               // null if it is only declared
Nodes node_parameters(Arena *arena, const Node *function);
size_t node_position(const Node *node); // among its siblings of the same kind
// The variable, field or parameter that an expression names, casts aside. Null if it names none.
const Node *node_variable(const Node *expression);
// The name that an access or a pointer starts from: `a` of `a[i][j].x`, `*(a + i)` or `&a[i]`.
const Node *node_base(const Node *expression);
