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
    float unread[SASS_SCOREBOARDS]; // cycles until the operands of an op are free to be overwritten
} Scoreboards;

// One walk through the code.
typedef struct Walk {
    const Device *device;
    bool hits; // in L1, with every global load
    MachineOp *last_copy;
} Walk;

static bool goes_to_memory(const MachineOp *op)
{
    return op->sass.opcode->pipe == PIPE_GLOBAL || op->sass.opcode->pipe == PIPE_TEXTURE;
}

// This decides only which results overlap which. The time model prices each wait.
static float latency(const Walk *walk, const MachineOp *op)
{
    const Device *device = walk->device;
    if (goes_to_memory(op))
        return (float)(walk->hits ? device->l1_cycles : device->typical_global_cycles);
    switch (op->sass.opcode->pipe) {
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
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
        state->unread[i] = MAX(state->unread[i] - cycles, 0);
}

static void wait_for(const Walk *walk, Scoreboards *state, const SassInstruction *sass)
{
    PendingResult longest = {0};
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
        if (sass->waits >> i & 1 && state->pending[i].left > longest.left)
            longest = state->pending[i];
    if (!longest.op)
        return;
    float cycles = longest.left / (float)(sass->outstanding + 1);
    float *wait = walk->hits ? &longest.op->hit_wait : &longest.op->wait;
    *wait = MAX(*wait, cycles / latency(walk, longest.op));
    pass_time(state, cycles);
}

static void wait_for_operands(const Walk *walk, Scoreboards *state, MachineOp *op)
{
    float cycles = 0;
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
        cycles = MAX(cycles, op->sass.waits >> i & 1 ? state->unread[i] : 0);
    op->freeing_stall = cycles;
    pass_time(state, cycles);
    if (op->sass.frees < SASS_SCOREBOARDS)
        state->unread[op->sass.frees] = (float)walk->device->typical_reading_cycles;
}

static float lead_of(const Walk *walk, const Scoreboards *state, const MachineOp *load)
{
    float shared = 0;
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++)
        if (state->pending[i].op && goes_to_memory(state->pending[i].op))
            shared = MAX(shared, state->pending[i].left);
    return 1 - shared / latency(walk, load);
}

static void run_block(Walk *walk, MachineMap *map, const MachineBlock *block, Scoreboards *state)
{
    for (MachineOp *op = &map->ops.items[block->first]; op < map->ops.items + block->end; op++) {
        wait_for(walk, state, &op->sass);
        wait_for_operands(walk, state, op);
        SassRole role = op->sass.opcode->role;
        if (role == SASS_COPY)
            walk->last_copy = op;
        MachineOp *maker = role == SASS_COMMIT && walk->last_copy ? walk->last_copy : op;
        if (op->sass.sets < SASS_SCOREBOARDS) {
            if (!walk->hits && goes_to_memory(maker))
                maker->lead = lead_of(walk, state, maker);
            if (latency(walk, maker) >= state->pending[op->sass.sets].left)
                state->pending[op->sass.sets] = (PendingResult){maker, latency(walk, maker)};
        }
        pass_time(state, MAX(op->sass.stall, 1));
    }
}

static void join(Scoreboards *state, const Scoreboards *other)
{
    for (unsigned i = 0; i < SASS_SCOREBOARDS; i++) {
        if (other->pending[i].left > state->pending[i].left)
            state->pending[i] = other->pending[i];
        state->unread[i] = MAX(state->unread[i], other->unread[i]);
    }
}

static void run_code(Walk *walk, MachineMap *map)
{
    Arena scratch = {0};
    Scoreboards *after = ARENA_ARRAY(&scratch, Scoreboards, map->blocks.count);
    for (int pass = 0; pass < 2; pass++) // the second sees what a loop carries round
        ARRAY_EACH (index, &map->order) {
            const MachineBlock *block = &map->blocks.items[*index];
            Scoreboards state = {0};
            bool goes_round = pass && block->last_latch != NONE;
            ARRAY_EACH (from, &block->predecessors)
                if (!goes_round || map->blocks.items[*from].rank >= block->rank)
                    join(&state, &after[*from]);
            run_block(walk, map, block, &state);
            after[*index] = state;
        }
    arena_free(&scratch);
}

// Warps that skip a guarded load wait all the same, if an unguarded one is issued with it.
static void find_joint_loads(MachineMap *map, const MachineBlock *block)
{
    MachineOp *together = &map->ops.items[block->first]; // the loads from here on
    bool any_unguarded = false;
    for (MachineOp *op = together; op < map->ops.items + block->end; op++) {
        if (!goes_to_memory(op) || op->sass.sets >= SASS_SCOREBOARDS)
            continue;
        if (op->lead > 0.5F) {
            together = op;
            any_unguarded = false;
        }
        any_unguarded |= !op->sass.is_guarded;
        for (; any_unguarded && together <= op; together++)
            together->holds_all = goes_to_memory(together);
    }
}

void waits_find(MachineMap *map)
{
    run_code(&(Walk){map->device}, map);
    run_code(&(Walk){map->device, .hits = true}, map);
    ARRAY_EACH (block, &map->blocks)
        find_joint_loads(map, block);
}
