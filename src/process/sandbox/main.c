// The supervisor of a sandbox (sandbox.h), a program of its own:
//
//     warplint-sandbox FOLDER OWN_FOLDER... -- COMMAND...
//
// It starts the command, serves its system calls, and ends as that does. It uses ptrace because
// that reaches static programs, and needs neither privileges nor user namespaces.
#include "process/descendants.h"
#include "process/process.h"
#include "process/sandbox.h"
#include "process/sandbox/calls.h"
#include "process/sandbox/confine.h"
#include "process/sandbox/supervise.h"
#include "support/file.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5 };

static int command_status;

static _Noreturn void fail(const FileView *view, const Error *error)
{
    view_report(view, error);
    _exit(EXIT_CANNOT);
}

// In the child: confines itself and runs the command. The pipe `go` yields a byte once it is
// traced.
static _Noreturn void become(const FileView *view, char **command, int go)
{
    Error error;
    if (read(go, &(char){0}, 1) != 1)
        _exit(EXIT_CANNOT);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // the kernel would write a core unseen
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (confine_writes(view, &error) && calls_install_filter(&error)) {
        execvp(*command, command);
        error_record(&error, EXIT_CANNOT, "cannot run %s: %s", *command, strerror(errno));
    }
    fail(view, &error);
}

// Signals are meant for the program, which may still need the supervisor while it ends.
static void block_signals(sigset_t *before)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM);
    sigprocmask(SIG_SETMASK, &signals, before);
}

static pid_t start(FileView *view, char **command)
{
    Error error;
    sigset_t before;
    block_signals(&before);
    confine_descriptors(view);
    int go[2];
    pid_t child = pipe2(go, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        close(go[1]);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(view, command, go[0]);
    }
    if (child < 0)
        error_record(&error, EXIT_CANNOT, "cannot start a process: %s", strerror(errno));
    if (child < 0 || !supervise_seize(child, &error))
        fail(view, &error);
    (void)!write(go[1], "", 1);
    return child;
}

static void end(int number)
{
    (void)number;
    process_end_as(command_status); // NOLINT(bugprone-signal-handler): it makes only system calls
}

int main(int count, char **words)
{
    static FileView view;
    int split = 2;
    for (; split < count && !text_equal(words[split], "--"); split++)
        ARRAY_PUSH(&view.arena, &view.own_folders, words[split]);
    if (split + 1 >= count) {
        fputs("warplint-sandbox: only warplint runs this\n", stderr);
        return EXIT_CANNOT;
    }
    view.folder = words[1];
    view.tree = path_join(&view.arena, view.folder, SANDBOX_FILES);
    view.failure_file =
        open(path_join(&view.arena, view.folder, SANDBOX_FAILURE), O_RDWR | O_CLOEXEC);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    command_status = supervise_until(&view, start(&view, words + split + 1));

    // What the command left running gets time to save its work.
    descendants_signal(getpid(), &(ProcessIds){0}, SIGTERM);
    signal(SIGALRM, end);
    alarm(GRACE_SECONDS);
    supervise_until(&view, 0);
    process_end_as(command_status);
}
