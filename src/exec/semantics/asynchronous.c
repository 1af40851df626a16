// Asynchronous copies, and the barrier objects that wait for them. A copy is done at once, which
// is one of the orders that the hardware may choose, so there is never a group to wait for.
#include "exec/semantics/meaning.h"

// An mbarrier's 64 bits are opaque to programs. An arrival's token is the state that it found.
typedef union Barrier {
    struct {
        uint64_t expected : 20, pending : 20, phase : 1;
        int64_t bytes : 23; // of copies yet to land
    };
    uint64_t bits;
} Barrier;

static void settle(Barrier *barrier, uint64_t arrivals, int64_t bytes)
{
    barrier->pending -= arrivals;
    barrier->bytes += bytes;
    if (barrier->pending == 0 && barrier->bytes == 0) {
        barrier->phase ^= 1;
        barrier->pending = barrier->expected;
    }
}

static uint64_t use_barrier(const Form *form, Barrier *barrier, uint64_t operand)
{
    Barrier before = *barrier;
    uint32_t count = operand;
    if (form->has[PTX_MOD_TEST_WAIT] || form->has[PTX_MOD_TRY_WAIT])
        return before.phase !=
               (form->has[PTX_MOD_PARITY] ? count & 1 : (Barrier){.bits = operand}.phase);
    if (form->has[PTX_MOD_INIT]) {
        *barrier = (Barrier){{.expected = count, .pending = count}};
    } else if (form->has[PTX_MOD_ARRIVE] || form->has[PTX_MOD_ARRIVE_DROP]) {
        uint32_t arrivals = form->has[PTX_MOD_EXPECT_TX] ? 1 : count;
        barrier->expected -= form->has[PTX_MOD_ARRIVE_DROP] ? arrivals : 0;
        settle(barrier, arrivals, form->has[PTX_MOD_EXPECT_TX] ? count : 0);
    } else if (form->has[PTX_MOD_EXPECT_TX] || form->has[PTX_MOD_COMPLETE_TX]) {
        settle(barrier, 0, form->has[PTX_MOD_EXPECT_TX] ? count : -(int64_t)count);
    }
    return before.bits;
}

static bool barrier_operation(SemanticCall *call)
{
    const Form *form = call->form;
    void *pointers[WARP_SIZE];
    if (!semantic_access(call, call->instruction->spaces[0], ACCESS_ATOMIC, sizeof(Barrier),
                         call->sources[0], call->mask, pointers))
        return false;
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t operand = form->source_count > 1 ? call->sources[1][lane] : 1;
        uint64_t result = use_barrier(form, pointers[lane], operand);
        if (form->result_count)
            call->results[0][lane] = result;
    }
    return true;
}

LANEWISE(pending_count)
{
    return (Barrier){.bits = A}.pending;
}

static bool already_done(SemanticCall *call)
{
    (void)call;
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
    return true;
}

static bool prepare_copy(Arena *arena, const PtxInstruction *instruction, Form *form)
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
    const Form *form = call->form;
    const LaneRow *sources = call->sources;
    void *barriers[WARP_SIZE];
    bool signals = form->source_count == 4;
    if (signals && !semantic_access(call, PTX_SHARED, ACCESS_ATOMIC, sizeof(Barrier), sources[3],
                                    call->mask, barriers))
        return false;
    EACH_ACTIVE_LANE (lane, call->mask) {
        if (!copy_range(call, A, B, C))
            return false;
        if (signals)
            settle(barriers[lane], 0, -(int64_t)(uint32_t)C);
    }
    return true;
}

const Meaning semantic_asynchronous[] = {
    {MEANING(MBARRIER, TYPE(B64), 1, pending_count), PTX_MOD_PENDING_COUNT},
    {PTX_OP_MBARRIER, TYPE(B64), BETWEEN(0, 1), BETWEEN(1, 3), barrier_operation},
    // Without .noinc, it adds the arrival that it then makes.
    {PTX_OP_CP, TYPE(B64), EXACTLY(0), EXACTLY(1), barrier_operation, PTX_MOD_NOINC},
    {PTX_OP_CP, TYPE(B64), EXACTLY(0), EXACTLY(1), already_done, PTX_MOD_MBARRIER},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(0), already_done, PTX_MOD_COMMIT_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(1), already_done, PTX_MOD_WAIT_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(0), already_done, PTX_MOD_WAIT_ALL},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(4), copy_in_bulk, PTX_MOD_MBARRIER_BYTES},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), EXACTLY(3), copy_in_bulk, PTX_MOD_BULK_GROUP},
    {PTX_OP_CP, TYPE(NONE), EXACTLY(0), BETWEEN(3, 4), copy, .prepare = prepare_copy},
    {0},
};
