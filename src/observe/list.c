// The list of observers, in the order in which they are told of each event. A line `X(name)` stands
// for the `name_observer` that a file of this folder defines.
#include "observe/observer.h"

#define OBSERVERS(X)                                                                  \
    X(counting) /* the hardware counters of each memory instruction */                \
    X(dataflow) /* the log of copies and launches, and which of them were needless */ \
    X(writes)   /* what each launch wrote, so that `fix` and `tune` can compare two runs */

#define DECLARATION(name) extern const Observer name##_observer;
#define ADDRESS(name) &name##_observer,

OBSERVERS(DECLARATION)

const Observer *const observer_list[] = {OBSERVERS(ADDRESS) NULL};
