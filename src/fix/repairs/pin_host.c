// Allocates a copy's host buffer with cudaMallocHost, and frees it with cudaFreeHost. Both go
// through helpers that fall back on the heap, as there may be no GPU, or no more memory to pin.
#include "fix/repairs/pinning.h"

#include "source/uses.h"
#include "support/bits.h"
#include "support/text.h"

#define ALLOCATOR "pinned_malloc"

// The mark is as long as cudaMallocHost's alignment, which the buffer so keeps.
static const char allocator[] =
    "// Pinned memory, which copies to and from a GPU faster; heap memory where none can be had.\n"
    "// A mark in front of it tells which.\n"
    "#include <cuda_runtime.h>\n"
    "#include <stdlib.h>\n"
    "static inline void *$(size_t bytes)\n"
    "{\n"
    "    void *block = NULL;\n"
    "    if (bytes + 256 < bytes) return NULL;\n"
    "    int pinned = cudaMallocHost(&block, bytes + 256) == cudaSuccess;\n"
    "    if (!pinned) {\n"
    "        cudaGetLastError();\n"
    "        block = malloc(bytes + 256);\n"
    "        if (!block) return NULL;\n"
    "    }\n"
    "    *(int *)block = pinned;\n"
    "    return (char *)block + 256;\n"
    "}\n";

static const char releaser[] = "// Frees what pinned_malloc gave.\n"
                               "#include <cuda_runtime.h>\n"
                               "#include <stdlib.h>\n"
                               "static inline void $(const void *memory)\n"
                               "{\n"
                               "    if (!memory) return;\n"
                               "    void *block = (char *)memory - 256;\n"
                               "    if (*(int *)block) cudaFreeHost(block);\n"
                               "    else free(block);\n"
                               "}\n";

#define ZEROING_ALLOCATOR                                                               \
    "// calloc, in pinned memory where it can be had.\n"                                \
    "#include <string.h>\n"                                                             \
    "static inline void *$(size_t count, size_t size)\n"                                \
    "{\n"                                                                               \
    "    void *memory = size && count > (size_t)-1 / size ? NULL : %s(count * size);\n" \
    "    return memory ? memset(memory, 0, count * size) : NULL;\n"                     \
    "}\n"

#define TYPED_ALLOCATOR                                                                         \
    "// new Item[count](), in pinned memory where it can be had.\n"                             \
    "#include <new>\n"                                                                          \
    "template <class Item> static Item *$(size_t count)\n"                                      \
    "{\n"                                                                                       \
    "    void *memory = count > (size_t)-1 / sizeof(Item) ? NULL : %s(count * sizeof(Item));\n" \
    "    if (!memory) throw std::bad_alloc();\n"                                                \
    "    return new (memory) Item[count]();\n"                                                  \
    "}\n"

// `malloc` or `free`, with any `std::`.
static bool rename_call(const RepairSite *site, Proposal *proposal, const Node *call,
                        const Nodes *calls, const char *helper, Error *error)
{
    Nodes names = {0};
    ARRAY_EACH (other, calls)
        if ((*other)->kind == NODE_CALL)
            ARRAY_PUSH(site->arena, &names, node_bare(node_child(*other, 0)));
    const Node *name = node_bare(node_child(call, 0));
    SourceSpan first = name->token;
    if (!site_owns_token(site, name, &names, error))
        return false;
    if (span_is(span_previous(first), "::"))
        first = span_previous(first);
    if (span_is(span_previous(first), "std"))
        first = span_previous(first);
    edit_replace(proposal, span_join(first, name->token), "%s", helper);
    return true;
}

// `new T[count]`, with nothing more but `()` or `{}`.
static bool rewrite_new(const RepairSite *site, Proposal *proposal, const Node *node,
                        const Nodes *all, const char *helper, Error *error)
{
    SourceSpan type = span_next(node->token), opener = type;
    while (opener.file && !strchr("[(;", opener.file->text[opener.start]))
        opener = span_next(opener);
    SourceSpan closer = span_closer(opener), last = closer, next = span_next(closer);
    if (span_is(next, "(") || span_is(next, "{"))
        last = span_next(next);
    if (!span_is(node->token, "new") || !span_is(opener, "[") || span_equal(opener, type) ||
        !(span_equal(last, closer) || span_equal(last, span_closer(next))))
        return error_at(error, node->span, "this is more than a plain `new T[count]`");
    edit_replace(proposal, span_join(node->token, opener), "%s<%s>(", helper,
                 span_text(site->arena, span_join(type, span_previous(opener))));
    edit_replace(proposal, span_join(closer, last), ")");
    return site_owns_token(site, node, all, error);
}

static bool rewrite_delete(Proposal *proposal, const Node *node, const char *helper, Error *error)
{
    const Node *pointer = node_child(node, -1);
    if (!node_is_written(node) || !node_is_written(pointer))
        return error_at(error, node->span, "this `delete` is inside a macro");
    edit_replace(proposal, node->span, "%s(%s)", helper, span_text(proposal->arena, pointer->span));
    return true;
}

static const char *allocator_like(const Pinning *pinning, Proposal *proposal,
                                  const Node *allocation, const char *plain, const char **known)
{
    const RepairSite *site = pinning->site;
    bool is_new = allocation->kind == NODE_NEW;
    Nodes users = {0};
    if (!is_new && text_equal(allocation->name, "malloc"))
        return plain;
    ARRAY_EACH (other, &pinning->allocations)
        if ((*other)->kind == allocation->kind && text_equal((*other)->name, allocation->name))
            ARRAY_PUSH(site->arena, &users, *other);
    if (!known[is_new])
        known[is_new] = site_add_helper(
            site, proposal, is_new ? "pinned_new" : "pinned_calloc",
            arena_format(site->arena, is_new ? TYPED_ALLOCATOR : ZEROING_ALLOCATOR, plain), &users);
    return known[is_new];
}

static bool pin(const Pinning *pinning, Proposal *proposal, Error *error)
{
    const RepairSite *site = pinning->site;
    const char *plain =
        site_add_helper(site, proposal, ALLOCATOR, allocator, &pinning->allocations);
    const char *release =
        site_add_helper(site, proposal, "pinned_free", releaser, &pinning->releases);
    const char *known[2] = {0};
    ARRAY_EACH (node, &pinning->allocations) {
        const char *helper = allocator_like(pinning, proposal, *node, plain, known);
        if (!((*node)->kind == NODE_NEW ? rewrite_new : rename_call)(
                site, proposal, *node, &pinning->allocations, helper, error))
            return false;
    }
    ARRAY_EACH (node, &pinning->releases)
        if (!((*node)->kind == NODE_DELETE
                  ? rewrite_delete(proposal, *node, release, error)
                  : rename_call(site, proposal, *node, &pinning->releases, release, error)))
            return false;
    return true;
}

static bool is_in_helper(const Node *node)
{
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    return function && text_starts_with(function->name, ALLOCATOR);
}

static void propose_for_pointer(RepairSite *site, const Node *pointer, Error *error)
{
    const Node *base = node_base(pointer);
    Nodes origins = {0}, covered = {0};
    Error ignored;
    uses_origins(site->codebase, pointer, &origins, &ignored); // others may stay as they are
    ARRAY_EACH (origin, &origins) {
        if (!pinning_is_allocation(site, *origin) || is_in_helper(*origin) ||
            nodes_have(&covered, *origin))
            continue;
        Pinning pinning = {site, base ? base->name : span_text(site->arena, pointer->span)};
        ARRAY_PUSH(site->arena, &pinning.allocations, *origin);
        Proposal *proposal = site_propose(site, "pin `%s`", pinning.name);
        site->proposals.count -=
            !(pinning_check(&pinning, error) && pin(&pinning, proposal, error));
        covered = pinning.allocations;
    }
}

static void propose_for_copy(RepairSite *site, const Node *copy, Error *error)
{
    const char *text = span_text(site->arena, copy->span);
    bool uploads = strstr(text, "ToSymbol") || strstr(text, "HostToDevice");
    bool downloads = strstr(text, "FromSymbol") || strstr(text, "DeviceToHost");
    const Node *target = node_argument(copy, 0);
    const Node *source = node_argument(copy, strstr(copy->name, "2D") ? 2 : 1);
    // If the direction is not spelled out, the device's side has no allocation to pin.
    if (!uploads && target)
        propose_for_pointer(site, target, error);
    if (!downloads && source)
        propose_for_pointer(site, source, error);
}

bool repair_pin_host(RepairSite *site, Error *error)
{
    error_set(error, "the copy's host buffer does not come from a plain `malloc` or `new[]`");
    ARRAY_EACH (node, &site->codebase->nodes)
        if ((*node)->kind == NODE_CALL && text_starts_with((*node)->name, "cudaMemcpy") &&
            site_is_blamed(site, *node))
            propose_for_copy(site, *node, error);
    return site->proposals.count;
}
