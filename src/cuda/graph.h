// Graphs of work. An executable graph is a copy under another kind of handle.
#pragma once

#include "cuda/streams.h"

struct Node {
    Graph *graph;
    Work work;
    NodeList dependencies;
    uint64_t id;
    uint64_t original_id;  // Of the node that it is a copy of, or 0.
    size_t index;          // In its graph.
    bool disabled;
    void **arguments;  // Into a kernel's parameters, once the program has asked for them.
};

struct Graph {
    NodeList nodes;  // In the order in which they were added.
    uint64_t flags;
};

Status graph_create(Graph **graph, HandleKind kind);
Status graph_clone(Graph **copy, const Graph *graph, HandleKind kind);
void graph_destroy(Graph *graph);

bool graph_has(const Graph *graph, const Node *node);
// Takes the work over, also on failure.
Status graph_add(Graph *graph, Node *const *dependencies, size_t count, Work *work, Node **node);
void graph_remove(Node *node);
// The copy of `original` in a cloned graph, or NULL.
Node *graph_find_copy(const Graph *graph, const Node *original);

// Lists the nodes so that each comes after its dependencies. A cycle is an invalid value.
Status graph_order(const Graph *graph, NodeList *order);
Status graph_run(const Graph *graph);

bool nodes_contain(const NodeList *list, const Node *node);
// Adds those that it lacks. False when memory runs out.
bool nodes_add(NodeList *list, Node *const *nodes, size_t count);
void nodes_remove(NodeList *list, const Node *node);
