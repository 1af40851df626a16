// How the stand-in learns that the program has freed host memory. The follower (preload.h) wraps
// the calls that do so, in process/loaded/releases.c.
#pragma once

#include <stddef.h>
#include <stdint.h>

// It is called before the memory goes, on any thread, and must neither lock nor allocate.
typedef void ReleaseWatcher(void *context, uintptr_t start, size_t size);

// A process has one watcher, whose context must last. Its address is null without the follower.
__attribute__((weak, visibility("default"))) void warplint_watch_releases(ReleaseWatcher *watcher,
                                                                          void *context);
