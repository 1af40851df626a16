// Part of the follower (process/preload.h): wraps the calls that give memory back, to tell the
// watcher of process/releases.h. Until there is one, each only goes on to the real function.
#include "process/releases.h"

#include "process/loaded/own_path.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

// These go under other names, since this file is not an allocator and has none of its headers.
EXPORT void watched_free(void *block) __asm__("free");
EXPORT void *watched_realloc(void *block, size_t size) __asm__("realloc");
EXPORT int watched_munmap(void *start, size_t size) __asm__("munmap");

static ReleaseWatcher *_Atomic tell;
static void *told;
static size_t (*size_of)(const void *block); // null if the allocator cannot say

static struct {
    void (*_Atomic free)(void *);
    void *(*_Atomic realloc)(void *, size_t);
    int (*_Atomic munmap)(void *, size_t);
} next;

// Another library's constructor may come first. If dlsym frees a block meanwhile, that is leaked.
__attribute__((constructor)) static void find_next(void)
{
    static _Thread_local bool is_finding __attribute__((tls_model("initial-exec")));
    if (is_finding)
        return;
    is_finding = true;
    next.realloc = (void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc");
    next.free = (void (*)(void *))dlsym(RTLD_NEXT, "free");
    next.munmap = (int (*)(void *, size_t))dlsym(RTLD_NEXT, "munmap");
    is_finding = false;
}

static void note_block(const void *block)
{
    ReleaseWatcher *watcher = tell;
    if (watcher && block && size_of)
        watcher(told, (uintptr_t)block, size_of(block));
}

EXPORT void watched_free(void *block)
{
    note_block(block);
    if (!next.free)
        find_next();
    if (next.free)
        next.free(block);
}

// Whether the block moves depends on the heap, so it counts as freed either way.
EXPORT void *watched_realloc(void *block, size_t size)
{
    note_block(block);
    if (!next.realloc)
        find_next();
    return next.realloc(block, size);
}

// An allocator may call this as it starts, when dlsym cannot be used.
EXPORT int watched_munmap(void *start, size_t size)
{
    ReleaseWatcher *watcher = tell;
    if (watcher)
        watcher(told, (uintptr_t)start, size);
    return next.munmap ? next.munmap(start, size) : (int)syscall(SYS_munmap, start, size);
}

static bool are_of_one_library(const void *first, const void *second)
{
    Dl_info a, b;
    return dladdr(first, &a) && dladdr(second, &b) && a.dli_fbase == b.dli_fbase;
}

static void ignore_allocation(const void *block, size_t size)
{
    (void)block, (void)size;
}

static struct {
    int (*owns)(const void *block);
    size_t (*size_of)(const void *block);
} sanitizer;

// A block that is freed twice is left for the sanitizer to report as that.
static size_t sanitized_size(const void *block)
{
    return sanitizer.owns(block) ? sanitizer.size_of(block) : 0;
}

void warplint_watch_releases(ReleaseWatcher *watcher, void *context)
{
    typedef int InstallHooks(void (*)(const void *, size_t), void (*)(const void *));
    // A sanitizer's `delete` never calls our `free`, and its `free` may come before ours.
    void *program = dlopen(NULL, RTLD_LAZY); // RTLD_DEFAULT would look in this library first
    void *install = dlsym(program, "__sanitizer_install_malloc_and_free_hooks");
    sanitizer.owns = (int (*)(const void *))dlsym(program, "__sanitizer_get_ownership");
    sanitizer.size_of = (size_t(*)(const void *))dlsym(program, "__sanitizer_get_allocated_size");
    bool is_sanitized = install && sanitizer.owns && sanitizer.size_of;
    void *sizer = dlsym(RTLD_NEXT, "malloc_usable_size");
    if (is_sanitized)
        size_of = sanitized_size;
    else if (are_of_one_library(sizer, (void *)next.free))
        size_of = (size_t(*)(const void *))sizer;
    told = context;
    tell = watcher;
    if (is_sanitized)
        ((InstallHooks *)install)(ignore_allocation, note_block);
}
