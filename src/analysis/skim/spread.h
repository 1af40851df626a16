// A store takes all of its page of RAM, however little it writes. A launch's "spread" is the RAM
// that one of its blocks takes for each byte that it stores.
#pragma once

#include "exec/observer.h"

#include <stdatomic.h>

typedef struct SpreadWatch {
    _Atomic uint64_t pages, bytes;
} SpreadWatch;

ExecObserver spread_observer(SpreadWatch *watch); // which must start zeroed
double spread_ram(const SpreadWatch *watch);      // that the stores which were watched took
double spread_seen(const SpreadWatch *watch);     // 0 if nothing was stored
