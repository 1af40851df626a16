// Saves the profile of the user's process, and what it has printed, however the process ends.
//
// `exit` saves from a destructor, after the program's own. A fatal signal wakes a thread of ours,
// which saves and then lets the signal kill the process: a handler could not do that work safely.
// Checkpoints cover `_exit`, `exec`, SIGKILL, and signals that the program takes for itself; the
// status file tells `run` if the last launches came after the last checkpoint.
#include "standin/core/keeper.h"

#include "process/flush.h"
#include "process/process.h"
#include "process/real_time.h"
#include "standin/core/host_clock.h"
#include "standin/core/printed.h"
#include "standin/core/record.h"
#include "standin/core/sessions.h"
#include "standin/core/site.h"
#include "standin/core/skimming.h"
#include "standin/core/state.h"
#include "standin/core/threads.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { STOP_SECONDS = 2, LOCK_SECONDS = 3, SAVE_SECONDS = 4, SIGNAL_STACK_BYTES = 1 << 16 };
// Checkpoints may take CHECKPOINT_SHARE of the time, and the first few FREE_SECONDS more. More are
// free after a wait, since that is where a program that calls `_exit` has finished its work.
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
    Profile profile = {.device = core.device->name, .cold_caches = core.settings.cold_caches};
    sessions_profile(&arena, with_variants, &profile);
    ARRAY_PUSH(&arena, &profile.logs, core.log);
    Error error;
    if (profile_save(&profile, core.profile_path, &error))
        core.status->saved_launches = core.status->launches;
    else
        state_report(&error);
    arena_free(&arena);
}

static void checkpoint(bool after_wait)
{
    if (core.status->saved_launches == core.status->launches || core.unlocked_launches)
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

void keeper_after_launch(void)
{
    checkpoint(false);
}

void keeper_after_wait(void)
{
    printed_flush();
    checkpoint(true);
}

static bool begin_phase(ProcessPhase phase)
{
    ProcessPhase running = PHASE_RUNNING;
    return atomic_compare_exchange_strong(&core.phase, &running, phase);
}

// Stops the launches that run without the lock, and lets no more jobs start.
static void stop_launches(void)
{
    core.stop = true;
    if (!core.unlocked_launches)
        return;
    // The lock is about to be free, and the program must get no further.
    begin_phase(PHASE_SIGNALLED);
    pthread_cond_broadcast(&core.changed);
    for (double until = process_clock() + STOP_SECONDS;
         core.unlocked_launches && process_clock() < until;)
        state_wait(&core.changed, until);
}

static void save_at_end(void)
{
    host_clock_end();
    printed_flush();
    // Assembling the variants takes a while, and a signal from here on is fatal at once.
    if (core.status->saved_launches != core.status->launches)
        save(false);
    save(true);
    core.status->finished = true;
}

void keeper_end_process(int status)
{
    stop_launches();
    save_at_end();
    // Not `exit`: the program's own exit handlers would call the core again.
    flush_all_streams();
    _exit(status);
}

void standin_give_up(const Error *problem)
{
    state_report(problem);
    keeper_end_process((int)problem->code);
}

void standin_unsupported(const char *feature)
{
    uint32_t site = standin_site();
    Error error;
    error_record(&error, EXIT_CANNOT,
                 "%s%s%s%s is not supported on the CPU; `warplint run --gpu` can analyse this "
                 "program on a GPU",
                 site_prefix(site), site_function(site), feature ? " with " : "",
                 feature ? feature : "");
    standin_give_up(&error);
}

static bool take_lock(void)
{
    struct timespec until = real_time_after(LOCK_SECONDS);
    core.stop = true;
    if (real_time.pthread_mutex_clocklock(&core.lock, CLOCK_MONOTONIC, &until) != 0)
        return false;
    stop_launches();
    return true;
}

static void finish(bool succeeded)
{
    if (!begin_phase(PHASE_EXITING) || !take_lock())
        return;
    if (succeeded && core.status->problem.code == EXIT_DONE)
        record_end();
    save_at_end();
    pthread_mutex_unlock(&core.lock);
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

// The keeper's thread takes a checkpoint each second, until a signal wakes it.
static void *keep(void *unused)
{
    while (!keeper.signal) {
        struct timespec until = real_time_after(1);
        if (real_time.sem_clockwait(&keeper.wake, CLOCK_MONOTONIC, &until) != 0 &&
            pthread_mutex_trylock(&core.lock) == 0) {
            checkpoint(true);
            skimming_look_in();
            pthread_mutex_unlock(&core.lock);
        }
    }
    core.status->signal = keeper.signal;
    host_clock_end();
    bool locked = keeper.lock_is_orphaned || take_lock();
    if (locked) {
        save(false);
        core.status->finished = true;
    }
    if (!keeper.has_crashed)
        flush_all_streams();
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
    if (core.phase == PHASE_SIGNALLED) {
        // A thread that is inside the core goes on, to give up the lock, and stops there.
        if (!crashed && caller.depth)
            return;
        // The wait is bounded, since this thread may hold something that the keeper needs.
        struct timespec until = real_time_after(SAVE_SECONDS);
        while (real_time.clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
        }
    } else if (!crashed && core.phase != PHASE_FORKED) {
        flush_all_streams();
    }
    process_die_of(number);
}

static void catch_request(int number, siginfo_t *details, void *context)
{
    (void)details;
    if (core.phase == PHASE_SIGNALLED || !flush_postpone(number, context))
        catch_signal(number, false);
}

static void catch_crash(int number, siginfo_t *details, void *context)
{
    (void)details, (void)context;
    catch_signal(number, true);
}

// Catches only signals that would kill the process: a program's own handlers are left alone.
static void catch_all(const int *numbers, size_t count, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
                     theirs;
    sigfillset(&ours.sa_mask); // as flush_postpone needs
    for (size_t i = 0; i < count; i++)
        if (sigaction(numbers[i], NULL, &theirs) == 0 &&
            (theirs.sa_handler == SIG_DFL || theirs.sa_sigaction == flush_and_die))
            sigaction(numbers[i], &ours, NULL);
}

// A signal may come before the first CUDA call, and must not lose what the program has printed.
__attribute__((constructor)) static void keep_output(void)
{
    flush_on_signals();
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
        sigaltstack(&(stack_t){.ss_sp = ARENA_ARRAY(&core.arena, char, SIGNAL_STACK_BYTES),
                               .ss_size = SIGNAL_STACK_BYTES},
                    NULL);
    catch_all(asked_to_end, COUNT_OF(asked_to_end), catch_request);
    catch_all(crashes, COUNT_OF(crashes), catch_crash);
}
