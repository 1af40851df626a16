// Goes through the uses of a host buffer, and then checks that the CUDA context outlives them all.
#include "fix/safety/pinning.h"

#include "fix/safety/async_copies.h"
#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/order.h"
#include "source/origins.h"
#include "source/uses.h"
#include "support/text.h"

#define RESETS "cudaDeviceReset cudaThreadExit cuCtxDestroy cuDevicePrimaryCtxReset"

// Library functions that are done with a buffer when they return.
static const char borrowers[] =
    "cudaMemcpy cudaMemcpy2D cudaMemcpyToSymbol cudaMemcpyFromSymbol cudaMemcpyToArray "
    "cudaMemcpyFromArray cudaMemcpy2DToArray cudaMemcpy2DFromArray memcpy memmove memset memcmp "
    "memchr bzero strlen strcpy strncpy strcmp strncmp fread fwrite fgets fputs puts read write "
    "pread pwrite printf fprintf sprintf snprintf scanf fscanf sscanf qsort fill fill_n copy "
    "copy_n iota generate generate_n transform sort stable_sort reverse shuffle accumulate reduce "
    "inner_product partial_sum inclusive_scan exclusive_scan equal mismatch count count_if find "
    "find_if all_of any_of none_of for_each min_element max_element nth_element is_sorted "
    "lower_bound upper_bound distance vector assign operator<<";

static const char asynchronous[] =
    "cudaMemcpyAsync cudaMemcpy2DAsync cudaMemcpyToSymbolAsync cudaMemcpyFromSymbolAsync";

bool pinning_is_allocation(const RepairTask *task, const Node *node)
{
    return codebase_calls_library(task->codebase, node, "malloc calloc") ||
           (node->kind == NODE_NEW && node->children.count && node->type.scalar != SOURCE_OTHER &&
            !node->dimensions);
}

static bool add_release(HostBuffer *buffer, const Use *use, Error *error)
{
    RepairTask *task = buffer->task;
    Nodes origins = {0};
    if (!nodes_add(task->arena, &buffer->releases, use->user))
        return true;
    if (!origins_of_pointer(task->codebase, use->value, &origins, error))
        return false;
    ARRAY_EACH (origin, &origins)
        if (pinning_is_allocation(task, *origin))
            nodes_add(task->arena, &buffer->allocations, *origin);
        else if (!node_is_null(*origin))
            return error_at(error, (*origin)->span,
                            "this memory is freed on line %u, as `%s` is, and cannot be pinned",
                            span_range(use->at).line, buffer->name);
    return true;
}

// Whether a library call stores the pointer, as `std::fill(first, last, pointer)` and
// `std::vector(count, pointer)` do.
static bool is_kept_as_value(const Use *use)
{
    const Node *call = use->user, *first = node_child(call, call->kind == NODE_CALL);
    if (name_is_among(call->name, "vector assign"))
        return use->position > 1 || !first->type.is_pointer;
    return name_is_among(call->name, "fill fill_n iota accumulate reduce inner_product") &&
           use->value == node_child(call, -1);
}

static bool check_use(HostBuffer *buffer, const Use *use, Error *error)
{
    Arena *arena = buffer->task->arena;
    const char *called = use->kind == USE_LIBRARY ? use->user->name : "";
    if (name_is_among(called, asynchronous))
        return ARRAY_PUSH(arena, &buffer->transfers, use->value);
    if (use->kind == USE_ELEMENT || use->kind == USE_LIBRARY || use->kind == USE_DELETE)
        ARRAY_PUSH(arena, &buffer->touches, use->value);
    if (use->kind == USE_DELETE || text_equal(called, "free"))
        return add_release(buffer, use, error);
    if (use->kind == USE_UNREAD)
        ARRAY_PUSH(arena, &buffer->unread, use->at);
    called = use->callee ? use->callee : called;
    bool understood =
        *called ? name_is_among(called, borrowers) || name_is_among(called, "if assert")
                : use->kind != USE_LIBRARY && use->kind != USE_KERNEL && use->kind != USE_ESCAPE;
    understood &= use->kind != USE_LIBRARY || !is_kept_as_value(use);
    return understood || use_refuse(arena, use, buffer->name, error);
}

// ---- Whether the CUDA context outlives the buffer

// Whether a node is a call that must come before CUDA starts. Pinning starts it.
static bool needs_cuda_unstarted(void *context, const Node *node)
{
    return codebase_calls_library(context, node, "fork setenv putenv unsetenv");
}

// Whether the destructor of one of the user's classes may run after `main`.
static bool has_static_objects(const Codebase *codebase)
{
    ARRAY_EACH (node, &codebase->nodes) {
        const Node *value = node_bare((*node)->initialiser);
        bool is_plain = value && value->identity && library_call_is_pure(codebase->arena, value);
        if ((*node)->flags & NODE_IS_STATIC && (*node)->type.scalar == SOURCE_OTHER &&
            !(*node)->type.is_pointer && !is_plain && !strstr((*node)->type.text, "cuda") &&
            !text_ends_with((*node)->type.text, "string"))
            return true;
    }
    return false;
}

// Fails if a use of the buffer may run at a time that no call shows: in a callback, before CUDA has
// started, or after it has shut down.
static bool check_when_run(const HostBuffer *buffer, const Node *node, bool resets, Error *error)
{
    Codebase *codebase = buffer->task->codebase;
    Nodes pending = {0}, functions = {0}, calls;
    ARRAY_PUSH(codebase->arena, &pending, node);
    for (size_t i = 0; i < pending.count; i++) {
        const Node *function = node_enclosing(pending.items[i], NODE_FUNCTION);
        if (!function || (*function->name == '~' && (resets || has_static_objects(codebase))))
            return error_at(error, pending.items[i]->span,
                            "this may use `%s` before CUDA has started, or after it has ended",
                            buffer->name);
        if (!nodes_add(codebase->arena, &functions, function) || text_equal(function->name, "main"))
            continue;
        if (!codebase_calls(codebase, function, "", &calls, error) &&
            function_is_called_by_name(function))
            return false;
        ARRAY_EACH (call, &calls)
            ARRAY_PUSH(codebase->arena, &pending, *call);
    }
    return true;
}

// Fails if a reset of the device, whose name is given, may come between an allocation and a use.
static bool check_reset(const HostBuffer *buffer, const Node *name, Error *error)
{
    Codebase *codebase = buffer->task->codebase;
    const Node *reset = call_through(name), *use = name;
    Nodes implicit = codebase_implicit(codebase, false);
    // No call leads to a reset in a destructor, so it may follow any allocation.
    bool is_allocated = !reset || nodes_have(&implicit, reset);
    ARRAY_EACH (token, &buffer->unread)
        if (node_is_spelled_out(name) &&
            (token->file != name->span.file || token->start > name->span.start))
            return mentions_refuse(*token, error);
    ARRAY_EACH (allocation, &buffer->allocations)
        is_allocated = is_allocated || order_find_among(codebase, *allocation, &(Nodes){&reset, 1});
    if (!is_allocated || (reset && !(use = order_find_among(codebase, reset, &buffer->touches))))
        return true;
    return error_at(error, name->span, "`%s` would free `%s`, which line %u may still use",
                    name->name, buffer->name, span_range(use->span).line);
}

static bool check_context(HostBuffer *buffer, Error *error)
{
    Codebase *codebase = buffer->task->codebase;
    SourceSpans unread = mentions_of_library(codebase, NULL, RESETS);
    if (unread.count)
        return mentions_refuse(unread.items[0], error);
    ARRAY_EACH (transfer, &buffer->transfers)
        ARRAY_PUSH(codebase->arena, &buffer->touches, *transfer);
    bool resets = false, reorders = false;
    ARRAY_EACH (node, &codebase->nodes) {
        reorders |= needs_cuda_unstarted(codebase, *node);
        if (call_begins_capture(codebase, *node))
            return error_at(error, (*node)->span,
                            "nothing may be pinned or freed during a capture");
        if ((*node)->kind != NODE_NAME || !name_is_among((*node)->name, RESETS))
            continue;
        resets = true;
        if (!check_reset(buffer, *node, error))
            return false;
    }
    ARRAY_EACH (allocation, &buffer->allocations) {
        const Node *later =
            reorders ? order_find_after(codebase, *allocation,
                                        &(OrderQuery){needs_cuda_unstarted, .context = codebase})
                     : NULL;
        if (later)
            return error_at(error, later->span, "pinning `%s` would start CUDA before this",
                            buffer->name);
    }
    const Nodes *lists[] = {&buffer->allocations, &buffer->touches};
    for (size_t i = 0; i < 2; i++)
        ARRAY_EACH (node, lists[i])
            if (!check_when_run(buffer, *node, resets, error))
                return false;
    return true;
}

bool pinning_check(HostBuffer *buffer, Error *error)
{
    for (size_t i = 0; i < buffer->allocations.count; i++) {
        UseList uses = uses_of_pointer(buffer->task->codebase, buffer->allocations.items[i]);
        ARRAY_EACH (use, &uses)
            if (!check_use(buffer, use, error))
                return false;
    }
    return async_copies_check(buffer, error) && check_context(buffer, error);
}
