// Executable graphs. One is a copy of a graph, with its nodes in an order that can be run; they run
// one after another. The program names its nodes by their originals.
#pragma once

#include "standin/core/graph.h"
#include "standin/core/stream.h"

enum { EXECUTABLE_FREES_ON_LAUNCH = 1 }; // whatever its last launch left allocated

typedef enum GraphUpdate {
    UPDATE_DONE,
    UPDATE_HAS_CYCLE,
    UPDATE_OTHER_SHAPE,
    UPDATE_OTHER_KIND, // of work, in some node
} GraphUpdate;

Status standin_executable_new(Graph *graph, uint64_t flags, Graph **executable);
Status standin_executable_launch(Graph *executable, Stream *stream);

// Gives it the work of another graph of the same shape.
GraphUpdate standin_executable_update(Graph *executable, Graph *graph);
Status standin_executable_change(Graph *executable, const void *original, const Work *work);
// Finds a node whose `is_disabled` the program may set.
Status standin_executable_find_switch(Graph *executable, const void *original, GraphNode **node);
