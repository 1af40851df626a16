// Makes, copies and changes sketches: the working copies of launches on which rules try their
// repairs. Sites point at their costs, so a copy of a sketch shares all the costs that it does not
// change.
#include "rules/kernel/shared/sketch.h"

#include "rules/kernel/shared/subject.h"
#include "toolchain/names.h"

#include <assert.h>
#include <string.h>

static void link_lines(Sketch *sketch)
{
    Map last_on_line = {0};
    ARRAY_EACH (site, &sketch->sites) {
        ProfileLine at = site->recorded->at;
        const char *key =
            arena_format(sketch->arena, "%u%c%s", at.line, at.file ? ':' : '?', at.file ?: "");
        SketchSite *last = map_get(&last_on_line, key);
        uint32_t place = site - sketch->sites.items;
        site->first_on_line = last ? last->first_on_line : place;
        site->next_on_line = sketch->sites.count;
        if (last)
            last->next_on_line = place;
        map_put(sketch->arena, &last_on_line, key, site);
    }
}

static LoopSites *loop_at(const Sketch *sketch, const CodeStep *step, uint32_t header)
{
    return &sketch->loops[code_block_start(step, header)];
}

static void index_site(Sketch *sketch, const SketchSite *site)
{
    const CodeStep *step = site->step;
    uint32_t place = site - sketch->sites.items;
    bool is_barrier = ptx_is_block_barrier(step->instruction);
    sketch->has_barriers |= is_barrier;
    for (uint32_t header = code_loop(step); header != PTX_NO_BLOCK;
         header = step->flow->blocks.items[header].outer_loop) {
        LoopSites *loop = loop_at(sketch, step, header);
        *loop = (LoopSites){loop->end ? loop->first : place, place + 1,
                            loop->has_barrier || is_barrier};
    }
    if (site->recorded->space == PTX_GLOBAL)
        neighbours_add(sketch->neighbours, sketch_buffer_place(sketch, site), site->recorded);
}

Sketch sketch_begin(Arena *arena, const Device *device, const ProfileKernel *kernel,
                    const ProfileGroup *group, const Code *code)
{
    static const Geometry none;
    Sketch sketch = {arena, device, kernel, group, code, .workload = group->workload, .items = 1};
    ARRAY_EACH (recorded, &group->sites) {
        if (!code || recorded->index >= code->listing->instructions.count)
            break;
        SketchSite site = {recorded, &code->steps.items[recorded->index], &none, &recorded->cost};
        if (recorded->samples.count && recorded->bytes) {
            Geometry geometry = geometry_of(recorded, group->workload.block);
            site.geometry = arena_copy(arena, &geometry, sizeof geometry);
        }
        ARRAY_PUSH(arena, &sketch.sites, site);
    }
    sketch.loops = ARENA_ARRAY(arena, LoopSites, code ? code->steps.count : 0);
    sketch.neighbours = arena_copy(arena, &(NeighbourIndex){arena}, sizeof(NeighbourIndex));
    link_lines(&sketch);
    ARRAY_EACH (site, &sketch.sites)
        index_site(&sketch, site);
    return sketch;
}

Sketch sketch_copy(const Sketch *sketch)
{
    Sketch copy = *sketch;
    copy.finding = (Finding){0};
    copy.standing = STANDING_MISTAKE;
    copy.sites.items = ARENA_ARRAY(sketch->arena, SketchSite, sketch->sites.count + 1);
    copy.sites.capacity = sketch->sites.count;
    for (size_t i = 0; i < sketch->sites.count; i++) {
        copy.sites.items[i] = sketch->sites.items[i];
        copy.sites.items[i].blame = 0;
    }
    return copy;
}

double sketch_us(const Sketch *sketch)
{
    return estimate(sketch->device, &sketch->workload).us + sketch->added_us +
           sketch->added_launches * sketch->workload.launches * sketch->device->kernel_us;
}

Bound sketch_bound(const Sketch *sketch)
{
    return estimate(sketch->device, &sketch->workload).bound;
}

// Rules try the smallest change first, so a later attempt must be clearly better.
bool sketch_keep_faster(Sketch *best, const Sketch *attempt)
{
    const double least_speedup = 1.01;
    bool is_faster = sketch_us(attempt) * least_speedup < sketch_us(best);
    if (is_faster)
        *best = *attempt;
    return is_faster;
}

void sketch_require_gain(Sketch *sketch, const Sketch *before, double speedup, Standing otherwise)
{
    if (sketch_us(sketch) * speedup > sketch_us(before))
        sketch->standing = MAX(sketch->standing, otherwise);
}

void sketch_replace(Sketch *sketch, SketchSite *site, const Cost *better)
{
    assert(site >= sketch->sites.items && site < sketch->sites.items + sketch->sites.count);
    workload_replace(&sketch->workload, site->cost, better);
    double share = profile_long_warp_share(site->recorded);
    if (share > 0) {
        cost_add(&sketch->workload.long_warp.cost, better, share);
        cost_add(&sketch->workload.long_warp.cost, site->cost, -share);
    }
    Cost *kept = ARENA_NEW(sketch->arena, Cost);
    *kept = *better;
    site->cost = kept;
}

void sketch_scale_shared_memory(Sketch *sketch, double factor)
{
    Workload *workload = &sketch->workload;
    workload->resources.shared_bytes = (uint32_t)(workload->resources.shared_bytes * factor);
    workload->dynamic_shared_bytes = (uint32_t)(workload->dynamic_shared_bytes * factor);
}

bool sketch_can_launch(const Sketch *sketch)
{
    return occupancy_of(sketch->device, workload_request(&sketch->workload)).blocks > 0;
}

void sketch_scale(Sketch *sketch, SketchSite *site, double factor)
{
    Cost better = *site->cost;
    cost_scale(&better, factor);
    sketch_replace(sketch, site, &better);
}

const ProfileVariant *sketch_variant(const Sketch *sketch, MachineChangeKind kind)
{
    ARRAY_EACH (variant, &sketch->group->variants)
        if (variant->change.kind == kind)
            return variant;
    return NULL;
}

void sketch_adopt(Sketch *sketch, const ProfileVariant *variant)
{
    // Of code that earlier repairs have shortened, there is that much less to change.
    const Cost *recorded = &sketch->group->workload.cost;
    double left = MIN(sketch->workload.cost.machine.warp_instructions /
                          MAX(recorded->machine.warp_instructions, 1),
                      1);
    cost_add(&sketch->workload.cost, &variant->cost, left);
    cost_add(&sketch->workload.cost, recorded, -left);
    sketch->workload.resources = variant->resources;
}

SketchSite *sketch_site(const Sketch *sketch, uint32_t index)
{
    const ProfileSite *recorded = profile_site(sketch->group, index);
    size_t place = recorded ? (size_t)(recorded - sketch->group->sites.items) : SIZE_MAX;
    return place < sketch->sites.count ? &sketch->sites.items[place] : NULL;
}

LoopSites sketch_loop(const Sketch *sketch, const SketchSite *site, uint32_t header)
{
    return *loop_at(sketch, site->step, header);
}

const ProfileBuffer *sketch_buffer(const Sketch *sketch, const SketchSite *site)
{
    size_t buffer = (size_t)site->recorded->buffer;
    return buffer < sketch->group->buffers.count ? &sketch->group->buffers.items[buffer] : NULL;
}

size_t sketch_buffer_place(const Sketch *sketch, const SketchSite *site)
{
    return MIN((size_t)site->recorded->buffer, sketch->group->buffers.count);
}

double sketch_recorded_threads(const Sketch *sketch)
{
    const Workload *recorded = &sketch->group->workload;
    return recorded->blocks * (double)dim3_volume(recorded->block);
}

double sketch_blocks(const Sketch *sketch)
{
    return sketch->workload.blocks / MAX(sketch->workload.launches, 1);
}

typedef struct BlamedLine {
    const SketchSite *worst;
    double blame;
} BlamedLine;

typedef ARRAY(BlamedLine) BlamedLines;

// The user's lines come before library code, however the blame lies.
static int compare_blamed(const void *first, const void *second)
{
    const BlamedLine *a = first, *b = second;
    if (!a->worst->recorded->at.file != !b->worst->recorded->at.file)
        return a->worst->recorded->at.file ? -1 : 1;
    if (a->blame != b->blame)
        return a->blame > b->blame ? -1 : 1;
    return a->worst < b->worst ? -1 : 1;
}

static BlamedLines blamed_lines(const Sketch *sketch)
{
    BlamedLines lines = {0};
    uint32_t *numbers = ARENA_ARRAY(sketch->arena, uint32_t, sketch->sites.count); // from 1
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame <= 0)
            continue;
        if (!numbers[site->first_on_line]) {
            ARRAY_PUSH(sketch->arena, &lines, (BlamedLine){site});
            numbers[site->first_on_line] = lines.count;
        }
        BlamedLine *found = &lines.items[numbers[site->first_on_line] - 1];
        found->blame += site->blame;
        if (site->blame > found->worst->blame)
            found->worst = site;
    }
    ARRAY_SORT(&lines, compare_blamed);
    return lines;
}

const SketchSite *sketch_culprit(const Sketch *sketch)
{
    BlamedLines lines = blamed_lines(sketch);
    return lines.count ? lines.items[0].worst : NULL;
}

Locations sketch_blamed_lines(const Sketch *sketch)
{
    BlamedLines lines = blamed_lines(sketch);
    Locations locations = {0};
    ARRAY_EACH (line, &lines)
        if (line->worst->recorded->at.file)
            ARRAY_PUSH(sketch->arena, &locations, location_of(line->worst->recorded->at));
    return locations;
}

Cost sketch_blamed_cost(const Sketch *sketch)
{
    Cost total = {0};
    ARRAY_EACH (site, &sketch->sites)
        if (site->blame > 0)
            cost_add(&total, &site->recorded->cost, 1);
    return total;
}

// A variable as the source names it; null if it has no name there.
static const char *variable_name(Arena *arena, const PtxVariable *variable)
{
    if (!variable || text_starts_with(variable->name, "__"))
        return NULL;
    const char *name = name_demangle(arena, variable->name), *scope = strrchr(name, ':');
    name = scope ? scope + 1 : name;
    return text_starts_with(name, "_Z") ? NULL : name;
}

void sketch_show(Sketch *sketch, const SketchSite *site)
{
    const ProfileSite *recorded = site->recorded;
    Finding *finding = &sketch->finding;
    bool reads = recorded->kind == ACCESS_LOAD;
    if (site->geometry->worst && recorded->space != PTX_LOCAL)
        finding->picture = geometry_picture(recorded, site->geometry->worst, sketch->group->grid);
    finding->has_subject = true;
    if (recorded->space == PTX_SHARED)
        finding->subject = reads ? SOURCE_SHARED_READ : SOURCE_SHARED_WRITE;
    else if (recorded->space == PTX_LOCAL)
        finding->subject = SOURCE_LOCAL_ACCESS;
    else
        finding->subject = reads ? SOURCE_GLOBAL_READ : SOURCE_GLOBAL_WRITE;
    finding->subject_name = variable_name(sketch->arena, site->step->address->variable);
    finding->choice = subject_choice(sketch, site);
}

Location location_of(ProfileLine line)
{
    return (Location){line.file, line.line, line.column};
}
