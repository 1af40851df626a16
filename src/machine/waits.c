// Finds which results a warp waits for. It follows one warp through the code, with the stall counts
// and scoreboards that ptxas set, to see how much of each result's latency it stands waiting for.
// Of loads issued together, the first that is needed takes a whole latency and the rest almost
// none. The wait is charged to the op that made the result, so it happens as often as that op does,
// wherever its first use is.
#include "machine/map.h"

#include "support/bits.h"

typedef struct PendingResult {
    MachineOp *op; // of those on one scoreboard, the last to finish; null if it is clear
    float left;    // cycles
} PendingResult;

typedef struct Scoreboards {
    PendingResult pending[SASS_SCOREBOARDS];
} Scoreboards;

// This decides only which results overlap which. The time model prices each wait.
static float latency(const Device *device, const MachineOp *op)
{
    switch (op->sass.opcode->pipe) {
    case PIPE_GLOBAL:
    case PIPE_TEXTURE: return (float)device->typical_global_cycles;
    case PIPE_LOCAL: return (float)device->typical_local_cycles;
    case PIPE_SHARED:
    case PIPE_SHUFFLE:
    case PIPE_CONSTANT:
    case PIPE_CONVERT64: return (float)device->typical_shared_cycles;
    default: return (float)device->typical_other_cycles;
    }
}

static void pass_time(Scoreboards *state, float cycles)
{
    for (PendingResult *pending = state->pending; pending < state->pending + SASS_SCOREBOARDS;
         pending++)
        if ((pending->left -= cycles) <= 0)
            *pending = (PendingResult){0};
}

static void wait_for(const Device *device, Scoreboards *state, const SassInstruction *sass)
{
    PendingResult longest = {0};
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
        if (sass->waits >> i & 1 && state->pending[i].left > longest.left)
            longest = state->pending[i];
    if (!longest.op)
        return;
    float cycles = longest.left / (float)(sass->outstanding + 1);
    longest.op->wait = MAX(longest.op->wait, cycles / latency(device, longest.op));
    pass_time(state, cycles);
}

static void run_block(MachineMap *map, const MachineBlock *block, Scoreboards *state,
                      MachineOp **last_copy)
{
    for (MachineOp *op = &map->ops.items[block->first]; op < map->ops.items + block->end; op++) {
        wait_for(map->device, state, &op->sass);
        SassRole role = op->sass.opcode->role;
        if (role == SASS_COPY)
            *last_copy = op;
        MachineOp *maker = role == SASS_COMMIT && *last_copy ? *last_copy : op;
        if (op->sass.sets < SASS_SCOREBOARDS &&
            latency(map->device, maker) >= state->pending[op->sass.sets].left)
            state->pending[op->sass.sets] = (PendingResult){maker, latency(map->device, maker)};
        pass_time(state, MAX(op->sass.stall, 1));
    }
}

void waits_find(MachineMap *map)
{
    Arena scratch = {0};
    Scoreboards *after = ARENA_ARRAY(&scratch, Scoreboards, map->blocks.count);
    MachineOp *last_copy = NULL;
    for (int pass = 0; pass < 2; pass++) // the second sees what a loop carries round
        ARRAY_EACH (index, &map->order) {
            const MachineBlock *block = &map->blocks.items[*index];
            Scoreboards state = {0};
            ARRAY_EACH (from, &block->predecessors)
                for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
                    if (after[*from].pending[i].left > state.pending[i].left)
                        state.pending[i] = after[*from].pending[i];
            run_block(map, block, &state, &last_copy);
            after[*index] = state;
        }
    arena_free(&scratch);
}
