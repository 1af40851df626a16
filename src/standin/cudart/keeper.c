// Saves the profile of the user's process, and what it has printed, however the process ends.
//
// `exit` saves from a destructor, after the program's own. A fatal signal wakes a thread of ours,
// which saves and then lets the signal kill the process: a handler could not do that work safely.
// Checkpoints cover `_exit`, `exec`, SIGKILL, and signals that the program takes for itself; the
// status file tells `run` if the last launches came after the last checkpoint.
#include "standin/cudart/keeper.h"

#include "process/flush.h"
#include "process/process.h"
#include "standin/cudart/printed.h"
#include "standin/cudart/runner.h"
#include "standin/cudart/sessions.h"
#include "standin/cudart/threads.h"

#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { LOCK_SECONDS = 3, SAVE_SECONDS = 4, SIGNAL_STACK_BYTES = 1 << 16 };
// Checkpoints take a share of the time. The first few are free unless they are slow, and more of
// those at a wait, since that is where a program that calls `_exit` has finished its work.
enum { FREE_AFTER_LAUNCHES = 2, FREE_AFTER_WAITS = 12 };
static const double CHECKPOINT_SHARE = 0.02, FREE_SECONDS = 0.25;

static const int asked_to_end[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGXCPU};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};

static struct {
    sem_t wake;
    atomic_int signal;
    atomic_bool has_crashed;
    atomic_bool lock_is_orphaned; // its holder has crashed
    int exit_status;
    unsigned checkpoints;
    double started, spent, last_cost; // on checkpoints
} keeper;

static void save(bool with_variants)
{
    Arena arena = {0};
    Profile profile = {.device = runtime.device->name, .cold_caches = runtime.settings.cold_caches};
    sessions_profile(&arena, with_variants, &profile);
    ARRAY_PUSH(&arena, &profile.logs, runtime.log);
    Error error;
    if (profile_save(&profile, runtime.profile_path, &error))
        runtime.status->saved_launches = runtime.status->launches;
    else
        runtime_report(&error);
    arena_free(&arena);
}

void keeper_checkpoint(bool after_wait)
{
    if (runtime.status->saved_launches == runtime.status->launches || runtime.unlocked_launches)
        return;
    double now = process_clock();
    bool is_free = keeper.checkpoints < (after_wait ? FREE_AFTER_WAITS : FREE_AFTER_LAUNCHES);
    double allowed = (is_free ? FREE_SECONDS : 0) + CHECKPOINT_SHARE * (now - keeper.started);
    if (keeper.spent + keeper.last_cost > allowed)
        return;
    keeper.checkpoints++;
    save(false);
    keeper.last_cost = process_clock() - now;
    keeper.spent += keeper.last_cost;
}

static void save_at_end(void)
{
    printed_flush();
    // Assembling the variants takes a while, and a signal from here on is fatal at once.
    if (runtime.status->saved_launches != runtime.status->launches)
        save(false);
    save(true);
    runtime.status->finished = true;
}

void keeper_end_process(int status)
{
    runner_stop();
    save_at_end();
    // The program's own exit handlers would call back in.
    streams_flush();
    _exit(status);
}

static bool take_lock(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += LOCK_SECONDS;
    runtime.stop = true;
    if (pthread_mutex_timedlock(&runtime.lock, &until) != 0)
        return false;
    runner_stop();
    return true;
}

static bool begin_phase(Phase phase)
{
    Phase running = PHASE_RUNNING;
    return atomic_compare_exchange_strong(&runtime.phase, &running, phase);
}

static void finish(bool succeeded)
{
    if (!begin_phase(PHASE_EXITING) || !take_lock())
        return;
    if (succeeded && runtime.status->problem.code == EXIT_DONE)
        dataflow_finish(runtime.dataflow);
    save_at_end();
    pthread_mutex_unlock(&runtime.lock);
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    keeper.exit_status = status;
}

__attribute__((destructor)) static void finish_at_exit(void)
{
    finish(keeper.exit_status == 0);
}

static void finish_at_quick_exit(void)
{
    finish(false);
}

static void *keep(void *unused)
{
    while (!keeper.signal) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (sem_timedwait(&keeper.wake, &until) != 0 && pthread_mutex_trylock(&runtime.lock) == 0) {
            keeper_checkpoint(true);
            pthread_mutex_unlock(&runtime.lock);
        }
    }
    runtime.status->signal = keeper.signal;
    bool locked = keeper.lock_is_orphaned || take_lock();
    if (locked) {
        save(false);
        runtime.status->finished = true;
    }
    if (!keeper.has_crashed)
        streams_flush();
    if (!keeper.has_crashed && locked && ftrylockfile(stdout) == 0)
        printed_flush();
    process_die_of(keeper.signal);
    return unused;
}

static void catch_signal(int number, bool crashed)
{
    if (begin_phase(PHASE_SIGNALLED)) {
        keeper.has_crashed = crashed;
        keeper.lock_is_orphaned = crashed && caller.depth;
        keeper.signal = number;
        sem_post(&keeper.wake);
    }
    if (runtime.phase == PHASE_SIGNALLED) {
        // A thread that is inside the runtime goes on, to give up the lock, and stops there.
        if (!crashed && caller.depth)
            return;
        // The wait is bounded, since this thread may hold something that the keeper needs.
        for (unsigned left = SAVE_SECONDS; left;)
            left = sleep(left);
    } else if (!crashed && runtime.phase != PHASE_FORKED) {
        streams_flush();
    }
    process_die_of(number);
}

static void catch_request(int number, siginfo_t *details, void *context)
{
    (void)details;
    if (runtime.phase == PHASE_SIGNALLED || !streams_postpone(number, context))
        catch_signal(number, false);
}

static void catch_crash(int number, siginfo_t *details, void *context)
{
    (void)details, (void)context;
    catch_signal(number, true);
}

// Only those that would kill the process: a program's own handlers are left alone.
static void catch_all(const int *numbers, size_t count, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
                     theirs;
    sigfillset(&ours.sa_mask); // as streams_postpone needs
    for (size_t i = 0; i < count; i++)
        if (sigaction(numbers[i], NULL, &theirs) == 0 &&
            (theirs.sa_handler == SIG_DFL || theirs.sa_sigaction == streams_flush_and_die))
            sigaction(numbers[i], &ours, NULL);
}

// The program may be stopped before its first CUDA call.
__attribute__((constructor)) static void keep_output(void)
{
    streams_flush_on_signals();
}

void keeper_start(void)
{
    keeper.started = process_clock();
    on_exit(note_exit, NULL);
    at_quick_exit(finish_at_quick_exit);

    sem_init(&keeper.wake, 0, 0);
    if (!threads_start(keep, &(Error){0}))
        return;

    // So that a stack overflow, at least on this thread, can be caught.
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = ARENA_ARRAY(&runtime.arena, char, SIGNAL_STACK_BYTES),
                               .ss_size = SIGNAL_STACK_BYTES},
                    NULL);
    catch_all(asked_to_end, COUNT_OF(asked_to_end), catch_request);
    catch_all(crashes, COUNT_OF(crashes), catch_crash);
}
