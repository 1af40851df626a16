// Sends an atomicAdd whose result is not used through a helper that first adds up the lanes that
// share an address. The helper holds for any set of active lanes and any addresses.
#include "fix/repair.h"

#include "support/text.h"

#define HELPER "warp_atomic_add"

static const char helper[] =
    "// atomicAdd with one atomic for each address in the warp, and no result.\n"
    "template <class T, class Value>\n"
    "static __device__ __forceinline__ void " HELPER "(T *address, Value value)\n"
    "{\n"
    "    T sum = value;\n"
    "    unsigned lane, active = __activemask();\n"
    "    asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));\n"
    "    unsigned peers = __match_any_sync(active, (unsigned long long)address);\n"
    "    unsigned rank = __popc(peers & ((1u << lane) - 1)), above = peers & (~1u << lane);\n"
    "    // Each round, a lane takes in the next peer above it, and every second one retires.\n"
    "    for (unsigned bit = 1; __any_sync(active, above); bit *= 2) {\n"
    "        T next = __shfl_sync(active, sum, __ffs(above) - 1);\n"
    "        if (above) sum += next;\n"
    "        above &= ~__ballot_sync(active, rank & bit);\n"
    "    }\n"
    "    if (rank == 0) atomicAdd(address, sum);\n"
    "}\n";

// Whether the helper is defined before a call.
static bool is_helped(const Node *call)
{
    ARRAY_EACH (node, &call->unit->nodes)
        if (node_is(*node, NODE_FUNCTION, HELPER))
            return (*node)->index < call->index;
    return false;
}

bool repair_warp_sum(RepairSite *site, Error *error)
{
    Proposal *proposal = site_propose(site, "sum in the warp before `atomicAdd`");
    const Node *first = NULL;
    ARRAY_EACH (each, &site->code) {
        const Node *call = *each;
        if (!node_is(call, NODE_CALL, "atomicAdd") || !site_is_blamed(site, call) ||
            node_uncast(node_statement(call)) != call ||
            node_is(node_enclosing(call, NODE_FUNCTION), NODE_FUNCTION, HELPER))
            continue;
        edit_replace(proposal, node_bare(node_child(call, 0))->token, HELPER);
        if (!first || call->index < first->index)
            first = call;
    }
    if (!first)
        return error_set(error, "it takes an `atomicAdd` whose result is not used");
    if (!is_helped(first))
        edit_add_declaration(proposal, first, helper);
    return true;
}
