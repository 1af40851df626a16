// Turns a probe's results into text and into a device file.
#include "gpu/probe/results.h"

#include "gpu/card_device.h"
#include "support/text.h"

#include <ctype.h>
#include <math.h>

enum { LABEL_WIDTH = 42, COLUMN_WIDTH = 18 };

// Rounds to so many significant digits, but keeps every digit before the point.
static double to_digits(double value, int digits)
{
    double unit = pow(10, floor(log10(value)) + 1 - digits);
    return unit < 1 ? round(value / unit) / round(1 / unit) : round(value);
}

static void add_table(Text *text, const ProbeTable *table)
{
    text_addf(text, "\n%-*s", LABEL_WIDTH, table->title);
    ARRAY_EACH (column, &table->columns)
        text_addf(text, "%*s", COLUMN_WIDTH, *column);
    ARRAY_EACH (row, &table->rows) {
        text_addf(text, "\n  %-*s", LABEL_WIDTH - 2, row->label);
        for (size_t i = 0; i < table->columns.count && row->values[i] > 0; i++)
            text_addf(text, "%*.10g", COLUMN_WIDTH, to_digits(row->values[i], 3));
    }
    text_add(text, "\n");
}

const char *probe_text(Arena *arena, const Probe *probe)
{
    Text text = {arena};
    const CardFacts *facts = &probe->facts;
    text_addf(&text, "%s, sm_%u, driver for CUDA %d.%d. Every figure is measured.\n", facts->name,
              facts->architecture, facts->cuda_version / 1000, facts->cuda_version % 1000 / 10);
    ARRAY_EACH (table, &probe->tables)
        add_table(&text, table);
    return text_string(&text);
}

// "NVIDIA RTX A6000" becomes "rtxa6000".
static const char *short_name(Arena *arena, const char *full_name)
{
    Text name = {arena};
    Strings words = text_split(arena, full_name, ' ');
    ARRAY_EACH (word, &words) {
        if (text_equal(*word, "NVIDIA") || text_equal(*word, "GeForce") ||
            text_equal(*word, "Tesla"))
            continue;
        for (const char *letter = *word; *letter; letter++)
            if (isalnum((unsigned char)*letter))
                text_addf(&name, "%c", tolower((unsigned char)*letter));
    }
    return name.size ? text_string(&name) : "gpu";
}

const DeviceFile *probe_device(Arena *arena, const Probe *probe, Error *error)
{
    const DeviceFile *nearest = card_device(arena, &probe->facts, error);
    if (!nearest)
        return NULL;
    DeviceFile *file = ARENA_NEW(arena, DeviceFile);
    *file = *nearest;
    if (!text_equal(nearest->device.full_name, probe->facts.name)) {
        file->device.name = short_name(arena, probe->facts.name);
        file->device.full_name = arena_string(arena, probe->facts.name);
        file->device.checked = false;
        const char *borrowed = arena_format(arena, "as on %s", nearest->device.name);
        for (DeviceField field = 0; field < DEVICE_FIELD_COUNT; field++)
            file->sources[field] = (DeviceSource){ORIGIN_ASSUMED, borrowed};
    }
    ARRAY_EACH (figure, &probe->figures) {
        if (!figure->method) {
            device_field_set(&file->device, figure->field, figure->value);
            file->sources[figure->field] = (DeviceSource){ORIGIN_DOCUMENTED, "the CUDA driver"};
        } else if (device_field_allows(figure->field, to_digits(figure->value, 3))) {
            device_field_set(&file->device, figure->field, to_digits(figure->value, 3));
            file->sources[figure->field] = (DeviceSource){
                ORIGIN_MEASURED, arena_format(arena, "warplint probe: %s", figure->method)};
        }
    }
    return file;
}
