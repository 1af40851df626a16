// Starts the three processes of a command, and runs the front and the guardian. All three share one
// page of memory. An atomic state in it settles the race between a worker that begins a shielded
// task and a guardian that wants to kill it.
#include "process/guardian.h"

#include "process/descendants.h"
#include "process/process.h"
#include "process/watchdog.h"
#include "support/bits.h"
#include "support/temporary.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// The guardian's process name. It does not say "warplint", so that `pkill warplint` spares it and
// the tidying is still done.
#define GUARDIAN_NAME "wl-guardian"

enum { WATCH_EVERY_NS = 100000000, KILL_EVERY_MS = 5, KILLING_SECONDS = 10, MOST_INTERRUPTS = 3 };

typedef enum WorkerState { WORKER_EXPOSED, WORKER_SHIELDED, WORKER_DOOMED } WorkerState;

// In memory that the front, the guardian and the worker share.
typedef struct GuardianState {
    _Atomic WorkerState worker;
    atomic_int fatal_signal; // that the front has received, and will die of; or 0
    Error failure;           // for the front to print
    char terminal_reset[64];
} GuardianState;

static GuardianState unguarded, *guard = &unguarded;

static void block_all_signals(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
}

static bool change_state(WorkerState from, WorkerState to)
{
    return atomic_compare_exchange_strong(&guard->worker, &from, to);
}

bool guardian_shield(bool (*task)(const void *context, Error *error), const void *context,
                     Error *error)
{
    sigset_t before;
    char name[16];
    pid_t job = getpgrp();
    block_all_signals(&before);
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, GUARDIAN_NAME);
    setpgid(0, 0);
    bool done = change_state(WORKER_EXPOSED, WORKER_SHIELDED)
                    ? task(context, error)
                    : error_set_program(error, "interrupted");
    change_state(WORKER_SHIELDED, WORKER_EXPOSED);
    setpgid(0, job);
    prctl(PR_SET_NAME, name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}

void guardian_leave_terminal_reset(const char *text)
{
    snprintf(guard->terminal_reset, sizeof guard->terminal_reset, "%s", text);
}

// Collects every child that has ended, and notes if the worker is one. Yields whether any is left.
static bool reap(pid_t worker, int *worker_status, bool *worker_ended)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == worker)
            *worker_status = status, *worker_ended = true;
    return ended == 0;
}

// The guardian's whole life: waits for the worker, kills what is left, and ends as the worker did.
static _Noreturn void stand_guard(pid_t front, pid_t worker)
{
    setsid();
    prctl(PR_SET_NAME, GUARDIAN_NAME);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    int status = SIGKILL;
    bool ended = false;
    Error late = {0};
    while (reap(worker, &status, &ended) && !ended) {
        bool must_end = getppid() != front || guard->fatal_signal || !watchdog_watch(worker, &late);
        if (must_end && change_state(WORKER_EXPOSED, WORKER_DOOMED)) {
            guard->failure = late;
            break;
        }
        sigtimedwait(&news, NULL, &(struct timespec){.tv_nsec = WATCH_EVERY_NS});
    }
    // After a quiet end, what is left is a compiler's server, which other jobs may be using.
    bool was_quiet = ended && WIFEXITED(status) && WEXITSTATUS(status) != EXIT_PROGRAM;
    // Some processes may not be ours to signal, or be stuck in the kernel.
    double give_up = process_clock() + KILLING_SECONDS;
    while (!was_quiet && reap(worker, &status, &ended) && process_clock() < give_up) {
        descendants_signal(getpid(), &(ProcessIds){0}, SIGKILL);
        poll(NULL, 0, KILL_EVERY_MS);
    }
    (void)!write(STDERR_FILENO, guard->terminal_reset, strlen(guard->terminal_reset));
    temporary_remove_abandoned();
    process_end_as(status);
}

static void take_signal(int number)
{
    watchdog_note_interrupt();
    if (number == SIGQUIT || !watchdog_interrupts_are_heeded() ||
        watchdog_interrupts() >= MOST_INTERRUPTS)
        guard->fatal_signal = number;
}

// The front's whole life. It catches the signals that would end it, so that all is tidy by the time
// that the shell sees it end.
static bool wait_in_front(pid_t guardian, const sigset_t *mask, Error *error)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    process_catch(numbers, COUNT_OF(numbers), take_signal);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    int status = 0;
    while (waitpid(guardian, &status, 0) < 0 && errno == EINTR)
        continue;
    if (guard->fatal_signal || !guard->failure.code)
        process_end_as(guard->fatal_signal ? guard->fatal_signal : status);
    *error = guard->failure;
    return false;
}

static bool fail_to_start(Error *error)
{
    return error_set(error, "cannot start a process: %s", strerror(errno));
}

bool guardian_start(Error *error)
{
    GuardianState *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_to_start(error);
    guard = shared;
    signal(SIGCHLD, SIG_DFL); // if whoever started us ignored it, no child's status would be kept
    sigset_t mask;
    block_all_signals(&mask);
    pid_t front = getpid(), guardian = fork();
    if (guardian)
        return guardian > 0 ? wait_in_front(guardian, &mask, error) : fail_to_start(error);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t worker = fork();
    if (worker > 0)
        stand_guard(front, worker);
    if (worker < 0)
        return fail_to_start(error);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return true;
}
