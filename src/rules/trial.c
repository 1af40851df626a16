// Sites point at their costs, so a copy of a trial shares all the costs that it does not change.
#include "rules/trial.h"

#include "toolchain/names.h"

#include <string.h>

static void link_lines(Trial *trial)
{
    Map last_on_line = {0};
    ARRAY_EACH (site, &trial->sites) {
        ProfileLine at = site->recorded->at;
        const char *key =
            arena_format(trial->arena, "%u%c%s", at.line, at.file ? ':' : '?', at.file ?: "");
        Site *last = map_get(&last_on_line, key);
        uint32_t place = site - trial->sites.items;
        site->first_on_line = last ? last->first_on_line : place;
        site->next_on_line = trial->sites.count;
        if (last)
            last->next_on_line = place;
        map_put(trial->arena, &last_on_line, key, site);
    }
}

static LoopSites *loop_at(const Trial *trial, const Step *step, uint32_t header)
{
    return &trial->loops[step->start + step->flow->blocks.items[header].first];
}

static void index_site(Trial *trial, const Site *site)
{
    const Step *step = site->step;
    uint32_t place = site - trial->sites.items;
    bool is_barrier = code_is_barrier(step->instruction);
    trial->has_barriers |= is_barrier;
    for (uint32_t header = code_loop(step); header != PTX_NO_BLOCK;
         header = step->flow->blocks.items[header].outer_loop) {
        LoopSites *loop = loop_at(trial, step, header);
        *loop = (LoopSites){loop->end ? loop->first : place, place + 1,
                            loop->has_barrier || is_barrier};
    }
    if (site->recorded->space == PTX_GLOBAL)
        neighbours_add(trial->neighbours, trial_buffer_place(trial, site), site->recorded);
}

Trial trial_begin(Arena *arena, const Device *device, const ProfileKernel *kernel,
                  const ProfileGroup *group, const Code *code)
{
    static const Geometry none;
    Trial trial = {arena, device, kernel, group, code, .workload = group->workload, .items = 1};
    ARRAY_EACH (recorded, &group->sites) {
        if (!code || recorded->index >= code->listing->instructions.count)
            break;
        Site site = {recorded, &code->steps.items[recorded->index], &none, &recorded->cost};
        if (recorded->samples.count && recorded->bytes) {
            Geometry geometry = geometry_of(recorded, group->workload.block);
            site.geometry = arena_copy(arena, &geometry, sizeof geometry);
        }
        ARRAY_PUSH(arena, &trial.sites, site);
    }
    trial.loops = ARENA_ARRAY(arena, LoopSites, code ? code->steps.count : 0);
    trial.neighbours = arena_copy(arena, &(Neighbours){arena}, sizeof(Neighbours));
    link_lines(&trial);
    ARRAY_EACH (site, &trial.sites)
        index_site(&trial, site);
    return trial;
}

Trial trial_copy(const Trial *trial)
{
    Trial copy = *trial;
    copy.finding = (Finding){0};
    copy.standing = STANDING_MISTAKE;
    copy.sites.items = ARENA_ARRAY(trial->arena, Site, trial->sites.count + 1);
    copy.sites.capacity = trial->sites.count;
    for (size_t i = 0; i < trial->sites.count; i++) {
        copy.sites.items[i] = trial->sites.items[i];
        copy.sites.items[i].blame = 0;
    }
    return copy;
}

double trial_us(const Trial *trial)
{
    return estimate(trial->device, &trial->workload).us +
           trial->added_launches * trial->workload.launches * trial->device->kernel_us;
}

Bound trial_bound(const Trial *trial)
{
    return estimate(trial->device, &trial->workload).bound;
}

// A later attempt is a larger change, so it must be clearly better.
void trial_keep_faster(Trial *best, const Trial *attempt)
{
    if (trial_us(attempt) * 1.01 < trial_us(best))
        *best = *attempt;
}

void trial_replace(Trial *trial, Site *site, const Cost *better)
{
    workload_replace(&trial->workload, site->cost, better);
    Cost *kept = ARENA_NEW(trial->arena, Cost);
    *kept = *better;
    site->cost = kept;
}

void trial_scale(Trial *trial, Site *site, double factor)
{
    Cost better = *site->cost;
    cost_scale(&better, factor);
    trial_replace(trial, site, &better);
}

const ProfileVariant *trial_variant(const Trial *trial, MachineChangeKind kind)
{
    ARRAY_EACH (variant, &trial->group->variants)
        if (variant->change.kind == kind)
            return variant;
    return NULL;
}

void trial_adopt(Trial *trial, const ProfileVariant *variant)
{
    cost_add(&trial->workload.cost, &variant->cost, 1);
    cost_add(&trial->workload.cost, &trial->group->workload.cost, -1);
    trial->workload.resources = variant->resources;
}

Site *trial_site(const Trial *trial, uint32_t index)
{
    const ProfileSite *recorded = profile_site(trial->group, index);
    size_t place = recorded ? (size_t)(recorded - trial->group->sites.items) : SIZE_MAX;
    return place < trial->sites.count ? &trial->sites.items[place] : NULL;
}

LoopSites trial_loop(const Trial *trial, const Site *site, uint32_t header)
{
    return *loop_at(trial, site->step, header);
}

typedef struct BlamedLine {
    const Site *worst;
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

static BlamedLines blamed_lines(const Trial *trial)
{
    BlamedLines lines = {0};
    uint32_t *numbers = ARENA_ARRAY(trial->arena, uint32_t, trial->sites.count); // from 1
    ARRAY_EACH (site, &trial->sites) {
        if (site->blame <= 0)
            continue;
        if (!numbers[site->first_on_line]) {
            ARRAY_PUSH(trial->arena, &lines, (BlamedLine){site});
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

const Site *trial_culprit(const Trial *trial)
{
    BlamedLines lines = blamed_lines(trial);
    return lines.count ? lines.items[0].worst : NULL;
}

Locations trial_blamed_lines(const Trial *trial)
{
    BlamedLines lines = blamed_lines(trial);
    Locations locations = {0};
    ARRAY_EACH (line, &lines)
        if (line->worst->recorded->at.file)
            ARRAY_PUSH(trial->arena, &locations, location_of(line->worst->recorded->at));
    return locations;
}

Cost trial_blamed_cost(const Trial *trial)
{
    Cost total = {0};
    ARRAY_EACH (site, &trial->sites)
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

void trial_show(Trial *trial, const Site *site)
{
    const ProfileSite *recorded = site->recorded;
    Finding *finding = &trial->finding;
    bool reads = recorded->kind == ACCESS_LOAD;
    if (site->geometry->worst && recorded->space != PTX_LOCAL)
        finding->picture = geometry_picture(recorded, site->geometry->worst, trial->group->grid);
    finding->has_subject = true;
    if (recorded->space == PTX_SHARED)
        finding->subject = reads ? SOURCE_SHARED_READ : SOURCE_SHARED_WRITE;
    else if (recorded->space == PTX_LOCAL)
        finding->subject = SOURCE_LOCAL_ACCESS;
    else
        finding->subject = reads ? SOURCE_GLOBAL_READ : SOURCE_GLOBAL_WRITE;
    finding->subject_name = variable_name(trial->arena, site->step->address.variable);
}

const ProfileBuffer *trial_buffer(const Trial *trial, const Site *site)
{
    size_t buffer = (size_t)site->recorded->buffer;
    return buffer < trial->group->buffers.count ? &trial->group->buffers.items[buffer] : NULL;
}

size_t trial_buffer_place(const Trial *trial, const Site *site)
{
    return MIN((size_t)site->recorded->buffer, trial->group->buffers.count);
}

double trial_blocks(const Trial *trial)
{
    return trial->workload.blocks / MAX(trial->workload.launches, 1);
}

bool site_is_global(const Site *site)
{
    return site->recorded->bytes && site->recorded->space == PTX_GLOBAL &&
           site_requests(site) > 0 && site->step->instruction->opcode != PTX_OP_WMMA &&
           !code_is_library_table(&site->step->address);
}

bool site_is_global_load(const Site *site)
{
    return site_is_global(site) && site->recorded->kind == ACCESS_LOAD;
}

double site_requests(const Site *site)
{
    return site->cost->counters.global_load_requests + site->cost->counters.global_store_requests;
}

double site_sectors(const Site *site)
{
    return site->cost->counters.global_load_sectors + site->cost->counters.global_store_sectors;
}

double site_ideal_sectors(const Site *site)
{
    return site->cost->counters.global_load_sectors_ideal +
           site->cost->counters.global_store_sectors_ideal;
}

const char *site_verb(const Site *site)
{
    return site->recorded->kind == ACCESS_LOAD ? "read" : "write";
}

Location location_of(ProfileLine line)
{
    return (Location){line.file, line.line, line.column};
}
