/* Data layout for GPUs, in one header for C99, C++ and CUDA. Nothing needs to be linked.
 *
 * Layouts. An array of `records` records, each with `fields` items of one type, is indexed through
 * warplint_index, so that one constant chooses how it lies in memory:
 *
 *     #define LAYOUT WARPLINT_TILES
 *     #define AT(cell, field) warplint_index(LAYOUT, cell, field, cells, FIELDS)
 *     state[AT(i, DEPTH)] += dt * flux[AT(i, DEPTH)];
 *
 * Renumbering. warplint_renumber_mesh and warplint_renumber_graph give neighbours nearby numbers,
 * and warplint_permute and warplint_relabel move the data and the neighbour lists to match.
 *
 * SPDX-License-Identifier: MIT */
#ifndef WARPLINT_LAYOUT_H
#define WARPLINT_LAYOUT_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#ifdef __CUDACC__
#define WARPLINT_ANYWHERE static inline __host__ __device__
#else
#define WARPLINT_ANYWHERE static inline
#endif

typedef enum WarplintLayout {
    WARPLINT_STRUCTS, /* each record's fields together: x0 y0 x1 y1 ... */
    WARPLINT_ARRAYS,  /* an array for each field: x0 x1 ... y0 y1 ... */
    WARPLINT_TILES    /* arrays within each run of 32 records: x0..x31 y0..y31 x32..x63 ... */
} WarplintLayout;

enum { WARPLINT_TILE = 32 }; /* records: one for each lane of a warp */

/* Room for whole tiles, so that each field's array starts as aligned as the first. */
WARPLINT_ANYWHERE size_t warplint_padded(size_t records)
{
    return (records + WARPLINT_TILE - 1) / WARPLINT_TILE * WARPLINT_TILE;
}

/* How many items to allocate. */
WARPLINT_ANYWHERE size_t warplint_length(WarplintLayout layout, size_t records, size_t fields)
{
    return (layout == WARPLINT_STRUCTS ? records : warplint_padded(records)) * fields;
}

/* Where one field of one record is. With a constant layout, only that layout's sum is compiled. */
WARPLINT_ANYWHERE size_t warplint_index(WarplintLayout layout, size_t record, size_t field,
                                        size_t records, size_t fields)
{
    if (layout == WARPLINT_STRUCTS)
        return record * fields + field;
    if (layout == WARPLINT_ARRAYS)
        return field * warplint_padded(records) + record;
    return (record / WARPLINT_TILE * fields + field) * WARPLINT_TILE + record % WARPLINT_TILE;
}

/* Copies an array into another layout. The two must not overlap. Padding is left as it is. */
WARPLINT_ANYWHERE void warplint_convert(void *to, WarplintLayout to_layout, const void *from,
                                        WarplintLayout from_layout, size_t records, size_t fields,
                                        size_t item_size)
{
    for (size_t record = 0; record < records; record++)
        for (size_t field = 0; field < fields; field++) {
            size_t target = warplint_index(to_layout, record, field, records, fields);
            size_t source = warplint_index(from_layout, record, field, records, fields);
            memcpy((char *)to + target * item_size, (const char *)from + source * item_size,
                   item_size);
        }
}

/* Lists of neighbours: `degree` for each item, or from starts[i] up to starts[i + 1]. */
typedef struct WarplintGraph {
    size_t count, degree;
    const int *starts, *neighbours;
} WarplintGraph;

/* Numbers all that `root` reaches, breadth first, from `next` on. Yields the next free number. */
static inline int warplint_sweep(const WarplintGraph *graph, int root, int next, int *new_number,
                                 int *order)
{
    int visited = next;
    new_number[order[next] = root] = next;
    for (next++; visited < next; visited++) {
        size_t item = (size_t)order[visited];
        size_t first = graph->starts ? (size_t)graph->starts[item] : item * graph->degree;
        size_t end = graph->starts ? (size_t)graph->starts[item + 1] : first + graph->degree;
        for (size_t i = first; i < end; i++) {
            int other = graph->neighbours[i];
            if (other >= 0 && (size_t)other < graph->count && new_number[other] < 0) {
                order[next] = other;
                new_number[other] = next++;
            }
        }
    }
    return next;
}

/* Cuthill and McKee's order: each connected part is swept from one of its far ends, so that an
 * item's neighbours are no further from it than the sweep's front is wide. */
static inline int warplint_renumber(const WarplintGraph *graph, int *new_number)
{
    int *order = (int *)malloc((graph->count + 1) * sizeof(int));
    if (!order)
        return -1;
    for (size_t i = 0; i < graph->count; i++)
        new_number[i] = -1;
    int next = 0;
    for (size_t i = 0; i < graph->count; i++) {
        if (new_number[i] >= 0)
            continue;
        int end = warplint_sweep(graph, (int)i, next, new_number, order), far_end = order[end - 1];
        for (int number = next; number < end; number++)
            new_number[order[number]] = -1;
        next = warplint_sweep(graph, far_end, next, new_number, order);
        if (new_number[i] < 0) /* one-way lists need not lead back */
            next = warplint_sweep(graph, (int)i, next, new_number, order);
    }
    free(order);
    return 0;
}

/* Fills new_number[old] for `count` items that each list `degree` neighbours in a row. A number
 * outside 0 to count - 1, such as -1 at a boundary, is no neighbour. Takes time in proportion to
 * the lists. Yields 0, or -1 if there is no memory. */
static inline int warplint_renumber_mesh(size_t count, size_t degree, const int *neighbours,
                                         int *new_number)
{
    WarplintGraph graph = {count, degree, NULL, neighbours};
    return warplint_renumber(&graph, new_number);
}

/* The same for compressed rows: item i lists neighbours[starts[i]] up to neighbours[starts[i + 1]].
 */
static inline int warplint_renumber_graph(size_t count, const int *starts, const int *neighbours,
                                          int *new_number)
{
    WarplintGraph graph = {count, 0, starts, neighbours};
    return warplint_renumber(&graph, new_number);
}

/* Moves each record to its new number. The arrays must not overlap. */
static inline void warplint_permute(void *to, const void *from, size_t count, size_t record_size,
                                    const int *new_number)
{
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + (size_t)new_number[i] * record_size,
               (const char *)from + i * record_size, record_size);
}

/* Gives `length` references to items their new numbers, and leaves those that are no item. */
static inline void warplint_relabel(int *references, size_t length, size_t count,
                                    const int *new_number)
{
    for (size_t i = 0; i < length; i++)
        if (references[i] >= 0 && (size_t)references[i] < count)
            references[i] = new_number[references[i]];
}

#endif
