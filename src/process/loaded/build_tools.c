// Part of the follower (process/preload.h). When the process is nvcc, ptxas or a linker, this
// changes its arguments before `main` sees them, so that whatever a makefile or CMake builds can
// run on the CPU: it has PTX, is for the modelled card, and links the shared runtime.
#include "process/preload.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

// Replaces an argument by formatted text. It stays as it is if there is no more room.
__attribute__((format(printf, 2, 3))) static void replace(char **word, const char *format, ...)
{
    static char texts[1 << 14];
    static size_t used;
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(texts + used, sizeof texts - used, format, values) + 1;
    va_end(values);
    if (size > sizeof texts - used)
        return;
    *word = texts + used;
    used += size;
}

// Neither -arch=native nor `code=sm_90` alone embeds any PTX.
static void ask_for_ptx(char **words, const char *architecture)
{
    for (int i = 0; i < 2; i++) {
        const char *flags = getenv(i ? "NVCC_APPEND_FLAGS" : "NVCC_PREPEND_FLAGS");
        char *native = flags ? strstr(flags, "-arch=native") : NULL,
             same_size[sizeof "-arch=native"];
        if (native)
            memcpy(native, same_size,
                   (size_t)snprintf(same_size, sizeof same_size, "-arch=sm_%-3.3s", architecture));
    }
    for (char **word = words + 1; *word; word++) {
        if (matches("@(-arch|--gpu-architecture)=native", *word)) {
            replace(word, "-arch=sm_%s", architecture);
        } else if (matches("@(-arch|--gpu-architecture)", word[-1]) && matches("native", *word)) {
            replace(word, "sm_%s", architecture);
        } else if (matches("?(-gencode=|--generate-code=)arch=compute_+([0-9a-z]),"
                           "code=?([[])sm_+([0-9a-z])?([]])",
                           *word)) {
            const char *source = strstr(*word, "compute_"), *code = strstr(*word, "sm_");
            int size = (int)strcspn(source, ",");
            replace(word, "%.*s,code=[%.*s,%.*s]", (int)(source - *word) + size, *word, size,
                    source, (int)strcspn(code, "]"), code);
        }
    }
}

// Code for debugging has line tables already. If asked for both, nvcc and ptxas each warn, and
// under -Werror ptxas fails. Only ptxas sees a flag that came from a file or a variable.
static void prefer_debugging(char **words, bool is_nvcc)
{
    bool debugs = false;
    for (char **word = words + 1; *word; word++)
        debugs |= matches(is_nvcc ? "@(-G|--device-debug)" : "@(-g|--device-debug)", *word);
    if (!debugs)
        return;
    char *flags = is_nvcc ? getenv("NVCC_APPEND_FLAGS") : NULL;
    char *added = flags ? strstr(flags, " -lineinfo ") : NULL;
    if (added)
        memset(added, ' ', strlen(" -lineinfo"));
    for (char **word = words + 1; !is_nvcc && *word; word++)
        if (matches("@(-lineinfo|--generate-line-info)", *word))
            replace(word, "-g");
}

// Makes one of a linker's arguments name the shared runtime, and yields whether it was changed.
// Call it for each in order, since -Bstatic holds for those that follow.
static bool share_runtime(char **word)
{
    static bool is_static;
    const char *given = *word;
    if (matches("-@(static|Bstatic|Bdynamic|r)", given))
        is_static = !matches("-Bdynamic", given);
    else if (!is_static && matches("-lcudart_static", given))
        replace(word, "-lcudart");
    else if (!is_static && matches("*/libcudart_static.a", given))
        replace(word, "%.*s.so", (int)(strlen(given) - strlen("_static.a")), given);
    return *word != given;
}

// Does that for "@FILE", a file of arguments, one a line. The linker gets a changed copy in memory.
static bool share_runtime_in_file(char **word)
{
    FILE *file = fopen(*word + 1, "re");
    if (!file)
        return false;
    int copy = memfd_create("arguments", 0);
    bool changed = false, whole = copy >= 0;
    for (char line[2 * PATH_MAX]; whole && fgets(line, sizeof line, file);) {
        char *argument = line, *end = strchr(line, '\n');
        if (end)
            *end = 0;
        changed |= share_runtime(&argument);
        whole = dprintf(copy, "%s%s", argument, end ? "\n" : "") >= 0;
    }
    fclose(file);
    if (changed && whole)
        replace(word, "@/proc/self/fd/%d", copy);
    return changed && whole;
}

// CMake links with the host's compiler, which NVCC_APPEND_FLAGS does not reach.
static void link_shared_runtime(char **words)
{
    bool changed = false;
    for (char **word = words + 1; *word; word++)
        changed |= **word == '@' ? share_runtime_in_file(word) : share_runtime(word);
    const char *folder = getenv(PRELOAD_RUNTIME_FOLDER);
    if (changed && folder) // so that the program still starts without warplint, as it would have
        setenv("LD_RUN_PATH", folder, false);
}

__attribute__((constructor)) static void adjust_build(int count, char **words)
{
    const char *architecture = getenv(PRELOAD_ARCHITECTURE);
    const char *name = program_invocation_short_name;
    if (!architecture || count < 1)
        return;
    if (matches("__nvcc_device_query", name)) // which would ask the driver
        _exit(dprintf(STDOUT_FILENO, "%s", architecture) < 0);
    if (matches("nvcc", name))
        ask_for_ptx(words, architecture);
    if (matches("@(nvcc|ptxas)", name))
        prefer_debugging(words, matches("nvcc", name));
    if (matches("@(collect2|?(*-)ld?(.*)|mold)", name))
        link_shared_runtime(words);
}
