// Registered symbols, and the loading of a module on each GPU that uses it. The registration
// functions at the end are those that nvcc's generated code calls.
#include "standin/cudart/module.h"

#include "device/occupancy.h"

typedef struct Symbol {
    Module *module; // null once it has been unregistered
    const void *host;
    const char *name;
    bool is_kernel;
    void **managed_address; // where host code looks for a __managed__ variable
    Buffer *managed;        // which all GPUs share
    Kernel *kernels[MOST_GPUS];
} Symbol;

struct Module {
    const void *wrapper; // first, since generated code takes a module for a pointer to this
    ARRAY(Symbol *) symbols;
    DeviceCodes codes;
    SessionModule *loaded[MOST_GPUS];
    Map twins;                  // the same code in a GPU's further sessions, by the session
    unsigned resets[MOST_GPUS]; // of each GPU, when its variables were last initialised
};

static Map symbols;
static atomic_uint newest_ptx; // its major version times 100, plus the minor

static Symbol *find_symbol(const void *host, bool is_kernel)
{
    Symbol *symbol = map_find(&symbols, &host, sizeof host);
    return symbol && symbol->module && symbol->is_kernel == is_kernel ? symbol : NULL;
}

static Symbol *add_symbol(void **handle, const void *host, const char *name)
{
    Symbol *symbol = ARENA_NEW(&runtime.arena, Symbol);
    *symbol = (Symbol){(Module *)handle, host, name};
    ARRAY_PUSH(&runtime.arena, &symbol->module->symbols, symbol);
    return *map_slot(&runtime.arena, &symbols, &host, sizeof host) = symbol;
}

static void unpack(Module *module)
{
    Error error;
    if (!fatbin_read_registered(&runtime.arena, module->wrapper, runtime.device->architecture,
                                &module->codes, &error))
        runtime_give_up(&error);
}

static Buffer *buffer_of(SessionModule *loaded, const PtxVariable *variable)
{
    Error error;
    Buffer *buffer = exec_module_variable(session_module_exec(loaded), variable, &error);
    if (!buffer)
        runtime_give_up(&error);
    return buffer;
}

static void share_managed(const Module *module, SessionModule *loaded)
{
    ARRAY_EACH (each, &module->symbols) {
        Symbol *symbol = *each;
        const PtxVariable *variable =
            symbol->managed_address ? ptx_variable(session_module_ptx(loaded), NULL, symbol->name)
                                    : NULL;
        if (variable && symbol->managed) {
            exec_module_bind(session_module_exec(loaded), variable, symbol->managed);
        } else if (variable) {
            symbol->managed = buffer_of(loaded, variable);
            symbol->managed->kind = BUFFER_MANAGED;
            *symbol->managed_address = symbol->managed->bytes;
        }
    }
}

static bool is_in_device_memory(const PtxVariable *variable)
{
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && !variable->is_extern;
}

// After cudaDeviceReset. Addresses do not change, so a variable made of them is left as it is.
static void initialise_again(SessionModule *loaded)
{
    ARRAY_EACH (each, &session_module_ptx(loaded)->variables) {
        const PtxVariable *variable = *each;
        if (!is_in_device_memory(variable) || variable->initial_addresses.count)
            continue;
        Buffer *buffer = buffer_of(loaded, variable);
        dataflow_release(runtime.dataflow, buffer);
        memset(buffer->bytes, 0, buffer->size);
        if (variable->initial.count)
            memcpy(buffer->bytes, variable->initial.items,
                   MIN(variable->initial.count, buffer->size));
    }
}

static SessionModule *load_into(Module *module, const GpuSession *session)
{
    if (!module->codes.count)
        unpack(module);
    Error error;
    SessionModule *loaded =
        session_load(session->session, module->codes.items, module->codes.count, &error);
    if (!loaded)
        runtime_give_up(&error);
    return loaded;
}

static SessionModule *load(Module *module, int gpu)
{
    if (!module->loaded[gpu]) {
        module->loaded[gpu] = load_into(module, sessions_first(gpu));
        share_managed(module, module->loaded[gpu]);
    } else if (module->resets[gpu] != runtime.gpus[gpu].resets) {
        initialise_again(module->loaded[gpu]);
    }
    module->resets[gpu] = runtime.gpus[gpu].resets;
    return module->loaded[gpu];
}

static SessionKernel *find_kernel(SessionModule *loaded, const char *name)
{
    Error error;
    SessionKernel *found = session_kernel(loaded, name, &error);
    if (!found)
        runtime_give_up(&error);
    return found;
}

// The same text gives the same variables, in the same order.
static SessionModule *load_twin(Module *module, int gpu, const GpuSession *session)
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

SessionKernel *module_kernel_in(const Kernel *kernel, const GpuSession *session)
{
    if (!session->number)
        return kernel->loaded;
    void **twin = map_slot(&runtime.arena, &kernel->module->twins, &session, sizeof session);
    if (!*twin)
        *twin = load_twin(kernel->module, kernel->gpu, session);
    return find_kernel(*twin, kernel->loaded->function->name);
}

static Kernel *load_kernel(const Symbol *symbol, int gpu, SessionModule *loaded)
{
    SessionKernel *found = find_kernel(loaded, symbol->name);
    const DeviceCode *code = &symbol->module->codes.items[0];
    Kernel *kernel = ARENA_NEW(&runtime.arena, Kernel);
    *kernel = (Kernel){
        .module = symbol->module,
        .host_function = symbol->host,
        .gpu = gpu,
        .loaded = found,
        .log_number = events_kernel(&runtime.arena, &runtime.log, symbol->name),
        .ptx_architecture = code->ptx_architecture,
        .carve_out = cudaSharedmemCarveoutDefault,
    };
    kernel->most_dynamic_shared = module_most_shared(kernel, SHARED_PORTABLE);
    return kernel;
}

cudaError_t module_kernel(const void *host_function, int gpu, Kernel **kernel)
{
    Symbol *symbol = find_symbol(host_function, true);
    REQUIRE(host_function, cudaErrorInvalidDeviceFunction);
    REQUIRE(symbol,
            runtime_major >= 13 ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction);
    SessionModule *loaded = load(symbol->module, gpu);
    if (!symbol->kernels[gpu])
        symbol->kernels[gpu] = load_kernel(symbol, gpu, loaded);
    ANSWER(kernel, symbol->kernels[gpu]);
}

cudaError_t module_variable(const void *host_variable, Buffer **buffer)
{
    Symbol *symbol = find_symbol(host_variable, false);
    if (!symbol) {
        // Host code names a __managed__ variable by its real address.
        *buffer = memory_find(runtime.memory, (uintptr_t)host_variable);
        REQUIRE(*buffer && (*buffer)->kind == BUFFER_MANAGED && !(*buffer)->user,
                cudaErrorInvalidSymbol);
        return cudaSuccess;
    }
    SessionModule *loaded = load(symbol->module, caller.gpu);
    const PtxVariable *variable = ptx_variable(session_module_ptx(loaded), NULL, symbol->name);
    REQUIRE(variable, cudaErrorInvalidSymbol);
    ANSWER(buffer, buffer_of(loaded, variable));
}

cudaError_t module_variable_part(const void *host_variable, size_t offset, size_t size, void **part)
{
    Buffer *buffer;
    TRY(module_variable(host_variable, &buffer));
    VALID(offset <= buffer->size && size <= buffer->size - offset);
    ANSWER(part, buffer->bytes + offset);
}

// The minor versions of PTX 9 and CUDA 13 go in step. CUDA 12 is given as its last release.
int module_toolkit_version(void)
{
    enum { PTX_OF_13 = 900 };
    if (runtime_major < 13)
        return 12090;
    return 13000 + 10 * (int)(newest_ptx > PTX_OF_13 ? newest_ptx - PTX_OF_13 : 0);
}

uint32_t module_constant_bytes(const Kernel *kernel)
{
    uint64_t bytes = 0;
    ARRAY_EACH (each, &session_module_ptx(kernel->module->loaded[kernel->gpu])->variables)
        if ((*each)->space == PTX_CONST && !(*each)->is_extern)
            bytes += (*each)->size;
    return (uint32_t)bytes;
}

uint32_t module_most_shared(const Kernel *kernel, SharedMode mode)
{
    mode = mode == SHARED_AS_SET ? kernel->shared_mode : mode;
    if (mode == SHARED_AS_SET)
        return kernel->most_dynamic_shared;
    uint32_t room = mode == SHARED_PORTABLE ? runtime.device->shared_bytes_per_block
                                            : runtime.device->shared_bytes_per_block_opt_in;
    return room - MIN(kernel->loaded->resources.shared_bytes, room);
}

uint32_t module_resident_blocks(const Kernel *kernel, uint64_t threads, size_t dynamic_shared)
{
    const KernelResources *resources = &kernel->loaded->resources;
    if (threads > runtime.device->max_threads_per_block ||
        dynamic_shared > module_most_shared(kernel, SHARED_OPT_IN))
        return 0;
    OccupancyRequest request = {(uint32_t)threads, resources->registers,
                                resources->shared_bytes + (uint32_t)dynamic_shared,
                                resources->barriers};
    return occupancy_of(runtime.device, request).blocks;
}

uint32_t module_most_threads(const Kernel *kernel)
{
    uint32_t bound = kernel->loaded->resources.max_threads;
    uint32_t threads = runtime.device->max_threads_per_block;
    while (threads > WARP_SIZE && !module_resident_blocks(kernel, threads, 0))
        threads -= WARP_SIZE;
    return bound ? MIN(bound, threads) : threads;
}

// nvcc passes each of these more arguments than are named here.

EXPORT void **__cudaRegisterFatBinary(void *wrapper)
{
    HOLD(__func__, NEED_LOCK);
    Module *module = ARENA_NEW(&runtime.arena, Module);
    module->wrapper = wrapper;
    newest_ptx = MAX(newest_ptx, fatbin_registered_ptx_version(wrapper));
    return (void **)module;
}

EXPORT void __cudaRegisterFatBinaryEnd(void)
{
}

EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    // At exit, another thread may be in a kernel that never ends. The host addresses can only be
    // used again by a library that is loaded later, and its registration replaces these.
    if (pthread_mutex_trylock(&runtime.lock) != 0)
        return;
    ARRAY_EACH (symbol, &((Module *)handle)->symbols)
        (*symbol)->module = NULL;
    pthread_mutex_unlock(&runtime.lock);
}

EXPORT void __cudaRegisterFunction(void **handle, const void *host, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add_symbol(handle, host, name)->is_kernel = true;
}

EXPORT void __cudaRegisterVar(void **handle, const void *host, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add_symbol(handle, host, name);
}

EXPORT void __cudaRegisterManagedVar(void **handle, void **address, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add_symbol(handle, address, name)->managed_address = address;
}

// Host code calls this before it first touches a __managed__ variable.
EXPORT char __cudaInitModule(void **handle)
{
    HOLD(__func__, NEED_SETTINGS);
    return !entered && load((Module *)handle, caller.gpu);
}
