// Looks, after each asynchronous copy, for code that may run before the program waits for it, and
// that touches the buffer or counts on the copy.
#include "fix/safety/async_copies.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/order.h"
#include "source/values.h"
#include "support/text.h"

// A copy that may still be running.
typedef struct PendingCopy {
    HostBuffer *buffer;
    const Node *argument, *stream; // the buffer, and the stream or null for the default one
    bool shares_memory;            // the host may see the device's work without a copy
} PendingCopy;

static bool writes_buffer(const Node *argument)
{
    return argument == node_argument(argument->parent, 0);
}

static const Node *stream_of(const Node *copy)
{
    const Node *last = node_child(copy, -1);
    return strstr(last->type.text, "tream") && !node_is_null(node_uncast(last)) ? last : NULL;
}

static bool is_same_stream(const PendingCopy *pending, const Node *stream)
{
    stream = stream && node_is_null(node_uncast(stream)) ? NULL : stream;
    if (!pending->stream || !stream)
        return pending->stream == stream;
    const Node *variable = node_variable(stream);
    if (!node_is(node_uncast(stream), NODE_NAME, NULL) || !variable ||
        variable != node_variable(pending->stream))
        return false;
    // The search may have gone round a loop, so it must be one stream in every round.
    Givens givens;
    Error ignored;
    if (!values_assigned(pending->buffer->task->codebase, variable, &givens, &ignored))
        return false;
    bool is_later = stream->index > pending->stream->index;
    ARRAY_EACH (given, &givens)
        for (const Node *loop = given->at; loop && !is_later; loop = loop->parent)
            if (node_repeats(loop) && node_contains(loop, stream))
                return false;
    return is_later
               ? values_kept(pending->buffer->task->codebase, variable, pending->stream, stream)
               : variable->kind == NODE_VARIABLE && givens.count == 1;
}

// Whether a node may go wrong while the copy is running. It is an OrderQuery's `is_sought`.
static bool races_with(void *context, const Node *node)
{
    const PendingCopy *pending = context;
    bool is_queued = node->kind == NODE_CALL && text_starts_with(node->name, "cuda") &&
                     (text_ends_with(node->name, "Async") || strstr(node->name, "Launch"));
    if (node->kind == NODE_LAUNCH || is_queued)
        return !is_same_stream(pending,
                               is_queued ? stream_of(node) : launch_part(node, LAUNCH_STREAM));
    if (pending->stream && node->kind == NODE_CALL &&
        name_is_among(node->name, "cudaMemcpy cudaMemset"))
        return true;
    // A pageable download waited for all the work before it, so the host could then read any memory
    // that it shares with the device.
    if (pending->shares_memory && writes_buffer(pending->argument) && node_accesses_memory(node) &&
        node_enclosing(node, NODE_FUNCTION) &&
        !(node_enclosing(node, NODE_FUNCTION)->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE)))
        return true;
    bool is_queued_behind = !pending->stream && node_is(node->parent, NODE_CALL, "cudaMemcpy");
    return !is_queued_behind && nodes_have(&pending->buffer->touches, node);
}

// Whether the event was last recorded behind the copy, on every way from there to this wait.
static bool waits_for_event(const PendingCopy *pending, const Node *wait)
{
    const Node *event = node_variable(node_argument(wait, 0)), *record = NULL;
    if (event)
        ARRAY_EACH (use, &event->uses) {
            const Node *call = node_user(*use);
            if (node_is(call, NODE_CALL, "cudaEventRecord") && call->index < wait->index)
                record = call;
        }
    if (!record || record->index < pending->argument->index ||
        !node_is(node_uncast(node_argument(wait, 0)), NODE_NAME, NULL))
        return false;
    const Node *statement = node_spelled_statement(record);
    return statement && statement->parent->kind == NODE_BLOCK &&
           node_contains(statement->parent, wait) &&
           is_same_stream(pending, node_argument(record, 1));
}

// Whether the copy is sure to be done when a call returns. It is an OrderQuery's `is_fence`.
static bool waits_for(void *context, const Node *call)
{
    const PendingCopy *pending = context;
    bool downloads = text_equal(call->name, "cudaMemcpy") &&
                     text_equal(node_bare(node_child(call, -1))->name, "cudaMemcpyDeviceToHost");
    if (text_equal(call->name, "cudaEventSynchronize"))
        return waits_for_event(pending, call);
    return text_equal(call->name, "cudaDeviceSynchronize") || (downloads && !pending->stream) ||
           (text_equal(call->name, "cudaStreamSynchronize") &&
            is_same_stream(pending, node_argument(call, 0)));
}

bool async_copies_check(HostBuffer *buffer, Error *error)
{
    if (buffer->transfers.count && buffer->unread.count)
        return mentions_refuse(buffer->unread.items[0], error);
    Codebase *codebase = buffer->task->codebase;
    ARRAY_EACH (touch, &buffer->touches) {
        const Node *function = node_enclosing(*touch, NODE_FUNCTION);
        if (buffer->transfers.count && function && *function->name == '~' &&
            !nodes_have(&buffer->releases, (*touch)->parent))
            return error_at(error, (*touch)->span,
                            "this may use `%s` while a copy is still running", buffer->name);
    }
    bool shares_memory = mentions_word(codebase, NULL, "cudaMallocManaged") ||
                         mentions_word(codebase, NULL, "__managed__") ||
                         mentions_word(codebase, NULL, "cudaHostAllocMapped");
    ARRAY_EACH (argument, &buffer->transfers) {
        const Node *copy = (*argument)->parent;
        PendingCopy pending = {buffer, *argument, stream_of(copy), shares_memory};
        const Node *race =
            order_find_after(codebase, copy, &(OrderQuery){races_with, waits_for, &pending});
        if (race)
            return error_at(error, copy->span,
                            "were `%s` pinned, this copy might still be running at line %u",
                            buffer->name, span_range(race->span).line);
    }
    return true;
}
