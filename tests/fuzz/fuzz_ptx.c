// PTX text, as far as each kernel's listing, control flow, live registers and decoded form.
#include "fuzz.h"

#include "exec/exec.h"
#include "ptx/flow.h"

static void decode(Arena *arena, ExecModule *loaded, const PtxListing *listing, Error *error)
{
    ARRAY_EACH (function, &listing->functions)
        ptx_live_registers(arena, ptx_flow(arena, *function));
    // The plain path takes each instruction as written; the others share the rewriting.
    exec_kernel_decode(loaded, listing, EXEC_PATH_PLAIN, error);
    exec_kernel_decode(loaded, listing, EXEC_PATH_BEST, error);
}

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    PtxModule *module = ptx_module_create(arena);
    if (!ptx_module_add(module, input.data, input.size, error))
        return;
    Memory *memory = memory_create();
    ExecModule *loaded = exec_module_load(module, memory);
    for (size_t i = 0; i < module->functions.count; i++) {
        PtxFunction *kernel = module->functions.items[i];
        const PtxListing *listing = kernel->is_kernel ? ptx_listing(module, kernel, error) : NULL;
        if (listing)
            decode(arena, loaded, listing, error);
    }
    memory_destroy(memory);
}
