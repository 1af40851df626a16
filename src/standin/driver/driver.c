// A stand-in for the driver, libcuda, that does nothing but say who wanted it. Closed libraries and
// a statically linked runtime go to the driver directly, so this is where they can be named. It
// ends the process by `quick_exit`, on which the core, if it is loaded, saves what has run.
#include "binary/call_site.h"
#include "binary/executable.h"
#include "process/settings.h"
#include "process/status.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

enum { NO_DEVICE = 100, MOST_FRAMES = 64 };

#define USE_A_GPU "`warplint run --gpu` can analyse this program on a GPU"

typedef struct CallingFrame {
    const void *address;
    const char *path; // of its library; empty for the program itself
    const char *function;
} CallingFrame;

static CallingFrame frame_at(const void *address)
{
    Dl_info found;
    struct link_map *object;
    if (!dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP))
        return (CallingFrame){address, ""};
    return (CallingFrame){address, object->l_name, found.dli_sname};
}

static bool is_closed_library(CallingFrame frame)
{
    static const char *const prefixes[] = {"libcublas",   "libcudnn",    "libcufft",    "libcurand",
                                           "libcusolver", "libcusparse", "libcutensor", "libnccl",
                                           "libnpp",      "libnv"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path_name(frame.path), prefixes[i]))
            return true;
    return false;
}

// NVIDIA's compilers look for a driver only to share its cache, and do their work without one.
static bool is_compiler(CallingFrame frame)
{
    const char *name = path_name(frame.path);
    return text_starts_with(name, "libnvrtc") || text_starts_with(name, "libnvJitLink") ||
           text_starts_with(name, "libnvvm") || text_starts_with(name, "libnvfatbin");
}

// The line of a call as "a.cu:12: ", or else "".
static const char *place_of(Arena *arena, const void *return_address)
{
    const CallSite *site = call_sites_find(call_sites_open(), return_address);
    return site->file ? arena_format(arena, "%s:%u: ", path_name(site->file), site->line) : "";
}

// The outermost frame in a closed library is the function that the program called.
static void blame_library(Arena *arena, CallingFrame inside, Error *error)
{
    void *addresses[MOST_FRAMES];
    const void *call = NULL;
    int count = backtrace(addresses, MOST_FRAMES);
    for (int i = 0; i + 1 < count; i++) {
        CallingFrame frame = frame_at(addresses[i]);
        if (is_closed_library(frame)) {
            inside = frame;
            call = addresses[i + 1];
        }
    }
    error_record(
        error, EXIT_CANNOT,
        "%s%s calls into %s, a closed library whose kernels cannot run on the CPU; " USE_A_GPU,
        call ? place_of(arena, call) : "", inside.function ? inside.function : "the program",
        path_name(inside.path));
}

// Says why the run must end. False if it need not, since the caller is only looking for a GPU, as
// an MPI library or NVRTC does.
static bool blame(Arena *arena, const char *function, CallingFrame caller, Error *error)
{
    if (is_compiler(caller))
        return false;
    if (is_closed_library(caller)) {
        blame_library(arena, caller, error);
        return true;
    }
    if (text_starts_with(path_name(caller.path), "libcudart")) {
        error_record(error, EXIT_CANNOT,
                     "%s loads %s, and warplint stands in only for libcudart.so.12 and "
                     "libcudart.so.13; link it with one of those, or use --gpu",
                     status_program_name(arena), path_name(caller.path));
        return true;
    }
    bool is_program = !*caller.path;
    Executable file = {0};
    executable_inspect(arena, is_program ? "/proc/self/exe" : caller.path, &file, error);
    if (file.has_static_runtime && file.has_device_code &&
        !executable_check(is_program ? status_program_name(arena) : path_name(caller.path), &file,
                          error))
        return true;
    error_record(error, EXIT_CANNOT,
                 "%s%s belongs to the driver API, which is not supported on the CPU; " USE_A_GPU,
                 place_of(arena, caller.address), function);
    return file.has_device_code || (is_program && !file.has_static_runtime);
}

static int refuse(const char *function, const void *return_address)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    Arena arena = {0};
    Error problem, error;
    if (!blame(&arena, function, frame_at(return_address), &problem)) {
        arena_free(&arena);
        pthread_mutex_unlock(&lock);
        return NO_DEVICE;
    }
    RunSettings settings;
    const char *profile_path;
    ProcessStatus *status = settings_import(&arena, &settings, &error)
                                ? status_create(&arena, settings.folder, &profile_path, &error)
                                : NULL;
    if (status)
        status->problem = problem;
    else
        fprintf(stderr, "warplint: error: %s\n", problem.message);
    fflush(stdout);
    quick_exit(EXIT_CANNOT);
}

#define DRIVER_FUNCTION(name)                              \
    __attribute__((visibility("default"))) int name(void)  \
    {                                                      \
        return refuse(#name, __builtin_return_address(0)); \
    }

// The build lists the driver's functions from the toolkit's cuda.h.
#include "driver_functions.def"
