// Promises the compiler that a kernel's pointers do not overlap.
#include "fix/repair.h"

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
    Nodes declarations = site_declarations(site);
    ARRAY_EACH (declaration, &declarations) {
        Nodes parameters = node_parameters(site->arena, *declaration);
        ARRAY_EACH (parameter, &parameters)
            restrict_parameter(proposal, *parameter);
    }
    return proposal->edits.count || error_set(error, "no parameter is a pointer that lacks it");
}
