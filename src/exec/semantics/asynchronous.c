// Asynchronous copies (cp.async), and the barrier objects that wait for them (mbarrier). A copy is
// done at once, which is one of the orders that the hardware may choose. So committing a group, or
// waiting for one, does nothing but tell the observers.
#include "exec/semantics/meaning.h"

// An mbarrier's 64 bits are opaque to programs. An arrival's token is the state that it found.
typedef union Mbarrier {
    struct {
        uint64_t expected : 20, pending : 20, phase : 1;
        int64_t bytes : 23; // of copies yet to land
    };
    uint64_t bits;
} Mbarrier;

// Counts arrivals and bytes, and starts the next phase if that was all the barrier waited for.
static void settle(Mbarrier *barrier, uint64_t arrivals, int64_t bytes)
{
    barrier->pending -= arrivals;
    barrier->bytes += bytes;
    if (barrier->pending == 0 && barrier->bytes == 0) {
        barrier->phase ^= 1;
        barrier->pending = barrier->expected;
    }
}

// Returns whether a wait's phase is complete; or, for any other step, the state that it found.
static uint64_t use_barrier(const MeaningForm *form, Mbarrier *barrier, uint64_t operand)
{
    Mbarrier before = *barrier;
    uint32_t count = operand;
    if (form->has[PTX_MOD_TEST_WAIT] || form->has[PTX_MOD_TRY_WAIT])
        return before.phase !=
               (form->has[PTX_MOD_PARITY] ? count & 1 : (Mbarrier){.bits = operand}.phase);
    if (form->has[PTX_MOD_INIT]) {
        *barrier = (Mbarrier){{.expected = count, .pending = count}};
    } else if (form->has[PTX_MOD_ARRIVE] || form->has[PTX_MOD_ARRIVE_DROP]) {
        uint32_t arrivals = form->has[PTX_MOD_EXPECT_TX] ? 1 : count;
        barrier->expected -= form->has[PTX_MOD_ARRIVE_DROP] ? arrivals : 0;
        settle(barrier, arrivals, form->has[PTX_MOD_EXPECT_TX] ? count : 0);
    } else if (form->has[PTX_MOD_EXPECT_TX] || form->has[PTX_MOD_COMPLETE_TX]) {
        settle(barrier, 0, form->has[PTX_MOD_EXPECT_TX] ? count : -(int64_t)count);
    }
    return before.bits;
}

static ExecMbarrierStep step_of(const MeaningForm *form)
{
    const bool *has = form->has;
    if (form->opcode == PTX_OP_CP)
        return EXEC_MBARRIER_TRACK_COPIES;
    return has[PTX_MOD_TEST_WAIT] || has[PTX_MOD_TRY_WAIT]   ? EXEC_MBARRIER_WAIT
           : has[PTX_MOD_ARRIVE] || has[PTX_MOD_ARRIVE_DROP] ? EXEC_MBARRIER_ARRIVE
           : has[PTX_MOD_EXPECT_TX]                          ? EXEC_MBARRIER_EXPECT_BYTES
           : has[PTX_MOD_COMPLETE_TX]                        ? EXEC_MBARRIER_COMPLETE_BYTES
           : has[PTX_MOD_INIT]                               ? EXEC_MBARRIER_INIT
                                                             : EXEC_MBARRIER_INVALIDATE;
}

// The low half of a generic address in the shared window is the shared address.
static void report_step(SemanticCall *call, unsigned lane, uint64_t address, ExecMbarrierStep step,
                        bool is_complete)
{
    semantic_report_mbarrier(call, (ExecMbarrier){.lane = lane,
                                                  .address = (uint32_t)address,
                                                  .step = step,
                                                  .is_complete = is_complete});
}

static bool barrier_operation(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    void *pointers[WARP_SIZE];
    if (!semantic_access(call, call->instruction->spaces[0], ACCESS_ATOMIC, sizeof(Mbarrier),
                         call->sources[0], call->mask, pointers))
        return false;
    bool is_observed = semantic_is_observed(call);
    EACH_ACTIVE_LANE (lane, call->mask) {
        Mbarrier *barrier = pointers[lane];
        uint64_t operand = form->source_count > 1 ? call->sources[1][lane] : 1;
        uint64_t result = use_barrier(form, barrier, operand);
        if (form->result_count)
            call->results[0][lane] = result;
        if (!is_observed)
            continue;
        ExecMbarrierStep step = step_of(form);
        bool is_complete =
            step == EXEC_MBARRIER_WAIT
                ? result
                : step != EXEC_MBARRIER_INIT && barrier->phase != (Mbarrier){.bits = result}.phase;
        report_step(call, lane, call->sources[0][lane], step, is_complete);
    }
    return true;
}

LANEWISE(pending_count)
{
    return (Mbarrier){.bits = A}.pending;
}

static LaneMask observed_lanes(const SemanticCall *call)
{
    return semantic_is_observed(call) ? call->mask : 0;
}

// Without .noinc, cp.async.mbarrier.arrive adds the arrival that it then makes, so nothing changes.
static bool track_copies(SemanticCall *call)
{
    EACH_ACTIVE_LANE (lane, observed_lanes(call))
        report_step(call, lane, call->sources[0][lane], EXEC_MBARRIER_TRACK_COPIES, false);
    return true;
}

// commit_group, wait_group, and wait_all, which is both.
static bool use_groups(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    ExecCompletion completion = form->has[PTX_MOD_BULK] ? EXEC_BY_BULK_GROUP : EXEC_BY_GROUP;
    EACH_ACTIVE_LANE (lane, observed_lanes(call)) {
        if (!form->has[PTX_MOD_WAIT_GROUP])
            semantic_report_commit(call, lane, completion);
        if (!form->has[PTX_MOD_COMMIT_GROUP])
            semantic_report_wait(call, lane, completion,
                                 form->source_count ? call->sources[0][lane] : 0);
    }
    return true;
}

// The bytes that a lane reads; zeros fill the rest. A fourth source gives them, or skips them all.
static unsigned bytes_read(LANE_PARAMETERS)
{
    const bool *has_predicate = form->detail;
    if (form->source_count < 4)
        return C;
    return *has_predicate ? (D ? 0 : C) : MIN((uint32_t)D, C);
}

static bool copy(SemanticCall *call)
{
    const LaneRow *sources = call->sources;
    void *from[WARP_SIZE], *to[WARP_SIZE];
    LaneMask lanes_by_size[17] = {0};
    unsigned size = sources[2][0];
    if (!semantic_access(call, PTX_SHARED, ACCESS_STORE, size, sources[0], call->mask, to))
        return false;
    EACH_ACTIVE_LANE (lane, call->mask) {
        memset(to[lane], 0, size);
        lanes_by_size[bytes_read(call->form, sources, lane)] |= 1U << lane;
    }
    for (unsigned part = size; part > 0; part--) {
        LaneMask lanes = lanes_by_size[part];
        if (lanes && !semantic_access(call, PTX_GLOBAL, ACCESS_LOAD, part, sources[1], lanes, from))
            return false;
        EACH_ACTIVE_LANE (lane, lanes)
            memcpy(to[lane], from[lane], part);
    }
    EACH_ACTIVE_LANE (lane, observed_lanes(call))
        semantic_report_copy(call,
                             (ExecAsyncCopy){.lane = lane,
                                             .destination = A,
                                             .source = B,
                                             .destination_space = PTX_SHARED,
                                             .source_space = PTX_GLOBAL,
                                             .size = size,
                                             .source_size = bytes_read(call->form, sources, lane),
                                             .completion = EXEC_BY_GROUP});
    return true;
}

static bool prepare_copy(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    const PtxOperand *size = &instruction->operands[2], *last = size + (form->source_count == 4);
    bool has_predicate = last->kind == PTX_REGISTER &&
                         instruction->function->registers.items[last->index] == PTX_PRED;
    bool *detail = ARENA_NEW(arena, bool);
    *detail = has_predicate;
    form->detail = detail;
    return !form->has[PTX_MOD_BULK] && size->kind == PTX_LITERAL &&
           (size->value == 4 || size->value == 8 || size->value == 16);
}

// Observers see a bulk copy as the whole warp moving 16 bytes a lane.
static bool copy_range(SemanticCall *call, uint64_t to, uint64_t from, uint32_t size)
{
    enum { PIECE = 16 };
    const PtxSpace *spaces = call->instruction->spaces;
    for (uint64_t done = 0; done < size; done += PIECE * WARP_SIZE) {
        LaneMask mask = low_mask(MIN(divide_up(size - done, PIECE), WARP_SIZE));
        LaneRow targets, origins;
        void *to_bytes[WARP_SIZE], *from_bytes[WARP_SIZE];
        EACH_LANE (lane) {
            targets[lane] = to + done + PIECE * lane;
            origins[lane] = from + done + PIECE * lane;
        }
        if (!semantic_access(call, spaces[1], ACCESS_LOAD, PIECE, origins, mask, from_bytes) ||
            !semantic_access(call, spaces[0], ACCESS_STORE, PIECE, targets, mask, to_bytes))
            return false;
        EACH_ACTIVE_LANE (lane, mask)
            memmove(to_bytes[lane], from_bytes[lane], PIECE);
    }
    return true;
}

static bool copy_in_bulk(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const LaneRow *sources = call->sources;
    const PtxSpace *spaces = call->instruction->spaces;
    void *barriers[WARP_SIZE];
    bool signals = form->source_count == 4;
    if (signals && !semantic_access(call, PTX_SHARED, ACCESS_ATOMIC, sizeof(Mbarrier), sources[3],
                                    call->mask, barriers))
        return false;
    EACH_ACTIVE_LANE (lane, call->mask) {
        if (!copy_range(call, A, B, C))
            return false;
        semantic_report_copy(
            call, (ExecAsyncCopy){.lane = lane,
                                  .destination = A,
                                  .source = B,
                                  .destination_space = spaces[0],
                                  .source_space = spaces[1],
                                  .size = C,
                                  .source_size = C,
                                  .completion = signals ? EXEC_BY_MBARRIER : EXEC_BY_BULK_GROUP});
        if (!signals)
            continue;
        Mbarrier *barrier = barriers[lane], before = *barrier;
        settle(barrier, 0, -(int64_t)(uint32_t)C);
        report_step(call, lane, D, EXEC_MBARRIER_COMPLETE_BYTES, barrier->phase != before.phase);
    }
    return true;
}

const Meaning semantic_asynchronous[] = {
    {MEANING(MBARRIER, TYPE(B64), 1, pending_count), PTX_MOD_PENDING_COUNT},
    {PTX_OP_MBARRIER, TYPE(B64), BETWEEN(0, 1), BETWEEN(1, 3), barrier_operation},
    {PTX_OP_CP, TYPE(B64), EXACTLY(0), EXACTLY(1), barrier_operation, PTX_MOD_NOINC},
    {PTX_OP_CP, TYPE(B64), EXACTLY(0), EXACTLY(1), track_copies, PTX_MOD_MBARRIER},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(0), use_groups, PTX_MOD_COMMIT_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(1), use_groups, PTX_MOD_WAIT_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(0), use_groups, PTX_MOD_WAIT_ALL},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(4), copy_in_bulk, PTX_MOD_MBARRIER_BYTES},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(3), copy_in_bulk, PTX_MOD_BULK_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), BETWEEN(3, 4), copy, .prepare = prepare_copy},
    {0},
};
