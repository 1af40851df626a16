// Part of the follower (process/preload.h). It wraps the calls that start a program, and puts
// warplint's variables back into an environment that has lost them, as after `env -i`. Without them
// the new process would run unseen, and a gate would pass it.
//
// These calls may come after vfork, so nothing here allocates or locks.
#include "process/alarm.h"
#include "process/loaded/own_path.h"
#include "process/preload.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_KEPT = 64, KEPT_BYTES = 1 << 16 };

typedef struct KeptVariable {
    char *entry;  // "NAME=value"
    size_t size;  // of "NAME="
    bool is_item; // the value is one item of a list between colons, which may have others
} KeptVariable;

static struct {
    KeptVariable items[MOST_KEPT];
    size_t count, used;
    char text[KEPT_BYTES]; // copies, since a program may write over its first environment
    const char *library;   // the path of this library
    char alarm[sizeof(Alarm){0}.key];
} kept;

// libc's own functions.
static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
    __typeof__(system) *system;
    __typeof__(popen) *popen;
} next;

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static void keep(const char *entry, size_t size, bool is_item)
{
    if (kept.count == MOST_KEPT || size >= KEPT_BYTES - kept.used)
        return;
    char *copy = memcpy(kept.text + kept.used, entry, size);
    kept.used += size + 1;
    kept.items[kept.count++] = (KeptVariable){copy, strcspn(copy, "=") + 1, is_item};
}

// Notes the variables to keep. Each wrapper calls this too, since another library's constructor may
// start a program before ours has run.
__attribute__((constructor)) static void begin(void)
{
    if (next.execve)
        return;
    for (char **entry = environ; entry && *entry; entry++)
        if (starts_with(*entry, "WARPLINT_") || starts_with(*entry, "CUDA_INJECTION64_PATH="))
            keep(*entry, strlen(*entry), false);
    for (const char *item = getenv(PRELOAD_KEPT); item && *item; item += *item == ':') {
        keep(item, strcspn(item, ":"), true);
        item += strcspn(item, ":");
    }
    const char *key = getenv(ALARM_VARIABLE);
    Dl_info self;
    if (key && dladdr(&kept, &self)) {
        kept.library = self.dli_fname;
        snprintf(kept.alarm, sizeof kept.alarm, "%s", key);
    }
#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)
    FIND(execvpe), FIND(fexecve), FIND(posix_spawn), FIND(posix_spawnp);
    FIND(system), FIND(popen), FIND(execve);
}

// The index of the wanted variable in the list, or else that of the list's end.
static size_t find(char *const *list, const KeptVariable *wanted)
{
    size_t i = 0;
    while (list && list[i] && strncmp(list[i], wanted->entry, wanted->size) != 0)
        i++;
    return i;
}

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

// The bytes that `complete` may need for this list.
static size_t room_for(char *const *list)
{
    begin();
    size_t room = (count_of(list) + kept.count + 1) * sizeof *list;
    for (const KeptVariable *each = kept.items; list && each < kept.items + kept.count; each++) {
        const char *old = list[find(list, each)];
        room += each->is_item ? (old ? strlen(old) : 0) + kept.used : 0;
    }
    return room + kept.used;
}

// After a change of user or of root folder, the new process may be unable to load our libraries.
static void check_reach(void)
{
    if (kept.library && access(kept.library, R_OK) != 0)
        alarm_raise(kept.alarm, "a process of user %u was not analysed, since it cannot read %s",
                    (unsigned)getuid(), kept.library);
}

// Gives the list itself if it lacks none of our variables, and else a completed copy in `room`.
static char **complete(char *const *list, char **room)
{
    check_reach();
    size_t count = count_of(list);
    char *text = (char *)(room + count + kept.count + 1);
    memset(room, 0, (size_t)(text - (char *)room));
    for (size_t i = 0; i < count; i++)
        room[i] = list[i];
    char **result = (char **)list;
    for (const KeptVariable *each = kept.items; each < kept.items + kept.count; each++) {
        char **slot = &room[find(room, each)], *old = *slot;
        const char *value = each->entry + each->size;
        if (old && (!each->is_item || strstr(old, value)))
            continue;
        result = room;
        bool has_others = old && old[each->size];
        *slot = has_others ? text : each->entry;
        if (has_others)
            text = stpcpy(stpcpy(stpcpy(text, old), ":"), value) + 1;
    }
    return result;
}

#define COMPLETED(list) complete(list, alloca(room_for(list)))

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    char **list = COMPLETED(envp);
    return next.execve(own_path_program(path), argv, list);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    char **list = COMPLETED(envp);
    return next.execvpe(own_path_program(file), argv, list);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    char **list = COMPLETED(envp);
    return next.fexecve(fd, argv, list);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

// For the forms that take their arguments one by one, and in one case an environment after them.
#define EXEC_LISTED(name, path, start, has_environment)                    \
    EXPORT int name(const char *path, const char *arg, ...)                \
    {                                                                      \
        va_list rest;                                                      \
        size_t count = 1;                                                  \
        va_start(rest, arg);                                               \
        for (const char *word = arg; word; word = va_arg(rest, char *))    \
            count++;                                                       \
        char **list = (has_environment) ? va_arg(rest, char **) : environ; \
        va_end(rest);                                                      \
        char **words = alloca(count * sizeof *words);                      \
        va_start(rest, arg);                                               \
        for (size_t i = 0; i < count; i++)                                 \
            words[i] = i ? va_arg(rest, char *) : (char *)arg;             \
        va_end(rest);                                                      \
        return start(path, words, list);                                   \
    }

EXEC_LISTED(execl, path, execve, false)
EXEC_LISTED(execlp, file, execvpe, false)
EXEC_LISTED(execle, path, execve, true)

#define SPAWN(name, path)                                                                         \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions, \
                    const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])       \
    {                                                                                             \
        char **list = COMPLETED(envp);                                                            \
        return next.name(pid, own_path_program(path), file_actions, attrp, argv, list);           \
    }

SPAWN(posix_spawn, path)
SPAWN(posix_spawnp, file)

// These two take no environment, so the process's own is swapped for the length of the call.
#define WITH_COMPLETED_ENVIRON(call)               \
    char **own = environ, **list = COMPLETED(own); \
    if (list == own)                               \
        return call;                               \
    environ = list;                                \
    __auto_type result = call;                     \
    if (environ == list)                           \
        environ = own;                             \
    return result

EXPORT int system(const char *command)
{
    WITH_COMPLETED_ENVIRON(next.system(command));
}

EXPORT FILE *popen(const char *command, const char *modes)
{
    WITH_COMPLETED_ENVIRON(next.popen(command, modes));
}
