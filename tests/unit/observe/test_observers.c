// Adds an observer as a newcomer would, and checks what it is told and where its results end up.
#include "testing.h"

#include "analysis/session.h"
#include "device/device_file.h"
#include "support/file.h"
#include "support/temporary.h"
#include "support/text.h"

// Each thread waits at a barrier, and then stores its index in `out`.
static const char kernel_text[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry fill(.param .u64 out)\n"
    "{\n.reg .b32 %r<5>;\n.reg .b64 %d<4>;\n"
    "ld.param.u64 %d1, [out];\n"
    "mov.u32 %r1, %ctaid.x;\nmov.u32 %r2, %ntid.x;\nmov.u32 %r3, %tid.x;\n"
    "mad.lo.u32 %r4, %r1, %r2, %r3;\nmul.wide.u32 %d2, %r4, 4;\nadd.u64 %d3, %d1, %d2;\n"
    "bar.sync 0;\nst.global.u32 [%d3], %r4;\n"
    "ret;\n}\n";

enum { BARRIER = 7, STORE = 8, BLOCKS = 512, WARPS = 4, THREADS = WARPS * WARP_SIZE };

// ---- The observer. It declines with --fast, and fails any launch of three blocks.

static Text told; // the host's events, in order

static void *create(const SessionSettings *settings)
{
    text_add(&told, settings->fast ? "declined " : "create ");
    return settings->fast ? NULL : &told;
}

static void destroy(void *state)
{
    text_add(state, "destroy");
}

static void allocate(void *state, const Buffer *buffer)
{
    text_addf(state, "allocate:%u ", buffer->id);
}

static void release(void *state, const Buffer *buffer)
{
    text_addf(state, "release:%u ", buffer->id);
}

static void copy(void *state, const HostWrite *write)
{
    text_addf(state, "copy:%u ", (unsigned)range_size(write->to.range));
}

static void set(void *state, const HostWrite *write)
{
    text_addf(state, "set:%u ", (unsigned)range_size(write->to.range));
}

// What it keeps about a launch, and about each block that is running.
typedef struct TrialLaunch {
    const ObservedLaunch *observed;
    atomic_uint blocks_ended;
} TrialLaunch;

typedef struct TrialBlock {
    WorkerObservations *observations;
    unsigned arrivals;
} TrialBlock;

static void count_lanes(void *state, const ExecAccess *access)
{
    const TrialBlock *block = state;
    observations_add(block->observations, access->instruction, "lanes",
                     __builtin_popcount(access->pattern->mask));
}

static void count_arrival(void *state, const ExecBarrierArrival *arrival)
{
    TrialBlock *block = state;
    block->arrivals += arrival->instruction == BARRIER;
}

static ExecWatch begin_block(void *context, const ExecBlock *begun)
{
    const TrialLaunch *launch = context;
    TrialBlock *block = begun->room;
    block->observations = &launch->observed->observations[begun->worker];
    return (ExecWatch){.state = block};
}

static void end_block(void *context, const ExecBlock *ended, const uint64_t *work, unsigned warps)
{
    (void)work, (void)warps;
    TrialLaunch *launch = context;
    const TrialBlock *block = ended->room;
    observations_add(block->observations, BARRIER, "arrivals", block->arrivals);
    launch->blocks_ended++;
}

static ExecObserver begin_launch(void *state, ObservedLaunch *observed)
{
    text_addf(state, "begin:%s:%u.%u%s ", observed->kernel, observed->session.gpu,
              observed->session.number, observed->is_analysed ? "" : ":left-out");
    TrialLaunch *launch = ARENA_NEW(&observed->arena, TrialLaunch);
    launch->observed = observed;
    return (ExecObserver){launch,
                          begin_block,
                          end_block,
                          .access = count_lanes,
                          .barrier_arrive = count_arrival,
                          .block_bytes = sizeof(TrialBlock)};
}

static bool end_launch(void *state, ObservedLaunch *launch, Error *error)
{
    text_add(state, launch->result->status == EXEC_DONE ? "end " : "end:failed ");
    const TrialLaunch *own = launch->context;
    assert_int_equal(own->blocks_ended, launch->result->blocks_done);
    observations_add(launch->observations, STORE, "launches", 1);
    return launch->exec->grid.x != 3 || error_set(error, "three is too many");
}

static void launch_call(void *state, const HostLaunch *launch)
{
    text_addf(state, "call:%u ", launch->grid.x);
}

static void finish(void *state)
{
    text_add(state, "finish ");
}

static const Observer trial_observer = {
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .set = set,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
    .launch_call = launch_call,
    .finish = finish,
};

// The linker takes this list in place of the one in observe/list.c.
extern const Observer counting_observer, dataflow_observer;
const Observer *const observer_list[] = {&(const Observer){0}, &trial_observer, &counting_observer,
                                         &dataflow_observer, NULL};

// ---- The tests

static Arena arena;
static Error error;
static Memory *memory;
static Buffer *out;

static Session *open_session(SessionSettings settings)
{
    told = (Text){&arena};
    settings.device = device_load(&arena, "h100", &error);
    settings.memory = memory = memory_create();
    out = memory_allocate(memory, sizeof(uint32_t) * BLOCKS * THREADS, BUFFER_DEVICE);
    return session_create(&settings);
}

static int clean_up(void **state)
{
    (void)state;
    memory_destroy(memory);
    arena_free(&arena);
    return 0;
}

static SessionKernel *load(Session *session)
{
    DeviceCode code = {.ptx = kernel_text, .ptx_architecture = 90};
    return session_kernel(session_load(session, &code, 1, &error), "fill", &error);
}

static bool run(Session *session, SessionKernel *kernel, uint32_t blocks, SessionLaunch launch)
{
    launch.exec.grid = (Dim3){blocks, 1, 1};
    launch.exec.block = (Dim3){THREADS, 1, 1};
    launch.exec.parameters = &out->address;
    SessionResult result;
    return session_launch(session, kernel, &launch, &result, &error);
}

static Profile profile_and_close(Session *session)
{
    Profile profile;
    session_profile(session, &arena, false, &profile);
    session_destroy(session);
    return profile;
}

static double observation_of(const Profile *profile, uint32_t instruction, const char *name)
{
    return profile_observation(profile_site(profile->kernels.items->groups.items, instruction),
                               name);
}

TEST(a_programs_events_reach_one_instance_from_every_session)
{
    EventLog log = {0};
    Session *first = open_session((SessionSettings){.log = &log, .log_arena = &arena});
    Session *other = session_create_beside(first, 1), *further = session_create_beside(first, 0);
    Observers *observers = session_observers(other);
    DataEnd start = {out, {out->address, out->address + 8}};
    Call launch = {EVENT_LAUNCH};

    announce_allocation(observers, out);
    announce_set(observers, &(HostWrite){&(Call){EVENT_SET}, .to = start, .dense = true});
    assert_true(run(other, load(other), 1, (SessionLaunch){.call = &launch}));
    announce_launch_call(observers, &(HostLaunch){&launch, {1, 1, 1}});
    assert_true(run(further, load(further), 2, (SessionLaunch){.call = &launch}));
    announce_launch_call(observers, &(HostLaunch){&launch, {2, 1, 1}});
    announce_release(observers, out);
    announce_finish(observers);
    session_destroy(further);
    session_destroy(other);
    session_destroy(first);

    assert_string_equal(text_string(&told), "create allocate:0 set:8 begin:fill:1.0 end call:1 "
                                            "begin:fill:0.1 end call:2 release:0 finish destroy");
    // The dataflow saw the same events: nothing read what the memset or either launch wrote.
    assert_int_equal(log.events.items[0].verdicts[VERDICT_UNUSED], 1);
    assert_int_equal(log.events.items[1].verdicts[VERDICT_UNUSED], 2);
}

TEST(an_observer_that_cannot_repeat_a_launch_has_them_all_run)
{
    EventLog log = {0};
    Session *session =
        open_session((SessionSettings){.reuses = true, .log = &log, .log_arena = &arena});
    SessionKernel *kernel = load(session);
    Call launch = {EVENT_LAUNCH};
    for (int i = 0; i < 7; i++)
        assert_true(run(session, kernel, 1, (SessionLaunch){.call = &launch}));
    Profile profile = profile_and_close(session);
    assert_int_equal(observation_of(&profile, STORE, "lanes"), 7 * THREADS);
}

TEST(an_observer_that_declines_is_told_nothing)
{
    Session *session = open_session((SessionSettings){.fast = true});
    announce_filled(session_observers(session), out, true);
    assert_true(run(session, load(session), 3, (SessionLaunch){0}));
    Profile profile = profile_and_close(session);
    assert_string_equal(text_string(&told), "declined ");
    assert_int_equal(observation_of(&profile, STORE, "lanes"), 0);
}

TEST(a_kernel_that_is_left_out_is_seen_but_not_recorded)
{
    Session *session = open_session((SessionSettings){.kernel_pattern = "other"});
    announce_filled(session_observers(session), out, false);
    assert_true(run(session, load(session), 1, (SessionLaunch){0}));
    assert_int_equal(profile_and_close(session).kernels.count, 0);
    assert_string_equal(text_string(&told),
                        "create allocate:0 copy:262144 begin:fill:0.0:left-out end destroy");
}

TEST(an_observer_can_fail_a_launch_and_is_told_of_one_that_fails)
{
    Session *session = open_session((SessionSettings){.jobs = 1});
    SessionKernel *kernel = load(session);
    assert_false(run(session, kernel, 3, (SessionLaunch){0}));
    assert_string_equal(error.message, "three is too many");
    assert_false(run(session, kernel, BLOCKS + 1, (SessionLaunch){0}));
    assert_contains(error.message, "in fill");
    session_destroy(session);
    assert_contains(text_string(&told), "end:failed destroy");
}

TEST(observations_are_summed_over_workers_launches_and_processes)
{
    Session *session = open_session((SessionSettings){.jobs = 3});
    SessionKernel *kernel = load(session);
    for (int launch = 0; launch < 2; launch++)
        assert_true(run(session, kernel, BLOCKS, (SessionLaunch){0}));
    Profile profile = profile_and_close(session), loaded;
    assert_int_equal(observation_of(&profile, STORE, "lanes"), 2 * BLOCKS * THREADS);
    assert_int_equal(observation_of(&profile, STORE, "launches"), 2);
    assert_int_equal(observation_of(&profile, BARRIER, "arrivals"), 2 * BLOCKS * WARPS);
    assert_int_equal(observation_of(&profile, BARRIER, "lanes"), 0);

    const char *folder = folder_make_temporary(&arena, &error);
    const char *path = path_join(&arena, folder, "profile");
    assert_true(profile_save(&profile, path, &error));
    assert_true(profile_load(&arena, path, &loaded, &error));
    folder_remove(folder);
    profile_merge(&arena, &loaded, &profile);
    assert_int_equal(observation_of(&loaded, STORE, "lanes"), 4 * BLOCKS * THREADS);
    assert_int_equal(observation_of(&loaded, STORE, "launches"), 4);
}

TEST(observations_of_a_sample_are_scaled_to_the_whole)
{
    Session *session = open_session((SessionSettings){0});
    const uint64_t chosen[] = {0, 7};
    assert_true(run(session, load(session), BLOCKS,
                    (SessionLaunch){{.blocks = chosen, .block_count = 2}, .repeats = 5}));
    Profile profile = profile_and_close(session);
    assert_int_equal(observation_of(&profile, STORE, "lanes"), 5 * BLOCKS * THREADS);
}

#define CLEAN_TEST(name) cmocka_unit_test_teardown(name, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(a_programs_events_reach_one_instance_from_every_session),
        CLEAN_TEST(an_observer_that_cannot_repeat_a_launch_has_them_all_run),
        CLEAN_TEST(an_observer_that_declines_is_told_nothing),
        CLEAN_TEST(a_kernel_that_is_left_out_is_seen_but_not_recorded),
        CLEAN_TEST(an_observer_can_fail_a_launch_and_is_told_of_one_that_fails),
        CLEAN_TEST(observations_are_summed_over_workers_launches_and_processes),
        CLEAN_TEST(observations_of_a_sample_are_scaled_to_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
