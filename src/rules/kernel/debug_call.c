// debug-call: a printf or assert that never ran, but costs the kernel registers or instructions.
// Priced as the kernel that ptxas assembles without such calls.
#include "rules/kernel/shared/sketch.h"

static const char *debug_call_name(const PtxInstruction *instruction)
{
    const PtxFunction *callee = ptx_callee(instruction);
    if (callee && text_equal(callee->name, "vprintf"))
        return "printf";
    return callee && text_equal(callee->name, "__assertfail") ? "assert" : NULL;
}

static bool find_debug_call(Sketch *sketch)
{
    const ProfileVariant *quiet = sketch_variant(sketch, CHANGE_NO_DEBUG_CALLS);
    if (!quiet || !sketch->code)
        return false;
    const PtxListing *listing = sketch->code->listing;
    const ProfileLine *lines = profile_locate(sketch->arena, listing);
    Finding *finding = &sketch->finding;
    const char *name = NULL;
    Map listed = {0};
    for (uint32_t index = 0; index < listing->instructions.count; index++) {
        const char *called = debug_call_name(listing->instructions.items[index]);
        if (!called || sketch_site(sketch, index))
            continue;
        name = name ? name : called;
        if (!lines[index].file)
            continue;
        const char *key = SAY("%u:%s", lines[index].line, lines[index].file);
        if (!map_get(&listed, key))
            ARRAY_PUSH(sketch->arena, &finding->also, location_of(lines[index]));
        map_put(sketch->arena, &listed, key, finding);
    }
    double before = sketch->group->workload.cost.machine.warp_instructions;
    double after = quiet->cost.machine.warp_instructions;
    uint32_t registers = sketch->kernel->resources.registers;
    if (!name || (after >= before && quiet->resources.registers >= registers))
        return false;
    sketch_adopt(sketch, quiet);
    finding->message = SAY("this `%s` never ran, but the kernel pays for it", name);
    finding->counted = SAY("%u registers and %s instructions; assembled without it, %u and %s",
                           registers, COUNT(before), quiet->resources.registers, COUNT(after));
    finding->help = text_equal(name, "assert")
                        ? "build with `-DNDEBUG`"
                        : "compile it out with a macro; `warplint fix --unsafe` can do that";
    finding->repair.kind = REPAIR_DROP_DEBUG_CALL;
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = name;
    return true;
}

const Rule rule_debug_call = {
    .name = "debug-call",
    .summary = "a printf or assert that costs without running",
    .group = GROUP_CONTROL,
    .place = 11,
    .in_kernel = find_debug_call,
    .threshold = THRESHOLD_PLAIN,
};
