// Copies libclang's cursors into Nodes. Attributes become flags, references to types are dropped,
// and the several things that libclang calls a call are told apart.
#include "source/convert.h"

#include "source/converter.h"
#include "support/bits.h"
#include "support/text.h"

#include <string.h>

enum { DEPTH_LIMIT = 1000, EVALUATED_NODES_LIMIT = 200 };

// The numbers of libclang's kinds of cursor and of type.
enum {
    CURSOR_FIELD = 6,
    CURSOR_FUNCTION = 8,
    CURSOR_VARIABLE = 9,
    CURSOR_CONSTRUCTOR = 24,
    CURSOR_FIRST_REFERENCE = 40,
    CURSOR_FIELD_NAME = 47,
    CURSOR_OVERLOADS = 49,
    CURSOR_CAPTURE = 50,
    CURSOR_FIRST_EXPRESSION = 100,
    CURSOR_FIRST_ATTRIBUTE = 400,
    CURSOR_LIMIT = 500,
    CURSOR_FIRST_DIRECTIVE = 500,
    CURSOR_LAST_DIRECTIVE = 503,
};

enum {
    TYPE_UNEXPOSED = 1,
    TYPE_BOOL = 3,
    TYPE_LAST_UNSIGNED = 12,
    TYPE_LAST_SIGNED = 20,
    TYPE_FLOAT = 21,
    TYPE_DOUBLE = 22,
    TYPE_DEPENDENT = 26,
    TYPE_POINTER = 101,
    TYPE_REFERENCE = 103,
    TYPE_MOVED_REFERENCE = 104,
    TYPE_ENUM = 106,
};

// What each kind of cursor becomes, by its number in libclang's CXCursorKind. An attribute is no
// node of its own: its flags go to the declaration that has it.
static const struct {
    NodeKind kind;
    unsigned flags;
    const char *jump;
} cursors[CURSOR_LIMIT] = {
    [2] = {NODE_SCOPE, NODE_IS_RECORD},                           // struct
    [4] = {NODE_SCOPE, NODE_IS_RECORD},                           // class
    [6] = {NODE_VARIABLE, NODE_IS_FIELD},                         // field
    [8] = {NODE_FUNCTION},                                        // function
    [9] = {NODE_VARIABLE},                                        // variable
    [10] = {NODE_PARAMETER},                                      // parameter
    [21] = {NODE_FUNCTION, NODE_IS_METHOD},                       // method
    [22] = {NODE_SCOPE},                                          // namespace
    [24] = {NODE_FUNCTION, NODE_IS_METHOD | NODE_IS_CONSTRUCTOR}, // constructor
    [25] = {NODE_FUNCTION, NODE_IS_METHOD},                       // destructor
    [26] = {NODE_FUNCTION, NODE_IS_METHOD},                       // conversion operator
    [27] = {NODE_TEMPLATE_TYPE},                                  // a template's type parameter
    [28] = {NODE_TEMPLATE_VALUE},                                 // a template's value parameter
    [30] = {NODE_FUNCTION, NODE_IS_TEMPLATE},                     // function template
    [31] = {NODE_SCOPE, NODE_IS_TEMPLATE | NODE_IS_RECORD},       // class template
    [32] = {NODE_SCOPE, NODE_IS_TEMPLATE | NODE_IS_RECORD},       // partial specialisation
    [50] = {NODE_NAME},                                           // a lambda's capture
    [100] = {NODE_IMPLICIT},                                      // unexposed expression
    [101] = {NODE_NAME},                                          // a name
    [102] = {NODE_MEMBER},                                        // a.b, a->b
    [103] = {NODE_CALL},                                          // f(a)
    [106] = {NODE_INTEGER},                                       // 1
    [107] = {NODE_FLOATING},                                      // 1.0
    [111] = {NODE_PARENTHESES},                                   // (a)
    [112] = {NODE_UNARY},                                         // -a
    [113] = {NODE_SUBSCRIPT},                                     // a[i]
    [114] = {NODE_BINARY},                                        // a + b, a = b
    [115] = {NODE_ASSIGNMENT},                                    // a += b
    [116] = {NODE_CONDITIONAL},                                   // a ? b : c
    [117] = {NODE_CAST},                                          // (T)a
    [119] = {NODE_CONSTRUCT, NODE_IS_LIST},                       // {a, b}
    [123] = {NODE_NULL},                                          // __null
    [124] = {NODE_CAST},                                          // static_cast
    [126] = {NODE_CAST},                                          // reinterpret_cast
    [127] = {NODE_CAST},                                          // const_cast
    [128] = {NODE_CAST},                                          // T(a)
    [131] = {NODE_NULL},                                          // nullptr
    [133] = {NODE_THROW},                                         // throw
    [134] = {NODE_NEW},                                           // new
    [135] = {NODE_DELETE},                                        // delete
    [136] = {NODE_SIZEOF},                                        // sizeof, alignof
    [144] = {NODE_LAMBDA},                                        // [] {}
    [202] = {NODE_BLOCK},                                         // { ... }
    [205] = {NODE_IF},                                            // if
    [207] = {NODE_WHILE},                                         // while
    [208] = {NODE_DO},                                            // do
    [209] = {NODE_FOR},                                           // for
    [210] = {NODE_JUMP, .jump = "goto"},                          // goto label
    [211] = {NODE_JUMP, .jump = "goto"},                          // goto *address
    [212] = {NODE_JUMP, .jump = "continue"},                      // continue
    [213] = {NODE_JUMP, .jump = "break"},                         // break
    [214] = {NODE_RETURN},                                        // return
    [215] = {NODE_ASSEMBLY},                                      // asm
    [225] = {NODE_FOR},                                           // for over a range
    [231] = {NODE_DECLARATIONS},                                  // int a, b;
    [413] = {NODE_OTHER, NODE_IS_DEVICE},                         // __device__
    [414] = {NODE_OTHER, NODE_IS_KERNEL},                         // __global__
    [415] = {NODE_OTHER, NODE_IS_HOST},                           // __host__
    [416] = {NODE_OTHER, NODE_IS_SHARED},                         // __shared__
};

static SourceScalar scalar_of(int kind)
{
    if (kind == TYPE_BOOL)
        return SOURCE_BOOL;
    if (kind > TYPE_BOOL && kind <= TYPE_LAST_UNSIGNED)
        return SOURCE_UNSIGNED;
    if ((kind > TYPE_LAST_UNSIGNED && kind <= TYPE_LAST_SIGNED) || kind == TYPE_ENUM)
        return SOURCE_SIGNED;
    return kind == TYPE_FLOAT ? SOURCE_FLOAT : kind == TYPE_DOUBLE ? SOURCE_DOUBLE : SOURCE_OTHER;
}

static void read_type(const Converter *converter, ClangCursor cursor, Node *node)
{
    const Clang *clang = converter->clang;
    ClangType written = clang->getCursorType(cursor), type = clang->getCanonicalType(written);
    node->type.text = converter_string(converter, clang->getTypeSpelling(written));
    int result = clang->getResultType(type).kind;
    if (node->kind == NODE_FUNCTION && (result == TYPE_REFERENCE || result == TYPE_MOVED_REFERENCE))
        node->flags |= NODE_IS_REFERENCE;
    if (type.kind == TYPE_REFERENCE || type.kind == TYPE_MOVED_REFERENCE) {
        node->flags |= NODE_IS_REFERENCE;
        type = clang->getPointeeType(type);
    }
    node->flags |= clang->isRestrictQualifiedType(type) ? NODE_IS_RESTRICT : 0;
    ClangType whole = type;
    node->type.is_pointer = type.kind == TYPE_POINTER;
    if (node->type.is_pointer)
        type = clang->getPointeeType(type);
    node->type.is_const = clang->isConstQualifiedType(type);
    node->flags |= clang->isVolatileQualifiedType(type) ? NODE_IS_VOLATILE : 0;
    for (ClangType element; (element = clang->getArrayElementType(type)).kind; type = element) {
        node->dimensions++;
        node->row_length = (uint32_t)MAX(clang->getArraySize(type), 0);
    }
    if (node->kind == NODE_PARAMETER && node->dimensions && !node->type.is_pointer) {
        node->type.is_pointer = true;
        node->dimensions--;
    }
    node->type.scalar = scalar_of(type.kind);
    if (type.kind == TYPE_DEPENDENT ||
        (type.kind == TYPE_UNEXPOSED && !strchr(node->type.text, '<')))
        node->flags |= NODE_IS_DEPENDENT;
    // Asking the size of a placeholder type crashes libclang.
    else if (node->type.scalar != SOURCE_OTHER || type.kind >= TYPE_POINTER)
        node->type.bytes = (uint32_t)MAX(clang->Type_getSizeOf(type), 0);
    if (node->kind == NODE_VARIABLE && node->type.bytes)
        node->size = (uint32_t)MAX(clang->Type_getSizeOf(whole), 0);
}

static void read_value(const Clang *clang, ClangCursor cursor, Node *node)
{
    if (node->type.scalar == SOURCE_OTHER || node->type.is_pointer || node->dimensions ||
        node->after - node->index > EVALUATED_NODES_LIMIT)
        return;
    void *result = clang->Cursor_Evaluate(cursor);
    if (!result)
        return;
    int kind = clang->EvalResult_getKind(result);
    if (kind == CLANG_VALUE_INTEGER || kind == CLANG_VALUE_FLOAT) {
        node->flags |= NODE_IS_CONSTANT;
        node->value = kind == CLANG_VALUE_FLOAT ? clang->EvalResult_getAsDouble(result)
                                                : (double)clang->EvalResult_getAsLongLong(result);
    }
    clang->EvalResult_dispose(result);
}

static void read_name(Converter *converter, ClangCursor cursor, Node *node)
{
    const Clang *clang = converter->clang;
    ClangString name =
        node->kind == NODE_BINARY || node->kind == NODE_ASSIGNMENT
            ? clang->getBinaryOperatorKindSpelling(clang->getCursorBinaryOperatorKind(cursor))
        : node->kind == NODE_UNARY
            ? clang->getUnaryOperatorKindSpelling(clang->getCursorUnaryOperatorKind(cursor))
            : clang->getCursorSpelling(cursor);
    node->name = converter_string(converter, name);
    if (node->kind == NODE_JUMP)
        node->name = cursors[cursor.kind].jump;
    if (node_is(node, NODE_BINARY, "="))
        node->kind = NODE_ASSIGNMENT;
    if (node->kind != NODE_NAME && node->kind != NODE_MEMBER && node->kind != NODE_CALL &&
        node->kind != NODE_FIELD_VALUE)
        return;
    ClangCursor target = clang->getCursorReferenced(cursor);
    if (node->kind == NODE_CALL && target.kind == CURSOR_CONSTRUCTOR)
        node->kind = NODE_CONSTRUCT;
    if (clang->Cursor_isNull(target) || target.kind == CURSOR_OVERLOADS)
        return;
    ClangCursor definition = clang->getCursorDefinition(target);
    ClangLocation at =
        clang->getCursorLocation(clang->Cursor_isNull(definition) ? target : definition);
    ARRAY_PUSH(converter->arena, &converter->references, (NameReference){node, at.encoded, target});
}

static void read_declaration(Converter *converter, ClangCursor cursor, Node *node)
{
    const Clang *clang = converter->clang;
    unsigned at = clang->getCursorLocation(cursor).encoded;
    *map_slot(converter->arena, &converter->declarations, &at, sizeof at) = node;
    if (cursor.kind == CURSOR_FIELD || clang->getCursorLinkage(cursor) == CLANG_LINKAGE_EXTERNAL)
        node->identity = converter_string(converter, clang->getCursorUSR(cursor));
    node->flags |= clang->CXXMethod_isVirtual(cursor) ? NODE_IS_VIRTUAL : 0;
    node->flags |= clang->Cursor_hasVarDeclGlobalStorage(cursor) == 1 ? NODE_IS_STATIC : 0;
    if (node->kind == NODE_FUNCTION && node->parent && node->parent->flags & NODE_IS_RECORD)
        node->flags |=
            NODE_IS_METHOD | (span_is(node->token, node->parent->name) ? NODE_IS_CONSTRUCTOR : 0);
}

// libclang names neither a member that depends on a template's argument, nor the axis of
// `threadIdx.x`. Both are the token after a dot.
static void name_member(Converter *converter, Node *member)
{
    const Node *object = node_child(member, 0);
    SourceSpan name = span_previous((SourceSpan){member->span.file, member->span.end});
    if (object && !span_is(span_previous(name), ".") && !span_is(span_previous(name), "->"))
        name = span_next(span_next(node_bare(object)->token));
    if (span_is(span_previous(name), ".") || span_is(span_previous(name), "->")) {
        member->name = span_text(converter->arena, name);
        member->token = name;
    }
}

// Gives a call in a template its real kind. To libclang `a + b` is a call there if any operator+ is
// in sight, and so is `T(x)`.
static void settle_dependent_call(Node *node)
{
    const Node *first = node_child(node, 0), *second = node_child(node, 1);
    const char *symbol =
        node_is(second, NODE_NAME, NULL) && text_starts_with(second->name, "operator")
            ? second->name + strlen("operator")
            : "";
    if (*symbol && strchr("+-*/%&|^~!<>=,", *symbol) && !text_equal(symbol, "->")) {
        bool is_unary = node->children.count == 2 || name_is_among(symbol, "++ --");
        bool assigns = text_ends_with(symbol, "=") && !name_is_among(symbol, "== != <= >=");
        node->kind = is_unary ? NODE_UNARY : assigns ? NODE_ASSIGNMENT : NODE_BINARY;
        node->name = symbol;
        node->children.items[1] = node_child(node, -1);
        node->children.count = is_unary ? 1 : 2;
    } else if (!first ||
               (first->span.file == node->span.file && first->span.start > node->span.start)) {
        node->kind = node->children.count == 1 ? NODE_CAST : NODE_CONSTRUCT;
    }
}

// Settles what only a node's children show.
static void complete(Converter *converter, ClangCursor cursor, Node *node)
{
    const Clang *clang = converter->clang;
    const Node *first = node_child(node, 0), *second = node_child(node, 1);
    if (node->kind == NODE_IMPLICIT && node->children.count != 1)
        node->kind = NODE_EXPRESSION;
    if (node->kind == NODE_MEMBER && !*node->name)
        name_member(converter, node);
    if (node->kind == NODE_CALL && node->flags & NODE_IS_DEPENDENT)
        settle_dependent_call(node);
    if (node->kind == NODE_CALL && !*node->name && first)
        node->name = node_bare(first)->name;
    if (node->kind == NODE_CALL && (node_is(second, NODE_CALL, "cudaConfigureCall") ||
                                    node_is(second, NODE_CALL, "__cudaPushCallConfiguration")))
        node->kind = NODE_LAUNCH;
    if (node->kind == NODE_CONSTRUCT && first && !second && span_equal(first->span, node->span) &&
        !(node->flags & NODE_IS_LIST))
        node->kind = NODE_IMPLICIT; // a conversion or a copy
    if (cursor.kind == CURSOR_FUNCTION && node->flags & NODE_IS_KERNEL)
        node->symbol = converter_string(converter, clang->Cursor_getMangling(cursor));
    if (cursor.kind == CURSOR_VARIABLE && first && node_child(node, -1)->kind >= NODE_EXPRESSION &&
        !clang->Cursor_isNull(clang->Cursor_getVarDeclInitializer(cursor)))
        node->initialiser = node_child(node, -1);
    const Node *last = node_child(node, -1);
    if ((cursor.kind == CURSOR_FIELD || node->kind == NODE_PARAMETER) && last &&
        last->kind >= NODE_EXPRESSION &&
        (last->flags & NODE_IS_LIST || span_is(span_previous(last->span), "=")))
        node->initialiser = last;
    if (node->kind >= NODE_EXPRESSION)
        read_value(clang, cursor, node);
}

static Node *add_node(Converter *converter, ClangCursor cursor, NodeKind kind)
{
    const Clang *clang = converter->clang;
    Arena *arena = converter->arena;
    ClangLocation at = clang->getCursorLocation(cursor);
    Node *node = ARENA_NEW(arena, Node);
    *node = (Node){.kind = kind,
                   .flags = cursor.kind < CURSOR_LIMIT ? cursors[cursor.kind].flags : 0,
                   .span = converter_span(converter, cursor),
                   .token = span_first(converter_point(converter, clang->getSpellingLocation, at)),
                   .parent = converter->parent,
                   .index = converter->unit->nodes.count,
                   .unit = converter->unit};
    ARRAY_PUSH(arena, &converter->unit->nodes, node);
    if (converter->parent)
        ARRAY_PUSH(arena, &converter->parent->children, node);
    if (kind >= NODE_FUNCTION && kind <= NODE_VARIABLE)
        read_declaration(converter, cursor, node);
    read_name(converter, cursor, node);
    read_type(converter, cursor, node);
    return node;
}

static ClangVisitor visit;

static void convert(Converter *converter, ClangCursor cursor, NodeKind kind)
{
    Node *parent = converter->parent, *field = NULL;
    if (converter->field.kind) {
        converter->parent = field = add_node(converter, converter->field, NODE_FIELD_VALUE);
        converter->field.kind = 0;
    }
    Node *node = converter->parent = add_node(converter, cursor, kind);
    converter->depth++;
    converter->clang->visitChildren(cursor, visit, converter);
    converter->depth--;
    converter->parent = parent;
    node->after = converter->unit->nodes.count;
    complete(converter, cursor, node);
    if (field)
        field->after = node->after;
}

static int visit(ClangCursor cursor, ClangCursor above, void *context)
{
    if (cursor.kind >= CURSOR_FIRST_DIRECTIVE && cursor.kind <= CURSOR_LAST_DIRECTIVE)
        return CLANG_VISIT_NEXT;
    Converter *converter = context;
    const Clang *clang = converter->clang;
    Node *parent = converter->parent;
    int kind = cursor.kind < CURSOR_LIMIT ? cursor.kind : 0;
    if (parent && kind >= CURSOR_FIRST_ATTRIBUTE)
        parent->flags |= cursors[kind].flags;
    if (kind == CURSOR_FIELD_NAME && above.kind < CURSOR_FIRST_REFERENCE)
        converter->field = cursor;
    ClangLocation at = clang->getCursorLocation(cursor);
    if (parent && kind == CURSOR_OVERLOADS) {
        parent->name = converter_string(converter, clang->getCursorSpelling(cursor));
        parent->token = span_first(converter_point(converter, clang->getSpellingLocation, at));
    }
    if ((kind >= CURSOR_FIRST_REFERENCE && kind < CURSOR_FIRST_EXPRESSION &&
         kind != CURSOR_CAPTURE) ||
        kind >= CURSOR_FIRST_ATTRIBUTE ||
        (kind == CURSOR_FIRST_EXPRESSION && !at.encoded) || // a default argument
        (kind < CURSOR_FIRST_REFERENCE &&
         !converter_point(converter, clang->getFileLocation, at).file))
        return CLANG_VISIT_NEXT;
    if (converter->depth > DEPTH_LIMIT)
        converter_mark_unread(converter, converter_span(converter, cursor));
    else
        convert(converter, cursor,
                !cursors[kind].kind && clang->isExpression(kind) ? NODE_EXPRESSION
                                                                 : cursors[kind].kind);
    return CLANG_VISIT_NEXT;
}

// Ties a name to its declaration, once all declarations have nodes.
static void resolve(Converter *converter, const NameReference *reference)
{
    Node *node = reference->node;
    Node *declaration =
        map_find(&converter->declarations, &reference->declared_at, sizeof reference->declared_at);
    node->declaration = declaration;
    if (!declaration)
        node->identity =
            converter_string(converter, converter->clang->getCursorUSR(reference->target));
    else if (node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_FIELD_VALUE)
        ARRAY_PUSH(converter->arena, &declaration->uses, node);
}

SourceUnit *source_convert(Arena *arena, const Clang *clang, void *parsed, const char *toolkit)
{
    Converter converter = {arena, clang, parsed, toolkit, ARENA_NEW(arena, SourceUnit)};
    clang->visitChildren(clang->getTranslationUnitCursor(parsed), visit, &converter);
    ARRAY_EACH (reference, &converter.references)
        resolve(&converter, reference);
    converter_find_unread(&converter);
    return converter.unit;
}
