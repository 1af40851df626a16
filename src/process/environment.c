// One table of settings serves both directions. A process's files are named after the moment it
// joined and its id, so that they sort by age and survive an exec or a reused id.
#include "process/environment.h"

#include "process/alarm.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define STATUS_SUFFIX ".status"
#define PROFILE_SUFFIX ".profile"
#define FOLLOWER "libwarplint_follow.so"

typedef enum SettingType { SETTING_TEXT, SETTING_NUMBER, SETTING_FLAG } SettingType;

typedef struct Setting {
    const char *variable;
    SettingType type;
    size_t offset;
} Setting;

static const Setting settings_table[] = {
    {"WARPLINT_FOLDER", SETTING_TEXT, offsetof(RunSettings, folder)},
    {ALARM_VARIABLE, SETTING_TEXT, offsetof(RunSettings, alarm)},
    {"WARPLINT_DEVICE", SETTING_TEXT, offsetof(RunSettings, device)},
    {"WARPLINT_KERNEL", SETTING_TEXT, offsetof(RunSettings, kernel_pattern)},
    {"WARPLINT_RESULTS", SETTING_TEXT, offsetof(RunSettings, results_folder)},
    {"WARPLINT_JOBS", SETTING_NUMBER, offsetof(RunSettings, jobs)},
    {"WARPLINT_GPUS", SETTING_NUMBER, offsetof(RunSettings, device_count)},
    {"WARPLINT_MAX_LAUNCHES", SETTING_NUMBER, offsetof(RunSettings, max_launches)},
    {"WARPLINT_COLD_CACHES", SETTING_FLAG, offsetof(RunSettings, cold_caches)},
    {"WARPLINT_FAST", SETTING_FLAG, offsetof(RunSettings, fast)},
    {"WARPLINT_CAPTURES", SETTING_TEXT, offsetof(RunSettings, capture_folder)},
    {"WARPLINT_CUPTI", SETTING_TEXT, offsetof(RunSettings, cupti_folders)},
    {"WARPLINT_EVICT", SETTING_TEXT, offsetof(RunSettings, evict_cubin)},
    {"WARPLINT_MAX_CAPTURES", SETTING_NUMBER, offsetof(RunSettings, max_captures)},
};

static const char *setting_text(Arena *arena, SettingType type, const void *field)
{
    if (type == SETTING_NUMBER)
        return arena_format(arena, "%" PRIu64, *(const uint64_t *)field);
    if (type == SETTING_FLAG)
        return *(const bool *)field ? "1" : "0";
    const char *text = *(const char *const *)field;
    return text ? text : "";
}

void environment_export(Arena *arena, const RunSettings *settings, Strings *variables)
{
    for (size_t i = 0; i < COUNT_OF(settings_table); i++) {
        const Setting *row = &settings_table[i];
        const char *text = setting_text(arena, row->type, (const char *)settings + row->offset);
        ARRAY_PUSH(arena, variables, arena_format(arena, "%s=%s", row->variable, text));
    }
}

void environment_prepend(Arena *arena, Strings *variables, const char *name, const char *item)
{
    const char *rest = getenv(name), *setting = arena_format(arena, "%s=", name);
    ARRAY_EACH (variable, variables)
        if (text_starts_with(*variable, setting))
            rest = *variable + strlen(setting);
    ARRAY_PUSH(arena, variables,
               arena_format(arena, rest && *rest ? "%s%s:%s" : "%s%s", setting, item, rest));
}

static void keep(Arena *arena, Strings *variables, const char *name, const char *item)
{
    environment_prepend(arena, variables, name, item);
    environment_prepend(arena, variables, ENVIRONMENT_KEPT,
                        arena_format(arena, "%s=%s", name, item));
}

void environment_follow(Arena *arena, const char *libraries, Strings *variables)
{
    const char *folder = path_join(arena, libraries, "follow");
    bool has_space = strchr(folder, ' '); // which would end a path in LD_PRELOAD
    if (has_space)
        keep(arena, variables, "LD_LIBRARY_PATH", folder);
    keep(arena, variables, "LD_PRELOAD", has_space ? FOLLOWER : path_join(arena, folder, FOLLOWER));
    // A program that was built with AddressSanitizer would refuse to start after it.
    keep(arena, variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

void environment_export_stand_in(Arena *arena, const RunSettings *settings, const char *libraries,
                                 Strings *variables)
{
    environment_export(arena, settings, variables);
    environment_follow(arena, libraries, variables);
    environment_prepend(arena, variables, "LD_LIBRARY_PATH", libraries);
    keep(arena, variables, "LD_AUDIT", path_join(arena, libraries, "libwarplint_redirect.so"));
}

bool environment_import(Arena *arena, RunSettings *settings, Error *error)
{
    *settings = (RunSettings){0};
    for (size_t i = 0; i < COUNT_OF(settings_table); i++) {
        const Setting *row = &settings_table[i];
        const char *text = getenv(row->variable);
        void *field = (char *)settings + row->offset;
        if (!text || !*text)
            continue;
        if (row->type == SETTING_TEXT) {
            *(const char **)field = arena_string(arena, text);
            continue;
        }
        char *end;
        uint64_t number = strtoull(text, &end, 10);
        if (*end || *text == '-')
            return error_set(error, "%s is '%s', which is not a count", row->variable, text);
        if (row->type == SETTING_NUMBER)
            *(uint64_t *)field = number;
        else
            *(bool *)field = number != 0;
    }
    return settings->folder ||
           error_set(error, "this library works only in a program started by `warplint run`");
}

const char *environment_program(Arena *arena)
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

// Yields 0 or an errno value. A full disk would later kill the program with SIGBUS, and a limit on
// the size of files would now, with SIGXFSZ.
static int reserve(int file, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return EFBIG;
    return posix_fallocate(file, 0, (off_t)size);
}

ProcessStatus *environment_join(Arena *arena, const char *folder, const char **profile_path,
                                Error *error)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const char *stem = arena_format(arena, "%s/%012lld%09ld-%d", folder, (long long)now.tv_sec,
                                    now.tv_nsec, (int)getpid());
    const char *path = arena_format(arena, "%s" STATUS_SUFFIX, stem);
    ProcessStatus *status = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && (errno = reserve(file, sizeof *status)) == 0)
        status = mmap(NULL, sizeof *status, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (status == MAP_FAILED) {
        int cause = errno;
        file_refuse_write(path, cause, error);
        alarm_raise(getenv(ALARM_VARIABLE),
                    "%s was not analysed, since it cannot write to warplint's temporary folder: %s",
                    environment_program(arena), strerror(cause));
    }
    if (file >= 0)
        close(file);
    if (status == MAP_FAILED)
        return NULL;
    snprintf(status->program, sizeof status->program, "%s", environment_program(arena));
    status->pid = getpid();
    *profile_path = arena_format(arena, "%s" PROFILE_SUFFIX, stem);
    return status;
}

// The process may be writing to it at this moment.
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

ProcessRecords environment_collect(Arena *arena, const char *folder)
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
