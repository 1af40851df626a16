// Loads a module into the first session of each GPU that uses it. A further session of the same
// GPU gets a twin: the same code, bound to the same variables.
#include "standin/core/module.h"

#include "standin/core/gpu.h"
#include "standin/core/keeper.h"
#include "standin/core/record.h"
#include "standin/core/require.h"
#include "standin/core/state.h"

#include <assert.h>

typedef struct SharedVariable {
    const char *name;
    void **address;
    Buffer *buffer; // null until the module is first loaded
} SharedVariable;

struct GpuModule {
    const void *wrapper; // if `codes` has yet to be read from it
    DeviceCodes codes;
    ARRAY(SharedVariable) shared;
    SessionModule *loaded[MOST_GPUS];
    unsigned resets[MOST_GPUS]; // of each GPU, when its variables were last initialised
    Map kernels;                // to GpuKernel, by its SessionKernel
    Map twins;                  // to SessionModule, by its GpuSession
};

GpuModule *standin_module_register(const void *wrapper)
{
    assert(caller.depth);
    GpuModule *module = ARENA_NEW(&core.arena, GpuModule);
    module->wrapper = wrapper;
    return module;
}

GpuModule *standin_module_read(const void *const *images, size_t count, Error *error)
{
    GpuModule *module = standin_module_register(NULL);
    for (size_t i = 0; i < count; i++)
        if (!fatbin_read_image(&core.arena, images[i], core.device->architecture, &module->codes,
                               error))
            return NULL;
    return module;
}

void standin_module_share(GpuModule *module, const char *name, void **address)
{
    ARRAY_PUSH(&core.arena, &module->shared, (SharedVariable){name, address});
}

static Buffer *buffer_of(SessionModule *loaded, const PtxVariable *variable)
{
    Error error;
    Buffer *buffer = exec_module_variable(session_module_exec(loaded), variable, &error);
    if (!buffer)
        standin_give_up(&error);
    return buffer;
}

static void bind_shared(const GpuModule *module, SessionModule *loaded)
{
    ARRAY_EACH (shared, &module->shared) {
        const PtxVariable *variable = ptx_variable(session_module_ptx(loaded), NULL, shared->name);
        if (variable && shared->buffer) {
            exec_module_bind(session_module_exec(loaded), variable, shared->buffer);
        } else if (variable) {
            shared->buffer = buffer_of(loaded, variable);
            shared->buffer->kind = BUFFER_MANAGED;
            *shared->address = shared->buffer->bytes;
        }
    }
}

static bool is_in_device_memory(const PtxVariable *variable)
{
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && !variable->is_extern;
}

// A reset changes no address, so a variable that is initialised with addresses is left as it is.
static void initialise_again(SessionModule *loaded)
{
    ARRAY_EACH (each, &session_module_ptx(loaded)->variables) {
        const PtxVariable *variable = *each;
        if (!is_in_device_memory(variable) || variable->initial_addresses.count)
            continue;
        Buffer *buffer = buffer_of(loaded, variable);
        record_release(buffer);
        memset(buffer->bytes, 0, buffer->size);
        if (variable->initial.count)
            memcpy(buffer->bytes, variable->initial.items,
                   MIN(variable->initial.count, buffer->size));
    }
}

static SessionModule *load_into(GpuModule *module, const GpuSession *session)
{
    Error error;
    DeviceCodes *codes = &module->codes;
    if (module->wrapper && !fatbin_read_registered(&core.arena, module->wrapper,
                                                   core.device->architecture, codes, &error))
        standin_give_up(&error);
    module->wrapper = NULL;
    SessionModule *loaded = session_load(session->session, codes->items, codes->count, &error);
    if (!loaded)
        standin_give_up(&error);
    return loaded;
}

static SessionModule *load(GpuModule *module, int gpu)
{
    unsigned resets = standin_gpu(gpu)->resets;
    if (!module->loaded[gpu]) {
        module->loaded[gpu] = load_into(module, sessions_first(gpu));
        bind_shared(module, module->loaded[gpu]);
    } else if (module->resets[gpu] != resets) {
        initialise_again(module->loaded[gpu]);
    }
    module->resets[gpu] = resets;
    return module->loaded[gpu];
}

const PtxModule *standin_module_load(GpuModule *module, int gpu)
{
    return session_module_ptx(load(module, gpu));
}

GpuKernel *standin_module_kernel(GpuModule *module, int gpu, const char *name, Error *error)
{
    SessionKernel *found = session_kernel(load(module, gpu), name, error);
    if (!found)
        return NULL;
    void **slot = map_slot(&core.arena, &module->kernels, &found, sizeof found);
    if (*slot)
        return *slot;
    GpuKernel *kernel = *slot = ARENA_NEW(&core.arena, GpuKernel);
    *kernel = (GpuKernel){
        .module = module,
        .gpu = gpu,
        .loaded = found,
        .log_number = events_kernel(&core.arena, &core.log, name),
        .ptx_architecture = module->codes.items[0].ptx_architecture,
        .carve_out = DEFAULT_CARVE_OUT,
    };
    kernel->most_dynamic_shared = standin_kernel_most_shared(kernel, SHARED_PORTABLE);
    return kernel;
}

Status standin_module_variable(GpuModule *module, int gpu, const char *name, Buffer **buffer)
{
    SessionModule *loaded = load(module, gpu);
    const PtxVariable *variable = ptx_variable(session_module_ptx(loaded), NULL, name);
    REQUIRE(variable, STATUS_NOT_FOUND);
    ANSWER(buffer, buffer_of(loaded, variable));
}

uint32_t standin_module_constant_bytes(GpuModule *module, int gpu)
{
    uint64_t bytes = 0;
    const PtxModule *ptx = standin_module_load(module, gpu);
    ARRAY_EACH (each, &ptx->variables)
        if ((*each)->space == PTX_CONST && !(*each)->is_extern)
            bytes += (*each)->size;
    return (uint32_t)bytes;
}

// The same text gives the same variables, in the same order.
static SessionModule *load_twin(GpuModule *module, int gpu, const GpuSession *session)
{
    SessionModule *original = module->loaded[gpu], *twin = load_into(module, session);
    const PtxModule *ptx = session_module_ptx(original);
    for (size_t i = 0; i < ptx->variables.count; i++)
        if (is_in_device_memory(ptx->variables.items[i]))
            exec_module_bind(session_module_exec(twin),
                             session_module_ptx(twin)->variables.items[i],
                             buffer_of(original, ptx->variables.items[i]));
    return twin;
}

SessionKernel *module_kernel_in(const GpuKernel *kernel, const GpuSession *session)
{
    if (!session->number)
        return kernel->loaded;
    void **twin = map_slot(&core.arena, &kernel->module->twins, &session, sizeof session);
    if (!*twin)
        *twin = load_twin(kernel->module, kernel->gpu, session);
    Error error;
    SessionKernel *found = session_kernel(*twin, kernel->loaded->function->name, &error);
    if (!found)
        standin_give_up(&error);
    return found;
}
