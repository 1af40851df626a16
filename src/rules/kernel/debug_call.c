// debug-call: calls of printf or assert that never ran, but cost the kernel registers or
// instructions. One such call costs nearly as much as several, so they are priced together, as the
// kernel that ptxas assembles without any.
#include "rules/kernel/shared/sketch.h"

static const char *debug_call_name(const PtxInstruction *instruction)
{
    const PtxFunction *callee = ptx_callee(instruction);
    if (callee && text_equal(callee->name, "vprintf"))
        return "printf";
    return callee && text_equal(callee->name, "__assertfail") ? "assert" : NULL;
}

// A kernel that writes nothing is there for the sake of its checks.
static bool has_other_output(const Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (site_accesses(site, PTX_GLOBAL) && access_modifies(site->recorded->kind))
            return true;
    return false;
}

static bool find_debug_call(Sketch *sketch)
{
    const ProfileVariant *quiet = sketch_variant(sketch, CHANGE_NO_DEBUG_CALLS);
    if (!quiet || !has_other_output(sketch))
        return false;
    const PtxListing *listing = sketch->code->listing;
    const ProfileLine *lines = profile_locate(sketch->arena, listing);
    Finding *finding = &sketch->finding;
    const char *name = NULL;
    bool has_both = false;
    Map listed = {0};
    for (uint32_t index = 0; index < listing->instructions.count; index++) {
        const char *called = debug_call_name(listing->instructions.items[index]);
        if (!called || sketch_site(sketch, index))
            continue;
        name = name ? name : called;
        has_both |= !text_equal(name, called);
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
    bool is_one = finding->also.count < 2 && !has_both;
    const char *calls = has_both ? "`printf` and `assert`" : SAY("`%s`", name);
    finding->message =
        is_one ? SAY("this %s never ran, but the kernel pays for it", calls)
               : SAY("the calls of %s on %s never ran, but the kernel pays for them", calls,
                     text_plural(sketch->arena, MAX(finding->also.count, 1), "line", "lines"));
    finding->counted =
        SAY("%u registers and %s instructions; assembled without %s, %u and %s", registers,
            COUNT(before), is_one ? "it" : "any", quiet->resources.registers, COUNT(after));
    const char *help =
        is_one
            ? "compile it out with a macro, test and all; `warplint fix --unsafe` can do that"
            : "compile them all out with a macro, tests and all, since little is gained while one "
              "is left; `warplint fix --unsafe` can do that";
    finding->help = has_both                     ? SAY("build with `-DNDEBUG`, and %s", help)
                    : text_equal(name, "assert") ? "build with `-DNDEBUG`"
                                                 : help;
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
