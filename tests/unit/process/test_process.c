#include "testing.h"

#include "process/child.h"
#include "process/interrupt.h"
#include "process/lookup.h"
#include "support/text.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static Arena arena;

static ProcessRequest shell(const char *script)
{
    ProcessRequest request = {0};
    ARRAY_PUSH(&arena, &request.arguments, "sh");
    ARRAY_PUSH(&arena, &request.arguments, "-c");
    ARRAY_PUSH(&arena, &request.arguments, script);
    return request;
}

static ProcessResult run(ProcessRequest request)
{
    ProcessResult result;
    Error error;
    assert_true(process_run(&arena, &request, &result, &error));
    return result;
}

TEST(captures_both_streams_and_the_status)
{
    ProcessResult result = run(shell("head -c 300000 /dev/zero | tr '\\0' a; echo b >&2; exit 7"));
    assert_int_equal(strlen(result.output), 300000);
    assert_string_equal(result.errors, "b\n");
    assert_string_equal(process_describe(&arena, &result), "exited with status 7");
}

TEST(passes_arguments_environment_and_folder_untouched)
{
    setenv("DROPPED", "here", 1);
    ProcessRequest request = shell("printf '%s|%s|%s|%s' \"$0\" \"$SET\" \"$DROPPED\" \"$PWD\"");
    ARRAY_PUSH(&arena, &request.arguments, "a $b; 'c'");
    request.environment = text_split(&arena, "SET=early,SET=late,DROPPED", ',');
    request.folder = "/";
    assert_string_equal(run(request).output, "a $b; 'c'|late||/");
}

TEST(tells_a_crash_from_an_exit)
{
    ProcessResult result = run(shell("kill -KILL $$"));
    assert_int_equal(result.end, PROCESS_CRASHED);
    assert_int_equal(result.status, 128 + SIGKILL);
}

static void assert_orphan_is_ended(const char *command)
{
    ProcessRequest request = shell(arena_format(&arena, "(%s & echo $!); sleep 600", command));
    request.time_limit = 1;
    request.sweep = true;
    ProcessResult result = run(request);
    assert_int_equal(result.end, PROCESS_TIMED_OUT);
    pid_t orphan = (pid_t)strtol(result.output, NULL, 10);
    assert_true(orphan > 1);
    assert_int_not_equal(kill(orphan, 0), 0);
}

static void *sleep_on(void *argument)
{
    sleep(600);
    return argument;
}

static _Noreturn void outlive_first_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_on, NULL);
    pthread_exit(NULL);
}

TEST(a_time_limit_ends_even_an_orphan)
{
    assert_orphan_is_ended("sleep 600");
    assert_orphan_is_ended(arena_format(&arena, "/proc/%d/exe outlive", getpid()));
}

static bool stop_at_third(void *context, double seconds)
{
    (void)seconds;
    return ++*(int *)context < 3;
}

TEST(a_callback_can_stop_the_child)
{
    int ticks = 0;
    ProcessRequest request = shell("exec sleep 600");
    request.tick = stop_at_third;
    request.context = &ticks;
    assert_int_equal(run(request).end, PROCESS_STOPPED);
    assert_int_equal(ticks, 3);
}

TEST(several_at_once_keep_their_order)
{
    ProcessRequest requests[7];
    ProcessResult results[COUNT_OF(requests)];
    Error error;
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        requests[i] = shell(arena_format(&arena, "exit %zu", i));
    assert_true(process_run_all(&arena, requests, results, COUNT_OF(requests), 3, &error));
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_int_equal(results[i].status, i);
}

TEST(a_missing_program_is_named)
{
    ProcessRequest request = {text_split(&arena, "warplint-has-no-such-tool", ' ')};
    ProcessResult result;
    Error error;
    assert_false(process_run(&arena, &request, &result, &error));
    assert_contains(error.message, "warplint-has-no-such-tool: it is not on PATH");
    assert_null(lookup_program(&arena, "/"));
}

TEST(a_status_is_kept_though_our_parent_ignored_its_children)
{
    signal(SIGCHLD, SIG_IGN);
    interrupt_catch();
    assert_int_equal(run(shell("exit 7")).status, 7);
}

int main(int count, char **arguments)
{
    if (count > 1 && text_equal(arguments[1], "outlive"))
        outlive_first_thread();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captures_both_streams_and_the_status),
        cmocka_unit_test(passes_arguments_environment_and_folder_untouched),
        cmocka_unit_test(tells_a_crash_from_an_exit),
        cmocka_unit_test(a_time_limit_ends_even_an_orphan),
        cmocka_unit_test(a_callback_can_stop_the_child),
        cmocka_unit_test(several_at_once_keep_their_order),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(a_status_is_kept_though_our_parent_ignored_its_children),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
