// The redirector (process/preload.h): an auditor for the dynamic loader, which asks it about each
// library before looking for that (see rtld-audit(7)). It answers every request for NVIDIA's
// runtime or driver with the stand-in beside it, whatever LD_LIBRARY_PATH or an RPATH says, and
// even if the program gave a full path.
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static const struct {
    const char *start, *stand_in;
} libraries[] = {{"libcudart.so.12", "libcudart.so.12"},
                 {"libcudart.so.13", "libcudart.so.13"},
                 {"libcuda.so", "libcuda.so.1"}};

EXPORT unsigned la_version(unsigned version)
{
    return version;
}

// A static answer will do: the loader holds its lock, and is done with each before it asks again.
// NOLINTNEXTLINE: <link.h> fixes the prototype
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie, (void)flag;
    static char answer[PATH_MAX];
    const char *file = basename(name);
    if (file != name && !strcmp(file, "libcudart.so") && realpath(name, answer))
        file = basename(answer); // the link's target has the version
    Dl_info self;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        if (strncmp(file, libraries[i].start, strlen(libraries[i].start)) != 0 ||
            !dladdr(libraries, &self))
            continue;
        snprintf(answer, sizeof answer, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname),
                 self.dli_fname, libraries[i].stand_in);
        return answer;
    }
    return (char *)name;
}
