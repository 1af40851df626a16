// Opens libcuda.so.1, and binds its functions by name.
#include "gpu/driver.h"

#include "support/bits.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

Driver driver;

static const struct {
    const char *symbol;
    size_t offset;
} bindings[] = {
#define X(name, suffix) {#name suffix, offsetof(Driver, name)},
    DRIVER_FUNCTIONS(X)
#undef X
        {"cuMemPrefetchAsync", offsetof(Driver, prefetch)},
};

bool driver_load(Error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return error_set(error, "this needs an NVIDIA GPU, and no driver is installed "
                                "(libcuda.so.1 cannot be loaded)");
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        void *function = dlsym(library, bindings[i].symbol);
        if (!function)
            return error_set(error,
                             "this needs an NVIDIA GPU with a driver for CUDA 12 or later, "
                             "and libcuda.so.1 has no %s",
                             bindings[i].symbol);
        memcpy((char *)&driver + bindings[i].offset, &function, sizeof function);
    }
    return true;
}

bool driver_check(CUresult result, const char *call, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *reason = NULL;
    driver.cuGetErrorString(result, &reason);
    return error_set(error, "%s: %s", call, reason ? reason : "unknown error");
}

unsigned driver_architecture(CUdevice device)
{
    int major = 0, minor = 0;
    driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return 10 * major + minor;
}
