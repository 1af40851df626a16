// Starts threads, and reads in /proc what the program's are doing. Our threads, the executor's
// among them, are told from the program's by their name.
#include "standin/core/threads.h"

#include "standin/core/state.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>

#define OUR_NAME "warplint"

enum { LARGEST_STATUS = 1 << 16 };

static atomic_uint own_count; // of those started, which never end, less those that are lent

bool threads_start(void *(*body)(void *), Error *error)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return error_set(error, "cannot start a thread: %s", strerror(failure));
    pthread_setname_np(thread, OUR_NAME);
    pthread_detach(thread);
    own_count++;
    return true;
}

void threads_lend(bool to_program)
{
    own_count += to_program ? -1 : 1;
    pthread_setname_np(pthread_self(), to_program ? "host function" : OUR_NAME);
}

// Empty if it cannot be read.
static const char *read_about(Arena *arena, const char *thread, const char *topic)
{
    const char *path = arena_format(arena, "/proc/self/task/%s/%s", thread, topic);
    const char *text = file_read_text(arena, path, LARGEST_STATUS, &(Error){0});
    return text ? text : "";
}

// `call` is the number of the thread's system call, and then its arguments. A wait on a futex that
// is not private could be ended by another process, so it counts only if it is for the end of a
// thread. The value that it expects is then that thread's id.
static bool waits_for_another(Arena *arena, const char *call)
{
    uint64_t words[5];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strtoull(call, (char **)&call, 0);
    uint64_t number = words[0], address = words[1], operation = words[2], time_limit = words[4];
    // We are about to end a wait for our own lock.
    if (number != SYS_futex || time_limit || address == (uintptr_t)&core.lock)
        return false;
    return (operation & FUTEX_PRIVATE_FLAG) ||
           *read_about(arena, arena_format(arena, "%u", (unsigned)words[3]), "comm");
}

uint64_t threads_all_asleep(void)
{
    Arena arena = {0};
    Strings threads = folder_names(&arena, "/proc/self/task", SIZE_MAX);
    uint64_t hash = threads.count ? 1 : 0;
    for (size_t i = 0; hash && i < threads.count; i++) {
        const char *thread = threads.items[i];
        if (text_equal(read_about(&arena, thread, "comm"), OUR_NAME "\n"))
            continue;
        const char *switches = strstr(read_about(&arena, thread, "status"), "voluntary_ctxt");
        bool is_asleep =
            switches && waits_for_another(&arena, read_about(&arena, thread, "syscall"));
        hash = is_asleep ? bits_hash(switches, strlen(switches), hash) | 1 : 0;
    }
    arena_free(&arena);
    return hash;
}

bool threads_caller_is_alone(void)
{
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    Arena arena = {0};
    size_t count = folder_names(&arena, "/proc/self/task", SIZE_MAX).count;
    arena_free(&arena);
    return !text_equal(name, OUR_NAME) && count == 1 + own_count + exec_helper_count();
}
