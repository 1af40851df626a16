// Decodes machine code into ops, and ties each to a PTX instruction. The cubin's line table gives a
// PTX line for each op, but loosely: helpers take the line of what they serve, and moved or spilled
// code takes a neighbour's. So an op is trusted most when it is a counterpart, the same kind of
// operation as the PTX instruction on its line.
#include "machine/map.h"

#include "binary/line_table.h"
#include "support/bits.h"

#include <string.h>

static MachinePipe memory_pipe(const PtxInstruction *ptx)
{
    static const MachinePipe pipes[PTX_SPACE_COUNT] = {
        [PTX_GENERIC] = PIPE_GLOBAL, [PTX_GLOBAL] = PIPE_GLOBAL,  [PTX_SHARED] = PIPE_SHARED,
        [PTX_LOCAL] = PIPE_LOCAL,    [PTX_CONST] = PIPE_CONSTANT, [PTX_PARAM] = PIPE_CONSTANT};
    return pipes[ptx->spaces[0]];
}

static SassOpcode like_memory(const PtxInstruction *ptx)
{
    switch (ptx->opcode) {
    case PTX_OP_LD:
    case PTX_OP_LDU: return (SassOpcode){"", memory_pipe(ptx), SASS_LOAD};
    case PTX_OP_ST: return (SassOpcode){"", memory_pipe(ptx), SASS_STORE};
    case PTX_OP_ATOM:
    case PTX_OP_RED: return (SassOpcode){"", memory_pipe(ptx), SASS_ATOMIC};
    case PTX_OP_CP:
        return ptx_address(ptx) ? (SassOpcode){"", PIPE_GLOBAL, SASS_COPY}
                                : (SassOpcode){"", PIPE_CONTROL, SASS_COMMIT};
    default: return (SassOpcode){"", PIPE_SHARED};
    }
}

static SassOpcode like_arithmetic(const PtxInstruction *ptx)
{
    bool fused = ptx->opcode == PTX_OP_FMA || ptx->opcode == PTX_OP_MAD;
    bool multiplies = fused || ptx->opcode == PTX_OP_MUL;
    PtxType type = ptx->types[0];
    if (!ptx_is_float(type))
        return (SassOpcode){"", multiplies ? PIPE_MULTIPLY : PIPE_INTEGER};
    if (!multiplies && ptx->opcode != PTX_OP_ADD && ptx->opcode != PTX_OP_SUB)
        return (SassOpcode){"", PIPE_INTEGER};
    MachinePipe pipe = type == PTX_F64 ? PIPE_FP64 : type == PTX_F32 ? PIPE_FP32 : PIPE_HALF;
    return (SassOpcode){"", pipe, SASS_PLAIN, (1 + fused) * (pipe == PIPE_HALF ? 2 : 1)};
}

static SassOpcode like_control(const PtxInstruction *ptx)
{
    SassRole role = ptx->opcode == PTX_OP_BRA    ? SASS_BRANCH
                    : ptx->opcode == PTX_OP_BRX  ? SASS_JUMP_TABLE
                    : ptx->opcode == PTX_OP_CALL ? SASS_FAR_CALL
                                                 : SASS_EXIT;
    return (SassOpcode){"", PIPE_CONTROL, role};
}

// The kind of machine instruction at the heart of what a PTX instruction becomes.
static SassOpcode like(const PtxInstruction *ptx)
{
    bool is_wide = MAX(ptx_types[ptx->types[0]].bits, ptx_types[ptx->types[1]].bits) == 64;
    switch (ptx_class(ptx)) {
    case PTX_CLASS_MEMORY: return like_memory(ptx);
    case PTX_CLASS_ARITHMETIC: return like_arithmetic(ptx);
    case PTX_CLASS_CONTROL: return like_control(ptx);
    case PTX_CLASS_MATH: return (SassOpcode){"", PIPE_SPECIAL};
    case PTX_CLASS_TEXTURE: return (SassOpcode){"", PIPE_TEXTURE};
    case PTX_CLASS_MATRIX: return (SassOpcode){"", ptx_address(ptx) ? PIPE_SHARED : PIPE_TENSOR};
    case PTX_CLASS_WARP: return (SassOpcode){"", PIPE_SHUFFLE};
    case PTX_CLASS_BARRIER:
    case PTX_CLASS_FENCE:
        return (SassOpcode){"", ptx_has(ptx, PTX_MOD_WARP) ? PIPE_CONTROL : PIPE_BARRIER};
    case PTX_CLASS_CONVERT:
        if (ptx_is_float(ptx->types[0]) || ptx_is_float(ptx->types[1]))
            return (SassOpcode){"", is_wide ? PIPE_CONVERT64 : PIPE_CONVERT};
        return (SassOpcode){"", PIPE_INTEGER};
    default: return (SassOpcode){"", PIPE_INTEGER};
    }
}

static bool is_counterpart(const MachineOp *op, const PtxInstruction *ptx)
{
    const SassOpcode *real = op->sass.opcode, expected = like(ptx);
    if (op->is_spill)
        return false;
    if (real->role >= SASS_BRANCH)
        return expected.role >= SASS_BRANCH;
    if (op_is_access(op)) {
        if (ptx_class(ptx) == PTX_CLASS_MATRIX)
            return ptx_address(ptx) && real->pipe != PIPE_CONSTANT && real->pipe != PIPE_LOCAL;
        // ptxas often works out the space of a generic address, and keeps some parameters locally.
        bool any_space = (ptx->spaces[0] == PTX_GENERIC && real->pipe != PIPE_CONSTANT) ||
                         (ptx->spaces[0] == PTX_SHARED && real->pipe == PIPE_GLOBAL);
        bool is_atomic = real->role == SASS_SWAP || real->role == SASS_INCREMENT;
        return (is_atomic ? SASS_ATOMIC : real->role) == expected.role &&
               (any_space || real->pipe == expected.pipe);
    }
    if (real->pipe == PIPE_SPECIAL && strcmp(real->name, "MUFU") != 0)
        return false;
    return real->pipe == expected.pipe && expected.role == SASS_PLAIN &&
           real->pipe != PIPE_INTEGER && real->pipe != PIPE_MULTIPLY && real->pipe != PIPE_CONTROL;
}

typedef struct LineEntry {
    uint32_t line, index;
} LineEntry;

typedef ARRAY(LineEntry) Lines;

static int by_line(const void *a, const void *b)
{
    const LineEntry *first = a, *second = b;
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

static Lines index_lines(Arena *arena, const MachineMap *map, const PtxSource *text)
{
    Lines lines = {0};
    for (uint32_t i = 0; i < map->listing->instructions.count; i++)
        if (map_ptx(map, i)->function->source == text)
            ARRAY_PUSH(arena, &lines, (LineEntry){map_ptx(map, i)->ptx_line, i});
    ARRAY_SORT(&lines, by_line);
    return lines;
}

// Inline assembly puts several instructions on a line: prefer a counterpart that has the fewest
// ops so far. A call takes several lines.
static void tie(MachineMap *map, const Lines *lines, uint32_t line, MachineOp *op)
{
    size_t after = 0;
    for (size_t end = lines->count; after < end;) {
        size_t middle = (after + end) / 2;
        if (lines->items[middle].line <= line)
            after = middle + 1;
        else
            end = middle;
    }
    if (!after)
        return;
    const LineEntry *last = &lines->items[after - 1];
    if (last->line != line && map_ptx(map, last->index)->opcode != PTX_OP_CALL)
        return;
    op->has_line = true;
    op->index = last->index;
    for (size_t i = after; i-- && lines->items[i].line == last->line;) {
        uint32_t index = lines->items[i].index;
        if (is_counterpart(op, map_ptx(map, index)) &&
            (!op->is_counterpart ||
             map->sources[index].ops.count <= map->sources[op->index].ops.count)) {
            op->index = index;
            op->is_counterpart = true;
        }
    }
}

// A section ends with a branch to itself, and padding.
static size_t code_length(const CubinFunction *function, unsigned architecture)
{
    size_t count = function->code.size / SASS_BYTES;
    for (size_t i = count; i--;) {
        SassInstruction last = sass_decode(function->code.data + i * SASS_BYTES, architecture);
        if (last.opcode->role >= SASS_BRANCH)
            return last.opcode->role == SASS_BRANCH && last.distance == -1 ? i : count;
    }
    return count;
}

static void add_op(MachineMap *map, MachineOp op)
{
    if (op.has_line)
        ARRAY_PUSH(map->arena, &map->sources[op.index].ops, (uint32_t)map->ops.count);
    ARRAY_PUSH(map->arena, &map->ops, op);
}

static bool decode_section(MachineMap *map, Arena *scratch, const Cubin *cubin,
                           const CubinFunction *function, uint32_t start)
{
    size_t count = code_length(function, cubin->architecture);
    LineRows rows = line_table_rows(scratch, &cubin->elf, LINE_TABLE_PTX, function->section);
    if (!count || !rows.count)
        return false;
    uint32_t *line_at = ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t row = 0; row + 1 < rows.count; row++)
        for (uint64_t i = rows.items[row].offset / SASS_BYTES;
             rows.items[row].line && i < MIN(rows.items[row + 1].offset / SASS_BYTES, count); i++)
            line_at[i] = rows.items[row].line;
    bool *spills = ARENA_ARRAY(scratch, bool, function->code.size / SASS_BYTES + 1);
    ARRAY_EACH (offset, &function->spills)
        spills[*offset / SASS_BYTES] = true;

    Lines lines = index_lines(scratch, map, map_ptx(map, start)->function->source);
    uint32_t base = *ARRAY_PUSH(map->arena, &map->roots, (uint32_t)map->ops.count), index = start;
    bool any_line = false;
    for (size_t i = 0; i < count; i++) {
        MachineOp op = {sass_decode(function->code.data + i * SASS_BYTES, cubin->architecture),
                        index, NONE, .is_spill = spills[i]};
        SassRole role = op.sass.opcode->role;
        uint64_t target = i + 1 + (uint64_t)op.sass.distance;
        if ((role == SASS_BRANCH || role == SASS_CALL) && target < count)
            op.target = base + (uint32_t)target;
        tie(map, &lines, line_at[i], &op);
        // Older compilers do not mark spills, and none marks the registers saved around a call.
        op.is_spill |= op.sass.opcode->pipe == PIPE_LOCAL && !op.is_counterpart;
        any_line |= op.has_line;
        index = op.index;
        add_op(map, op);
    }
    ARRAY_EACH (jump, &function->jumps)
        if (MAX(jump->from, jump->to) / SASS_BYTES < count)
            ARRAY_PUSH(map->arena, &map->ops.items[base + jump->from / SASS_BYTES].cases,
                       base + jump->to / SASS_BYTES);
    return any_line;
}

bool ops_decode(MachineMap *map, const Cubin *cubin)
{
    Arena scratch = {0};
    bool covered = true;
    // With -rdc=true or -G each function has a section. Otherwise the kernel's holds them all.
    for (size_t i = 0; covered && i < map->listing->functions.count; i++) {
        const CubinFunction *function =
            cubin_function(cubin, map->listing->functions.items[i]->name);
        bool decoded = function && decode_section(map, &scratch, cubin, function,
                                                  map->listing->starts.items[i]);
        covered = decoded || i > 0;
    }
    arena_free(&scratch);
    return covered;
}

// Moves, and parameters, mostly vanish into their users' operands.
static bool is_free(const PtxInstruction *ptx)
{
    return ptx_class(ptx) == PTX_CLASS_MOVE ||
           (ptx_class(ptx) == PTX_CLASS_MEMORY && ptx->spaces[0] == PTX_PARAM);
}

void ops_imitate(MachineMap *map)
{
    enum { ANY_SCOREBOARD = 0 };
    size_t count = map->listing->instructions.count;
    uint32_t *op_at = ARENA_ARRAY(map->arena, uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const PtxInstruction *ptx = map_ptx(map, i);
        op_at[i] = (uint32_t)map->ops.count;
        if (i == map->sources[i].start)
            ARRAY_PUSH(map->arena, &map->roots, op_at[i]);
        if (is_free(ptx) && i != map->sources[i].block)
            continue;
        SassOpcode *opcode = ARENA_NEW(map->arena, SassOpcode);
        *opcode = is_free(ptx) ? (SassOpcode){"", PIPE_INTEGER} : like(ptx);
        // Loads overlap until something other than a load needs them, as in a block's usual shape.
        bool loads = opcode->role == SASS_LOAD || opcode->pipe == PIPE_TEXTURE;
        bool needs = opcode->role == SASS_STORE || opcode->role >= SASS_BRANCH;
        SassInstruction sass = {opcode,
                                ptx->guard,
                                .bytes = ptx_access_width(ptx),
                                .stall = (uint8_t)map->device->typical_stall_cycles,
                                .sets = loads ? ANY_SCOREBOARD : SASS_SCOREBOARDS,
                                .frees = SASS_SCOREBOARDS,
                                .waits = needs << ANY_SCOREBOARD};
        add_op(map, (MachineOp){sass, i, NONE, .has_line = true, .is_counterpart = true});
    }
    ARRAY_EACH (op, &map->ops) {
        const PtxInstruction *ptx = map_ptx(map, op->index);
        for (uint32_t i = 0; i < ptx->operand_count; i++) {
            uint32_t target = ptx->operands[i].kind == PTX_LABEL
                                  ? op_at[map->sources[op->index].start + ptx->operands[i].index]
                                  : NONE;
            if (target < map->ops.count && ptx->opcode == PTX_OP_BRA)
                op->target = target;
            else if (target < map->ops.count)
                ARRAY_PUSH(map->arena, &op->cases, target);
        }
    }
}
