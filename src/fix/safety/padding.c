// Goes through the uses of a shared array, and through the kernels that have it.
#include "fix/safety/padding.h"

#include "device/geometry.h"
#include "fix/safety/block_waits.h"
#include "source/calls.h"
#include "source/ranges.h"
#include "source/uses.h"
#include "source/values.h"
#include "support/bits.h"
#include "support/text.h"

#include <ctype.h>
#include <math.h>

// CUDA gives a block this much shared memory without being asked.
enum { SHARED_BYTES = 48 << 10 };

bool shared_array_is_dynamic(const Node *array)
{
    return span_is(span_next(span_next(array->token)), "]");
}

const Node *shared_array_named(const Node *node)
{
    const Node *array = node->kind == NODE_NAME ? node->declaration : NULL;
    return array && array->flags & NODE_IS_SHARED && array->dimensions ? array : NULL;
}

// Whether a subscript is in the same row every time, as `tile[0][i]` is.
static bool has_fixed_row(const Node *subscript)
{
    const Node *row = node_bare(node_child(subscript, 0));
    return row->kind != NODE_SUBSCRIPT || node_child(row, 1)->flags & NODE_IS_CONSTANT;
}

// Whether the index of a use, such as `threadIdx.x`, also picks the column in rows that vary, with
// no test around it. It must then stay within a row.
static bool is_column_elsewhere(const PaddedArray *padding, const Use *use)
{
    Codebase *codebase = padding->task->codebase;
    const Node *index = values_resolve(codebase, node_child(use->user, 1));
    EACH_NODE (node, node_enclosing(use->user, NODE_FUNCTION)) {
        if (node->kind != NODE_SUBSCRIPT || node->dimensions || has_fixed_row(node) ||
            node_variable(node_base(node)) != use->name->declaration)
            continue;
        const Node *other = values_resolve(codebase, node_child(node, 1));
        bool is_tested = false;
        for (const Node *outer = node; outer; outer = outer->parent)
            is_tested |= outer->kind == NODE_IF || outer->kind == NODE_CONDITIONAL;
        if (!is_tested && node_built_in(index) &&
            text_equal(node_built_in(index), node_built_in(other)) &&
            node_axis(index) == node_axis(other))
            return true;
    }
    return false;
}

// Whether a use stays within its row. C++ does not let an index leave its row, and an index into
// rows that vary is trusted not to. But `tile[0][i]` is also how people walk a whole array, so that
// needs a bound.
static bool stays_in_row(const PaddedArray *padding, const Use *use)
{
    const Node *index = use->user->kind == NODE_SUBSCRIPT ? node_child(use->user, 1) : NULL;
    ValueRange range = index ? range_of(padding->task->codebase, index) : (ValueRange){0, 0};
    if (use->address.place != PLACE_START)
        return use->address.place == PLACE_ELEMENT && range.low == 0 && range.high == 0;
    double length = padding->array->row_length;
    if (!length && padding->launches.count == 1 && padding->array->type.bytes &&
        !(node_enclosing(padding->launches.items[0], NODE_FUNCTION)->flags & NODE_IS_TEMPLATE))
        length = padding->row; // the run showed it, for the template's one instance
    if (use->address.recast)
        length = floor(length * padding->element / use->address.bytes);
    if (range.low >= 0 && (range.high < length || range.high == 0))
        return true;
    bool is_direct = !use->address.handed && !use->address.recast &&
                     node_bare(use->value)->kind == NODE_SUBSCRIPT;
    bool spans_rows = length && range.high >= 2 * length - 1 && range.high < SHARED_BYTES;
    return is_direct && !spans_rows &&
           (!has_fixed_row(use->user) || is_column_elsewhere(padding, use));
}

static bool understands_index(PaddedArray *padding, const Use *use)
{
    Address address = use->address;
    bool is_own = node_bare(use->value) == use->name && !address.handed;
    if (address.inside && !address.recast)
        return true;
    if (address.recast) {
        padding->widest = MAX(padding->widest, address.bytes);
        if (!address.bytes ||
            address.bytes >
                (padding_is_flat(padding) ? padding_least_element(padding) : WIDEST_ACCESS_BYTES))
            return false;
    }
    if (is_own && use->user->kind == NODE_SUBSCRIPT)
        ARRAY_PUSH(padding->task->arena, &padding->subscripts, use->user);
    if (!address.depth || (is_own && padding_is_flat(padding)))
        return !is_own || use->user->kind == NODE_SUBSCRIPT;
    if (address.depth > 1)
        return !address.handed && !address.recast;
    Use within = *use; // a flat array has no rows to stay in
    if (padding_is_flat(padding) && address.place == PLACE_START)
        within.address.place = PLACE_ELEMENT;
    return stays_in_row(padding, &within);
}

static bool understands_call(PaddedArray *padding, const Use *use)
{
    const Node *call = use->user, *size = node_argument(call, 2);
    if (use->address.depth != 1 || use->address.place == PLACE_ANYWHERE)
        return false;
    if (text_starts_with(call->name, "atomic") ||
        name_is_among(call->name, "sincosf sincos __sincosf")) {
        padding->widest = MAX(padding->widest, use->address.bytes);
        return !padding_is_flat(padding) || use->address.bytes <= padding_least_element(padding);
    }
    if (!name_is_among(call->name, "__pipeline_memcpy_async memcpy") || !size ||
        !(size->flags & NODE_IS_CONSTANT))
        return false;
    padding->widest = MAX(padding->widest, (uint32_t)size->value);
    return size->value <=
           (padding_is_flat(padding) ? padding_least_element(padding) : WIDEST_ACCESS_BYTES);
}

static bool understands(PaddedArray *padding, const Use *use)
{
    switch (use->kind) {
    case USE_ELEMENT: return true;
    case USE_INDEX: return understands_index(padding, use);
    case USE_LIBRARY: return understands_call(padding, use);
    case USE_ASSIGNED: return use->address.handed;
    case USE_SIZE: return use->value->type.is_pointer;
    case USE_UNREAD: { // with a number for its row, it may walk the whole array
        SourceSpan row = span_next(span_next(use->at));
        return !padding_is_flat(padding) && !use->address.handed && !use->callee &&
               !isdigit((unsigned char)row.file->text[row.start]);
    }
    // A taker of the whole array, or of a row by reference, has the row's length in its type.
    case USE_HANDED:
        return !use->address.depth ||
               (use->address.depth == 1 && !(use->user->flags & NODE_IS_REFERENCE));
    default: return false;
    }
}

// Fails at the first use that is not understood. If that is through a pointer, the line in the
// message is where the array was given to the pointer.
static bool check_uses(PaddedArray *padding, const Node *array, Error *error)
{
    RepairTask *task = padding->task;
    UseList uses = uses_of_array(task->codebase, array);
    ARRAY_EACH (use, &uses) {
        if (understands(padding, use))
            continue;
        if (use->kind != USE_INDEX || use->address.recast)
            return use_refuse(task->arena, use, array->name, error);
        ARRAY_EACH (earlier, &uses)
            if (use->address.handed && earlier->kind == USE_HANDED && !earlier->address.handed &&
                earlier->user == use->name->declaration)
                return error_at(error, earlier->at,
                                "`%s` is used as a flat pointer, which line %u takes across rows",
                                array->name, span_range(use->at).line);
        return error_at(error, use->at, "this may run from one row of `%s` into the next",
                        array->name);
    }
    return true;
}

// Fails if other code may reach the array's memory: assembly, or another `extern` array, since
// those all start at one address.
static bool check_neighbours(const PaddedArray *padding, Nodes code, Error *error)
{
    RepairTask *task = padding->task;
    ARRAY_EACH (node, &code) {
        const Node *other = shared_array_named(*node);
        if (other && shared_array_is_dynamic(padding->array) && shared_array_is_dynamic(other) &&
            !nodes_have(&padding->arrays, other))
            return error_at(error, (*node)->span, "`%s` is the same memory as `%s`", other->name,
                            padding->array->name);
        if ((*node)->kind == NODE_ASSEMBLY &&
            strstr(span_text(task->arena, (*node)->span), "shared"))
            return error_at(error, (*node)->span, "this assembly may reach into `%s`",
                            padding->array->name);
    }
    return true;
}

static bool uses_dynamic_memory(const Nodes *code)
{
    ARRAY_EACH (node, code)
        if (shared_array_named(*node) && shared_array_is_dynamic(shared_array_named(*node)))
            return true;
    return false;
}

static bool check_kernel(PaddedArray *padding, const Node *kernel, Error *error)
{
    RepairTask *task = padding->task;
    Nodes code = codebase_reach(task->codebase, kernel), launches;
    if (!check_neighbours(padding, code, error) ||
        (nodes_have_objects(&code) &&
         !check_neighbours(padding, codebase_implicit(task->codebase, true), error)))
        return false;
    // Only dynamic memory is sized at a launch, or by an attribute.
    if (!codebase_calls(task->codebase, kernel,
                        shared_array_is_dynamic(padding->array)
                            ? "cudaFuncSetCacheConfig"
                            : "cudaFuncSetCacheConfig cudaFuncSetAttribute cudaFuncGetAttributes",
                        &launches, error) &&
        uses_dynamic_memory(&code))
        return false;
    ARRAY_EACH (launch, &launches)
        nodes_add(task->arena, &padding->launches, *launch);
    return blocks_never_wait(task->codebase, kernel, error);
}

bool padding_check(PaddedArray *padding, Error *error)
{
    Codebase *codebase = padding->task->codebase;
    Nodes sharers = codebase_spelled_at(codebase, padding->array->token), checked = {0}, kernels;
    ARRAY_EACH (array, &sharers)
        if ((*array)->kind == NODE_VARIABLE)
            ARRAY_PUSH(codebase->arena, &padding->arrays, *array);
    ARRAY_EACH (array, &padding->arrays) {
        Nodes uses = codebase_uses(codebase, *array), functions = {0};
        ARRAY_EACH (use, &uses) {
            if (!nodes_add(codebase->arena, &functions, node_enclosing(*use, NODE_FUNCTION)))
                continue;
            // A static array is padded in its declaration, so its launches need not be known.
            if (!codebase_kernels_running(codebase, *use, &kernels, error) &&
                shared_array_is_dynamic(*array))
                return false;
            ARRAY_EACH (kernel, &kernels)
                if (nodes_add(codebase->arena, &checked, *kernel) &&
                    !check_kernel(padding, *kernel, error))
                    return false;
        }
    }
    ARRAY_EACH (array, &padding->arrays)
        if (!check_uses(padding, *array, error))
            return false;
    return true;
}

// An upper bound on the static shared memory of a launch's kernel.
static double static_bytes(const PaddedArray *padding, const Node *launch)
{
    Codebase *codebase = padding->task->codebase;
    Nodes code = codebase_reach(codebase, launch), counted = {0};
    double bytes = 0;
    ARRAY_EACH (node, &code) {
        const Node *variable = node_variable(*node);
        if (variable && variable->flags & NODE_IS_SHARED && !shared_array_is_dynamic(variable) &&
            nodes_add(codebase->arena, &counted, variable))
            bytes += variable->size ? (double)variable->size + WIDEST_ACCESS_BYTES : INFINITY;
    }
    return bytes;
}

// The compiler checks that static arrays fit, and the trial checks a launch whose size never
// changes. Any other launch needs a bound on its dynamic memory.
const char *padding_assumption(const PaddedArray *padding)
{
    double growth =
        1 + (double)padding->extra /
                (padding_is_flat(padding) ? padding->row : MAX(padding->array->row_length, 1));
    ARRAY_EACH (launch, &padding->launches) {
        const Node *bytes = launch_part(*launch, LAUNCH_SHARED);
        ValueRange range =
            bytes ? range_at_launch(padding->task->codebase, *launch, bytes) : (ValueRange){0};
        bool is_tried = range.low == range.high && padding->launches.count == 1;
        if (range.high > 0 && !is_tried &&
            (range.high + static_bytes(padding, *launch)) * growth > SHARED_BYTES)
            return arena_format(padding->task->arena,
                                "the shared memory of the launch on line %u still fits when padded",
                                span_range((*launch)->span).line);
    }
    return NULL;
}
