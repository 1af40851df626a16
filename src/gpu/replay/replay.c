// Both ends of the socket between warplint and the child that replays. A request carries a whole
// launch, so the child keeps nothing that a new one could not rebuild.
#include "gpu/replay/rig.h"

#include "process/interrupt.h"
#include "process/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 2,    // An answer may take this long,
    PATIENCE_LAUNCHES = 100, // plus this many times the original's launch,
    PATIENCE_CHECKS = 10,    // plus this many times its checks, which a busy host slows.
    OPENING_SECONDS = 120,
};

typedef enum ReplayAction { ACTION_CHECK, ACTION_TIME, ACTION_POWER } ReplayAction;

// On the socket it is followed by the launch's cubin, symbol and parameters.
typedef struct ReplayRequest {
    ReplayAction action;
    ReplayLaunch launch;
    size_t symbol_size;
} ReplayRequest;

struct Replay {
    ReplaySettings settings;
    RigNotes *notes; // shared with the child
    pid_t child;     // 0 while none is running
    int socket;
};

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t sent = send(socket, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        next += MAX(sent, 0);
        size -= MAX(sent, 0);
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    for (char *next = bytes; size;) {
        ssize_t got = recv(socket, next, size, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        next += MAX(got, 0);
        size -= MAX(got, 0);
    }
    return true;
}

static const char *receive_new(Arena *arena, int socket, size_t size)
{
    char *bytes = arena_allocate(arena, size + 1, 1, _Alignof(max_align_t));
    return receive_all(socket, bytes, size) ? bytes : NULL;
}

static ReplayResult perform(Rig *rig, Arena *arena, const ReplayRequest *request)
{
    Card *card = &rig->card;
    ReplayResult result = {REPLAY_RIGHT};
    RigLaunch loaded;
    if (rig_load(rig, arena, &request->launch, &loaded)) {
        if (request->action == ACTION_CHECK)
            result = rig_check(rig, &loaded);
        else if (request->action == ACTION_TIME)
            result.value = rig_time_us(rig, &loaded);
        else if (!rig_watts(rig, &loaded, &result.value, &result.reason))
            result.end = REPLAY_REFUSED;
    }
    if (card->failed) {
        // Only a fault spoils the context.
        card->failed = !driver_check(driver.cuCtxSynchronize(), "it faults", card->error);
        result = (ReplayResult){card->failed ? REPLAY_FAULTED : REPLAY_REFUSED, 0, *card->error};
    }
    return result;
}

static _Noreturn void serve(Replay *replay, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // What a kernel prints was printed by the program already.
    if (!freopen("/dev/null", "w", stdout))
        _exit(1);
    Rig rig = {.settings = &replay->settings, .notes = replay->notes};
    Error error = {0};
    ReplayResult result = {rig_open(&rig, &error) ? REPLAY_RIGHT : REPLAY_FAULTED};
    result.reason = error;
    ReplayRequest request;
    while (send_all(socket, &result, sizeof result) &&
           receive_all(socket, &request, sizeof request)) {
        Arena scratch = {0};
        ReplayLaunch *launch = &request.launch;
        if (!(launch->cubin.data = receive_new(&scratch, socket, launch->cubin.size)) ||
            !(launch->symbol = receive_new(&scratch, socket, request.symbol_size)) ||
            !(launch->parameters.data = receive_new(&scratch, socket, launch->parameters.size)))
            break;
        result = perform(&rig, &scratch, &request);
        arena_free(&scratch);
    }
    _exit(0);
}

void replay_rest(Replay *replay)
{
    if (!replay->child)
        return;
    kill(replay->child, SIGKILL);
    while (waitpid(replay->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(replay->socket);
    replay->child = 0;
}

static double patience(const Replay *replay)
{
    return PATIENCE_SECONDS + PATIENCE_CHECKS * replay->notes->check_seconds +
           PATIENCE_LAUNCHES * replay->notes->original_us / 1e6;
}

// Waits for the child's answer, and ends a child that faults or is late. While the child opens its
// rig, each test of poison has a shorter limit of its own, since that may hang the kernel.
static ReplayResult await(Replay *replay, double seconds)
{
    ReplayResult result = {REPLAY_HUNG};
    struct pollfd answer = {replay->socket, POLLIN};
    double start = process_clock(), testing_since = start;
    for (unsigned tests = 0; poll(&answer, 1, 50) <= 0;) {
        double now = process_clock();
        if (!replay->notes->testing || tests != replay->notes->tests)
            testing_since = now, tests = replay->notes->tests;
        if (now - start > seconds || now - testing_since > patience(replay) ||
            interrupt_has_come()) {
            error_record(&result.reason, EXIT_CANNOT,
                         interrupt_has_come() ? "it was interrupted" : "it hangs");
            replay_rest(replay);
            return result;
        }
    }
    if (!receive_all(replay->socket, &result, sizeof result)) {
        result.end = REPLAY_FAULTED;
        error_record(&result.reason, EXIT_CANNOT, "the process that ran it crashed");
    }
    if (result.end == REPLAY_FAULTED)
        replay_rest(replay);
    return result;
}

static bool start_child(Replay *replay, Error *error)
{
    ReplayResult result;
    do {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
            return error_set(error, "cannot make a socket: %s", strerror(errno));
        replay->notes->testing = false;
        fflush(NULL);
        pid_t child = fork();
        close(ends[child == 0 ? 0 : 1]);
        if (child == 0)
            serve(replay, ends[1]);
        if (child < 0) {
            close(ends[0]);
            return error_set(error, "cannot start a process: %s", strerror(errno));
        }
        replay->child = child;
        replay->socket = ends[0];
        result = await(replay, OPENING_SECONDS);
    } while (result.end != REPLAY_RIGHT && replay->notes->testing && !interrupt_has_come());
    if (result.end != REPLAY_RIGHT)
        *error = result.reason;
    return result.end == REPLAY_RIGHT;
}

Replay *replay_open(Arena *arena, const ReplaySettings *settings, Error *error)
{
    Replay *replay = ARENA_NEW(arena, Replay);
    replay->settings = *settings;
    replay->notes = mmap(NULL, sizeof *replay->notes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (replay->notes == MAP_FAILED) {
        error_record(error, EXIT_CANNOT, "cannot map memory: %s", strerror(errno));
        return NULL;
    }
    if (start_child(replay, error))
        return replay;
    replay_close(replay);
    return NULL;
}

void replay_close(Replay *replay)
{
    replay_rest(replay);
    munmap(replay->notes, sizeof *replay->notes);
}

static ReplayResult ask(Replay *replay, ReplayAction action, const ReplayLaunch *launch)
{
    ReplayResult failure = {REPLAY_FAULTED};
    if (!replay->child && !start_child(replay, &failure.reason))
        return failure;
    ReplayRequest request = {action, *launch, strlen(launch->symbol)};
    Bytes parts[] = {{(const char *)&request, sizeof request},
                     launch->cubin,
                     {launch->symbol, request.symbol_size},
                     launch->parameters};
    // If the child has gone, waiting for it says so.
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        send_all(replay->socket, parts[i].data, parts[i].size);
    return await(replay, patience(replay) * (action == ACTION_POWER ? 4 : 1));
}

ReplayResult replay_check(Replay *replay, const ReplayLaunch *launch)
{
    return ask(replay, ACTION_CHECK, launch);
}

ReplayResult replay_time(Replay *replay, const ReplayLaunch *launch)
{
    return ask(replay, ACTION_TIME, launch);
}

ReplayResult replay_power(Replay *replay, const ReplayLaunch *launch)
{
    return ask(replay, ACTION_POWER, launch);
}
