// Starts, watches and stops child processes. They are started with posix_spawn and watched by
// polling, which needs no SIGCHLD handler. They stay in our process group, so that a user's program
// keeps the terminal. A child's descendants are therefore found through /proc when they have to be
// stopped.
#include "process/child.h"

#include "process/descendants.h"
#include "process/interrupt.h"
#include "process/lookup.h"
#include "process/process.h"
#include "process/watchdog.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CAPTURE_LIMIT = 256 << 20, GRACE_SECONDS = 5, TICKS_PER_SECOND = 10 };

typedef struct CapturedOutput {
    int pipe; // -1 if inherited or at its end
    Text text;
} CapturedOutput;

typedef struct Child {
    const ProcessRequest *request;
    ProcessResult *result;
    pid_t id;   // 0 when the slot is free
    int ending; // a descriptor that wakes us when the child ends, or -1
    // Our descendants from before this child, such as the `tee` of a shell's `2> >(tee log)`.
    ProcessIds spared;
    CapturedOutput captures[2];
    double started, ticked, stopped; // by process_clock; `stopped` is 0 until we stop it
} Child;

static atomic_bool tool_was_late;

bool process_tool_was_late(void)
{
    return tool_was_late;
}

static bool is_interrupted(const ProcessRequest *request)
{
    return interrupt_count() && !request->uninterrupted;
}

const char *process_describe(Arena *arena, const ProcessResult *result)
{
    switch (result->end) {
    case PROCESS_EXITED: return arena_format(arena, "exited with status %d", result->status);
    case PROCESS_CRASHED:
        return arena_format(arena, "crashed (%s)", strsignal(result->status - 128));
    case PROCESS_TIMED_OUT: return "ran past the time limit";
    case PROCESS_INTERRUPTED: return "was interrupted";
    default: return "was stopped";
    }
}

// Signals a child and all that it started. Yields whether any of them was left.
static bool signal_child(const Child *child, int number)
{
    if (child->request->sweep)
        return descendants_signal(getpid(), &child->spared, number);
    descendants_signal(child->id, &child->spared, number);
    return kill(child->id, number) == 0;
}

// Ends all that a child left running. As a subreaper we have adopted its orphans, and they too get
// time to save their work.
static void sweep(const Child *child)
{
    double start = process_clock();
    for (int number = child->stopped ? 0 : SIGTERM; signal_child(child, number);) {
        double waited = process_clock() - start;
        if (waited > 2 * GRACE_SECONDS) // not ours to signal, or stuck in the kernel
            break;
        number = waited > GRACE_SECONDS || interrupt_count() > 1 ? SIGKILL : 0;
        watchdog_begin_step();
        poll(NULL, 0, 20);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ;
}

static char **null_ended(Arena *arena, const Strings *strings)
{
    char **list = ARENA_ARRAY(arena, char *, strings->count + 1);
    for (size_t i = 0; i < strings->count; i++)
        list[i] = (char *)strings->items[i];
    return list;
}

// Whether one of the changes, from index `from` on, sets or removes this variable.
static bool is_changed(const char *variable, const Strings *changes, size_t from)
{
    size_t length = strcspn(variable, "=");
    for (size_t i = from; i < changes->count; i++)
        if (strcspn(changes->items[i], "=") == length &&
            !strncmp(changes->items[i], variable, length))
            return true;
    return false;
}

static char **changed_environment(Arena *arena, const Strings *changes)
{
    Strings variables = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_changed(*variable, changes, 0))
            ARRAY_PUSH(arena, &variables, *variable);
    for (size_t i = 0; i < changes->count; i++)
        if (strchr(changes->items[i], '=') && !is_changed(changes->items[i], changes, i + 1))
            ARRAY_PUSH(arena, &variables, changes->items[i]);
    return null_ended(arena, &variables);
}

// Yields 0 or an errno value. `outputs` are the child's standard output and error, or -1 for ours.
static int spawn(Arena *arena, Child *child, const char *program, const int outputs[2])
{
    const ProcessRequest *request = child->request;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 2; i++)
        if (outputs[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, outputs[i], STDOUT_FILENO + i);
    if (!request->inherit_input)
        posix_spawn_file_actions_addopen(
            &actions, STDIN_FILENO, request->input ? request->input : "/dev/null", O_RDONLY, 0);
    if (request->folder) {
        posix_spawn_file_actions_addchdir_np(&actions, request->folder);
        program = path_join(arena, path_absolute(arena, "."), program);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawn(&child->id, program, &actions, &attributes,
                            null_ended(arena, &request->arguments),
                            changed_environment(arena, &request->environment));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static void close_capture(CapturedOutput *capture)
{
    if (capture->pipe >= 0)
        close(capture->pipe);
    capture->pipe = -1;
}

static bool start(Arena *arena, Child *child, Error *error)
{
    const ProcessRequest *request = child->request;
    assert(request->arguments.count);
    const char *name = request->arguments.items[0];
    const char *program = strchr(name, '/') ? name : lookup_program(arena, name);
    if (!program)
        return error_set(error, "cannot run %s: it is not on PATH", name);
    if (request->sweep) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        child->spared = descendants_of(arena, getpid(), &(ProcessIds){0});
    }

    int cause = 0, outputs[2];
    for (int i = 0; i < 2; i++) {
        int ends[2] = {-1, -1};
        if (!(i ? request->inherit_errors : request->inherit_output) &&
            (pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0))
            cause = errno;
        child->captures[i] = (CapturedOutput){ends[0], {arena}};
        outputs[i] = ends[1];
    }
    if (!cause)
        cause = spawn(arena, child, program, outputs);
    for (int i = 0; i < 2; i++) {
        if (outputs[i] >= 0)
            close(outputs[i]);
        if (cause)
            close_capture(&child->captures[i]);
    }
    child->started = child->ticked = process_clock();
    if (cause)
        child->id = 0;
    child->ending = cause ? -1 : (int)syscall(SYS_pidfd_open, child->id, 0);
    return !cause || error_set(error, "cannot run %s: %s", name, strerror(cause));
}

// Reads what is waiting, but at most a full pipe's worth, so that a flood of output cannot hold off
// the time limit.
static void drain(CapturedOutput *capture)
{
    char bytes[16384];
    for (int round = 0; round < 64 && capture->pipe >= 0; round++) {
        ssize_t size = read(capture->pipe, bytes, sizeof bytes);
        if (size == 0)
            close_capture(capture);
        else if (size < 0 && errno != EINTR)
            break;
        else if (size > 0 && capture->text.size < CAPTURE_LIMIT)
            text_add_bytes(&capture->text, bytes, (size_t)size);
    }
}

static void stop(Child *child, ProcessEnd why)
{
    if (child->stopped)
        return;
    child->stopped = process_clock();
    child->result->end = why;
    signal_child(child, SIGTERM);
}

static void linger(Child *child)
{
    const ProcessRequest *request = child->request;
    double start = process_clock();
    for (bool waits = true; waits && !interrupt_count();) {
        Arena scratch = {0};
        ProcessIds left = descendants_of(&scratch, getpid(), &child->spared);
        waits = request->linger(request->context, &left, process_clock() - start);
        arena_free(&scratch);
        drain(&child->captures[0]);
        drain(&child->captures[1]);
        watchdog_begin_step();
        poll(NULL, 0, waits ? 20 : 0);
    }
}

static void finish(Child *child, int status)
{
    ProcessResult *result = child->result;
    result->seconds = process_clock() - child->started;
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    // On Ctrl-C the terminal may have signalled the child before we could.
    if (!child->stopped && is_interrupted(child->request))
        result->end = PROCESS_INTERRUPTED;
    else if (!child->stopped)
        result->end = WIFSIGNALED(status) ? PROCESS_CRASHED : PROCESS_EXITED;
    child->id = 0;
    if (child->ending >= 0)
        close(child->ending);
    if (child->request->linger && !child->stopped)
        linger(child);
    if (child->request->sweep)
        sweep(child);
    for (int i = 0; i < 2; i++) {
        drain(&child->captures[i]);
        close_capture(&child->captures[i]);
    }
    result->output = text_string(&child->captures[0].text);
    result->errors = text_string(&child->captures[1].text);
}

// One round of care for a running child: reads its output, and finishes or stops it if that is due.
static void tend(Child *child)
{
    const ProcessRequest *request = child->request;
    drain(&child->captures[0]);
    drain(&child->captures[1]);
    // A host program that ignores SIGCHLD, or reaps every child, takes the status from us. It then
    // reads as success, and the caller learns of a failure from the missing output.
    int status = 0;
    pid_t ended = waitpid(child->id, &status, WNOHANG);
    double now = process_clock(), seconds = now - child->started;
    if (ended > 0 || (ended < 0 && errno == ECHILD)) {
        finish(child, status);
    } else if (child->stopped) {
        if (now - child->stopped > GRACE_SECONDS || interrupt_count() > 1)
            signal_child(child, SIGKILL);
    } else if (is_interrupted(request)) {
        stop(child, PROCESS_INTERRUPTED);
    } else if (request->time_limit > 0 && seconds > request->time_limit) {
        stop(child, PROCESS_TIMED_OUT);
    } else if (!request->time_limit && watchdog_tool_limit() && seconds > watchdog_tool_limit()) {
        tool_was_late = true;
        stop(child, PROCESS_TIMED_OUT);
    } else if (request->tick && now - child->ticked >= 1.0 / TICKS_PER_SECOND) {
        child->ticked = now;
        if (!request->tick(request->context, seconds))
            stop(child, PROCESS_STOPPED);
    }
}

// Sleeps until there is output or a child ends, or for a small share of the youngest child's age.
static void await(const Child *children, size_t count, struct pollfd *files)
{
    double age = 1;
    size_t watched = 0;
    for (const Child *child = children; child < children + count; child++) {
        if (!child->id)
            continue;
        age = MIN(age, process_clock() - child->started);
        files[watched++] = (struct pollfd){child->ending, POLLIN};
        for (int i = 0; i < 2; i++)
            if (child->captures[i].pipe >= 0)
                files[watched++] = (struct pollfd){child->captures[i].pipe, POLLIN};
    }
    poll(files, watched, 1 + (int)(20 * age));
}

bool process_run_all(Arena *arena, const ProcessRequest *requests, ProcessResult *results,
                     size_t count, size_t jobs, Error *error)
{
    jobs = MAX(MIN(jobs, count), 1);
    Child *children = ARENA_ARRAY(arena, Child, jobs);
    struct pollfd *files = ARENA_ARRAY(arena, struct pollfd, 3 * jobs);
    for (size_t i = 0; i < count; i++) // the result of one that is never started
        results[i] = (ProcessResult){PROCESS_INTERRUPTED, 128 + SIGINT, "", ""};
    bool fine = true;
    for (size_t next = 0;; await(children, jobs, files)) {
        bool busy = false;
        for (Child *child = children; child < children + jobs; child++) {
            if (child->id && !fine)
                stop(child, PROCESS_STOPPED);
            if (child->id)
                tend(child);
            if (!child->id && next < count && fine && !is_interrupted(&requests[next])) {
                *child = (Child){&requests[next], &results[next]};
                next++;
                fine = start(arena, child, error);
            }
            busy |= child->id != 0;
        }
        if (next)
            watchdog_begin_step();
        if (!busy)
            return fine;
    }
}

bool process_run(Arena *arena, const ProcessRequest *request, ProcessResult *result, Error *error)
{
    return process_run_all(arena, request, result, 1, 1, error);
}
