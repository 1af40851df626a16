// The repair that allocates a copy's host buffer with cudaMallocHost, and frees it with
// cudaFreeHost. Both go through helpers that fall back on the heap, as there may be no GPU, or no
// more memory to pin. safety/pinning.h finds out whether the buffer may be pinned.
#include "fix/generated.h"
#include "fix/repairer.h"
#include "fix/safety/pinning.h"
#include "source/origins.h"
#include "support/bits.h"
#include "support/text.h"

#define ALLOCATOR "pinned_malloc"

// The mark in front of the buffer takes 256 bytes, so that the buffer keeps cudaMallocHost's
// alignment.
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

// Points a call of `malloc`, `calloc` or `free`, with any `std::`, at a helper.
static bool rename_call(const RepairTask *task, Proposal *proposal, const Node *call,
                        const Nodes *calls, const char *helper, Error *error)
{
    Nodes names = {0};
    ARRAY_EACH (other, calls)
        if ((*other)->kind == NODE_CALL)
            ARRAY_PUSH(task->arena, &names, node_bare(node_child(*other, 0)));
    const Node *name = node_bare(node_child(call, 0));
    SourceSpan first = name->token;
    if (!task_owns_token(task, name, &names, error))
        return false;
    if (span_is(span_previous(first), "::"))
        first = span_previous(first);
    if (span_is(span_previous(first), "std"))
        first = span_previous(first);
    edit_replace(proposal, span_join(first, name->token), "%s", helper);
    return true;
}

// Points `new T[count]` at a helper. Nothing may follow it but `()` or `{}`.
static bool rewrite_new(const RepairTask *task, Proposal *proposal, const Node *node,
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
                 span_text(task->arena, span_join(type, span_previous(opener))));
    edit_replace(proposal, span_join(closer, last), ")");
    return task_owns_token(task, node, all, error);
}

static bool rewrite_delete(Proposal *proposal, const Node *node, const char *helper, Error *error)
{
    const Node *pointer = node_child(node, -1);
    if (!node_is_spelled_out(node) || !node_is_spelled_out(pointer))
        return error_at(error, node->span, "this `delete` is inside a macro");
    edit_replace(proposal, node->span, "%s(%s)", helper, span_text(proposal->arena, pointer->span));
    return true;
}

// The name of the helper that replaces an allocation, defined if need be. `plain` is that for
// `malloc`, and `known` remembers those for `calloc` and `new`.
static const char *allocator_like(const HostBuffer *buffer, Proposal *proposal,
                                  const Node *allocation, const char *plain, const char **known)
{
    const RepairTask *task = buffer->task;
    bool is_new = allocation->kind == NODE_NEW;
    Nodes users = {0};
    if (!is_new && text_equal(allocation->name, "malloc"))
        return plain;
    ARRAY_EACH (other, &buffer->allocations)
        if ((*other)->kind == allocation->kind && text_equal((*other)->name, allocation->name))
            ARRAY_PUSH(task->arena, &users, *other);
    if (!known[is_new])
        known[is_new] = generated_helper(
            task->codebase, proposal, is_new ? "pinned_new" : "pinned_calloc",
            arena_format(task->arena, is_new ? TYPED_ALLOCATOR : ZEROING_ALLOCATOR, plain), &users);
    return known[is_new];
}

static bool pin(const HostBuffer *buffer, Proposal *proposal, Error *error)
{
    const RepairTask *task = buffer->task;
    const char *plain =
        generated_helper(task->codebase, proposal, ALLOCATOR, allocator, &buffer->allocations);
    const char *release =
        generated_helper(task->codebase, proposal, "pinned_free", releaser, &buffer->releases);
    const char *known[2] = {0};
    ARRAY_EACH (node, &buffer->allocations) {
        const char *helper = allocator_like(buffer, proposal, *node, plain, known);
        if (!((*node)->kind == NODE_NEW ? rewrite_new : rename_call)(
                task, proposal, *node, &buffer->allocations, helper, error))
            return false;
    }
    ARRAY_EACH (node, &buffer->releases)
        if (!((*node)->kind == NODE_DELETE
                  ? rewrite_delete(proposal, *node, release, error)
                  : rename_call(task, proposal, *node, &buffer->releases, release, error)))
            return false;
    return true;
}

static bool is_in_helper(const Node *node)
{
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    return function && text_starts_with(function->name, ALLOCATOR);
}

static void propose_for_pointer(RepairTask *task, const Node *pointer, Error *error)
{
    const Node *base = node_base(pointer);
    Nodes origins = {0}, covered = {0};
    Error ignored;
    // An origin that this misses merely stays unpinned.
    origins_of_pointer(task->codebase, pointer, &origins, &ignored);
    ARRAY_EACH (origin, &origins) {
        if (!pinning_is_allocation(task, *origin) || is_in_helper(*origin) ||
            nodes_have(&covered, *origin))
            continue;
        HostBuffer buffer = {task, base ? base->name : span_text(task->arena, pointer->span)};
        ARRAY_PUSH(task->arena, &buffer.allocations, *origin);
        Proposal *proposal = task_propose(task, "pin `%s`", buffer.name);
        if (!(pinning_check(&buffer, error) && pin(&buffer, proposal, error)))
            task_withdraw(task);
        covered = buffer.allocations;
    }
}

static void propose_for_copy(RepairTask *task, const Node *copy, Error *error)
{
    const char *text = span_text(task->arena, copy->span);
    bool uploads = strstr(text, "ToSymbol") || strstr(text, "HostToDevice");
    bool downloads = strstr(text, "FromSymbol") || strstr(text, "DeviceToHost");
    const Node *target = node_argument(copy, 0);
    const Node *source = node_argument(copy, strstr(copy->name, "2D") ? 2 : 1);
    // If the direction is not spelled out, the device's side has no allocation to pin.
    if (!uploads && target)
        propose_for_pointer(task, target, error);
    if (!downloads && source)
        propose_for_pointer(task, source, error);
}

static bool repair_pin_host(RepairTask *task, Error *error)
{
    error_set(error, "the copy's host buffer does not come from a plain `malloc` or `new[]`");
    ARRAY_EACH (node, &task->codebase->nodes)
        if ((*node)->kind == NODE_CALL && text_starts_with((*node)->name, "cudaMemcpy") &&
            task_is_blamed(task, *node))
            propose_for_copy(task, *node, error);
    return task->proposals.count;
}

const Repairer pin_host_repairer = {
    .summary = "pin a host buffer",
    .propose = repair_pin_host,
    .least_gain = CLEAR_GAIN,
    .by_hand = "allocate it with `cudaMallocHost` and free it with `cudaFreeHost`, before any "
               "reset of the device; wait for each asynchronous copy before touching it again",
};
