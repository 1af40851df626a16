// A line often uses several arrays, and the PTX has no names for them. It does say at which bytes
// of the kernel's parameters each pointer came, and the source has them in that order.
#include "rules/kernel/shared/subject.h"

enum { MOST_TRACED = 64 };

typedef struct PointerTrace {
    const PtxValues *values;
    uint32_t seen[MOST_TRACED], seen_count;
    const PtxOperand *source; // the address in the parameters that it was loaded from
    bool is_unclear;
} PointerTrace;

// Follows a pointer back through sums and copies. An index is scaled or widened on its way, so the
// trace does not enter it.
static void trace_pointer(PointerTrace *trace, uint32_t value)
{
    for (uint32_t i = 0; i < trace->seen_count; i++)
        if (trace->seen[i] == value)
            return;
    trace->is_unclear |= trace->seen_count == MOST_TRACED;
    if (value == PTX_NO_VALUE || trace->is_unclear)
        return;
    trace->seen[trace->seen_count++] = value;
    PTX_EACH (step, ptx_writers(trace->values, value)) {
        const PtxInstruction *writer = ptx_step_instruction(trace->values, *step);
        PtxOpcode opcode = writer ? writer->opcode : PTX_OP_CALL;
        if (opcode == PTX_OP_LD && !ptx_uses_memory(writer) && !trace->source) {
            trace->source = ptx_address(writer);
        } else if (opcode == PTX_OP_LD || opcode == PTX_OP_CALL) {
            trace->is_unclear = true;
        } else if (opcode == PTX_OP_MAD) {
            trace_pointer(trace, ptx_operand_value(trace->values, *step, 3));
        } else if (opcode == PTX_OP_ADD || opcode == PTX_OP_CVTA || opcode == PTX_OP_MOV ||
                   opcode == PTX_OP_SELP) {
            PTX_EACH (read, ptx_reads(trace->values, *step))
                trace_pointer(trace, *read);
        }
    }
}

// Where in the kernel's parameters an access's pointer was; null if that is not clear.
static const PtxOperand *pointer_source(const Sketch *sketch, const SketchSite *site)
{
    PointerTrace trace = {sketch->code->values};
    trace_pointer(&trace, ptx_base(trace.values, site->step->index));
    return !trace.is_unclear && trace.source && trace.source->kind == PTX_VARIABLE ? trace.source
                                                                                   : NULL;
}

SourceChoice subject_choice(const Sketch *sketch, const SketchSite *site)
{
    const PtxOperand *own = pointer_source(sketch, site);
    int parameter = own ? ptx_parameter_number(sketch->code->listing->kernel, own->variable) : -1;
    if (parameter < 0)
        return (SourceChoice){0};
    SourceChoice choice = {.parameter = (uint32_t)parameter};
    Map offsets = {0};
    for (uint32_t i = site->first_on_line; i < sketch->sites.count;
         i = sketch->sites.items[i].next_on_line) {
        const SketchSite *other = &sketch->sites.items[i];
        if (other->recorded->space != PTX_GLOBAL || other->recorded->kind != site->recorded->kind)
            continue;
        const PtxOperand *source = pointer_source(sketch, other);
        if (!source || source->variable != own->variable)
            continue;
        void **seen = map_slot(sketch->arena, &offsets, &source->value, sizeof source->value);
        choice.count += !*seen;
        choice.place += !*seen && source->value < own->value;
        *seen = &offsets;
    }
    return choice;
}

Locations subject_written_lines(Arena *arena, const Sketch *sketch)
{
    Locations lines = {0};
    bool has_accessor = false;
    ARRAY_EACH (site, &sketch->sites)
        has_accessor |= site->blame > 0 && site->recorded->written_at.file;
    if (!has_accessor)
        return lines;
    if (sketch->finding.at.file)
        locations_add(arena, &lines, sketch->finding.at);
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *recorded = site->recorded;
        if (site->blame > 0 && recorded->at.file)
            locations_add(
                arena, &lines,
                location_of(recorded->written_at.file ? recorded->written_at : recorded->at));
    }
    ARRAY_EACH (line, &sketch->finding.also)
        locations_add(arena, &lines, *line);
    return lines;
}
