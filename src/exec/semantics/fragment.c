// The layouts of fragments, and the meanings of the instructions that move them: ldmatrix,
// stmatrix, movmatrix, wmma.load and wmma.store. PTX documents the layouts of mma's operands, and
// on the H100 those of wmma's are made of the same tiles.
#include "exec/semantics/fragment.h"

// The hardware multiplies 16 rows by 8 columns, so a shape of 8 by 32 is done transposed.
static void place_elements(Fragment *fragment, bool pairs_tiles)
{
    unsigned lines = fragment->lines_are_columns ? fragment->columns : fragment->rows;
    unsigned run = fragment->run, across = fragment->rows * fragment->columns / lines / (4 * run);
    unsigned stack = pairs_tiles && lines > 8 ? 2 : 1;
    for (unsigned i = 0; i < fragment->count; i++) {
        unsigned tile = i / run;
        EACH_LANE (lane) {
            unsigned line = (tile / (stack * across) * stack + tile % stack) * 8 + lane / 4;
            unsigned along = (tile / stack % across * 4 + lane % 4) * run + i % run;
            fragment->places[i][lane] = fragment->lines_are_columns
                                            ? along * fragment->columns + line
                                            : line * fragment->columns + along;
        }
    }
}

bool fragment_describe(Arena *arena, const PtxInstruction *instruction, FragmentRole role,
                       PtxType type, Fragment *fragment)
{
    unsigned m = instruction->m, n = instruction->n, k = instruction->k;
    unsigned bits = ptx_types[type].bits;
    if (!bits || bits > 64 || (m != 8 && m != 16 && m != 32) || (n != 8 && n != 16 && n != 32))
        return false;
    bool transposed = n > m, accumulates = role == FRAGMENT_ACCUMULATOR;
    *fragment = (Fragment){
        .element = semantic_element(type),
        .rows = role == FRAGMENT_B ? k : m,
        .columns = role == FRAGMENT_A ? k : n,
        .lines_are_columns = role == FRAGMENT_B || (accumulates && transposed),
        .per_register = MAX(32 / bits, 1),
    };
    unsigned size = fragment->rows * fragment->columns;
    fragment->run = accumulates ? 2 : fragment->per_register;
    fragment->count = size / WARP_SIZE;
    if (!size || size > FRAGMENT_MOST_ELEMENTS ||
        (accumulates ? bits < 16 : k % (4 * fragment->run)))
        return false;
    bool repeats = instruction->opcode == PTX_OP_WMMA && type == PTX_F16 && !accumulates;
    fragment->registers = MAX(fragment->count / fragment->per_register, repeats ? 8 : 0);
    fragment->places = arena_allocate(arena, fragment->count, sizeof *fragment->places, 2);
    place_elements(fragment, accumulates || (role == FRAGMENT_B) == transposed);
    return true;
}

void fragment_unpack(const Fragment *fragment, const LaneRow *registers, uint64_t *elements)
{
    unsigned bits = fragment->element.bits;
    uint64_t mask = low_mask(bits);
    for (unsigned i = 0; i < fragment->count; i++) {
        const uint64_t *row = registers[i / fragment->per_register];
        unsigned shift = i % fragment->per_register * bits;
        EACH_LANE (lane)
            elements[fragment->places[i][lane]] = row[lane] >> shift & mask;
    }
}

void fragment_pack(const Fragment *fragment, const uint64_t *elements, LaneRow *registers)
{
    unsigned bits = fragment->element.bits;
    uint64_t mask = low_mask(bits);
    memset(registers, 0, fragment->registers * sizeof *registers);
    for (unsigned i = 0; i < fragment->count; i++) {
        uint64_t *row = registers[i / fragment->per_register];
        unsigned shift = i % fragment->per_register * bits;
        EACH_LANE (lane)
            row[lane] |= (elements[fragment->places[i][lane]] & mask) << shift;
    }
}

// Transposes an 8x8 tile of 16-bit elements in one register.
static void transpose_tile(uint64_t *tile)
{
    LaneRow before;
    memcpy(before, tile, sizeof before);
    EACH_LANE (lane) {
        unsigned first = lane % 4 * 8 + lane / 8, shift = lane / 4 % 2 * 16;
        tile[lane] = (before[first] >> shift & 0xffff) | (before[first + 4] >> shift & 0xffff)
                                                             << 16;
    }
}

static bool move_matrix(SemanticCall *call)
{
    memcpy(call->results[0], call->sources[0], sizeof(LaneRow));
    transpose_tile(call->results[0]);
    return true;
}

// ldmatrix and stmatrix: each eight lanes give the addresses of one tile's rows.
static bool move_tiles(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    bool loads = form->opcode == PTX_OP_LDMATRIX, transposes = form->has[PTX_MOD_TRANS];
    unsigned count = loads ? form->result_count : form->source_count - 1;
    void *rows[WARP_SIZE];
    if (!semantic_access(call, call->instruction->spaces[0], loads ? ACCESS_LOAD : ACCESS_STORE, 16,
                         call->sources[0], low_mask(8 * count), rows))
        return false;
    for (unsigned i = 0; i < count; i++) {
        LaneRow tile;
        EACH_LANE (lane)
            tile[lane] =
                loads ? ((uint32_t *)rows[8 * i + lane / 4])[lane % 4] : call->sources[1 + i][lane];
        if (transposes)
            transpose_tile(tile);
        EACH_LANE (lane) {
            if (loads)
                call->results[i][lane] = tile[lane];
            else
                ((uint32_t *)rows[8 * i + lane / 4])[lane % 4] = tile[lane];
        }
    }
    return true;
}

// How wmma.load and wmma.store go to memory. Where runs lie along memory's lines, a lane moves one
// at a time. Otherwise 16-bit tiles are moved as they lie and transposed, and the rest by element.
typedef struct FragmentTransfer {
    Fragment fragment;
    bool transposes;
    unsigned piece;                                      // elements that a lane moves at once
    unsigned usual_stride;                               // elements
    uint16_t (*lines)[WARP_SIZE], (*offsets)[WARP_SIZE]; // of each piece, in memory
} FragmentTransfer;

static bool transfer_piece(SemanticCall *call, unsigned index, LaneRow *registers)
{
    const MeaningForm *form = call->form;
    const FragmentTransfer *transfer = form->detail;
    const Fragment *fragment = &transfer->fragment;
    bool loads = form->has[PTX_MOD_LOAD];
    unsigned bits = fragment->element.bits, first = index * transfer->piece;
    bool has_stride = form->source_count > 1 + (loads ? 0 : fragment->registers);
    uint64_t stride =
        has_stride ? (uint32_t)call->sources[form->source_count - 1][0] : transfer->usual_stride;
    LaneRow addresses;
    void *pointers[WARP_SIZE];
    EACH_LANE (lane)
        addresses[lane] =
            call->sources[0][lane] +
            (transfer->lines[index][lane] * stride + transfer->offsets[index][lane]) * bits / 8;
    unsigned width = transfer->piece * bits / 8, register_size = fragment->per_register * bits / 8;
    if (!semantic_access(call, call->instruction->spaces[0], loads ? ACCESS_LOAD : ACCESS_STORE,
                         width, addresses, ALL_LANES, pointers))
        return false;
    unsigned size = MIN(width, register_size), byte = first % fragment->per_register * bits / 8;
    for (unsigned done = 0; done < width; done += size) {
        uint64_t *row = registers[first / fragment->per_register + done / register_size];
        EACH_LANE (lane) {
            char *memory = (char *)pointers[lane] + done, *held = (char *)&row[lane] + byte;
            if (size == 4)
                memcpy(loads ? held : memory, loads ? memory : held, 4);
            else
                memcpy(loads ? held : memory, loads ? memory : held, size);
        }
    }
    return true;
}

static bool transfer_fragment(SemanticCall *call)
{
    const MeaningForm *form = call->form;
    const FragmentTransfer *transfer = form->detail;
    const Fragment *fragment = &transfer->fragment;
    bool loads = form->has[PTX_MOD_LOAD];
    unsigned distinct = fragment->count / fragment->per_register;
    LaneRow registers[8] = {{0}};
    for (unsigned i = 0; i < distinct && !loads; i++) {
        memcpy(registers[i], call->sources[1 + i], sizeof(LaneRow));
        if (transfer->transposes)
            transpose_tile(registers[i]);
    }
    for (unsigned i = 0; i < fragment->count / transfer->piece; i++)
        if (!transfer_piece(call, i, registers))
            return false;
    for (unsigned i = 0; i < form->result_count; i++) {
        if (transfer->transposes && i < distinct)
            transpose_tile(registers[i]);
        memcpy(call->results[i], i < distinct ? registers[i] : call->results[i - distinct],
               sizeof(LaneRow));
    }
    return true;
}

static bool prepare_transfer(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    FragmentTransfer *transfer = ARENA_NEW(arena, FragmentTransfer);
    Fragment *fragment = &transfer->fragment;
    FragmentRole role = form->has[PTX_MOD_A]   ? FRAGMENT_A
                        : form->has[PTX_MOD_B] ? FRAGMENT_B
                                               : FRAGMENT_ACCUMULATOR;
    if (!fragment_describe(arena, instruction, role, instruction->types[0], fragment))
        return false;
    bool by_column = form->has[PTX_MOD_COL], crosswise = by_column != fragment->lines_are_columns;
    transfer->transposes = crosswise && fragment->element.bits == 16;
    transfer->piece = crosswise && !transfer->transposes ? 1 : fragment->run;
    transfer->usual_stride = by_column ? fragment->rows : fragment->columns;
    transfer->lines = arena_allocate(arena, fragment->count, sizeof *transfer->lines, 2);
    transfer->offsets = arena_allocate(arena, fragment->count, sizeof *transfer->offsets, 2);
    for (unsigned i = 0; i < fragment->count / transfer->piece; i++) {
        EACH_LANE (lane) {
            unsigned place = fragment->places[i * transfer->piece][transfer->transposes ? 0 : lane];
            unsigned row = place / fragment->columns, column = place % fragment->columns;
            transfer->lines[i][lane] =
                (by_column ? column : row) + transfer->transposes * (lane / 4);
            transfer->offsets[i][lane] =
                (by_column ? row : column) + transfer->transposes * (lane % 4 * 2);
        }
    }
    form->detail = transfer;
    bool loads = form->has[PTX_MOD_LOAD];
    return fragment->registers <= 8 && transfer->piece * fragment->element.bits >= 8 &&
           form->result_count == (loads ? fragment->registers : 0) &&
           form->source_count > (loads ? 0 : fragment->registers);
}

#define TILES (EXACTLY(1) | EXACTLY(2) | EXACTLY(4))

const Meaning semantic_fragments[] = {
    {MEANING(MOVMATRIX, TYPE(B16), 1, move_matrix)},
    {PTX_OP_LDMATRIX, TYPE(B16), TILES, EXACTLY(1), move_tiles},
    {PTX_OP_STMATRIX, TYPE(B16), EXACTLY(0), TILES << 1, move_tiles},
    {PTX_OP_WMMA, ANY_TYPE, ANY_COUNT, ANY_COUNT, transfer_fragment, PTX_MOD_LOAD,
     .prepare = prepare_transfer},
    {PTX_OP_WMMA, ANY_TYPE, ANY_COUNT, ANY_COUNT, transfer_fragment, PTX_MOD_STORE,
     .prepare = prepare_transfer},
    {0},
};
