// One block of a launch, from start to end. Its state is laid out once a launch, and used again for
// the worker's next block. Its teams take turns, each until it has nothing left to run.
#pragma once

#include "exec/state.h"

size_t block_room(const ExecRun *run); // the bytes that block_build needs
// Lays out a block in `room`, and runs the kernel's prologue for each of its teams.
Block *block_build(Worker *worker, char *room);
// Makes it the grid's block `index`, with every warp at the kernel's start.
void block_start(Block *block, uint64_t index);
// Gives each team a turn, or goes on from where that was suspended. False if the launch has failed.
// The block is done once no warp is live.
bool block_run_round(Block *block);
// Tells the observers that the block is done, and returns the instructions that its warps ran.
uint64_t block_finish(const Block *block);
