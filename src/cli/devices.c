// `warplint devices`: the built-in devices, or one device's figures under their sources.
#include "cli/commands.h"
#include "cli/output.h"
#include "device/device_file.h"
#include "report/terminal.h"
#include "support/json.h"

static const char *standing(const Device *device)
{
    if (!device->has_model)
        return "occupancy only";
    return device->checked ? "checked against hardware" : "not checked against hardware";
}

static void add_row(Table *table, const Device *device)
{
    Arena *arena = table->arena;
    const char *cells[] = {
        device->name,
        device->full_name,
        arena_format(arena, "%u.%u", device->architecture / 10, device->architecture % 10),
        text_count(arena, device->sm_count),
        device->has_model ? text_count(arena, (uint64_t)device->dram_gbps) : NULL,
        device->has_model ? arena_format(arena, "1/%.0f", device->fp32_lanes / device->fp64_lanes)
                          : NULL,
        standing(device)};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_cell(table, STYLE_PLAIN, cells[i]);
}

static int compare_devices(const void *first, const void *second)
{
    const Device *a = first, *b = second;
    if (a->architecture != b->architecture)
        return a->architecture > b->architecture ? -1 : 1;
    return strcmp(a->name, b->name);
}

static bool list_devices(Arena *arena, Terminal *terminal, Format format, Error *error)
{
    Strings names = device_names(arena);
    ARRAY(Device) devices = {0};
    ARRAY_EACH (name, &names) {
        const DeviceFile *file = device_file_load(arena, *name, error);
        if (!file)
            return false;
        ARRAY_PUSH(arena, &devices, file->device);
    }
    ARRAY_SORT(&devices, compare_devices);

    static const char *const headings[] = {"name", "card", "cc",        "SMs",
                                           "GB/s", "FP64", "time model"};
    Table table = {arena};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_column(&table, headings[i], i >= 2 && i + 1 < COUNT_OF(headings));
    ARRAY_EACH (device, &devices) {
        add_row(&table, device);
        json_array_append_new(list, json_pack("{ss ss si sb sb}", "name", device->name, "full_name",
                                              device->full_name, "architecture",
                                              device->architecture, "has_model", device->has_model,
                                              "checked", device->checked));
    }
    json_t *root = json_pack("{si so}", "schema", DEVICE_SCHEMA, "devices", list);
    if (format == FORMAT_JSON)
        json_print(terminal->text, root, true);
    else
        table_print(terminal, &table);
    json_decref(root);
    return true;
}

static bool same_source(const DeviceSource *a, const DeviceSource *b)
{
    return a->origin == b->origin && text_equal(a->text, b->text);
}

static void show_device(Terminal *terminal, const DeviceFile *file)
{
    const Device *device = &file->device;
    bool shown[DEVICE_FIELD_COUNT] = {0};
    terminal_print(terminal, STYLE_STRONG, "%s: %s (%s)\n", device->name, device->full_name,
                   standing(device));
    for (DeviceField first = 0; first < DEVICE_FIELD_COUNT; first++) {
        const DeviceSource *source = &file->sources[first];
        if (shown[first] || !source->origin)
            continue;
        terminal_print(terminal, STYLE_STRONG, "\n%s:", device_origin_name(source->origin));
        terminal_print(terminal, STYLE_PLAIN, " %s\n", source->text);
        for (DeviceField field = first; field < DEVICE_FIELD_COUNT; field++) {
            if (!same_source(source, &file->sources[field]))
                continue;
            shown[field] = true;
            terminal_print(terminal, STYLE_PLAIN, "  %-30s%13.12g  ", device_field_name(field),
                           device_field_get(device, field));
            terminal_print(terminal, STYLE_FAINT, "%s\n", device_field_meaning(field));
        }
    }
}

bool command_devices(Arena *arena, const Options *options, Error *error)
{
    Text text = {arena};
    Terminal terminal = {&text, output_has_colour(options)};
    if (!options->inputs.count)
        return list_devices(arena, &terminal, options->format, error) &&
               output_text(options, text_string(&text), error);
    const DeviceFile *file = device_file_load(arena, options->inputs.items[0], error);
    if (!file)
        return false;
    if (options->format == FORMAT_JSON)
        text_add(&text, device_file_text(arena, file));
    else
        show_device(&terminal, file);
    return output_text(options, text_string(&text), error);
}
