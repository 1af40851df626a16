// Graphs of work. An executable graph is a copy with its nodes in an order that can be run.
#pragma once

#include "standin/cudart/stream.h"

struct Graph {
    Object object;
    Nodes nodes;
    unsigned long long flags; // of an executable one
    unsigned added;           // nodes, which numbers them
    Reference executable;     // the latest made of it
    Ticket last_launch;       // which the next must follow
    bool is_child;
    bool is_held; // by a capture or a parent, so the program may not take it apart
};

struct Node {
    Object object;
    Graph *graph;
    Work work;
    Nodes dependencies;
    uint64_t original; // the serial of the node that this is a copy of
    unsigned local_id;
    bool is_disabled;
    ARRAY(char) parameters; // a launch's
    ARRAY(void *) arguments;
    // For walks over the graph.
    uint64_t visit;
    Node *copy;
    Ticket done;
};

// Each declares a variable for what is behind a handle, or returns CUDA's error.
#define GRAPH(variable, handle) OBJECT(Graph, variable, handle, OBJECT_GRAPH, cudaErrorInvalidValue)
#define EXECUTABLE(variable, handle) \
    OBJECT(Graph, variable, handle, OBJECT_EXECUTABLE, cudaErrorInvalidValue)
#define NODE(variable, handle) OBJECT(Node, variable, handle, OBJECT_NODE, cudaErrorInvalidValue)

// Appends those of the graph's nodes that are not in the list yet.
cudaError_t graph_collect(const Graph *graph, const cudaGraphNode_t *handles, size_t count,
                          Arena *arena, Nodes *list);
cudaError_t graph_add(Graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                      const Work *work, Node **node);
void graph_set_work(Node *node, const Work *work); // keeps its own copy of everything
bool graph_unlink(Node *from, Node *to);           // false if there is no such edge
void graph_remove(Node *node);
void graph_destroy(Graph *graph);

Graph *graph_clone(Graph *graph);
bool graph_sort(Graph *graph); // into an order that can be run; false if there is a cycle
cudaError_t graph_instantiate(Graph *graph, Graph **executable); // fails on a cycle
cudaError_t graph_find_copy(const Graph *copy, cudaGraphNode_t original, Node **node);
// Gives an executable graph the work of another of the same shape.
enum cudaGraphExecUpdateResult graph_update(Graph *executable, Graph *graph);
// A graph that allocates or frees memory cannot be copied or taken apart.
bool graph_has_memory(const Graph *graph);
// Before a launch: what it allocates must be free, and what it only frees must not be.
cudaError_t graph_check_memory(const Graph *executable);
cudaError_t graph_submit(Graph *graph, Call call, Ticket *ticket); // as work_submit

// Whether each of the `nodes` is one of the `ends`, or comes before one.
bool graph_all_lead_to(const Nodes *nodes, const Nodes *ends);
// The way the API hands out lists: all of the count if there is no room, else as many as fit.
cudaError_t graph_list(const Nodes *nodes, cudaGraphNode_t *handles, size_t *count);
