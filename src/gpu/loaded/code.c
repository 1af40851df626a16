// Remembers the device code that the program loads, and finds a kernel's PTX in it. Each image is
// kept by every handle that leads to it. A framework loads hundreds and launches from few, so an
// image that lies in a mapped file is not read until it is needed.
#include "gpu/loaded/code.h"

#include <dlfcn.h>
#include <glob.h>
#include <string.h>

typedef struct LoadedImage {
    const void *unread; // its bytes, until they have been read into `codes`
    unsigned architecture;
    DeviceCodes codes;
    const char *missing; // why there is no PTX to use, or null
    PtxModule *ptx;      // once it has been needed
    ARRAY(CaptureUnit) units;
} LoadedImage;

static Map images;

static void remember(void *handle, LoadedImage *image)
{
    *map_slot(&tracer.arena, &images, &handle, sizeof handle) = image;
}

static LoadedImage *image_of(void *handle)
{
    return map_find(&images, &handle, sizeof handle);
}

// The caller may free its bytes after the load, so nothing is left pointing into them.
static void read_image(LoadedImage *image, const void *bytes)
{
    Arena *arena = &tracer.arena;
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    image->architecture = driver_architecture(device);
    image->unread = NULL;
    Error error;
    if (!fatbin_read_image(arena, bytes, image->architecture, &image->codes, &error))
        image->missing = arena_format(arena, "its code cannot be read (%s)", error.message);
    ARRAY_EACH (code, &image->codes) {
        code->ptx = arena_string(arena, code->ptx);
        if (code->cubin.size)
            code->cubin.data = arena_copy(arena, code->cubin.data, code->cubin.size);
    }
}

void code_note_image(void *handle, const void *bytes)
{
    LoadedImage *image = ARENA_NEW(&tracer.arena, LoadedImage);
    Dl_info object;
    image->unread = bytes;
    if (!dladdr(bytes, &object))
        read_image(image, bytes);
    remember(handle, image);
}

void code_note_file(void *handle, const char *path)
{
    Arena scratch = {0};
    Bytes bytes;
    Error unused;
    if (file_read(&scratch, path, FATBIN_LIMIT, &bytes, &unused))
        code_note_image(handle, bytes.data);
    arena_free(&scratch);
}

void code_note_part(void *part, void *whole)
{
    remember(part, image_of(whole));
}

static const char *triton_cache(Arena *arena)
{
    const char *folder = getenv("TRITON_CACHE_DIR"), *home = getenv("TRITON_HOME");
    return folder ?: path_join(arena, home ?: getenv("HOME") ?: "", ".triton/cache");
}

// Triton loads bare cubins. Its cache has the PTX of each beside it, with the Python lines.
static const char *cached_ptx(const char *symbol, Bytes cubin)
{
    Arena scratch = {0};
    Error unused;
    const char *ptx = NULL;
    glob_t found = {0};
    glob(arena_format(&scratch, "%s/*/%s.cubin", triton_cache(&scratch), symbol), 0, NULL, &found);
    for (size_t i = 0; !ptx && i < found.gl_pathc; i++) {
        Bytes bytes;
        const char *folder = path_folder(&scratch, found.gl_pathv[i]);
        if (file_read(&scratch, found.gl_pathv[i], FATBIN_LIMIT, &bytes, &unused) &&
            bytes.size >= cubin.size && !memcmp(bytes.data, cubin.data, cubin.size))
            ptx = file_read_text(&tracer.arena, arena_format(&scratch, "%s/%s.ptx", folder, symbol),
                                 FATBIN_LIMIT, &unused);
    }
    globfree(&found);
    arena_free(&scratch);
    return ptx;
}

static bool add_unit(LoadedImage *image, const DeviceCode *code, Error *error)
{
    const char *store = tracer.settings.capture_folder;
    if (!code->ptx)
        return error_set(error, "its build left out the PTX (nvcc keeps it with -arch=sm_%u)",
                         image->architecture);
    if (code->ptx_architecture > image->architecture)
        return error_set(error, "its only PTX is for sm_%u, which is not what ran",
                         code->ptx_architecture);
    CaptureUnit *unit =
        ARRAY_PUSH(&tracer.arena, &image->units,
                   (CaptureUnit){0, 0, code->ptx_architecture, code->ptxas_options});
    size_t size = strlen(code->ptx);
    return ptx_module_add(image->ptx, code->ptx, size, error) &&
           capture_store(store, code->ptx, size, &unit->ptx, error) &&
           capture_store(store, code->cubin.data, code->cubin.size, &unit->cubin, error);
}

// Machine code with line tables carries its PTX too, though without the source lines.
static void find_ptx_of_cubin(LoadedImage *image, const char *symbol, DeviceCode *code)
{
    Cubin cubin;
    Error unused;
    const char *ptx = cached_ptx(symbol, code->cubin);
    if (!ptx && (!code->ptx || code->ptx_architecture > image->architecture) &&
        cubin_read(&tracer.arena, code->cubin, &cubin, &unused))
        ptx = cubin_ptx(&tracer.arena, &cubin);
    if (ptx)
        *code = (DeviceCode){ptx, image->architecture, code->ptxas_options, code->cubin};
}

static void parse_image(LoadedImage *image, const char *symbol)
{
    image->ptx = ptx_module_create(&tracer.arena);
    if (image->codes.count == 1 && image->codes.items[0].cubin.size)
        find_ptx_of_cubin(image, symbol, image->codes.items);
    Error error;
    ARRAY_EACH (code, &image->codes)
        if (!image->missing && !add_unit(image, code, &error))
            image->missing = arena_string(&tracer.arena, error.message);
}

// A launch names either a library's kernel or a module's function.
static LoadedImage *locate(CUfunction function, CUmodule *module)
{
    LoadedImage *image = image_of(function);
    CUfunction in_context = NULL;
    if (driver.cuFuncGetModule(module, function) != CUDA_SUCCESS &&
        driver.cuKernelGetFunction(&in_context, (CUkernel)function) == CUDA_SUCCESS)
        driver.cuFuncGetModule(module, in_context);
    return image ? image : image_of(*module);
}

bool code_find(CUfunction function, Capture *capture, KernelCode *code, Error *error)
{
    *code = (KernelCode){0};
    LoadedImage *image = locate(function, &code->module);
    if (!image)
        return error_set(error, "its library does not disclose its code");
    if (image->unread)
        read_image(image, image->unread);
    if (!image->ptx)
        parse_image(image, capture->symbol);
    capture->needs_compiling = image->codes.count && !image->codes.items[0].cubin.size;
    if (image->missing)
        return error_set(error, "%s", image->missing);
    PtxFunction *kernel = ptx_function(image->ptx, NULL, capture->symbol);
    if (!kernel || !kernel->is_kernel)
        return error_set(error, "its module's PTX does not have it");
    capture->units.items = image->units.items;
    capture->units.count = image->units.count;
    return (code->listing = ptx_listing(image->ptx, kernel, error));
}
