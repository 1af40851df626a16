// Whether a buffer's asynchronous copies stay right once it is pinned. From pageable memory such a
// copy is done, or as good as done, when it returns. From pinned memory it has not begun, so until
// the program waits for it, nothing may touch the buffer or count on the copy.
#include "fix/repairs/pinning.h"

#include "source/effects.h"
#include "source/mentions.h"
#include "source/order.h"
#include "source/ranges.h"
#include "source/values.h"
#include "support/text.h"

typedef struct Transfer {
    Pinning *pinning;
    const Node *argument, *stream; // the stream is null for the default one
    bool shares_memory;            // the host may see the device's work without a copy
} Transfer;

static bool writes_buffer(const Node *argument)
{
    return argument == node_argument(argument->parent, 0);
}

static const Node *stream_of(const Node *copy)
{
    const Node *last = node_child(copy, -1);
    return strstr(last->type.text, "tream") && !node_is_null(node_uncast(last)) ? last : NULL;
}

static bool is_same_stream(const Transfer *transfer, const Node *stream)
{
    stream = stream && node_is_null(node_uncast(stream)) ? NULL : stream;
    if (!transfer->stream || !stream)
        return transfer->stream == stream;
    const Node *variable = node_variable(stream);
    if (!node_is(node_uncast(stream), NODE_NAME, NULL) || !variable ||
        variable != node_variable(transfer->stream))
        return false;
    // The search may have gone round a loop, so it must be one stream in every round.
    Givens givens;
    Error ignored;
    if (!values_assigned(transfer->pinning->site->codebase, variable, &givens, &ignored))
        return false;
    bool is_later = stream->index > transfer->stream->index;
    ARRAY_EACH (given, &givens)
        for (const Node *loop = given->at; loop && !is_later; loop = loop->parent)
            if (node_repeats(loop) && node_contains(loop, stream))
                return false;
    return is_later
               ? values_kept(transfer->pinning->site->codebase, variable, transfer->stream, stream)
               : variable->kind == NODE_VARIABLE && givens.count == 1;
}

static bool races_with(void *context, const Node *node)
{
    const Transfer *transfer = context;
    bool is_queued = node->kind == NODE_CALL && text_starts_with(node->name, "cuda") &&
                     (text_ends_with(node->name, "Async") || strstr(node->name, "Launch"));
    if (node->kind == NODE_LAUNCH || is_queued)
        return !is_same_stream(transfer,
                               is_queued ? stream_of(node) : launch_part(node, LAUNCH_STREAM));
    if (transfer->stream && node->kind == NODE_CALL &&
        name_is_among(node->name, "cudaMemcpy cudaMemset"))
        return true;
    // A download waited for all the work before it.
    if (transfer->shares_memory && writes_buffer(transfer->argument) &&
        node_accesses_memory(node) && node_enclosing(node, NODE_FUNCTION) &&
        !(node_enclosing(node, NODE_FUNCTION)->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE)))
        return true;
    bool is_queued_behind = !transfer->stream && node_is(node->parent, NODE_CALL, "cudaMemcpy");
    return !is_queued_behind && nodes_have(&transfer->pinning->touches, node);
}

// Whether the event was last recorded behind the copy, on every way from there to this wait.
static bool waits_for_event(const Transfer *transfer, const Node *wait)
{
    const Node *event = node_variable(node_argument(wait, 0)), *record = NULL;
    if (event)
        ARRAY_EACH (use, &event->uses) {
            const Node *call = node_user(*use);
            if (node_is(call, NODE_CALL, "cudaEventRecord") && call->index < wait->index)
                record = call;
        }
    if (!record || record->index < transfer->argument->index ||
        !node_is(node_uncast(node_argument(wait, 0)), NODE_NAME, NULL))
        return false;
    const Node *statement = node_statement(record);
    while (statement && !node_is_written(statement))
        statement = node_statement(statement->parent);
    return statement && statement->parent->kind == NODE_BLOCK &&
           node_contains(statement->parent, wait) &&
           is_same_stream(transfer, node_argument(record, 1));
}

static bool waits_for(void *context, const Node *call)
{
    const Transfer *transfer = context;
    bool downloads = text_equal(call->name, "cudaMemcpy") &&
                     text_equal(node_bare(node_child(call, -1))->name, "cudaMemcpyDeviceToHost");
    if (text_equal(call->name, "cudaEventSynchronize"))
        return waits_for_event(transfer, call);
    return text_equal(call->name, "cudaDeviceSynchronize") || (downloads && !transfer->stream) ||
           (text_equal(call->name, "cudaStreamSynchronize") &&
            is_same_stream(transfer, node_argument(call, 0)));
}

bool pinning_check_copies(Pinning *pinning, Error *error)
{
    if (pinning->transfers.count && pinning->unread.count)
        return mentions_refuse(pinning->unread.items[0], error);
    Codebase *codebase = pinning->site->codebase;
    ARRAY_EACH (touch, &pinning->touches) {
        const Node *function = node_enclosing(*touch, NODE_FUNCTION);
        if (pinning->transfers.count && function && *function->name == '~' &&
            !nodes_have(&pinning->releases, (*touch)->parent))
            return error_at(error, (*touch)->span,
                            "this may use `%s` while a copy is still running", pinning->name);
    }
    bool shares_memory = mentions_word(codebase, NULL, "cudaMallocManaged") ||
                         mentions_word(codebase, NULL, "__managed__") ||
                         mentions_word(codebase, NULL, "cudaHostAllocMapped");
    ARRAY_EACH (argument, &pinning->transfers) {
        const Node *copy = (*argument)->parent;
        Transfer transfer = {pinning, *argument, stream_of(copy), shares_memory};
        const Node *race =
            order_find_after(codebase, copy, &(OrderQuery){races_with, waits_for, &transfer});
        if (race)
            return error_at(error, copy->span,
                            "were `%s` pinned, this copy might still be running at line %u",
                            pinning->name, span_range(race->span).line);
    }
    return true;
}
