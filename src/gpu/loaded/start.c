// The tracer's entry point: the driver calls it from cuInit, and it loads CUPTI and starts the
// other parts. tracer.h describes the whole.
#include "gpu/loaded/activity.h"
#include "gpu/loaded/calls.h"
#include "gpu/loaded/collector.h"
#include "process/flush.h"

#include <dlfcn.h>

enum { OLDEST_CUPTI = 12 };

// A CUPTI that the program has already loaded comes first, since two would not work together.
// Failing that, this opens the newest that the driver allows.
static void *open_cupti(void)
{
    int version = 0;
    driver.cuDriverGetVersion(&version);
    Strings folders = text_split(&tracer.arena, tracer.settings.cupti_folders ?: "", ':');
    void *library = NULL;
    for (int loaded_only = RTLD_NOLOAD, pass = 0; pass < 2; pass++, loaded_only = 0) {
        for (int major = version / 1000; !library && major >= OLDEST_CUPTI; major--) {
            const char *name = arena_format(&tracer.arena, "libcupti.so.%d", major);
            library = dlopen(name, RTLD_NOW | loaded_only);
            for (size_t i = 0; !library && i < folders.count; i++)
                library = dlopen(path_join(&tracer.arena, folders.items[i], name),
                                 RTLD_NOW | loaded_only);
        }
    }
    return library;
}

static bool load_cupti(Error *error)
{
    void *library = open_cupti();
    if (!library)
        return error_set(error, "cannot time the GPU's work without CUPTI: install it (the CUDA "
                                "toolkit has it), or put its folder on LD_LIBRARY_PATH");
#define X(name)                                       \
    if (!(tracer.cupti.name = dlsym(library, #name))) \
        return error_set(error, "libcupti has no %s", #name);
    CUPTI_FUNCTIONS(X)
#undef X
    return true;
}

static bool start(const char *path, Error *error)
{
    if (!driver_load(error) || !load_cupti(error) || !tracer_open_file(path, error))
        return false;

    CUptiResult result = activity_start();
    if (result == CUPTI_SUCCESS)
        result = calls_start();
    const char *reason = "an unknown error";
    if (result != CUPTI_SUCCESS) {
        tracer.cupti.cuptiGetResultString(result, &reason);
        return error_set(error, "CUPTI would not start (%s); is another profiler running?", reason);
    }
    return collector_start(error);
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    Error error = {0};
    const char *path = NULL;
    if (tracer.status || !settings_import(&tracer.arena, &tracer.settings, &error))
        return 1;
    tracer.status = status_create(&tracer.arena, tracer.settings.folder, &path, &error);
    if (!tracer.status)
        return 1;
    flush_on_signals();
    if (!start(path, &error))
        tracer_report(&error);
    return 1;
}
