// Finds the arguments that can change what a launch costs. The others, such as a time step or a
// factor, may differ in every launch without making it another kind.
#include "analysis/skim/study.h"

#include "analysis/skim/effort.h"
#include "ptx/origins.h"
#include "support/bits.h"
#include "support/text.h"

#include <math.h>

enum { LARGEST_MODE = 32 }; // an integer up to this may name a mode, so that any change matters
enum { LARGEST_SETTINGS = 256 }; // bytes

static void add_field(Arena *arena, KernelStudy *study, SteeringField field)
{
    ARRAY_EACH (known, &study->fields)
        if (known->offset == field.offset)
            return;
    if (study->fields.count < MOST_STEERING_FIELDS)
        ARRAY_PUSH(arena, &study->fields, field);
}

// An instruction that takes a parameter's address, and loads nothing, may lead to any part of it.
static void add_fields(Arena *arena, KernelStudy *study, const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (operand->kind != PTX_VARIABLE ||
            ptx_parameter_number(study->listing->kernel, operand->variable) < 0)
            continue;
        bool loads = instruction->opcode == PTX_OP_LD;
        uint64_t size = operand->variable->size, first = loads ? MIN(operand->value, size) : 0;
        uint64_t end = loads ? MIN(first + ptx_access_width(instruction), size) : size;
        uint32_t width = loads ? MIN(MAX(ptx_types[instruction->types[0]].bits / 8, 1), 8) : 4;
        for (uint64_t at = first; at + width <= end; at += width)
            add_field(arena, study,
                      (SteeringField){operand->variable->offset + (uint32_t)at, width,
                                      loads && ptx_is_float(instruction->types[0])});
    }
}

static UnseenAccesses study_access(KernelStudy *study, const PtxInstruction *access,
                                   const PtxOrigin *address)
{
    PtxOpcode opcode = access->opcode;
    bool loads = opcode != PTX_OP_ST;
    bool stores = opcode == PTX_OP_ST || opcode == PTX_OP_ATOM || opcode == PTX_OP_RED;
    // An address of 64 bits that was loaded counts as a double from memory.
    bool is_loaded =
        address->traits & PTX_FROM_DOUBLE_DATA || !(address->parameters || address->variable);
    study->is_opaque |= loads && (is_loaded || ptx_class(access) == PTX_CLASS_TEXTURE);
    return (UnseenAccesses){loads ? address->parameters : 0, stores ? address->parameters : 0,
                            loads && address->variable};
}

KernelStudy study_kernel(Arena *arena, const PtxListing *listing)
{
    Arena scratch = {0};
    const PtxValues *values = ptx_values(listing);
    const PtxOrigins *origins = ptx_origins(&scratch, values);
    UnseenAccesses *unseen = ARENA_ARRAY(arena, UnseenAccesses, listing->instructions.count);
    KernelStudy study = {listing, effort_weights(arena, listing, origins),
                         ptx_steering(arena, values), unseen};
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const PtxInstruction *instruction = listing->instructions.items[i];
        bool is_in_buffer = ptx_uses_memory(instruction) && instruction->spaces[0] != PTX_SHARED &&
                            instruction->spaces[0] != PTX_LOCAL &&
                            !ptx_is_library_table(&origins->addresses[i]);
        // A copy to shared memory has its source among its data.
        bool copies = instruction->opcode == PTX_OP_CP && ptx_address(instruction);
        if (is_in_buffer || copies)
            unseen[i] = study_access(&study, instruction,
                                     copies ? &origins->inputs[i] : &origins->addresses[i]);
        const PtxFunction *callee = ptx_callee(instruction);
        study.is_opaque |= callee && text_equal(callee->name, "vprintf");
        if (!study.steering[i])
            continue;
        study.is_steered_by_data |= is_in_buffer;
        add_fields(arena, &study, instruction);
    }
    arena_free(&scratch);
    return study;
}

// A store that ran shows the buffer of any other that goes through the same parameter.
UnseenAccesses study_unseen(const KernelStudy *study, const ExecCount *executed)
{
    UnseenAccesses all = {.may_read_anything = study->is_opaque};
    uint64_t seen_stores = 0;
    for (size_t i = 0; i < study->listing->instructions.count; i++) {
        const UnseenAccesses *own = &study->unseen[i];
        if (executed[i].enabled_warps) {
            seen_stores |= own->stores;
            continue;
        }
        all.loads |= own->loads;
        all.stores |= own->stores;
        all.may_read_anything |= own->may_read_anything;
    }
    all.stores &= ~seen_stores;
    return all;
}

static double place_of_integer(double value)
{
    double size = fabs(value);
    return copysign(size <= LARGEST_MODE ? size : LARGEST_MODE + log(size / LARGEST_MODE), value);
}

void study_upload(LedgerEntry *entry, const void *bytes, uint64_t size)
{
    entry->uploads++;
    entry->setting = 0;
    int32_t word;
    for (uint64_t at = 0; size <= LARGEST_SETTINGS && at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        entry->setting += place_of_integer(word);
    }
}

static double place_of_float(double value)
{
    const double tiny = 1e-30;
    return isfinite(value) ? copysign(log1p(fabs(value) / tiny), value) : 0;
}

// Another buffer may hold other data, which matters only to a kernel that is steered by that.
static double place_of_field(const KernelStudy *study, SteeringField field, const char *parameters,
                             const LaunchArguments *arguments)
{
    for (size_t i = 0; i < arguments->pointer_count; i++) {
        const PointerArgument *pointer = &arguments->pointers[i];
        if (field.offset - pointer->offset < sizeof pointer->address)
            return place_of_integer((double)(pointer->address - pointer->buffer->address)) +
                   (study->is_steered_by_data ? place_of_integer(pointer->buffer->id) : 0);
    }
    union {
        uint64_t bits;
        float single;
        double wide;
    } value = {0};
    memcpy(&value, parameters + field.offset, field.width);
    if (field.is_float && field.width >= sizeof value.single)
        return place_of_float(field.width == sizeof value.single ? value.single : value.wide);
    unsigned unused = 64 - 8 * field.width;
    return place_of_integer((double)((int64_t)(value.bits << unused) >> unused));
}

static void find_pointers(const PtxFunction *kernel, const char *parameters, Memory *memory,
                          LaunchArguments *arguments)
{
    arguments->pointer_count = 0;
    for (uint32_t number = 0; number < kernel->parameters.count; number++) {
        const PtxVariable *parameter = kernel->parameters.items[number];
        PointerArgument pointer = {parameter->offset, number};
        for (; pointer.offset + sizeof pointer.address <= parameter->offset + parameter->size &&
               arguments->pointer_count < MOST_POINTERS;
             pointer.offset += sizeof pointer.address) {
            memcpy(&pointer.address, parameters + pointer.offset, sizeof pointer.address);
            if ((pointer.buffer = memory_find(memory, pointer.address)))
                arguments->pointers[arguments->pointer_count++] = pointer;
        }
    }
}

void study_launch(const KernelStudy *study, const ExecLaunch *launch, Memory *memory,
                  Ledger *ledger, LaunchArguments *arguments)
{
    const PtxFunction *kernel = study->listing->kernel;
    find_pointers(kernel, launch->parameters, memory, arguments);
    uint64_t uploads = 0;
    for (size_t i = 0; study->is_steered_by_data && i < arguments->pointer_count; i++)
        uploads += ledger_entry(ledger, arguments->pointers[i].buffer)->uploads;
    double *place = arguments->place;
    place[PLACE_BLOCKS] = log((double)dim3_volume(launch->grid));
    place[PLACE_ROW] = log(launch->grid.x);
    place[PLACE_SHARED] = log1p(launch->dynamic_shared);
    place[PLACE_UPLOADS] = place_of_integer((double)uploads);
    for (size_t i = 0; i < study->fields.count; i++)
        place[PLACE_FIELDS + i] =
            place_of_field(study, study->fields.items[i], launch->parameters, arguments);
    arguments->coordinates = PLACE_FIELDS + study->fields.count;
    arguments->hash = bits_hash(&launch->grid, sizeof launch->grid, launch->dynamic_shared);
    if (kernel->parameter_size)
        arguments->hash = bits_hash(launch->parameters, kernel->parameter_size, arguments->hash);
}
