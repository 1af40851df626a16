// Graphs of work, and how a program builds and edits them. executable.h makes one ready to launch.
#pragma once

#include "standin/core/work.h"

struct Graph {
    ObjectHeader object;
    GraphNodes nodes;
    unsigned added;        // how many nodes ever were, which numbers them
    bool is_child;         // of a node in another graph
    bool is_held;          // by a capture or a parent, so the program may not take it apart
    ObjectLink executable; // the latest made of it
    // Of an executable graph, or a child of one.
    uint64_t flags;     // EXECUTABLE_; other bits are kept only for the program to read back
    Ticket last_launch; // which the next must follow
};

struct GraphNode {
    ObjectHeader object;
    Graph *graph;
    Work work; // with its own copy of all that it needs
    GraphNodes dependencies;
    uint64_t original; // the serial of the node that this is a copy of
    unsigned local_id;
    bool is_disabled;
    ARRAY(char) parameters;  // a launch's, packed
    ARRAY(void *) arguments; // where each of those begins
    // For walks over the graph.
    uint64_t visit;
    GraphNode *copy;
    Ticket done;
};

// A graph that allocates or frees memory cannot be cloned, and its nodes cannot be destroyed.
Graph *standin_graph_new(void);
Status standin_graph_clone(Graph *graph, Graph **clone);
Status standin_graph_destroy(Graph *graph);
// The node of a clone or an executable graph that is a copy of the one with this handle.
Status standin_graph_find_copy(const Graph *copy, const void *original, GraphNode **node);

// Lists of nodes are the program's handles, and are checked here.
Status standin_graph_add(Graph *graph, void *const *dependencies, size_t count, const Work *work,
                         GraphNode **node);
Status standin_graph_set_edges(Graph *graph, void *const *from, void *const *to, size_t count,
                               bool present);
Status standin_graph_change(GraphNode *node, const Work *work); // to work of the same kind
Status standin_graph_remove(GraphNode *node);
// A node of this work gets a copy of the child. That may hold memory only if the program gives the
// child up.
Status standin_describe_child(Graph *child, bool is_given_up, Work *work);

Graph *graph_copy(Graph *graph, ObjectKind kind);
void graph_free(Graph *graph);
bool graph_has_memory(const Graph *graph);
bool graph_nodes_hold(const GraphNodes *nodes, const GraphNode *node);
// Appends those of the graph's nodes that are not in the list yet.
Status graph_collect(const Graph *graph, void *const *handles, size_t count, Arena *arena,
                     GraphNodes *list);
bool graph_sort(Graph *graph); // into an order that can be run; false if there is a cycle
// Whether each of the `nodes` is one of the `ends`, or comes before one.
bool graph_all_lead_to(const GraphNodes *nodes, const GraphNodes *ends);
