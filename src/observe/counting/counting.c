// The counting observer. Each session has a recorder, and with it a model of L2, made on first use.
// What the host writes goes into the L2 of the first session of its GPU.
#include "observe/counting/counting.h"

#include "observe/observer.h"

#include <assert.h>

typedef struct CountedSession {
    SessionId id;
    Recorder *recorder;
    bool is_running; // a launch, whose workers are using the recorder
} CountedSession;

typedef struct CountingObserver {
    Arena arena;
    const SessionSettings *settings;
    ARRAY(CountedSession) sessions;
} CountingObserver;

static void *create(const SessionSettings *settings)
{
    Arena arena = {0};
    CountingObserver *observer = ARENA_NEW(&arena, CountingObserver);
    *observer = (CountingObserver){arena, settings};
    return observer;
}

static void destroy(void *state)
{
    CountingObserver *observer = state;
    ARRAY_EACH (session, &observer->sessions)
        recorder_destroy(session->recorder);
    arena_free(&observer->arena);
}

static CountedSession *find_session(CountingObserver *observer, SessionId id)
{
    ARRAY_EACH (session, &observer->sessions)
        if (session_id_equal(session->id, id))
            return session;
    Recorder *recorder = recorder_create(observer->settings->device, observer->settings->jobs);
    return ARRAY_PUSH(&observer->arena, &observer->sessions, (CountedSession){id, recorder});
}

static void note_write(void *state, const HostWrite *write)
{
    CountingObserver *observer = state;
    const DataEnd *to = &write->to;
    if (!write->stays_in_l2 || !to->buffer || observer->settings->cold_caches)
        return;
    const CountedSession *first =
        find_session(observer, (SessionId){write->call ? write->call->device : 0});
    uint64_t room = to->buffer->address + to->buffer->size - to->range.start;
    if (!first->is_running)
        recorder_note_write(first->recorder, model_address(to->buffer, to->range.start),
                            MIN(range_size(to->range), room));
}

static ExecObserver begin_launch(void *state, ObservedLaunch *launch)
{
    CountedSession *session = find_session(state, launch->session);
    assert(!session->is_running);
    session->is_running = true;
    if (!launch->counting)
        return (ExecObserver){0};
    launch->counting->recorder = session->recorder;
    return recorder_begin(session->recorder, &launch->counting->plan);
}

static bool end_launch(void *state, ObservedLaunch *launch, Error *error)
{
    (void)error;
    find_session(state, launch->session)->is_running = false;
    Counting *counting = launch->counting;
    if (counting)
        counting->recording = recorder_count(counting->recorder, counting->executed);
    return true;
}

static void *keep_launch(void *state, const ObservedLaunch *launch, void *kept, Keeping *room)
{
    (void)state;
    const Counting *counting = launch->counting;
    return counting ? recorder_keep(counting->recorder, &counting->recording, kept, room) : kept;
}

static bool can_repeat(void *state, const ObservedLaunch *launch, const void *kept)
{
    const Recorder *recorder = find_session(state, launch->session)->recorder;
    return !launch->counting || recorder_find_kept(recorder, &launch->counting->plan, kept);
}

static bool repeat_launch(void *state, ObservedLaunch *launch, const void *kept, Error *error)
{
    (void)error;
    Counting *counting = launch->counting;
    if (!counting)
        return true;
    Recorder *recorder = counting->recorder = find_session(state, launch->session)->recorder;
    counting->recording = recorder_repeat(recorder, &counting->plan,
                                          recorder_find_kept(recorder, &counting->plan, kept));
    return true;
}

static void pass_launch(void *state, const PassedLaunch *launch)
{
    CountingObserver *observer = state;
    if (launch->is_analysed && !launch->is_whole && !observer->settings->cold_caches)
        recorder_note_unseen(find_session(observer, launch->session)->recorder, launch->uses);
}

const Observer counting_observer = {
    .create = create,
    .destroy = destroy,
    .copy = note_write,
    .set = note_write,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
    .keep_launch = keep_launch,
    .can_repeat = can_repeat,
    .repeat_launch = repeat_launch,
    .pass_launch = pass_launch,
};
