// The repair that sends an atomicAdd whose result is not used through a helper, which first adds up
// the lanes that share an address. The helper is right for any set of active lanes and any
// addresses.
#include "fix/generated.h"
#include "fix/repairer.h"
#include "source/calls.h"
#include "support/text.h"

#define HELPER "warp_atomic_add"

static const char helper[] =
    "// atomicAdd with one atomic for each address in the warp, and no result.\n"
    "template <class Sum, class Value>\n"
    "static __device__ __forceinline__ void $(Sum *address, Value value)\n"
    "{\n"
    "    Sum sum = value;\n"
    "    unsigned lane, active = __activemask();\n"
    "    asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));\n"
    "    unsigned peers = __match_any_sync(active, (unsigned long long)address);\n"
    "    unsigned rank = __popc(peers & ((1u << lane) - 1)), above = peers & (~1u << lane);\n"
    "    // Each round, a lane takes in the next peer above it, and every second one retires.\n"
    "    for (unsigned bit = 1; __any_sync(active, above); bit *= 2) {\n"
    "        Sum next = __shfl_sync(active, sum, __ffs(above) - 1);\n"
    "        if (above) sum += next;\n"
    "        above &= ~__ballot_sync(active, rank & bit);\n"
    "    }\n"
    "    if (rank == 0) atomicAdd(address, sum);\n"
    "}\n";

static bool repair_warp_sum(RepairTask *task, Error *error)
{
    Nodes calls = {0}, names = {0};
    ARRAY_EACH (call, &task->code) {
        const Node *function = node_enclosing(*call, NODE_FUNCTION);
        if (codebase_calls_library(task->codebase, *call, "atomicAdd") &&
            task_is_blamed(task, *call) && node_uncast(node_statement(*call)) == *call &&
            !(function && text_starts_with(function->name, HELPER))) {
            ARRAY_PUSH(task->arena, &calls, *call);
            ARRAY_PUSH(task->arena, &names, node_bare(node_child(*call, 0)));
        }
    }
    if (!calls.count)
        return error_set(error, "it takes an `atomicAdd` whose result is not used");
    Proposal *proposal = task_propose(task, "sum in the warp before `atomicAdd`");
    const char *function = generated_helper(task->codebase, proposal, HELPER, helper, &calls);
    ARRAY_EACH (name, &names)
        edit_replace(proposal, (*name)->token, "%s", function);
    return true;
}

const Repairer warp_sum_repairer = {
    .summary = "sum in the warp before the atomic",
    .propose = repair_warp_sum,
    .least_gain = CLEAR_GAIN,
    .assumption = "another order of additions",
    .changes_rounding = true,
    .by_hand = "sum within the warp, and let one lane make the atomic",
};
