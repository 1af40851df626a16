// Looks in a host program's file for device code, and for the runtime that it links. The file is
// mapped and not read, since a program with many kernels can be gigabytes long.
#include "binary/executable.h"

#include "binary/elf_file.h"
#include "binary/fatbin.h"
#include "binary/reader.h"
#include "support/bits.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNTIME_LIBRARY "libcudart.so."

enum { OLDEST_RUNTIME = 12, NEWEST_RUNTIME = 13 }; // that there is a stand-in for

static Strings needed_libraries(Arena *arena, const ElfFile *elf)
{
    Strings needed = {0};
    const ElfSection *dynamic = elf_file_section(elf, ".dynamic");
    const ElfSection *names = elf_file_section(elf, ".dynstr");
    for (Reader reader = {dynamic && names ? dynamic->bytes : (Bytes){0}}; reader_more(&reader);) {
        uint64_t tag = reader_number(&reader, 8), value = reader_number(&reader, 8);
        if (tag == DT_NEEDED && names)
            ARRAY_PUSH(arena, &needed, bytes_string(names->bytes, value));
    }
    return needed;
}

static unsigned runtime_version(const Strings *needed)
{
    ARRAY_EACH (name, needed)
        if (text_starts_with(*name, RUNTIME_LIBRARY))
            return strtoul(*name + strlen(RUNTIME_LIBRARY), NULL, 10);
    return 0;
}

static bool holds(const ElfFile *elf, const char *section, const char *string)
{
    const ElfSection *found = elf_file_section(elf, section);
    return found && memmem(found->bytes.data, found->bytes.size, string, strlen(string) + 1);
}

static bool imports(const ElfFile *elf, const char *symbol)
{
    return holds(elf, ".dynstr", symbol);
}

static bool is_self_contained(const ElfFile *elf, const Strings *needed)
{
    static const char *const starters[] = {"execl",       "execle",       "execlp",  "execv",
                                           "execve",      "execvp",       "execvpe", "execveat",
                                           "posix_spawn", "posix_spawnp", "system",  "popen",
                                           "dlopen",      "dlmopen",      "syscall"};
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (imports(elf, starters[i]))
            return false;
    ARRAY_EACH (name, needed)
        if (!text_starts_with(*name, "libc.so.") && !text_starts_with(*name, "ld-linux"))
            return false;
    return needed->count;
}

static bool inspect(Arena *arena, Bytes bytes, Executable *executable, Error *error)
{
    static const char *const fatbin_sections[] = {".nv_fatbin", "__nv_relfatbin"};
    ElfFile elf;
    if (!elf_file_read(arena, bytes, &elf, error))
        return false;
    Strings needed = needed_libraries(arena, &elf);
    executable->runtime_version = runtime_version(&needed);
    executable->is_self_contained = is_self_contained(&elf, &needed);
    for (size_t i = 0; i < COUNT_OF(fatbin_sections); i++) {
        const ElfSection *section = elf_file_section(&elf, fatbin_sections[i]);
        executable->has_ptx |= section && fatbin_has_ptx(section->bytes);
    }
    // A program linked by nvcc carries a fatbin even when all its kernels are in libraries.
    executable->has_device_code = executable->has_ptx || imports(&elf, "__cudaRegisterFunction");
    // The signs of a static runtime, even in a stripped program: it has code to register, imports
    // no function for that, and holds the driver's name. Without that name, it is only host code.
    executable->has_static_runtime = elf_file_section(&elf, ".nvFatBinSegment") &&
                                     !imports(&elf, "__cudaRegisterFatBinary") &&
                                     holds(&elf, ".rodata", "libcuda.so.1");
    return true;
}

bool executable_inspect(Arena *arena, const char *path, Executable *executable, Error *error)
{
    *executable = (Executable){0};
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    size_t size = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    void *mapped = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    int cause = errno;
    close(file);
    if (mapped == MAP_FAILED)
        return error_set(error, "cannot read %s: %s", path, strerror(cause));
    Bytes bytes = {mapped, size};
    bool done = !elf_file_has_magic(bytes) || inspect(arena, bytes, executable, error);
    if (mapped)
        munmap(mapped, size);
    return done || error_wrap(error, "cannot read %s", path);
}

bool executable_check(const char *path, const Executable *executable, Error *error)
{
    if (executable->has_static_runtime)
        return error_set(error,
                         "%s is statically linked to the CUDA runtime, so warplint cannot run its "
                         "kernels; build it again under warplint, as in `warplint run -- make -B "
                         "test`, or with `nvcc -cudart shared -lineinfo` (in CMake, "
                         "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)",
                         path);
    unsigned version = executable->runtime_version;
    if (executable->has_device_code && version &&
        (version < OLDEST_RUNTIME || version > NEWEST_RUNTIME))
        return error_set(error,
                         "%s needs the runtime of CUDA %u, and warplint stands in for those of "
                         "CUDA %d to %d; rebuild it with one of them",
                         path, version, OLDEST_RUNTIME, NEWEST_RUNTIME);
    if (executable->has_device_code && !executable->has_ptx)
        return error_set(error,
                         "%s holds machine code but no PTX, which is what warplint runs; rebuild "
                         "it with `nvcc -arch=sm_90`, or add "
                         "`-gencode arch=compute_90,code=compute_90`",
                         path);
    return true;
}
