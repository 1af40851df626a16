// PTX text, as far as each kernel's listing, control flow and live registers.
#include "fuzz.h"

#include "ptx/flow.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    PtxModule *module = ptx_module_create(arena);
    if (!ptx_module_add(module, input.data, input.size, error))
        return;
    for (size_t i = 0; i < module->functions.count; i++) {
        PtxFunction *kernel = module->functions.items[i];
        const PtxListing *listing = kernel->is_kernel ? ptx_listing(module, kernel, error) : NULL;
        if (listing)
            ARRAY_EACH (function, &listing->functions)
                ptx_live_registers(arena, ptx_flow(arena, *function));
    }
}
