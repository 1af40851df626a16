// Searches for nvcc, ptxas, clang and gcc. A tool named by its variable is used or refused, never
// passed over: the user meant that one.
#include "toolchain/tools.h"

#include "process/child.h"
#include "process/lookup.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <string.h>

#define INSTALL_CUDA \
    "install the CUDA toolkit (no GPU or driver is needed) and put its bin folder on PATH"

static const struct {
    const char *variable;
    const char *names[4]; // in order of preference
    const char *advice;
} tools[] = {
    [TOOL_NVCC] = {"WARPLINT_NVCC", {"nvcc"}, INSTALL_CUDA},
    [TOOL_PTXAS] = {"WARPLINT_PTXAS", {"ptxas"}, INSTALL_CUDA},
    [TOOL_CLANG] = {"WARPLINT_CLANG",
                    {"clang-19", "clang", "clang-20", "clang-18"},
                    "OpenCL needs it; install clang and libclc (on Debian: clang-19, libclc-19)"},
    [TOOL_GCC] = {"WARPLINT_GCC", {"gcc"}, "install it"},
};

static const char *in_toolkit(Arena *arena, const char *root, const char *name)
{
    return root && *root ? lookup_program(arena, arena_format(arena, "%s/bin/%s", root, name))
                         : NULL;
}

static const char *search(Arena *arena, const char *name)
{
    Error absent; // `make setup` puts a toolkit beside the build folder if no other will do
    const char *path =
        in_toolkit(arena, lookup_installed(arena, "../.toolchain/cuda", &absent), name);
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                           "/opt/cuda"};
    if (!path)
        path = lookup_program(arena, name);
    for (size_t i = 0; !path && i < COUNT_OF(roots); i++)
        path = in_toolkit(arena, roots[i], name);
    return path;
}

// Resolves only the folder, since a tool such as ccache acts on the name that it is run by.
static const char *absolute(Arena *arena, const char *path)
{
    return path_join(arena, path_absolute(arena, path_folder(arena, path)), path_name(path));
}

const char *tool_find(Arena *arena, Tool tool, Error *error)
{
    const char *chosen = getenv(tools[tool].variable), *path = NULL;
    if (chosen && *chosen) {
        if (!(path = lookup_program(arena, chosen)))
            error_set(error, "%s is set to %s, which is not a program", tools[tool].variable,
                      chosen);
        return path ? absolute(arena, path) : NULL;
    }
    if (tool == TOOL_PTXAS) // the one that nvcc itself would run
        path = in_toolkit(arena, tool_cuda_root(arena, error), "ptxas");
    for (size_t i = 0; !path && i < COUNT_OF(tools[tool].names) && tools[tool].names[i]; i++)
        path = search(arena, tools[tool].names[i]);
    if (!path)
        error_set(error, "cannot find %s: %s, or set %s", tools[tool].names[0], tools[tool].advice,
                  tools[tool].variable);
    return path ? absolute(arena, path) : NULL;
}

// Asks nvcc where its toolkit is. This is for one that is a script or a cache in front of the real
// one.
static const char *ask_for_root(Arena *arena, const char *nvcc)
{
    const char *const label = "#$ _HERE_=";
    ProcessRequest request = {text_split(arena, "nvcc --dryrun -E -x cu /dev/null", ' '),
                              .uninterrupted = true};
    request.arguments.items[0] = nvcc;
    ProcessResult result;
    Error ignored;
    const char *line =
        process_run(arena, &request, &result, &ignored) ? strstr(result.errors, label) : NULL;
    if (!line)
        return NULL;
    line += strlen(label);
    return path_folder(arena, arena_copy(arena, line, strcspn(line, "\n")));
}

const char *tool_cuda_root(Arena *arena, Error *error)
{
    const char *nvcc = tool_find(arena, TOOL_NVCC, error);
    if (!nvcc)
        return NULL;
    const char *real = path_absolute(arena, nvcc);
    const char *root =
        path_folder(arena, path_folder(arena, text_ends_with(real, "/nvcc") ? real : nvcc));
    bool is_toolkit = file_exists(path_join(arena, root, "bin/nvcc.profile")) ||
                      file_exists(path_join(arena, root, "include/cuda_runtime.h"));
    const char *told = is_toolkit ? NULL : ask_for_root(arena, nvcc);
    return told ? told : root;
}
