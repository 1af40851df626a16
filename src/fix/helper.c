// New names, and the small functions that some repairs add to a program.
#include "fix/repair.h"

#include "source/mentions.h"
#include "support/text.h"

static const char *numbered(Arena *arena, const char *name, unsigned number)
{
    return number > 1 ? arena_format(arena, "%s%u", name, number) : name;
}

const char *site_fresh_name(const RepairSite *site, const char *wish)
{
    unsigned number = 1;
    while (mentions_word(site->codebase, NULL, numbered(site->arena, wish, number)))
        number++;
    return numbered(site->arena, wish, number);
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
static bool has_helper(const RepairSite *site, const char *name, const char *text, const Node *user)
{
    const char *comment = arena_copy(site->arena, text, strcspn(text, "$\n"));
    Nodes functions = codebase_functions(site->codebase, name);
    ARRAY_EACH (function, &functions)
        if ((*function)->unit == user->unit && (*function)->index <= user->index &&
            (*function)->token.file && strstr((*function)->token.file->text, comment))
            return true;
    return false;
}

// The file's first declaration that comes after all the functions which the text calls.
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

const char *site_add_helper(const RepairSite *site, Proposal *proposal, const char *wish,
                            const char *text, const Nodes *users)
{
    Arena *arena = site->arena;
    Nodes firsts = first_in_each_unit(arena, users);
    const char *name = NULL;
    for (unsigned number = 1; !name; number++) {
        name = numbered(arena, wish, number);
        ARRAY_EACH (user, &firsts)
            if (name && mentions_word(site->codebase, (*user)->unit, name) &&
                !has_helper(site, name, text, *user))
                name = NULL;
    }
    Strings parts = text_split(arena, text, '$');
    Map defined = {0}; // a header may look different to each unit, as it does to C and to C++
    ARRAY_EACH (user, &firsts) {
        const char *path = (*user)->span.file ? (*user)->span.file->path : "";
        if (has_helper(site, name, text, *user) || map_get(&defined, path))
            continue;
        map_put(arena, &defined, path, &defined);
        edit_add_declaration(proposal,
                             strstr(text, "__device__") ? *user : top_of_file(arena, *user, text),
                             *user, text_join(arena, &parts, name));
    }
    return name;
}
