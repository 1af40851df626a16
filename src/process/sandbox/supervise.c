// Waits for a traced thread to stop, and carries out what decide.h says of its call. A redirected
// call needs its new path in the program's memory. Each thread gets a page for that when it first
// needs one: its call is replaced by `mmap`, and then made again. The stack would not do, since
// some languages run on very small ones.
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
typedef enum AfterCall {
    AFTER_NOTHING,
    AFTER_KEEP_PAGE,
    AFTER_RESTORE,
    AFTER_GETDENTS,
    AFTER_GETCWD,
} AfterCall;

typedef struct TracedThread {
    Tracee tracee;
    uint64_t page; // its address in the program, or 0
    AfterCall after;
    bool has_begun; // see is_start_of_call
    char *known_as; // see Decision; from malloc
} TracedThread;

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

static TracedThread *thread_of(pid_t id)
{
    void **slot = map_slot(&supervisor.arena, &supervisor.threads, &id, sizeof id);
    TracedThread *thread = *slot = *slot ? *slot : ARENA_NEW(&supervisor.arena, TracedThread);
    thread->tracee.id = id;
    return thread;
}

static AfterCall redirect(const TracedThread *thread, const Decision *decision)
{
    const Tracee *tracee = &thread->tracee;
    if (!thread->page) {
        tracee_substitute(tracee, &(SystemCall){SYS_mmap,
                                                {0, PATH_MAX, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1}});
        return AFTER_KEEP_PAGE;
    }
    Bytes bytes = decision->bytes;
    if (bytes.size > PATH_MAX || !tracee_write(tracee, thread->page, bytes.data, bytes.size)) {
        tracee_skip(tracee, bytes.size > PATH_MAX ? -ENAMETOOLONG : -EFAULT);
        return AFTER_NOTHING;
    }
    SystemCall call = tracee->call;
    call.arguments[decision->argument - 1] = thread->page;
    if (decision->size_argument)
        call.arguments[decision->size_argument - 1] = bytes.size;
    tracee_substitute(tracee, &call);
    return AFTER_RESTORE;
}

static AfterCall begin_call(FileView *view, Arena *arena, TracedThread *thread)
{
    Tracee *tracee = &thread->tracee;
    free(thread->known_as);
    thread->known_as = NULL;
    const CallForm *form = tracee_enter(tracee) ? calls_find(tracee->call.number) : NULL;
    if (!form)
        return AFTER_NOTHING;
    if (form->kind == CALL_LIST || form->kind == CALL_GETCWD)
        return !view->has_changes        ? AFTER_NOTHING
               : form->kind == CALL_LIST ? AFTER_GETDENTS
                                         : AFTER_GETCWD;
    Decision decision = decide(view, arena, tracee, form);
    if (decision.known_as)
        thread->known_as = strdup(decision.known_as);
    if (decision.verdict == VERDICT_ANSWER)
        tracee_skip(tracee, -decision.failure);
    return decision.verdict == VERDICT_REDIRECT ? redirect(thread, &decision) : AFTER_NOTHING;
}

// gVisor stops a thread once more before its call runs, with ENOSYS as the result so far. The first
// call that is ever waited for shows whether this kernel does so, as none of ours can fail that
// way.
static bool is_start_of_call(TracedThread *thread, long result)
{
    static bool is_known, stops_at_start;
    if (!is_known)
        stops_at_start = result == -ENOSYS;
    is_known = true;
    return thread->has_begun = stops_at_start && !thread->has_begun;
}

static AfterCall end_call(const FileView *view, Arena *arena, TracedThread *thread)
{
    const Tracee *tracee = &thread->tracee;
    long result = tracee_result(tracee);
    if (is_start_of_call(thread, result))
        return thread->after;
    if (thread->after == AFTER_GETDENTS) {
        listing_finish_getdents(view, arena, tracee, result);
    } else if (thread->after == AFTER_GETCWD) {
        listing_finish_getcwd(view, arena, tracee, result);
    } else if (thread->after == AFTER_KEEP_PAGE && result > 0) {
        thread->page = (uint64_t)result;
        tracee_repeat(tracee);
    } else {
        tracee_return(tracee, result);
    }
    return AFTER_NOTHING;
}

// Forgets all about a thread that is new, or has begun a new program.
static void renew(TracedThread *thread, bool has_new_program)
{
    if (has_new_program && thread->known_as)
        tracee_rename(&thread->tracee, thread->known_as);
    free(thread->known_as);
    *thread = (TracedThread){0};
}

static void attend(FileView *view, pid_t id, int status)
{
    Arena scratch = {0};
    TracedThread *thread = thread_of(id);
    int event = status >> 16;
    long number = WSTOPSIG(status), passed_signal = 0;
    if (event == PTRACE_EVENT_SECCOMP)
        thread->after = begin_call(view, &scratch, thread);
    else if (number == CALL_STOP)
        thread->after = end_call(view, &scratch, thread);
    else if (event == PTRACE_EVENT_EXEC || event == PTRACE_EVENT_STOP) // a new thread's first stop
        renew(thread, event == PTRACE_EVENT_EXEC);
    else if (!event)
        passed_signal = number;
    arena_free(&scratch);
    bool is_suspended = event == PTRACE_EVENT_STOP && number != SIGTRAP; // as by Ctrl-Z
    ptrace(is_suspended    ? PTRACE_LISTEN
           : thread->after ? PTRACE_SYSCALL
                           : PTRACE_CONT,
           id, NULL, passed_signal);
}

int supervise_until(FileView *view, pid_t child)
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
