// Adds, changes or drops a kernel's __launch_bounds__, on each of its declarations.
#include "fix/repair.h"

#define ATTRIBUTE "__launch_bounds__"

static SourceSpan find_between(const RepairSite *site, SourceSpan span, bool in_macros)
{
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token)) {
        if (span_is(token, ATTRIBUTE))
            return token;
        SourceSpan inner =
            in_macros ? find_between(site, site_macro(site, token), false) : (SourceSpan){0};
        if (inner.file)
            return inner;
    }
    return (SourceSpan){0};
}

// The attribute's name, before the kernel's own. It has no file if there is none.
static SourceSpan find_bounds(const RepairSite *site, const Node *declaration)
{
    SourceSpan head = span_join(declaration->span, declaration->token);
    return find_between(site, head.file ? head : declaration->span, true);
}

// Null `arguments` drop the attribute.
static void propose(RepairSite *site, const char *arguments)
{
    Proposal *proposal = arguments ? site_propose(site, "use `" ATTRIBUTE "(%s)`", arguments)
                                   : site_propose(site, "drop `" ATTRIBUTE "`");
    Nodes declarations = site_declarations(site);
    ARRAY_EACH (declaration, &declarations) {
        SourceSpan name = find_bounds(site, *declaration);
        SourceSpan whole = span_join(name, span_closer(span_next(name)));
        if (name.file && arguments) {
            edit_replace(proposal, whole, ATTRIBUTE "(%s)", arguments);
        } else if (name.file) {
            whole.end += name.file->text[whole.end] == ' ';
            edit_replace(proposal, whole, "%s", "");
        } else if (arguments && node_body(*declaration)) {
            SourceSpan kernel = (*declaration)->token;
            edit_replace(proposal, kernel, ATTRIBUTE "(%s) %s", arguments,
                         span_text(site->arena, kernel));
        }
    }
}

bool repair_launch_bounds(RepairSite *site, Error *error)
{
    if (!site_need_kernel(site, error))
        return false;
    Arena *arena = site->arena;
    const Repair *repair = &site->finding->repair;
    SourceSpans old = span_list(arena, span_next(find_bounds(site, site->kernel)));
    uint64_t launched = repair->threads ? repair->threads : dim3_volume(site->finding->block);
    const char *threads = old.count && !repair->as_given
                              ? span_text(arena, old.items[0])
                              : arena_format(arena, "%u", (unsigned)launched);
    if (repair->blocks)
        propose(site, arena_format(arena, "%s, %u", threads, repair->blocks));
    else if (old.count != 1 || repair->as_given)
        propose(site, threads);
    if (!repair->blocks && old.count)
        propose(site, NULL);
    return true;
}
