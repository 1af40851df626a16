// Creates and reads the status files of the program's processes. A process's files are named after
// the moment that it created them and its id, so that they sort by age and survive an exec or a
// reused id.
#include "process/status.h"

#include "process/alarm.h"
#include "process/real_time.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define STATUS_SUFFIX ".status"
#define PROFILE_SUFFIX ".profile"

const char *status_program_name(Arena *arena)
{
    static const char removed[] = " (deleted)";
    char path[PATH_MAX] = "a program";
    ssize_t size = readlink("/proc/self/exe", path, sizeof path - 1);
    if (size > 0)
        path[size] = 0;
    const char *name = path_name(path);
    return arena_copy(arena, name,
                      strlen(name) - (text_ends_with(name, removed) ? strlen(removed) : 0));
}

ProcessStatus *status_create(Arena *arena, const char *folder, const char **profile_path,
                             Error *error)
{
    struct timespec now = real_time_after(0);
    const char *stem = arena_format(arena, "%s/%012lld%09ld-%d", folder, (long long)now.tv_sec,
                                    now.tv_nsec, (int)getpid());
    const char *path = arena_format(arena, "%s" STATUS_SUFFIX, stem);
    ProcessStatus *status = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && (errno = file_reserve(file, sizeof *status)) == 0)
        status = mmap(NULL, sizeof *status, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (status == MAP_FAILED) {
        int cause = errno;
        file_refuse_write(path, cause, error);
        alarm_raise(getenv(ALARM_VARIABLE),
                    "%s was not analysed, since it cannot write to warplint's temporary folder: %s",
                    status_program_name(arena), strerror(cause));
    }
    if (file >= 0)
        close(file);
    if (status == MAP_FAILED)
        return NULL;
    snprintf(status->program, sizeof status->program, "%s", status_program_name(arena));
    status->rank = rank_of_process();
    status->pid = getpid();
    *profile_path = arena_format(arena, "%s" PROFILE_SUFFIX, stem);
    return status;
}

// The process may be writing its status at this moment, so each string is given an end.
static bool read_status(const char *path, ProcessStatus *status)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, status, sizeof *status) == sizeof *status;
    close(file);
    status->program[sizeof status->program - 1] = 0;
    status->kernel[sizeof status->kernel - 1] = 0;
    status->site[sizeof status->site - 1] = 0;
    status->remark[sizeof status->remark - 1] = 0;
    status->aside[sizeof status->aside - 1] = 0;
    status->problem.message[sizeof status->problem.message - 1] = 0;
    return whole && status->pid;
}

static int is_status(const struct dirent *entry)
{
    return text_ends_with(entry->d_name, STATUS_SUFFIX);
}

ProcessRecords status_collect(Arena *arena, const char *folder)
{
    ProcessRecords records = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_status, alphasort);
    for (int i = 0; i < count; i++) {
        const char *path = path_join(arena, folder, entries[i]->d_name);
        free(entries[i]);
        ProcessRecord record = {0};
        if (!read_status(path, &record.status))
            continue;
        int stem = (int)(strlen(path) - strlen(STATUS_SUFFIX));
        const char *profile = arena_format(arena, "%.*s" PROFILE_SUFFIX, stem, path);
        record.profile_path = file_exists(profile) ? profile : NULL;
        ARRAY_PUSH(arena, &records, record);
    }
    free(entries);
    return records;
}
