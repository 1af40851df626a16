// warplint's side of the sandbox: puts a command under the supervisor, and afterwards reads whether
// that failed. The supervisor's side is in sandbox/.
#include "process/sandbox.h"

#include "process/lookup.h"
#include "support/bits.h"
#include "support/file.h"

#include <sys/statvfs.h>

bool sandbox_wrap(Arena *arena, const char *folder, const Strings *own_folders, Strings *command,
                  Error *error)
{
    const char *supervisor = lookup_installed(arena, "lib/warplint/warplint-sandbox", error);
    // The failure's file is filled from the start, since the likeliest failure is a full disk.
    if (!supervisor || !folder_make(path_join(arena, folder, SANDBOX_FILES), error) ||
        !file_write(path_join(arena, folder, SANDBOX_FAILURE), &(Error){0}, sizeof(Error), error))
        return false;
    Strings wrapped = {0};
    ARRAY_PUSH(arena, &wrapped, supervisor);
    ARRAY_PUSH(arena, &wrapped, path_absolute(arena, folder));
    ARRAY_EACH (own, own_folders)
        ARRAY_PUSH(arena, &wrapped, path_absolute(arena, *own));
    ARRAY_PUSH(arena, &wrapped, "--");
    ARRAY_EACH (word, command)
        ARRAY_PUSH(arena, &wrapped, *word);
    *command = wrapped;
    return true;
}

bool sandbox_check(Arena *arena, const char *folder, Error *error)
{
    Bytes bytes;
    Error failure = {0};
    if (!file_read(arena, path_join(arena, folder, SANDBOX_FAILURE), sizeof failure, &bytes, error))
        return false;
    memcpy(&failure, bytes.data, bytes.size);
    if (failure.code != EXIT_DONE)
        return error_set(error, "%s", failure.message);
    struct statvfs disk;
    return statvfs(folder, &disk) != 0 || !disk.f_blocks || disk.f_bfree ||
           error_set(error, "TMPDIR is full: it needs room for all that the program writes");
}
