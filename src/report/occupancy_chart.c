// Prints occupancy as text, charts and JSON. A chart varies one amount and keeps the others.
// Occupancy is a step function, so each row is a run of amounts that give the same number of warps.
#include "report/occupancy_chart.h"

#include "support/dim3.h"
#include "support/json.h"

enum { OCCUPANCY_SCHEMA = 1, BAR_WIDTH = 32, MOST_POINTS = 4096 };

static const struct {
    const char *key, *title;
} axes[CHART_AXIS_COUNT] = {{"registers", "registers a thread"},
                            {"threads", "threads a block"},
                            {"shared_bytes", "shared bytes a block"}};

static const char *const limiter_keys[LIMITER_COUNT] = {"warps", "blocks", "registers",
                                                        "shared_memory", "barriers"};

static uint32_t *amount_of(OccupancyRequest *request, ChartAxis axis)
{
    return axis == CHART_REGISTERS ? &request->registers
           : axis == CHART_THREADS ? &request->threads
                                   : &request->shared_bytes;
}

Plateaus occupancy_chart_sweep(Arena *arena, const Device *device, OccupancyRequest request,
                               ChartAxis axis)
{
    const uint32_t most[] = {device->max_registers_per_thread, device->max_threads_per_block,
                             device->shared_bytes_per_block_opt_in};
    const uint32_t units[] = {1, WARP_SIZE, device->shared_unit};
    uint32_t unit = MAX(units[axis], most[axis] / MOST_POINTS), from = axis != CHART_SHARED;
    uint32_t *amount = amount_of(&request, axis);
    Plateaus plateaus = {0};
    for (uint32_t step = from; step <= most[axis] / unit; step++) {
        *amount = step * unit;
        Occupancy occupancy = occupancy_of(device, request);
        if (!plateaus.count ||
            plateaus.items[plateaus.count - 1].occupancy.warps != occupancy.warps)
            ARRAY_PUSH(arena, &plateaus, (Plateau){from});
        plateaus.items[plateaus.count - 1].to = *amount;
        plateaus.items[plateaus.count - 1].occupancy = occupancy;
        from = *amount + 1;
    }
    return plateaus;
}

static void print_chart(Terminal *terminal, const OccupancyCase *one, ChartAxis axis)
{
    static const char bar[BAR_WIDTH + 1] = "################################";
    Arena *arena = terminal->text->arena;
    Plateaus plateaus = occupancy_chart_sweep(arena, one->device, one->request, axis);
    OccupancyRequest request = one->request;
    uint32_t amount = *amount_of(&request, axis);
    terminal_print(terminal, STYLE_STRONG, "\nby %s\n", axes[axis].title);
    ARRAY_EACH (plateau, &plateaus) {
        bool here = plateau->from <= amount && amount <= plateau->to;
        const char *range = arena_format(arena, "%s - %s", text_count(arena, plateau->from),
                                         text_count(arena, plateau->to));
        int length = (int)(plateau->occupancy.percent * BAR_WIDTH / 100 + 0.5);
        terminal_print(terminal, here ? STYLE_GOOD : STYLE_PLAIN, "  %17s  %-*.*s %5.1f%%%s\n",
                       range, BAR_WIDTH, length, bar, plateau->occupancy.percent,
                       here ? "  <- here" : "");
    }
}

static const char *next_step(Arena *arena, const OccupancyCase *one)
{
    OccupancyRequest next;
    if (!occupancy_next_step(one->device, one->request, &next))
        return NULL;
    return occupancy_describe_step(arena, one->device, one->request, next);
}

static const char *say_limits(Arena *arena, const Occupancy *occupancy)
{
    Strings limits = {0};
    for (Limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
        if (occupancy->limits[limiter] != UINT32_MAX)
            ARRAY_PUSH(arena, &limits,
                       arena_format(arena, "%u by %s", occupancy->limits[limiter],
                                    occupancy_limiter_name(limiter)));
    return text_join(arena, &limits, ", ");
}

static void print_case(Terminal *terminal, const OccupancyCase *one)
{
    Arena *arena = terminal->text->arena;
    OccupancyRequest request = one->request;
    Occupancy occupancy = occupancy_of(one->device, request);
    const char *step = next_step(arena, one);
    terminal_print(terminal, STYLE_PLAIN, "%s%s%s: %u threads, %s, %s bytes of shared memory\n",
                   one->name ? one->name : "", one->name ? " on " : "", one->device->name,
                   request.threads,
                   request.registers ? arena_format(arena, "%u registers", request.registers)
                                     : "registers not given",
                   text_count(arena, request.shared_bytes));
    terminal_print(terminal, occupancy.blocks ? STYLE_STRONG : STYLE_BAD,
                   "occupancy: %.4g%%, %s on an SM, %u of %u warps%s\n", occupancy.percent,
                   text_plural(arena, occupancy.blocks, "block", "blocks"), occupancy.warps,
                   one->device->max_warps_per_sm,
                   occupancy.blocks ? "" : "; it cannot be launched");
    terminal_print(terminal, STYLE_PLAIN, "limited by: %s (blocks allowed: %s)\nnext step: %s\n",
                   occupancy_limiter_name(occupancy.limiter), say_limits(arena, &occupancy),
                   step ? step : "none");
    for (ChartAxis axis = 0; axis < CHART_AXIS_COUNT; axis++)
        print_chart(terminal, one, axis);
}

static void print_table(Terminal *terminal, const OccupancyCases *cases)
{
    static const char *const headings[] = {"kernel",    "device",     "threads",
                                           "registers", "shared",     "blocks",
                                           "occupancy", "limited by", "next step"};
    Arena *arena = terminal->text->arena;
    Table table = {arena};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_column(&table, headings[i], i >= 2 && i + 2 < COUNT_OF(headings));
    ARRAY_EACH (one, cases) {
        Occupancy occupancy = occupancy_of(one->device, one->request);
        const char *cells[COUNT_OF(headings)] = {one->name,
                                                 one->device->name,
                                                 text_count(arena, one->request.threads),
                                                 text_count(arena, one->request.registers),
                                                 text_count(arena, one->request.shared_bytes),
                                                 text_count(arena, occupancy.blocks),
                                                 arena_format(arena, "%.4g%%", occupancy.percent),
                                                 occupancy_limiter_name(occupancy.limiter),
                                                 next_step(arena, one)};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            table_cell(&table, STYLE_PLAIN, cells[i]);
    }
    table_print(terminal, &table);
    terminal_print(terminal, STYLE_PLAIN, "\nFor charts, choose one kernel and one device.\n");
}

void occupancy_chart_print(Terminal *terminal, const OccupancyCases *cases)
{
    if (cases->count == 1)
        print_case(terminal, cases->items);
    else
        print_table(terminal, cases);
    if (cases->count && cases->items[0].size_was_chosen)
        terminal_print(terminal, STYLE_NOTE,
                       "\nNo --block was given, so this assumes the launch bounds, or else the "
                       "size that fills an SM best.\n");
}

static json_t *case_json(Arena *arena, const OccupancyCase *one)
{
    Occupancy occupancy = occupancy_of(one->device, one->request);
    json_t *limits = json_object(), *charts = json_object();
    for (Limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
        if (occupancy.limits[limiter] != UINT32_MAX)
            json_object_set_new(limits, limiter_keys[limiter],
                                json_integer(occupancy.limits[limiter]));
    for (ChartAxis axis = 0; axis < CHART_AXIS_COUNT; axis++) {
        Plateaus plateaus = occupancy_chart_sweep(arena, one->device, one->request, axis);
        json_t *rows = json_array();
        ARRAY_EACH (plateau, &plateaus)
            json_array_append_new(rows,
                                  json_pack("{si si sf}", "from", plateau->from, "to", plateau->to,
                                            "occupancy_percent", plateau->occupancy.percent));
        json_object_set_new(charts, axes[axis].key, rows);
    }
    return json_pack("{so so so si si si si si sf ss so so so}", "device",
                     json_from_text(one->device->name), "symbol", json_from_text(one->symbol),
                     "name", json_from_text(one->name), "threads", one->request.threads,
                     "registers", one->request.registers, "shared_bytes", one->request.shared_bytes,
                     "blocks", occupancy.blocks, "warps", occupancy.warps, "occupancy_percent",
                     occupancy.percent, "limiter", limiter_keys[occupancy.limiter], "limits",
                     limits, "next_step", json_from_text(next_step(arena, one)), "charts", charts);
}

void occupancy_chart_json(Text *text, const OccupancyCases *cases)
{
    json_t *results = json_array();
    ARRAY_EACH (one, cases)
        json_array_append_new(results, case_json(text->arena, one));
    json_t *root = json_pack("{si so}", "schema", OCCUPANCY_SCHEMA, "results", results);
    json_print(text, root, true);
    json_decref(root);
}
