// A redirected call needs its new path in the program's memory. Each thread gets a page for that,
// when it first needs one: its call is replaced by `mmap`, and then made again. The stack would not
// do, since some languages run on very small ones.
#include "process/sandbox/supervise.h"

#include "process/sandbox/decide.h"
#include "process/sandbox/listing.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { CALL_STOP = SIGTRAP | 0x80 };

// What is left to do when the call ends.
typedef enum Sequel {
    SEQUEL_NONE,
    SEQUEL_KEEP_PAGE,
    SEQUEL_RESTORE,
    SEQUEL_GETDENTS,
    SEQUEL_GETCWD,
} Sequel;

typedef struct Thread {
    Tracee tracee;
    uint64_t page;
    Sequel sequel;
    bool has_begun; // see is_start_of_call
    char *known_as; // see Decision; from malloc
} Thread;

static struct {
    Arena arena;
    Map threads;
} supervisor;

bool supervise_seize(pid_t child, Error *error)
{
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK;
    return ptrace(PTRACE_SEIZE, child, NULL, options) == 0 ||
           error_set(error,
                     "a trial needs ptrace to keep it from your files: %s. Run warplint outside "
                     "any debugger, with kernel.yama.ptrace_scope at 0 or 1",
                     strerror(errno));
}

static Thread *thread_of(pid_t id)
{
    void **slot = map_slot(&supervisor.arena, &supervisor.threads, &id, sizeof id);
    Thread *thread = *slot = *slot ? *slot : ARENA_NEW(&supervisor.arena, Thread);
    thread->tracee.id = id;
    return thread;
}

static Sequel redirect(const Thread *thread, const Decision *decision)
{
    const Tracee *tracee = &thread->tracee;
    if (!thread->page) {
        tracee_substitute(tracee, &(SystemCall){SYS_mmap,
                                                {0, PATH_MAX, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1}});
        return SEQUEL_KEEP_PAGE;
    }
    Bytes bytes = decision->bytes;
    if (bytes.size > PATH_MAX || !tracee_write(tracee, thread->page, bytes.data, bytes.size)) {
        tracee_skip(tracee, bytes.size > PATH_MAX ? -ENAMETOOLONG : -EFAULT);
        return SEQUEL_NONE;
    }
    SystemCall call = tracee->call;
    call.arguments[decision->argument - 1] = thread->page;
    if (decision->size_argument)
        call.arguments[decision->size_argument - 1] = bytes.size;
    tracee_substitute(tracee, &call);
    return SEQUEL_RESTORE;
}

static Sequel begin_call(View *view, Arena *arena, Thread *thread)
{
    Tracee *tracee = &thread->tracee;
    free(thread->known_as);
    thread->known_as = NULL;
    const CallForm *form = tracee_enter(tracee) ? calls_find(tracee->call.number) : NULL;
    if (!form)
        return SEQUEL_NONE;
    if (form->kind == CALL_LIST || form->kind == CALL_GETCWD)
        return !view->has_changes        ? SEQUEL_NONE
               : form->kind == CALL_LIST ? SEQUEL_GETDENTS
                                         : SEQUEL_GETCWD;
    Decision decision = decide(view, arena, tracee, form);
    if (decision.known_as)
        thread->known_as = strdup(decision.known_as);
    if (decision.verdict == VERDICT_ANSWER)
        tracee_skip(tracee, -decision.failure);
    return decision.verdict == VERDICT_REDIRECT ? redirect(thread, &decision) : SEQUEL_NONE;
}

// gVisor stops a thread once more before its call runs, with ENOSYS for a result so far. The first
// call that is ever waited for shows whether this kernel does, as none of those can fail so.
static bool is_start_of_call(Thread *thread, long result)
{
    static bool is_known, stops_at_start;
    if (!is_known)
        stops_at_start = result == -ENOSYS;
    is_known = true;
    return thread->has_begun = stops_at_start && !thread->has_begun;
}

static Sequel end_call(const View *view, Arena *arena, Thread *thread)
{
    const Tracee *tracee = &thread->tracee;
    long result = tracee_result(tracee);
    if (is_start_of_call(thread, result))
        return thread->sequel;
    if (thread->sequel == SEQUEL_GETDENTS) {
        listing_finish_getdents(view, arena, tracee, result);
    } else if (thread->sequel == SEQUEL_GETCWD) {
        listing_finish_getcwd(view, arena, tracee, result);
    } else if (thread->sequel == SEQUEL_KEEP_PAGE && result > 0) {
        thread->page = (uint64_t)result;
        tracee_repeat(tracee);
    } else {
        tracee_return(tracee, result);
    }
    return SEQUEL_NONE;
}

static void renew(Thread *thread, bool has_new_program)
{
    if (has_new_program && thread->known_as)
        tracee_rename(&thread->tracee, thread->known_as);
    free(thread->known_as);
    *thread = (Thread){0};
}

static void attend(View *view, pid_t id, int status)
{
    Arena scratch = {0};
    Thread *thread = thread_of(id);
    int event = status >> 16;
    long number = WSTOPSIG(status), passed_signal = 0;
    if (event == PTRACE_EVENT_SECCOMP)
        thread->sequel = begin_call(view, &scratch, thread);
    else if (number == CALL_STOP)
        thread->sequel = end_call(view, &scratch, thread);
    else if (event == PTRACE_EVENT_EXEC || event == PTRACE_EVENT_STOP) // a new thread's first stop
        renew(thread, event == PTRACE_EVENT_EXEC);
    else if (!event)
        passed_signal = number;
    arena_free(&scratch);
    bool is_suspended = event == PTRACE_EVENT_STOP && number != SIGTRAP; // as by Ctrl-Z
    ptrace(is_suspended     ? PTRACE_LISTEN
           : thread->sequel ? PTRACE_SYSCALL
                            : PTRACE_CONT,
           id, NULL, passed_signal);
}

int supervise_until(View *view, pid_t child)
{
    int status = 0;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            attend(view, id, status);
        else if (id == child)
            break;
    }
    return status;
}
