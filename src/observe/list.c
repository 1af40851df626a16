// Makes an array of observer_list.def. It has a file to itself so that a test can link another.
#include "observe/observer.h"

#define OBSERVER(name) extern const Observer name##_observer;
#include "observe/observer_list.def"
#undef OBSERVER

const Observer *const observer_list[] = {
#define OBSERVER(name) &name##_observer,
#include "observe/observer_list.def"
    NULL};
