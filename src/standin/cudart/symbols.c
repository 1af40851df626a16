// The table from host addresses to names in modules, and the functions that register them.
#include "standin/cudart/symbols.h"

#include "standin/core/module.h"
#include "standin/cudart/major.h"

typedef struct RegisteredFatbin {
    const void *wrapper; // first, since generated code takes our handle for a pointer to this
    GpuModule *module;
    bool is_unregistered;
} RegisteredFatbin;

typedef struct RegisteredSymbol {
    const RegisteredFatbin *fatbin;
    const char *name;
    bool is_kernel;
    GpuKernel *kernels[MOST_GPUS]; // once found, which spares each launch a search by name
} RegisteredSymbol;

// The core's lock covers these two.
static Arena arena;
static Map symbols;
static atomic_uint newest_ptx; // its major version times 100, plus the minor

static RegisteredSymbol *find(const void *host, bool is_kernel)
{
    RegisteredSymbol *symbol = map_find(&symbols, &host, sizeof host);
    bool counts = symbol && !symbol->fatbin->is_unregistered && symbol->is_kernel == is_kernel;
    return counts ? symbol : NULL;
}

static void add(const RegisteredFatbin *fatbin, const void *host, const char *name, bool is_kernel)
{
    RegisteredSymbol *symbol = ARENA_NEW(&arena, RegisteredSymbol);
    *symbol = (RegisteredSymbol){fatbin, name, is_kernel};
    *map_slot(&arena, &symbols, &host, sizeof host) = symbol;
}

cudaError_t symbols_kernel(const void *host_function, GpuKernel **kernel)
{
    RegisteredSymbol *symbol = find(host_function, true);
    REQUIRE(host_function, cudaErrorInvalidDeviceFunction);
    REQUIRE(symbol,
            runtime_major >= 13 ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction);
    GpuModule *module = symbol->fatbin->module;
    GpuKernel **known = &symbol->kernels[current_gpu];
    standin_module_load(module, current_gpu);
    if (!*known) {
        Error error;
        if (!(*known = standin_module_kernel(module, current_gpu, symbol->name, &error)))
            standin_give_up(&error);
        (*known)->handle = host_function;
    }
    ANSWER(kernel, *known);
}

cudaError_t symbols_variable(const void *host_variable, Buffer **buffer)
{
    const RegisteredSymbol *symbol = find(host_variable, false);
    if (symbol)
        return translate(
            standin_module_variable(symbol->fatbin->module, current_gpu, symbol->name, buffer));
    // Host code names a __managed__ variable by its real address.
    *buffer = standin_buffer(host_variable);
    REQUIRE(*buffer && (*buffer)->kind == BUFFER_MANAGED && !(*buffer)->user,
            cudaErrorInvalidSymbol);
    return cudaSuccess;
}

cudaError_t symbols_variable_part(const void *host_variable, size_t offset, size_t size,
                                  void **part)
{
    Buffer *buffer;
    TRY(symbols_variable(host_variable, &buffer));
    VALID(offset <= buffer->size && size <= buffer->size - offset);
    ANSWER(part, buffer->bytes + offset);
}

// The minor versions of PTX 9 and CUDA 13 go in step. CUDA 12 is given as its last release.
int symbols_toolkit_version(void)
{
    enum { PTX_OF_13 = 900 };
    if (runtime_major < 13)
        return 12090;
    return 13000 + 10 * (int)(newest_ptx > PTX_OF_13 ? newest_ptx - PTX_OF_13 : 0);
}

// Generated code calls the rest. It passes some of them more arguments than are named here.

EXPORT RegisteredFatbin *__cudaRegisterFatBinary(void *wrapper)
{
    HOLD(__func__, NEED_LOCK);
    RegisteredFatbin *fatbin = ARENA_NEW(&arena, RegisteredFatbin);
    *fatbin = (RegisteredFatbin){wrapper, standin_module_register(wrapper)};
    newest_ptx = MAX(newest_ptx, fatbin_registered_ptx_version(wrapper));
    return fatbin;
}

EXPORT void __cudaRegisterFatBinaryEnd(void)
{
}

EXPORT void __cudaUnregisterFatBinary(RegisteredFatbin *fatbin)
{
    // At exit, another thread may be in a kernel that never ends, so this does not wait. Skipping
    // is safe: only a library that is loaded later can have the same host addresses, and its
    // registration replaces these.
    if (!standin_try_enter())
        return;
    fatbin->is_unregistered = true;
    standin_leave();
}

EXPORT void __cudaRegisterFunction(RegisteredFatbin *fatbin, const void *host, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add(fatbin, host, name, true);
}

EXPORT void __cudaRegisterVar(RegisteredFatbin *fatbin, const void *host, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add(fatbin, host, name, false);
}

// Host code finds a __managed__ variable through the pointer at `address`.
EXPORT void __cudaRegisterManagedVar(RegisteredFatbin *fatbin, void **address, const char *name)
{
    HOLD(__func__, NEED_LOCK);
    add(fatbin, address, name, false);
    standin_module_share(fatbin->module, name, address);
}

// Host code calls this before it first touches a __managed__ variable.
EXPORT char __cudaInitModule(RegisteredFatbin *fatbin)
{
    HOLD(__func__, NEED_SETTINGS);
    return !entered && standin_module_load(fatbin->module, current_gpu);
}
