// Builds the indices of a Codebase, and looks names up in them.
#include "source/codebase.h"

#include "source/mentions.h"
#include "support/file.h"

// One function or variable, which several units may declare.
typedef struct Entity {
    Nodes declarations, uses;
} Entity;

bool error_at(Error *error, SourceSpan place, const char *format, ...)
{
    Arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    error_record(error, EXIT_CANNOT, "%s", arena_vformat(&scratch, format, arguments));
    va_end(arguments);
    arena_free(&scratch);
    if (place.file)
        error_add_context(error, "%s:%u", path_name(place.file->path), span_range(place).line);
    return false;
}

// Whether other units can mean the same thing by this name. Kernels that each declare `extern
// __shared__ float s[]` do not share an array.
static bool is_external(const Node *declaration)
{
    return declaration->identity &&
           !(declaration->flags & NODE_IS_SHARED && node_enclosing(declaration, NODE_FUNCTION));
}

static Bytes key_of(const Node *const *declaration)
{
    return is_external(*declaration)
               ? (Bytes){(*declaration)->identity, strlen((*declaration)->identity)}
               : (Bytes){(const char *)declaration, sizeof *declaration};
}

static const Entity *entity_of(const Codebase *code, const Node *declaration)
{
    static const Entity none;
    Bytes key = key_of(&declaration);
    const Entity *entity = map_find(&code->entities, key.data, key.size);
    return entity ? entity : &none;
}

static Entity *add_entity(Codebase *code, const Node *declaration)
{
    Bytes key = key_of(&declaration);
    Entity **slot = (Entity **)map_slot(code->arena, &code->entities, key.data, key.size);
    return *slot ? *slot : (*slot = ARENA_NEW(code->arena, Entity));
}

static void add_under(Codebase *code, Map *map, const char *key, const Node *node)
{
    Nodes **slot = (Nodes **)map_slot(code->arena, map, key, strlen(key));
    if (!*slot)
        *slot = ARENA_NEW(code->arena, Nodes);
    ARRAY_PUSH(code->arena, *slot, node);
}

static Nodes listed_under(const Map *map, const char *key)
{
    const Nodes *nodes = map_get(map, key);
    return nodes ? *nodes : (Nodes){0};
}

static const char *place_key(const Codebase *code, SourceSpan token)
{
    return arena_format(code->arena, "%u %s", token.start, token.file->path);
}

static void index_node(Codebase *code, const Node *node)
{
    ARRAY_PUSH(code->arena, &code->nodes, node);
    if (node->token.file && node->kind != NODE_IMPLICIT)
        add_under(code, &code->spellings, place_key(code, node->token), node);
    if (node->kind == NODE_FUNCTION)
        add_under(code, &code->functions, node->name, node);
    if (node->kind >= NODE_FUNCTION && node->kind <= NODE_VARIABLE) {
        Entity *entity = add_entity(code, node);
        ARRAY_PUSH(code->arena, &entity->declarations, node);
        ARRAY_EACH (use, &node->uses)
            ARRAY_PUSH(code->arena, &entity->uses, *use);
    }
    if ((node->kind == NODE_NAME || node->kind == NODE_MEMBER) && !node->declaration &&
        !node->identity && !node_built_in(node))
        add_under(code, &code->unresolved, node->name, node);
}

Codebase *codebase_link(Arena *arena, const SourceUnit *const *units, size_t count,
                        bool has_binaries)
{
    Codebase *code = ARENA_NEW(arena, Codebase);
    *code = (Codebase){arena, .has_binaries = has_binaries};
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH (node, &units[i]->nodes)
            index_node(code, *node);
        ARRAY_EACH (file, &units[i]->files)
            ARRAY_PUSH(arena, &code->files, *file);
    }
    mentions_index(code);
    return code;
}

Nodes codebase_declarations(const Codebase *code, const Node *declaration)
{
    return entity_of(code, declaration)->declarations;
}

Nodes codebase_uses(const Codebase *code, const Node *declaration)
{
    Nodes uses = {0}, unresolved = listed_under(&code->unresolved, declaration->name);
    ARRAY_EACH (use, &entity_of(code, declaration)->uses)
        ARRAY_PUSH(code->arena, &uses, *use);
    bool is_member = declaration->flags & (NODE_IS_FIELD | NODE_IS_METHOD);
    ARRAY_EACH (use, &unresolved)
        if (is_member || (declaration->kind == NODE_FUNCTION && (*use)->kind == NODE_NAME))
            ARRAY_PUSH(code->arena, &uses, *use);
    return uses;
}

bool codebase_has_all_sources(const Codebase *code, const Node *declaration, Error *error)
{
    return !code->has_binaries || !is_external(declaration) ||
           error_at(error, declaration->span,
                    "`%s` may also be used by the objects or libraries that are linked in",
                    declaration->name);
}

bool codebase_sees_all_uses(Codebase *code, const Node *declaration, Error *error)
{
    SourceSpans unread = mentions_unexplained(code, declaration);
    return unread.count ? mentions_refuse(unread.items[0], error)
                        : codebase_has_all_sources(code, declaration, error);
}

Nodes codebase_functions(const Codebase *code, const char *name)
{
    return listed_under(&code->functions, name);
}

Nodes codebase_spelled_at(const Codebase *code, SourceSpan token)
{
    return token.file ? listed_under(&code->spellings, place_key(code, token)) : (Nodes){0};
}
