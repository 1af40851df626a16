// Decides whether a launch's results can depend on the order in which its blocks run: through an
// atomic's result, the rounding of a sum, or a race on plain loads and stores. If they can, it gets
// one worker, so that the same command always gives the same figures.
//
// It walks the code for one imagined thread and its neighbour, with the launch's real arguments, to
// learn which array each access is in and where. An array is a pointer that the kernel is given,
// with any others that lie close to it. When in doubt, order matters: a wrong guess that way costs
// only time.
#include "exec/order.h"

#include "ptx/values.h"
#include "support/bits.h"
#include "support/text.h"

#include <string.h>

enum { MOST_ARRAYS = 62, MOST_PASSES = 8, LARGEST_RECORD = 256 };
// A product by this much or more is taken for a hash, and a mask this wide for one that leaves an
// index whole.
enum { VAST = 1 << 24 };

typedef uint64_t Arrays;                     // a bit for each
#define ON_CHIP (UINT64_C(1) << MOST_ARRAYS) // shared or local memory
#define NO_ARRAY (ON_CHIP << 1) // a null argument, which the kernel must test before it is used
#define ANY_ARRAY (ON_CHIP - 1)

// The traits of a value: what it varies by, and how.
enum {
    BY_THREAD = 1,
    BY_BLOCK = 2,
    BY_DATA = 4,   // loaded, and not the same for all threads
    SCRAMBLED = 8, // not a linear function of the thread's index
    // The value keeps the block's place along that axis, which a remainder or a hash does not.
    KEEPS_X = 16,
    KEEPS_AXES = 7 * KEEPS_X,
};

// What is known of a register.
typedef struct Guess {
    uint64_t at[2]; // its value in the thread and its neighbour; a hash where it is not worked out
    Arrays points_into, loaded_from;
    uint32_t traits;
} Guess;

// ADDS stands for any atomic, which commutes with its like unless `commutes` says otherwise.
typedef enum Effect { READS, WRITES, ADDS } Effect;

// One access to global memory.
typedef struct Reach {
    Effect effect;
    Guess address;
    bool value_varies;
} Reach;

typedef struct Survey {
    const ExecRun *run;
    Arena arena;
    uint64_t pointers[MOST_ARRAYS];
    unsigned pointer_count;
    const PtxValues *values;
    const PtxPart *part; // the function being walked
    Guess *guesses;      // for each of its registers
    bool has_changed;

    ARRAY(Reach) reaches;
    Arrays steering; // whose contents decide a branch
    bool matters;
} Survey;

static Guess uniform(uint64_t value)
{
    return (Guess){{value, value}};
}

static Guess pointer(Survey *survey, uint64_t value)
{
    unsigned array = 0;
    while (array < survey->pointer_count && survey->pointers[array] != value)
        array++;
    if (array == survey->pointer_count && array < MOST_ARRAYS)
        survey->pointers[survey->pointer_count++] = value;
    return (Guess){{value, value}, array < MOST_ARRAYS ? UINT64_C(1) << array : ANY_ARRAY};
}

// Two arrays in one buffer are taken to have a byte or more for every other thread.
static Guess pointer_argument(Survey *survey, const Buffer *buffer, uint64_t value)
{
    const ExecLaunch *launch = survey->run->launch;
    uint64_t reach =
        MAX(dim3_volume(launch->grid) * dim3_volume(launch->block) / 2, LARGEST_RECORD);
    for (unsigned array = 0; array < survey->pointer_count; array++) {
        uint64_t other = survey->pointers[array];
        if (other - buffer->address < buffer->size && MIN(other - value, value - other) < reach)
            return (Guess){{value, value}, UINT64_C(1) << array};
    }
    return pointer(survey, value);
}

// The imagined thread may be any, so long as no two of its coordinates are alike.
static Guess guess_special(const Survey *survey, PtxSpecial special)
{
    const ExecLaunch *launch = survey->run->launch;
    uint64_t some = 3 + 2 * (uint64_t)special;
    switch (special) {
    case PTX_SPECIAL_NTID_X: return uniform(launch->block.x);
    case PTX_SPECIAL_NTID_Y ... PTX_SPECIAL_NTID_Z:
    case PTX_SPECIAL_NCTAID_X ... PTX_SPECIAL_NCTAID_Z: return uniform(some * LARGEST_RECORD);
    case PTX_SPECIAL_CTAID_X ... PTX_SPECIAL_CTAID_Z:
        return (Guess){{some, some},
                       .traits = BY_BLOCK | KEEPS_X << (special - PTX_SPECIAL_CTAID_X)};
    default: return (Guess){{some, some + (special == PTX_SPECIAL_TID_X)}, .traits = BY_THREAD};
    }
}

static bool is_rewritten(const Survey *survey, uint32_t index)
{
    return ptx_writers(survey->values, survey->part->first_value + index).count > 1;
}

static Guess guess_operand(Survey *survey, const PtxOperand *operand)
{
    Guess guess = uniform(0);
    if (operand->kind == PTX_REGISTER) {
        guess = survey->guesses[operand->index];
        // A register that is written again may be a loop's counter, equal to another on the first
        // turn only.
        uint64_t drift = is_rewritten(survey, operand->index) ? operand->index + 1 : 0;
        for (unsigned i = 0; i < COUNT_OF(guess.at); i++)
            guess.at[i] += drift * LARGEST_RECORD * WARP_SIZE;
    } else if (operand->kind == PTX_SPECIAL) {
        guess = guess_special(survey, operand->special);
    } else if (operand->kind == PTX_VARIABLE) {
        uint64_t hash = bits_mix((uintptr_t)operand->variable);
        guess = operand->variable->space == PTX_GLOBAL ? pointer(survey, hash)
                                                       : (Guess){{hash, hash}, ON_CHIP};
    }
    for (unsigned i = 0; i < COUNT_OF(guess.at); i++)
        guess.at[i] += operand->value;
    return guess;
}

static void absorb(Guess *guess, const Guess *more)
{
    guess->points_into |= more->points_into;
    guess->loaded_from |= more->loaded_from;
    guess->traits |= more->traits;
}

// Computes an instruction's result. False unless it is linear in each source.
static bool work_out(const PtxInstruction *instruction, const uint64_t sources[3], uint64_t *result)
{
    uint64_t a = sources[0], b = sources[1], c = sources[2];
    switch (instruction->opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA: *result = a; break;
    case PTX_OP_ADD: *result = a + b; break;
    case PTX_OP_SUB: *result = a - b; break;
    case PTX_OP_NEG: *result = -a; break;
    case PTX_OP_SHL: *result = a << b % 64; break;
    case PTX_OP_MUL:
    case PTX_OP_MAD: *result = a * b + c; break;
    default: return false;
    }
    if (ptx_types[instruction->types[0]].bits <= 32 && !ptx_has(instruction, PTX_MOD_WIDE))
        *result = (uint64_t)(int32_t)*result;
    return !ptx_has(instruction, PTX_MOD_HI) && !ptx_is_float(instruction->types[0]);
}

static int64_t literal_in(const PtxInstruction *instruction, unsigned operand)
{
    if (operand >= instruction->operand_count || instruction->operands[operand].kind != PTX_LITERAL)
        return 0;
    uint64_t value = instruction->operands[operand].value;
    return ptx_types[instruction->types[0]].bits <= 32 ? (int32_t)value : (int64_t)value;
}

// nvcc takes a remainder by subtracting a multiple of one.
static bool may_be_quotient(const Guess *guess)
{
    return guess->traits & SCRAMBLED && guess->traits & KEEPS_AXES;
}

// Whether an instruction takes a remainder or makes a hash, so that distant blocks come to the same
// values.
static bool wraps_round(Survey *survey, const PtxInstruction *instruction)
{
    if (instruction->operand_count < 3)
        return false;
    int64_t literal = literal_in(instruction, 2);
    bool is_vast = literal >= VAST || literal <= -VAST;
    Guess left = guess_operand(survey, &instruction->operands[1]),
          right = guess_operand(survey, &instruction->operands[2]);
    switch (instruction->opcode) {
    // Blocks may trade places by a remainder of the grid's width, as in a diagonal transpose.
    case PTX_OP_REM:
        return left.traits & BY_THREAD ||
               right.at[0] != guess_special(survey, PTX_SPECIAL_NCTAID_X).at[0];
    case PTX_OP_AND: return literal >= 0 && !is_vast;
    case PTX_OP_SUB: return left.traits & BY_BLOCK && may_be_quotient(&right);
    case PTX_OP_MUL:
    case PTX_OP_MAD:
        if (ptx_has(instruction, PTX_MOD_WIDE) || ptx_has(instruction, PTX_MOD_HI))
            return false;
        return is_vast ||
               (instruction->opcode == PTX_OP_MAD && literal < 0 && may_be_quotient(&left));
    default: return false;
    }
}

static Guess guess_computed(Survey *survey, const PtxInstruction *instruction)
{
    Guess guess = {0};
    uint64_t sources[COUNT_OF(guess.at)][3] = {{0}};
    PtxOpcode opcode = instruction->opcode;
    bool scales = opcode == PTX_OP_MUL || opcode == PTX_OP_MAD || opcode == PTX_OP_SHL;
    for (unsigned place = 0; instruction->result_count + place < instruction->operand_count;
         place++) {
        Guess source =
            guess_operand(survey, &instruction->operands[instruction->result_count + place]);
        if (scales && place < 2)
            source.points_into = 0;
        absorb(&guess, &source);
        for (unsigned i = 0; i < COUNT_OF(guess.at); i++)
            sources[i][MIN(place, 2)] += source.at[i];
    }
    for (unsigned i = 0; i < COUNT_OF(guess.at); i++)
        if (!work_out(instruction, sources[i], &guess.at[i])) {
            guess.at[i] = bits_hash(sources[i], sizeof sources[i], opcode);
            guess.traits |= guess.traits ? SCRAMBLED : 0;
        }
    if (wraps_round(survey, instruction))
        guess.traits &= ~(uint32_t)KEEPS_AXES;
    return guess;
}

static Guess guess_parameter(Survey *survey, const PtxInstruction *load, unsigned element)
{
    const PtxOperand *address = ptx_address(load);
    const PtxFunction *kernel = survey->run->kernel->listing->kernel;
    unsigned size = MIN(ptx_types[load->types[0]].bits, 64) / 8;
    bool is_argument =
        address->kind == PTX_VARIABLE && ptx_parameter_number(kernel, address->variable) >= 0;
    uint64_t offset = is_argument ? address->variable->offset + address->value + element * size : 0;
    if (!is_argument || offset >= kernel->parameter_size || offset + size > kernel->parameter_size)
        return (Guess){.points_into = size == sizeof(uint64_t) ? ANY_ARRAY : 0, ANY_ARRAY, BY_DATA};
    uint64_t value = 0;
    memcpy(&value, (const char *)survey->run->launch->parameters + offset, size);
    const Buffer *buffer =
        size == sizeof value ? memory_find(survey->run->kernel->memory, value) : NULL;
    // A number gets a made-up value: its own might be zero, and hide a difference between two
    // addresses.
    Guess guess =
        buffer ? pointer_argument(survey, buffer, value) : uniform((offset + 1) * LARGEST_RECORD);
    guess.points_into |= size == sizeof value && !value ? NO_ARRAY : 0;
    return guess;
}

static bool is_global(const PtxInstruction *access, const Guess *address)
{
    return access->spaces[0] == PTX_GLOBAL ||
           (access->spaces[0] == PTX_GENERIC && (address->points_into & ~NO_ARRAY) != ON_CHIP);
}

static Guess guess_loaded(Survey *survey, const PtxInstruction *load, unsigned element)
{
    if (load->spaces[0] == PTX_PARAM)
        return guess_parameter(survey, load, element);
    Guess address = guess_operand(survey, ptx_address(load));
    bool is_wide = ptx_types[load->types[0]].bits == 64, is_far = is_global(load, &address);
    uint64_t hash = bits_mix(address.at[0] + element);
    Guess guess =
        is_wide && !ptx_is_float(load->types[0]) ? (Guess){{hash, hash}, ANY_ARRAY} : uniform(hash);
    if (address.traits || !(is_far || load->spaces[0] == PTX_CONST))
        guess.traits = BY_DATA;
    else if (guess.points_into)
        guess = pointer(survey, hash);
    guess.loaded_from = is_far && address.points_into ? address.points_into : ANY_ARRAY;
    return guess;
}

static void walk_instruction(Survey *survey, const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->result_count; i++) {
        const PtxOperand *result = &instruction->operands[i];
        if (result->kind != PTX_REGISTER)
            continue;
        Guess guess = ptx_address(instruction) ? guess_loaded(survey, instruction, i)
                      : instruction->opcode == PTX_OP_CALL
                          ? (Guess){{0}, ANY_ARRAY, ANY_ARRAY, BY_DATA}
                          : guess_computed(survey, instruction);
        Guess *known = &survey->guesses[result->index];
        if (is_rewritten(survey, result->index))
            absorb(&guess, known);
        survey->has_changed |= guess.traits != known->traits ||
                               guess.points_into != known->points_into ||
                               guess.loaded_from != known->loaded_from;
        *known = guess;
    }
}

static bool commutes(const Survey *survey, const PtxInstruction *atomic)
{
    if (ptx_result_is_read(survey->values,
                           survey->part->start +
                               (uint32_t)(atomic - atomic->function->instructions.items)))
        return false;
    return !ptx_has(atomic, PTX_MOD_CAS) && !ptx_has(atomic, PTX_MOD_EXCH) &&
           !(ptx_has(atomic, PTX_MOD_ADD) && ptx_is_float(atomic->types[0]));
}

static void note_reach(Survey *survey, const PtxInstruction *instruction)
{
    PtxOpcode opcode = instruction->opcode;
    const PtxOperand *address = ptx_address(instruction);
    bool copies = opcode == PTX_OP_CP && address && instruction->operand_count > 1;
    if (!address || (!copies && opcode != PTX_OP_LD && opcode != PTX_OP_ST &&
                     opcode != PTX_OP_ATOM && opcode != PTX_OP_RED && opcode != PTX_OP_WMMA))
        return;
    Reach reach = {
        READS, guess_operand(survey,
                             &instruction->operands[copies ? 1 : address - instruction->operands])};
    if ((!copies && !is_global(instruction, &reach.address)) || ptx_has(instruction, PTX_MOD_NC) ||
        reach.address.points_into == NO_ARRAY)
        return;
    reach.address.points_into &= ANY_ARRAY;
    if (!reach.address.points_into)
        reach.address.points_into = UINT64_MAX; // GCC 12.2 can miscompile a second ANY_ARRAY here
    if (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED) {
        reach.effect = ADDS;
        survey->matters |= !commutes(survey, instruction);
    } else if (!copies && !instruction->result_count) {
        reach.effect = WRITES;
        for (const PtxOperand *value = address + 1;
             value < instruction->operands + instruction->operand_count; value++)
            reach.value_varies |= guess_operand(survey, value).traits != 0;
    }
    ARRAY_PUSH(&survey->arena, &survey->reaches, reach);
}

// Walks a function whole until no trait changes. The worklist cannot do this: each walk also moves
// the imagined values on by one turn of every loop, which must be the same turn for all of them.
static void walk_function(Survey *survey, const PtxPart *part)
{
    const PtxFunction *function = part->flow->function;
    survey->part = part;
    survey->guesses = ARENA_ARRAY(&survey->arena, Guess, function->registers.count);
    size_t known_reaches = survey->reaches.count;
    survey->has_changed = true;
    for (int pass = 0; survey->has_changed && !survey->matters; pass++) {
        survey->has_changed = false;
        survey->matters = pass == MOST_PASSES;
        survey->reaches.count = known_reaches;
        ARRAY_EACH (instruction, &function->instructions) {
            if (instruction->guard)
                survey->steering |= survey->guesses[instruction->guard->index].loaded_from;
            survey->matters |= ptx_uses_heap(instruction); // what it gives depends on the order
            note_reach(survey, instruction);
            walk_instruction(survey, instruction);
        }
    }
}

static bool may_meet(const Reach *a, const Reach *b)
{
    return a->address.points_into & b->address.points_into;
}

static bool steers(const Survey *survey, const Reach *reach)
{
    return survey->steering & reach->address.points_into;
}

// Whether each block has places of its own in an access. It does not if the address is scrambled
// and what is stored there decides a branch, as in a hash table.
static bool is_own(const Survey *survey, const Reach *reach)
{
    uint32_t traits = reach->address.traits;
    Dim3 grid = survey->run->launch->grid;
    uint32_t axes = KEEPS_X * ((grid.x > 1) + 2U * (grid.y > 1) + 4U * (grid.z > 1));
    return traits & BY_BLOCK && (traits & axes) == axes && !(traits & BY_DATA) &&
           !(traits & SCRAMBLED && steers(survey, reach));
}

static bool in_same_record(const Guess *a, const Guess *b)
{
    uint64_t record = a->at[1] - a->at[0], distance = a->at[0] - b->at[0];
    return record == b->at[1] - b->at[0] &&
           (!distance || (record <= LARGEST_RECORD && MIN(distance, -distance) < record));
}

// Whether a read may see another block's write. A thread may read what it writes back itself. If
// what it reads decides what it writes, it must write nothing else there: that is how a label
// spreads to a neighbour.
static bool read_may_race(const Survey *survey, const Reach *read)
{
    bool writes_back = false, writes_elsewhere = false;
    ARRAY_EACH (other, &survey->reaches)
        if (other->effect == WRITES && may_meet(read, other))
            *(in_same_record(&read->address, &other->address) ? &writes_back : &writes_elsewhere) =
                true;
    if (!writes_back)
        return writes_elsewhere;
    return !is_own(survey, read) || (writes_elsewhere && steers(survey, read));
}

static bool may_race(const Survey *survey, const Reach *reach, Arrays summed, Arrays written)
{
    Arrays arrays = reach->address.points_into;
    if (reach->effect == ADDS || arrays & summed)
        return reach->effect != ADDS;
    if (reach->effect == READS)
        return arrays & written && read_may_race(survey, reach);
    // The last of several writers wins, unless they all write the same.
    return reach->value_varies && !is_own(survey, reach);
}

static bool survey_launch(const ExecRun *run)
{
    const PtxListing *listing = run->kernel->listing;
    Survey survey = {run, .values = ptx_values(listing)};
    for (size_t i = 0; i < listing->functions.count; i++)
        walk_function(&survey, &survey.values->parts[i]);
    Arrays reached[ADDS + 1] = {0};
    ARRAY_EACH (reach, &survey.reaches)
        reached[reach->effect] |= reach->address.points_into;
    // What comes by way of shared memory may be from anywhere, but not from what is never read.
    survey.steering &= reached[READS];
    ARRAY_EACH (reach, &survey.reaches)
        survey.matters = survey.matters || may_race(&survey, reach, reached[ADDS], reached[WRITES]);
    arena_free(&survey.arena);
    return survey.matters;
}

// A hash of all that a survey learns from the launch: its shape, and the pointers that it is given.
static uint64_t fingerprint(const ExecRun *run)
{
    const ExecLaunch *launch = run->launch;
    uint64_t hash = bits_hash((Dim3[]){launch->grid, launch->block}, 2 * sizeof(Dim3), 0);
    for (uint64_t at = 0, value; at + sizeof value <= run->kernel->listing->kernel->parameter_size;
         at += sizeof value) {
        memcpy(&value, (const char *)launch->parameters + at, sizeof value);
        const Buffer *buffer = memory_find(run->kernel->memory, value);
        if (buffer || !value)
            hash = bits_hash((uint64_t[]){at, value, buffer ? buffer->id : 0}, 3 * sizeof(uint64_t),
                             hash);
    }
    return hash | 1;
}

bool order_matters(const ExecRun *run)
{
    uint64_t launch = fingerprint(run);
    OrderVerdict *verdict = &run->kernel->verdicts[launch / 2 % COUNT_OF(run->kernel->verdicts)];
    if (verdict->launch != launch)
        *verdict = (OrderVerdict){launch, survey_launch(run)};
    return verdict->matters;
}
