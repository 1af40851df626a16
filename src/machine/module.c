// Chooses the machine code to map, and runs the passes that map.h lists. The program's own cubin is
// best, if it has line tables and was made from the PTX that runs. Otherwise the PTX is assembled
// as the driver would assemble it, and the program's cubin, if it has one for the device, still has
// the last word on resources.
#include "machine/map.h"

#include "support/text.h"
#include "toolchain/ptxas.h"

#include <string.h>

struct MachineModule {
    Arena *arena;
    const DeviceCode *code;
    const Device *device;
    bool is_read, has_cubin, lines_fit;
    Cubin cubin;
    Map resources; // by symbol, of kernels assembled only to learn them
};

MachineModule *machine_module(Arena *arena, const DeviceCode *code, const Device *device)
{
    MachineModule *module = ARENA_NEW(arena, MachineModule);
    *module = (MachineModule){arena, code, device};
    return module;
}

// Null if the program has no machine code for this kernel and device.
static const CubinFunction *own_function(MachineModule *module, const char *symbol)
{
    if (!module->is_read && module->code->cubin.size) {
        Arena scratch = {0};
        Error damaged;
        module->has_cubin =
            cubin_read(module->arena, module->code->cubin, &module->cubin, &damaged);
        const char *ptx = module->has_cubin ? cubin_ptx(&scratch, &module->cubin) : NULL;
        module->lines_fit = module->cubin.has_lines && (!ptx || device_code_target(ptx, NULL) ==
                                                                    module->code->ptx_architecture);
        arena_free(&scratch);
    }
    module->is_read = true;
    return module->has_cubin ? cubin_function(&module->cubin, symbol) : NULL;
}

static const char *options_of(const MachineModule *module)
{
    return module->code->ptxas_options ? module->code->ptxas_options : module->cubin.ptxas_options;
}

const char *module_options(const MachineMap *map)
{
    const char *options = options_of(map->module);
    return options ? options : "";
}

static const CubinFunction *assemble(Arena *arena, const Assembly *assembly, Cubin *cubin,
                                     Error *error)
{
    Bytes bytes;
    if (!ptxas_assemble(arena, assembly, &bytes, error) || !cubin_read(arena, bytes, cubin, error))
        return NULL;
    const CubinFunction *function = cubin_function(cubin, assembly->kernel);
    if (!function)
        error_set(error, "ptxas left the kernel out");
    return function;
}

bool machine_resources(MachineModule *module, const char *symbol, KernelResources *resources)
{
    const CubinFunction *function = own_function(module, symbol);
    KernelResources *known = map_get(&module->resources, symbol);
    if (!function && !known && module->code->ptx) {
        Arena scratch = {0};
        Assembly assembly = {module->code->ptx, module->device->architecture, options_of(module),
                             symbol};
        Cubin cubin;
        Error error;
        const CubinFunction *made = assemble(&scratch, &assembly, &cubin, &error);
        known = ARENA_NEW(module->arena, KernelResources);
        *known = made ? made->resources : (KernelResources){0};
        map_put(module->arena, &module->resources, symbol, known);
        arena_free(&scratch);
    }
    *resources = function ? function->resources : known ? *known : (KernelResources){0};
    return resources->registers;
}

char *module_kernel_text(Arena *arena, const PtxListing *listing)
{
    const PtxSource *source = listing->kernel->source;
    char *text = arena_copy(arena, source->text, source->size);
    if (source->is_debug) // its debugging sections name labels in every kernel
        return text;
    ARRAY_EACH (each, &listing->module->functions) {
        const PtxFunction *other = *each;
        if (!other->is_kernel || !other->is_defined || other->source != source ||
            other == listing->kernel)
            continue;
        for (size_t i = other->body_start + 1; i + 1 < other->text_end; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
    }
    return text;
}

// A map with only the PTX side filled.
static MachineMap *start_map(MachineModule *module, const PtxListing *listing)
{
    MachineMap *map = ARENA_NEW(module->arena, MachineMap);
    *map = (MachineMap){module->arena, module, listing,
                        ARENA_ARRAY(module->arena, PtxSide, listing->instructions.count)};
    map->device = module->device;
    map->values = ptx_values(listing);
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        uint32_t start = ptx_step_part(map->values, i)->start;
        uint32_t block = start + map_ptx_block(map, i)->first;
        map->sources[i] = (PtxSide){start, block, block};
    }
    return map;
}

static MachineKernel *finish(MachineMap *map, MachineFidelity fidelity, KernelResources resources)
{
    graph_build(map);
    regions_place(map);
    waits_find(map);
    if (fidelity == MACHINE_MAPPED)
        operands_find_stalls(map);
    count_prepare(map);
    MachineKernel *kernel = ARENA_NEW(map->arena, MachineKernel);
    *kernel = (MachineKernel){fidelity, NULL, resources,
                              accesses_find(map, fidelity == MACHINE_MAPPED), map};
    return kernel;
}

static MachineKernel *map_assembled(const MachineMap *like, const char *ptx, const char *options,
                                    Error *error)
{
    Arena scratch = {0};
    Assembly assembly = {ptx, like->module->device->architecture, options,
                         like->listing->kernel->name};
    Cubin cubin;
    const CubinFunction *function = assemble(&scratch, &assembly, &cubin, error);
    MachineMap *map = function ? start_map(like->module, like->listing) : NULL;
    MachineKernel *kernel = NULL;
    if (map && ops_decode(map, &cubin))
        kernel = finish(map, MACHINE_MAPPED, function->resources);
    else if (map)
        error_set(error, "ptxas gave no line table");
    arena_free(&scratch);
    return kernel;
}

const MachineKernel *module_assemble(const MachineMap *like, const char *ptx, const char *options)
{
    Error error;
    return map_assembled(like, ptx, options, &error);
}

const MachineKernel *machine_kernel(MachineModule *module, const PtxListing *listing)
{
    const CubinFunction *own = own_function(module, listing->kernel->name);
    MachineMap *map = start_map(module, listing);
    if (own && module->lines_fit && ops_decode(map, &module->cubin))
        return finish(map, MACHINE_MAPPED, own->resources);

    Arena scratch = {0};
    Error error;
    MachineKernel *kernel =
        map_assembled(map, module_kernel_text(&scratch, listing), options_of(module), &error);
    arena_free(&scratch);
    if (kernel) {
        kernel->resources = own ? own->resources : kernel->resources;
        return kernel;
    }
    map = start_map(module, listing);
    ops_imitate(map);
    kernel = finish(map, own ? MACHINE_RESOURCES : MACHINE_UNKNOWN,
                    own ? own->resources : (KernelResources){0});
    for (char *line_end; (line_end = strchr(error.message, '\n'));)
        *line_end = ' ';
    kernel->caveat =
        arena_format(module->arena, "its counts are of PTX, not of machine code%s, because %.400s",
                     own ? "" : ", and its registers are unknown", error.message);
    return kernel;
}
