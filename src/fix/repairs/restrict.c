// Promises the compiler that a kernel's pointers do not overlap.
#include "fix/repair.h"

#include "source/values.h"

// The assumption is about buffers that happen to overlap. A launch that is seen to break it is
// none.
static bool check_launch(const RepairSite *site, const Node *launch, Error *error)
{
    Nodes parameters = node_parameters(site->arena, site->kernel);
    for (size_t i = 0; i < parameters.count && node_argument(launch, i); i++)
        for (size_t other = 0; other < i; other++) {
            SourceType first = parameters.items[other]->type, second = parameters.items[i]->type;
            const Node *a = values_resolve(site->codebase, node_argument(launch, other));
            const Node *b = values_resolve(site->codebase, node_argument(launch, i));
            bool is_same =
                (a == b && a->kind != NODE_NULL) ||
                (a->kind == NODE_NAME && a->declaration == b->declaration) ||
                (a->kind == NODE_MEMBER && node_is_written(a) && span_reads_as(a->span, b->span));
            if (first.is_pointer && second.is_pointer && !(first.is_const && second.is_const) &&
                is_same)
                return error_at(error, launch->span, "`%s` and `%s` are given the same buffer",
                                parameters.items[other]->name, parameters.items[i]->name);
        }
    return true;
}

static void restrict_parameter(Proposal *proposal, const Node *parameter)
{
    if (!parameter->type.is_pointer || parameter->flags & NODE_IS_RESTRICT || !*parameter->name)
        return;
    SourceSpan name = parameter->token, bracket = span_next(name);
    const char *text = span_text(proposal->arena, name);
    if (span_is(bracket, "[")) // an array parameter is a pointer to its first row
        edit_replace(proposal, span_join(name, span_closer(bracket)),
                     parameter->dimensions ? "(*__restrict__ %s)" : "*__restrict__ %s", text);
    else
        edit_replace(proposal, name, "__restrict__ %s", text);
}

bool repair_restrict(RepairSite *site, Error *error)
{
    if (!site_need_kernel(site, error))
        return false;
    Proposal *proposal = site_propose(site, "mark the pointers `__restrict__`");
    Nodes declarations = site_declarations(site), all = {0};
    Nodes uses = codebase_uses(site->codebase, site->kernel);
    ARRAY_EACH (use, &uses)
        if (call_through(*use) && !check_launch(site, call_through(*use), error))
            return false;
    ARRAY_EACH (declaration, &declarations) {
        Nodes parameters = node_parameters(site->arena, *declaration);
        ARRAY_EACH (parameter, &parameters)
            ARRAY_PUSH(site->arena, &all, *parameter);
    }
    ARRAY_EACH (parameter, &all) {
        if ((*parameter)->type.is_pointer && !site_owns_token(site, *parameter, &all, error))
            return false;
        restrict_parameter(proposal, *parameter);
    }
    return proposal->edits.count || error_set(error, "no parameter is a pointer that lacks it");
}
