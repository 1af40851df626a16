// Picks names that clash with none of the user's, and finds the places where a helper is defined.
#include "fix/generated.h"

#include "source/mentions.h"
#include "support/text.h"

#include <assert.h>

static const char *numbered(Arena *arena, const char *name, unsigned number)
{
    return number > 1 ? arena_format(arena, "%s%u", name, number) : name;
}

const char *generated_name(const Codebase *code, const char *wish)
{
    unsigned number = 1;
    while (mentions_word(code, NULL, numbered(code->arena, wish, number)))
        number++;
    return numbered(code->arena, wish, number);
}

static Nodes first_in_each_unit(Arena *arena, const Nodes *nodes)
{
    Nodes firsts = {0};
    ARRAY_EACH (node, nodes) {
        const Node **first = NULL;
        ARRAY_EACH (other, &firsts)
            if ((*other)->unit == (*node)->unit)
                first = other;
        if (!first)
            ARRAY_PUSH(arena, &firsts, *node);
        else if ((*node)->index < (*first)->index)
            *first = *node;
    }
    return firsts;
}

// Whether the helper that an earlier repair wrote can be called from a node.
static bool has_helper(const Codebase *code, const char *name, const char *text, const Node *user)
{
    const char *comment = arena_copy(code->arena, text, strcspn(text, "$\n"));
    Nodes functions = codebase_functions(code, name);
    ARRAY_EACH (function, &functions)
        if ((*function)->unit == user->unit && (*function)->index <= user->index &&
            (*function)->token.file && strstr((*function)->token.file->text, comment))
            return true;
    return false;
}

// The first declaration in the file of `user` that comes after all the functions which `text`
// calls.
static const Node *top_of_file(Arena *arena, const Node *user, const char *text)
{
    const Node *top = NULL, *const *nodes = user->unit->nodes.items;
    for (const Node *node = nodes[0];; node = nodes[node->after]) {
        if (!top && node->span.file == user->span.file)
            top = node;
        if (node_contains(node, user))
            return top ? top : node;
        if (node->kind == NODE_FUNCTION && strstr(text, arena_format(arena, " %s(", node->name)))
            top = NULL;
    }
}

const char *generated_helper(const Codebase *code, Proposal *proposal, const char *wish,
                             const char *text, const Nodes *users)
{
    assert(text_starts_with(text, "//") && strchr(text, '$'));
    Arena *arena = code->arena;
    Nodes firsts = first_in_each_unit(arena, users);
    const char *name = NULL;
    for (unsigned number = 1; !name; number++) {
        name = numbered(arena, wish, number);
        ARRAY_EACH (user, &firsts)
            if (name && mentions_word(code, (*user)->unit, name) &&
                !has_helper(code, name, text, *user))
                name = NULL;
    }
    Strings parts = text_split(arena, text, '$');
    // The files that have it now. A header gets it once, though C and C++ units may see different
    // first users there.
    Map defined = {0};
    ARRAY_EACH (user, &firsts) {
        const char *path = (*user)->span.file ? (*user)->span.file->path : "";
        if (has_helper(code, name, text, *user) || map_get(&defined, path))
            continue;
        map_put(arena, &defined, path, &defined);
        edit_add_declaration(proposal,
                             strstr(text, "__device__") ? *user : top_of_file(arena, *user, text),
                             *user, text_join(arena, &parts, name));
    }
    return name;
}
