// Drives the stand-in's core as a front for the driver API would: through its exported functions
// alone, and with no header of NVIDIA's.
#include "testing.h"

#include "process/status.h"
#include "standin/core/capture.h"
#include "standin/core/entry.h"
#include "standin/core/executable.h"
#include "standin/core/gpu.h"
#include "standin/core/launch.h"
#include "standin/core/memory.h"
#include "standin/core/module.h"
#include "standin/core/site.h"
#include "standin/core/submit.h"
#include "standin/core/transfer.h"
#include "standin/core/wait.h"
#include "support/temporary.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 32, FAULTY_GPU = 1 };

#define PTX_HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

// Two units that link. add(values, amount) adds `amount` and the variable `bias` to each value.
static const char bias_ptx[] = PTX_HEAD ".visible .global .u32 bias = 100;\n";
static const char add_ptx[] =
    PTX_HEAD ".extern .global .u32 bias;\n"
             ".visible .entry add(.param .u64 values, .param .u32 amount) {\n"
             "  .reg .u32 %r<5>; .reg .u64 %a<3>;\n"
             "  ld.param.u64 %a0, [values];\n"
             "  ld.param.u32 %r0, [amount];\n"
             "  ld.global.u32 %r1, [bias];\n"
             "  mov.u32 %r2, %tid.x;\n"
             "  mad.wide.u32 %a1, %r2, 4, %a0;\n"
             "  ld.global.u32 %r3, [%a1];\n"
             "  add.u32 %r3, %r3, %r0;\n"
             "  add.u32 %r3, %r3, %r1;\n"
             "  st.global.u32 [%a1], %r3;\n"
             "  ret;\n"
             "}\n";

static Arena arena;
static const char *folder;

#define assert_ok(call) assert_int_equal(call, STATUS_OK)

static const char *name_status(Status status)
{
    return status == STATUS_BAD_BLOCK ? "MY_BAD_BLOCK" : "MY_OTHER_CODE";
}

static int enter(void **state)
{
    (void)state;
    standin_enter("myCall_v2", __builtin_return_address(0), name_status);
    return standin_start();
}

static int leave(void **state)
{
    (void)state;
    standin_leave();
    return 0;
}

static GpuKernel *load_add(int gpu)
{
    Error error;
    GpuModule *module = standin_module_read((const void *[]){add_ptx, bias_ptx}, 2, &error);
    assert_non_null(module);
    return standin_module_kernel(module, gpu, "add", &error);
}

static void *allocate(int gpu)
{
    void *values;
    assert_ok(standin_memory_allocate(gpu, BUFFER_DEVICE, THREADS * sizeof(uint32_t), 0, &values));
    return values;
}

static Status launch(Stream *stream, GpuKernel *kernel, uint32_t threads, void *values,
                     uint32_t amount)
{
    Work work;
    Status status = standin_describe_launch(&(LaunchWork){kernel, {1, 1, 1}, {threads, 1, 1}},
                                            (void *[]){&values, &amount}, standin_site(), &work);
    return status ? status : standin_submit(stream, &work);
}

static void copy(int gpu, void *to, const void *from, size_t size)
{
    Work work;
    CopyWork line = {{.start = to}, {.start = (void *)from}, {size, 1, 1}, COPY_ANY_DIRECTION};
    assert_ok(standin_describe_copy(&line, &work));
    assert_ok(standin_submit_transfer(standin_stream_legacy(gpu), &work, true));
}

static uint32_t last_of(const uint32_t *values)
{
    uint32_t last = 0;
    copy(0, &last, &values[THREADS - 1], sizeof last);
    return last;
}

// This comes first, since a child has no GPU once its parent has used one.
TEST(a_process_leaves_a_profile_in_the_words_of_its_front)
{
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        enter(NULL);
        GpuKernel *add = load_add(0);
        Stream *stream = standin_stream_legacy(0);
        bool as_expected = launch(stream, add, THREADS, allocate(0), 1) == STATUS_OK &&
                           launch(stream, add, 2048, NULL, 1) == STATUS_BAD_BLOCK;
        leave(NULL);
        exit(!as_expected);
    }
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);

    ProcessRecords records = status_collect(&arena, folder);
    assert_int_equal(records.count, 1);
    assert_true(records.items[0].status.finished);
    assert_contains(records.items[0].status.remark, "did not run, and returned MY_BAD_BLOCK");
    Profile profile;
    assert_true(profile_load(&arena, records.items[0].profile_path, &profile, &(Error){0}));
    assert_int_equal(profile.kernels.count, 1);
    const EventLog *log = &profile.logs.items[0];
    assert_int_equal(log->events.count, 2);
    assert_int_equal(log->events.items[0].call.kind, EVENT_ALLOCATE);
    assert_int_equal(log->events.items[1].call.kind, EVENT_LAUNCH);
    assert_string_equal(log->sites.items[0].call, "myCall");
}

TEST(kernels_and_variables_are_found_by_name)
{
    GpuKernel *add = load_add(0);
    Error error;
    Buffer *bias;
    assert_ptr_equal(standin_module_kernel(add->module, 0, "add", &error), add);
    assert_null(standin_module_kernel(add->module, 0, "bias", &error));
    assert_int_equal(standin_module_variable(add->module, 0, "add", &bias), STATUS_NOT_FOUND);
    assert_ok(standin_module_variable(add->module, 0, "bias", &bias));

    uint32_t *values = allocate(0);
    assert_ok(launch(standin_stream_legacy(0), add, THREADS, values, 5));
    assert_int_equal(last_of(values), 105);
    copy(0, bias->bytes, &(uint32_t){1000}, sizeof(uint32_t));
    assert_ok(launch(standin_stream_legacy(0), add, THREADS, values, 5));
    assert_int_equal(last_of(values), 1110);
    assert_ok(standin_memory_free(values));
    assert_int_equal(standin_memory_free(values), STATUS_BAD_VALUE);
}

static void wait_at_gate(const HostWork *host, Status fault)
{
    (void)fault;
    sem_wait(host->argument);
}

TEST(work_waits_its_turn_across_streams)
{
    Stream *first = standin_stream_new(0, true, 0), *second = standin_stream_new(0, true, 0);
    Mark *before = standin_mark_new(0, true), *after = standin_mark_new(0, true);
    uint32_t *values = allocate(0);
    sem_t gate;
    sem_init(&gate, 0, 0);
    Work blocker = {WORK_HOST, standin_site(), .host = {wait_at_gate, .argument = &gate}};
    assert_ok(standin_submit(first, &blocker));
    assert_ok(standin_submit_mark(first, before, false));
    assert_ok(standin_submit_follow(second, before, false));
    assert_ok(launch(second, load_add(0), THREADS, values, 1));
    assert_ok(standin_submit_mark(second, after, false));
    assert_int_equal(standin_wait_for_stream(second, true), STATUS_NOT_READY);
    assert_int_equal(last_of(values), 0);

    sem_post(&gate);
    assert_ok(standin_wait_for_mark(after, false));
    assert_int_equal(last_of(values), 101);
    float milliseconds = 0;
    assert_ok(standin_time_between(before, after, &milliseconds));
    assert_true(milliseconds > 0);
}

TEST(a_captured_graph_runs_each_time_it_is_launched)
{
    Stream *stream = standin_stream_new(0, false, 0);
    uint32_t *values = allocate(0);
    Graph *graph, *executable;
    assert_ok(standin_capture_begin(stream, CAPTURE_GLOBAL));
    assert_ok(launch(stream, load_add(0), THREADS, values, 1));
    assert_ok(standin_capture_end(stream, &graph));
    assert_int_equal(last_of(values), 0);
    assert_ok(standin_executable_new(graph, 0, &executable));
    assert_ok(standin_executable_launch(executable, stream));
    assert_ok(standin_executable_launch(executable, stream));
    assert_int_equal(last_of(values), 202);
}

#define RUNTIME(name, ...) ((int (*)(__VA_ARGS__))dlsym(runtime, name))

TEST(the_runtime_front_shares_memory_streams_and_faults)
{
    enum { ILLEGAL_ADDRESS = 700 };
    void *runtime = dlopen(RUNTIME_LIBRARY, RTLD_NOW);
    assert_non_null(runtime);
    void *values, *handle;
    assert_int_equal(RUNTIME("cudaMalloc", void **, size_t)(&values, THREADS * sizeof(int)), 0);
    assert_int_equal(RUNTIME("cudaStreamCreate", void **)(&handle), 0);
    assert_ok(launch(standin_object_find(handle, OBJECT_STREAM), load_add(0), THREADS, values, 7));
    assert_int_equal(last_of(values), 107);

    // The launch succeeds, and the fault stays with its GPU.
    assert_ok(launch(standin_stream_legacy(FAULTY_GPU), load_add(FAULTY_GPU), THREADS, NULL, 0));
    assert_int_equal(standin_wait_for_gpu(FAULTY_GPU), STATUS_ILLEGAL_ADDRESS);
    assert_int_equal(RUNTIME("cudaDeviceSynchronize", void)(), 0);
    assert_int_equal(RUNTIME("cudaSetDevice", int)(FAULTY_GPU), 0);
    assert_int_equal(RUNTIME("cudaDeviceSynchronize", void)(), ILLEGAL_ADDRESS);
}

#define IN_CORE(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    folder = folder_make_temporary(&arena, &(Error){0});
    setenv("WARPLINT_FOLDER", folder, true);
    setenv("WARPLINT_GPUS", "2", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_leaves_a_profile_in_the_words_of_its_front),
        IN_CORE(kernels_and_variables_are_found_by_name),
        IN_CORE(work_waits_its_turn_across_streams),
        IN_CORE(a_captured_graph_runs_each_time_it_is_launched),
        IN_CORE(the_runtime_front_shares_memory_streams_and_faults),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}
