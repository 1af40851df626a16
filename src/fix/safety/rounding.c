// Asks source/numbers.h about a task's kernel. If no float decides an address, any number may
// change; otherwise only one that goes straight into the results.
#include "fix/safety/rounding.h"

#include "source/numbers.h"

Steering rounding_find_steering(const RepairTask *task)
{
    Nodes device_code = {0};
    ARRAY_EACH (node, &task->codebase->nodes)
        if ((*node)->kind == NODE_FUNCTION && (*node)->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE))
            EACH_NODE (inner, *node)
                ARRAY_PUSH(task->arena, &device_code, inner);
    bool in_kernel = numbers_steer(task->codebase, &task->code);
    return (Steering){in_kernel, in_kernel || numbers_steer(task->codebase, &device_code)};
}

bool rounding_may_change(const RepairTask *task, Steering steering, const Node *number)
{
    // Outside the kernel itself, the number is in a function that other kernels may call too.
    bool steers = node_contains(task->kernel, number) ? steering.in_kernel : steering.in_any_code;
    return !steers || number_is_only_stored(task->codebase, number);
}
