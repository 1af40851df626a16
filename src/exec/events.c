// Makes each event of a running launch, and calls the observers' hooks for it. The semantic_report
// functions of semantics.h are here too. An atomic has no call of its own in the handlers: it is
// picked out of the accesses here, by the ordering in its port.
#include "exec/events.h"

#include <string.h>

// Calls one hook of every observer that watches the block and has it.
#define TELL(block, hook, event)               \
    ARRAY_EACH (listener, &(block)->listeners) \
        if (listener->observer->hook)          \
    listener->observer->hook(listener->watch.state, event)

WantedEvents events_wanted(const ExecObserver *observer)
{
    bool wants_copies = observer->async_copy || observer->async_commit || observer->async_wait;
    return (observer->wants_quiet_accesses ? WANTS_QUIET_ACCESSES : 0) |
           (observer->atomic ? WANTS_ATOMICS : 0) | (observer->fence ? WANTS_FENCES : 0) |
           (observer->barrier_arrive || observer->barrier_release ? WANTS_BARRIERS : 0) |
           (observer->warp_sync ? WANTS_WARP_SYNCS : 0) | (wants_copies ? WANTS_COPIES : 0) |
           (observer->mbarrier ? WANTS_MBARRIERS : 0);
}

// ---- What an instruction's modifiers say

static ExecOrdering default_ordering(const PtxInstruction *instruction)
{
    switch (instruction->opcode) {
    case PTX_OP_ATOM:
    case PTX_OP_RED:
    case PTX_OP_SURED: return EXEC_ORDER_RELAXED;
    case PTX_OP_CP: return EXEC_ORDER_ASYNC;
    case PTX_OP_FENCE: return EXEC_ORDER_ACQ_REL;
    case PTX_OP_MEMBAR: return EXEC_ORDER_SC;
    case PTX_OP_MBARRIER: break;
    default: return EXEC_ORDER_WEAK;
    }
    if (ptx_has(instruction, PTX_MOD_ARRIVE) || ptx_has(instruction, PTX_MOD_ARRIVE_DROP))
        return EXEC_ORDER_RELEASE;
    if (ptx_has(instruction, PTX_MOD_TEST_WAIT) || ptx_has(instruction, PTX_MOD_TRY_WAIT))
        return EXEC_ORDER_ACQUIRE;
    bool is_weak = ptx_has(instruction, PTX_MOD_INIT) || ptx_has(instruction, PTX_MOD_INVAL);
    return is_weak ? EXEC_ORDER_WEAK : EXEC_ORDER_RELAXED;
}

ExecOrdering events_ordering(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        switch (instruction->modifiers[i]) {
        case PTX_MOD_VOLATILE: return EXEC_ORDER_VOLATILE;
        case PTX_MOD_RELAXED: return EXEC_ORDER_RELAXED;
        case PTX_MOD_ACQUIRE: return EXEC_ORDER_ACQUIRE;
        case PTX_MOD_RELEASE: return EXEC_ORDER_RELEASE;
        case PTX_MOD_ACQ_REL: return EXEC_ORDER_ACQ_REL;
        case PTX_MOD_SC: return EXEC_ORDER_SC;
        default: break;
        }
    }
    return default_ordering(instruction);
}

static ExecScope scope_of(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        switch (instruction->modifiers[i]) {
        case PTX_MOD_CTA: return EXEC_SCOPE_BLOCK;
        case PTX_MOD_CLUSTER: return EXEC_SCOPE_CLUSTER;
        case PTX_MOD_SYS:
        case PTX_MOD_VOLATILE: return EXEC_SCOPE_SYSTEM;
        default: break;
        }
    }
    bool is_mbarrier = instruction->opcode == PTX_OP_MBARRIER || instruction->opcode == PTX_OP_CP;
    return is_mbarrier ? EXEC_SCOPE_BLOCK : EXEC_SCOPE_DEVICE;
}

static PtxModifier operation_of(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        if (instruction->modifiers[i] >= PTX_MOD_AND && instruction->modifiers[i] <= PTX_MOD_CAS)
            return instruction->modifiers[i];
    return PTX_MOD_NONE;
}

// ---- Accesses

static const ExecRun *run_of(const Block *block)
{
    return block->teams[0]->worker->run;
}

static void tell_access(const Listener *listener, const ExecTeamAccess *access)
{
    const ExecWatch *watch = &listener->watch;
    if (watch->team_access) {
        if (!events_count_repeat(watch, access, access->base))
            watch->team_access(watch->state, access);
        return;
    }
    void (*hook)(void *, const ExecAccess *) = listener->observer->access;
    EACH_MEMBER (member, hook ? access->pattern->mask.members : 0) {
        ExecAccess own = access_of_member(access, member);
        hook(watch->state, &own);
    }
}

static void tell_if_atomic(const Block *block, const ExecTeamAccess *access)
{
    if (access->ordering < EXEC_ORDER_VOLATILE || !(run_of(block)->wanted & WANTS_ATOMICS))
        return;
    const PtxInstruction *instruction =
        run_of(block)->kernel->listing->instructions.items[access->instruction];
    if (instruction->opcode == PTX_OP_MBARRIER)
        return;
    ExecAtomic atomic = {.operation = operation_of(instruction), .scope = scope_of(instruction)};
    EACH_MEMBER (member, access->pattern->mask.members) {
        atomic.access = access_of_member(access, member);
        TELL(block, atomic, &atomic);
    }
}

static void spread_access(void *state, const ExecTeamAccess *access)
{
    const Block *block = state;
    ARRAY_EACH (listener, &block->listeners)
        tell_access(listener, access);
    tell_if_atomic(block, access);
}

static void spread_quiet_access(void *state, const ExecTeamAccess *access)
{
    const Block *block = state;
    ARRAY_EACH (listener, &block->listeners)
        if (listener->observer->wants_quiet_accesses)
            tell_access(listener, access);
    tell_if_atomic(block, access);
}

ExecWatch events_quiet_watch(const Team *team)
{
    if (!(team->wanted & (WANTS_QUIET_ACCESSES | WANTS_ATOMICS)))
        return (ExecWatch){0};
    return (ExecWatch){.state = team->block, .team_access = spread_quiet_access};
}

void events_extent(const Worker *worker, const ExecExtent *extent)
{
    const ExecLaunch *launch = worker->run->launch;
    for (size_t i = 0; i < launch->observer_count; i++) {
        const ExecObserver *observer = &launch->observer_list[i];
        if (observer->extent)
            observer->extent(observer->context, worker->index, extent);
    }
}

void events_work_ahead(const ExecRun *run)
{
    for (size_t i = 0; i < run->launch->observer_count; i++) {
        const ExecObserver *observer = &run->launch->observer_list[i];
        if (observer->work_ahead)
            observer->work_ahead(observer->context);
    }
}

void events_end_worker(const Worker *worker)
{
    const ExecLaunch *launch = worker->run->launch;
    for (size_t i = 0; i < launch->observer_count; i++) {
        const ExecObserver *observer = &launch->observer_list[i];
        if (observer->end_worker)
            observer->end_worker(observer->context, worker->index);
    }
}

// ---- Blocks

static size_t commits_size(const ExecRun *run)
{
    return run->wanted & WANTS_COPIES ? run->warps * sizeof(CommitCounts) : 0;
}

size_t events_own_room(const ExecObserver *observer)
{
    return round_up(observer->block_bytes, CACHE_LINE);
}

size_t events_room(const ExecRun *run)
{
    return run->observers_room + commits_size(run) + run->launch->observer_count * sizeof(Listener);
}

void events_build(Block *block, char *room)
{
    block->observers_room = room;
    room += run_of(block)->observers_room;
    block->commits = (CommitCounts *)room;
    block->listeners.items = (Listener *)(room + commits_size(run_of(block)));
}

ExecWatch events_begin_block(Block *block, uint64_t index)
{
    const Worker *worker = block->teams[0]->worker;
    const ExecRun *run = worker->run;
    size_t count = 0, watchers = 0; // listeners, and those of them that want accesses
    ExecWatch all = {0};
    char *room = block->observers_room;
    if (run->observers_room)
        memset(room, 0, run->observers_room);
    for (size_t i = 0; i < run->launch->observer_count; i++) {
        const ExecObserver *observer = &run->launch->observer_list[i];
        ExecWatch watch = {.state = observer->context};
        if (observer->begin_block)
            watch =
                observer->begin_block(observer->context, &(ExecBlock){index, worker->index, room});
        room += events_own_room(observer);
        if (!watch.state)
            continue;
        block->listeners.items[count++] = (Listener){observer, watch};
        if (watch.team_access || observer->access || observer->atomic) {
            // A lone quick hook, which is the usual case, is called with nothing in between.
            bool is_direct = !watchers++ && watch.team_access && !observer->atomic;
            all = is_direct ? watch : (ExecWatch){.state = block, .team_access = spread_access};
        }
    }
    block->listeners.count = count;
    if (run->wanted & WANTS_COPIES)
        memset(block->commits, 0, commits_size(run));
    return all;
}

void events_end_block(const Block *block, const uint64_t *work)
{
    const Team *team = block->teams[0];
    const ExecRun *run = team->worker->run;
    char *room = block->observers_room;
    for (size_t i = 0; i < run->launch->observer_count; i++) {
        const ExecObserver *observer = &run->launch->observer_list[i];
        ExecBlock ended = {team->identity.block, team->worker->index, room};
        if (observer->end_block)
            observer->end_block(observer->context, &ended, work, run->warps);
        room += events_own_room(observer);
    }
}

// ---- Synchronisation

static WarpIdentity identity_of(const Warp *warp)
{
    return identity_of_member(&warp->team->identity, warp->member);
}

void events_fence(const Team *team, const Op *op)
{
    const PtxInstruction *instruction = op->plain->instruction;
    ExecFence fence = {.instruction = op->listed,
                       .ordering = events_ordering(instruction),
                       .scope = scope_of(instruction),
                       .is_proxy = ptx_has(instruction, PTX_MOD_PROXY)};
    EACH_MEMBER (member, team->mask.members) {
        fence.warp = identity_of_member(&team->identity, member);
        fence.lanes = team->mask.of[member];
        TELL(team->block, fence, &fence);
    }
}

void events_barrier_arrive(Warp *warp, const Op *op, unsigned id, LaneMask lanes)
{
    Block *block = warp->team->block;
    ExecBarrierArrival arrival = {identity_of(warp), op->listed, lanes, id,
                                  !ptx_has(op->plain->instruction, PTX_MOD_ARRIVE)};
    block->barriers[id].reported |= 1U << arrival.warp.index;
    TELL(block, barrier_arrive, &arrival);
}

void events_barrier_release(const Block *block, unsigned id)
{
    const Barrier *barrier = &block->barriers[id];
    ExecBarrierRelease release = {block->teams[0]->identity.block, id, barrier->reported,
                                  barrier->waiting};
    TELL(block, barrier_release, &release);
}

// The place among an instruction's operands of the mask that names its members.
static unsigned members_operand(const Plain *plain)
{
    return plain->result_count + plain->semantic.members;
}

// `named` holds each lane's mask, if the instruction takes one.
static void tell_warp_sync(Warp *warp, const Op *op, LaneMask lanes, const uint64_t *named)
{
    const PtxInstruction *instruction = op->plain->instruction;
    bool is_barrier = ptx_class(instruction) == PTX_CLASS_BARRIER;
    if (is_barrier && !ptx_has(instruction, PTX_MOD_WARP))
        return; // bar.arrive, which is reported as an arrival
    ExecWarpSync sync = {identity_of(warp), op->listed, lanes, ALL_LANES, is_barrier};
    for (; lanes; lanes &= ~sync.lanes) {
        if (op->plain->semantic.waits == SEMANTIC_MEMBERS) {
            sync.named = (LaneMask)named[first_lane(lanes)];
            sync.lanes = 0;
            EACH_ACTIVE_LANE (lane, lanes)
                sync.lanes |= (LaneMask)((LaneMask)named[lane] == sync.named) << lane;
        }
        TELL(warp->team->block, warp_sync, &sync);
    }
}

void events_warp_sync(const Team *team, const Op *op, uint32_t members)
{
    const Plain *plain = op->plain;
    EACH_MEMBER (member, members) {
        Warp *warp = team->warps[member];
        LaneRow named = {0};
        if (plain->semantic.waits == SEMANTIC_MEMBERS)
            EACH_LANE (lane)
                named[lane] = value_read(warp, &plain->values[members_operand(plain)], lane);
        tell_warp_sync(warp, op, warp_running(warp), named);
    }
}

void events_warp_sync_in_rows(Warp *warp, const Op *op, LaneMask lanes)
{
    tell_warp_sync(warp, op, lanes, warp->worker->rows[members_operand(op->plain)]);
}

// ---- Asynchronous copies and barrier objects

bool semantic_is_observed(const SemanticCall *call)
{
    return call->warp->team->wanted & (WANTS_COPIES | WANTS_MBARRIERS);
}

// Null if no observer wants copies, so that commits are not counted.
static uint32_t *commits_of(const Warp *warp, unsigned lane, ExecCompletion completion)
{
    const Team *team = warp->team;
    if (!(team->wanted & WANTS_COPIES))
        return NULL;
    return &team->block->commits[warp_index(warp)][completion == EXEC_BY_BULK_GROUP][lane];
}

void semantic_report_copy(SemanticCall *call, ExecAsyncCopy copy)
{
    const Warp *warp = call->warp;
    const uint32_t *commits = commits_of(warp, copy.lane, copy.completion);
    copy.warp = identity_of(warp);
    copy.instruction = warp->worker->op->listed;
    copy.group = commits && copy.completion != EXEC_BY_MBARRIER ? *commits : 0;
    TELL(warp->team->block, async_copy, &copy);
}

void semantic_report_commit(SemanticCall *call, unsigned lane, ExecCompletion completion)
{
    const Warp *warp = call->warp;
    uint32_t *commits = commits_of(warp, lane, completion);
    if (!commits)
        return;
    ExecAsyncGroups groups = {identity_of(warp), warp->worker->op->listed, lane, completion,
                              ++*commits};
    TELL(warp->team->block, async_commit, &groups);
}

void semantic_report_wait(SemanticCall *call, unsigned lane, ExecCompletion completion,
                          uint32_t pending)
{
    const Warp *warp = call->warp;
    const uint32_t *commits = commits_of(warp, lane, completion);
    if (!commits)
        return;
    ExecAsyncGroups groups = {identity_of(warp),
                              warp->worker->op->listed,
                              lane,
                              completion,
                              *commits - MIN(*commits, pending),
                              ptx_has(call->instruction, PTX_MOD_READ)};
    TELL(warp->team->block, async_wait, &groups);
}

void semantic_report_mbarrier(SemanticCall *call, ExecMbarrier use)
{
    const Warp *warp = call->warp;
    use.warp = identity_of(warp);
    use.instruction = warp->worker->op->listed;
    use.ordering = events_ordering(call->instruction);
    use.scope = scope_of(call->instruction);
    TELL(warp->team->block, mbarrier, &use);
}
