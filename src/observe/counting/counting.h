// The observer that gives each memory instruction its hardware counters. It works more closely with
// the session than the others do: how much of a launch to watch depends on the launches before it,
// and the cache models start from what is known of the group that the launch turns out to be in.
#pragma once

#include "observe/counting/recorder.h"

// What the session and the observer tell each other about one launch.
typedef struct Counting {
    RecorderLaunch plan;       // from the session, before the launch
    const ExecCount *executed; // from the session, before `end_launch`: counts for the whole grid
    Recorder *recorder;        // from the observer; the session goes on to recorder_estimate
    Recording recording;       // from the observer's `end_launch`
} Counting;
