// Each test runs a task as the worker of a command of its own, and reads what that says on a pipe.
#include "testing.h"

#include "support/guardian.h"
#include "support/process.h"
#include "support/watchdog.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t front;
static int channel[2];
static char heard[256];

static void say(const char *text)
{
    (void)!write(channel[1], text, strlen(text));
}

// Yields the front's wait status, once all three processes have gone.
static int run_guarded(void (*task)(void), double time_limit)
{
    assert_int_equal(pipe(channel), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        Error error;
        front = setsid();
        signal(SIGTERM, SIG_DFL);
        if (watchdog_start(time_limit, 0, &error) && guardian_start(&error)) {
            task();
            _exit(EXIT_DONE);
        }
        say(error.message);
        _exit((int)error.code);
    }
    close(channel[1]);
    FILE *stream = fdopen(channel[0], "r");
    heard[fread(heard, 1, sizeof heard - 1, stream)] = 0;
    fclose(stream);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static bool kill_job_halfway(const void *context, Error *error)
{
    (void)context, (void)error;
    say("first half, ");
    kill(-front, SIGKILL);
    poll(NULL, 0, 300);
    say("second half");
    return true;
}

static void write_shielded(void)
{
    guardian_shield(kill_job_halfway, NULL, &(Error){0});
    pause();
}

TEST(a_shielded_task_is_finished_though_the_job_is_killed)
{
    assert_int_equal(run_guarded(write_shielded, 0), SIGKILL);
    assert_string_equal(heard, "first half, second half");
}

static void wrap_up_when_overdue(void)
{
    process_catch_interrupts();
    kill(front, SIGTERM);
    while (!watchdog_is_overdue())
        poll(NULL, 0, 10);
    Error error;
    if (!watchdog_check(&error))
        say(error.message);
}

TEST(a_late_step_is_first_asked_to_wrap_up)
{
    assert_int_equal(run_guarded(wrap_up_when_overdue, 0), 0);
    assert_string_equal(heard, "interrupted");
}

static void compute_for_ever(void)
{
    while (process_clock() > 0)
        continue;
}

TEST(a_step_that_goes_on_past_the_time_limit_is_ended)
{
    assert_int_equal(WEXITSTATUS(run_guarded(compute_for_ever, 0.5)), EXIT_PROGRAM);
    assert_contains(heard, "time limit of 0.5 s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shielded_task_is_finished_though_the_job_is_killed),
        cmocka_unit_test(a_late_step_is_first_asked_to_wrap_up),
        cmocka_unit_test(a_step_that_goes_on_past_the_time_limit_is_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
