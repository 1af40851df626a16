// The repair that launches the same threads in blocks of another size or shape.
#pragma once

#include "rules/kernel/shared/sketch.h"

// How far a kernel's code depends on the size of its blocks.
typedef enum BlockTie {
    TIE_NONE,     // it numbers its threads with blockDim, so only the launch has to change
    TIE_CONSTANT, // it multiplies blockIdx by the size, written as a constant
    TIE_ITEM,     // a block stands for something: its threads work together, or blockIdx is an item
} BlockTie;

BlockTie reshape_tie(const Sketch *sketch, Dim3 block); // for a change to that block
// How to launch such blocks, where the tie is not to an item.
const char *reshape_say_help(const Sketch *sketch, Dim3 block, BlockTie tie);
// Whether all blocks pass each barrier equally often, as they must if they are to become one.
bool reshape_barriers_are_even(const Sketch *sketch);
// A block of several items, each with the threads of `item`, whose z is 1; and how to launch it.
Dim3 reshape_packed(Dim3 item, uint32_t items);
const char *reshape_say_packing(const Sketch *sketch, Dim3 item, uint32_t items);
// As reshape_try, for blocks that each do the work of `items` of today's.
bool reshape_try_packing(Sketch *best, const Sketch *before, uint32_t items);

// Whether the kernel demands one block shape.
bool reshape_is_forbidden(const Sketch *sketch);
// Prices `before` with this block, and makes that the `best` if it is faster. It then has a
// REPAIR_BLOCK, and blames the accesses that touch less memory.
void reshape_try(Sketch *best, const Sketch *before, Dim3 block);
// Makes `best` the same threads in smaller blocks, which reach more SMs, if that is faster. It then
// has a REPAIR_BLOCK and its help.
void reshape_try_smaller(Sketch *best, const Sketch *before);
