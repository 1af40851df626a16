// Carries a run's settings in environment variables. One table serves both to write the variables
// and to read them.
#include "process/settings.h"

#include "process/alarm.h"
#include "support/bits.h"

#include <inttypes.h>

typedef enum SettingType { SETTING_TEXT, SETTING_NUMBER, SETTING_FLAG } SettingType;

typedef struct Setting {
    const char *variable;
    SettingType type;
    size_t offset;
} Setting;

static const Setting settings_table[] = {
    {"WARPLINT_FOLDER", SETTING_TEXT, offsetof(RunSettings, folder)},
    {ALARM_VARIABLE, SETTING_TEXT, offsetof(RunSettings, alarm)},
    {"WARPLINT_DEVICE", SETTING_TEXT, offsetof(RunSettings, device)},
    {"WARPLINT_KERNEL", SETTING_TEXT, offsetof(RunSettings, kernel_pattern)},
    {"WARPLINT_RESULTS", SETTING_TEXT, offsetof(RunSettings, results_folder)},
    {"WARPLINT_JOBS", SETTING_NUMBER, offsetof(RunSettings, jobs)},
    {"WARPLINT_GPUS", SETTING_NUMBER, offsetof(RunSettings, device_count)},
    {"WARPLINT_MAX_LAUNCHES", SETTING_NUMBER, offsetof(RunSettings, max_launches)},
    {"WARPLINT_COLD_CACHES", SETTING_FLAG, offsetof(RunSettings, cold_caches)},
    {"WARPLINT_FAST", SETTING_FLAG, offsetof(RunSettings, fast)},
    {"WARPLINT_SKIM", SETTING_FLAG, offsetof(RunSettings, skim)},
    {"WARPLINT_NO_REUSE", SETTING_FLAG, offsetof(RunSettings, no_reuse)},
    {"WARPLINT_CAPTURES", SETTING_TEXT, offsetof(RunSettings, capture_folder)},
    {"WARPLINT_CUPTI", SETTING_TEXT, offsetof(RunSettings, cupti_folders)},
    {"WARPLINT_EVICT", SETTING_TEXT, offsetof(RunSettings, evict_cubin)},
    {"WARPLINT_MAX_CAPTURES", SETTING_NUMBER, offsetof(RunSettings, max_captures)},
};

static const char *setting_text(Arena *arena, SettingType type, const void *field)
{
    if (type == SETTING_NUMBER)
        return arena_format(arena, "%" PRIu64, *(const uint64_t *)field);
    if (type == SETTING_FLAG)
        return *(const bool *)field ? "1" : "0";
    const char *text = *(const char *const *)field;
    return text ? text : "";
}

void settings_export(Arena *arena, const RunSettings *settings, Strings *variables)
{
    for (size_t i = 0; i < COUNT_OF(settings_table); i++) {
        const Setting *row = &settings_table[i];
        const char *text = setting_text(arena, row->type, (const char *)settings + row->offset);
        ARRAY_PUSH(arena, variables, arena_format(arena, "%s=%s", row->variable, text));
    }
}

bool settings_import(Arena *arena, RunSettings *settings, Error *error)
{
    *settings = (RunSettings){0};
    for (size_t i = 0; i < COUNT_OF(settings_table); i++) {
        const Setting *row = &settings_table[i];
        const char *text = getenv(row->variable);
        void *field = (char *)settings + row->offset;
        if (!text || !*text)
            continue;
        if (row->type == SETTING_TEXT) {
            *(const char **)field = arena_string(arena, text);
            continue;
        }
        char *end;
        uint64_t number = strtoull(text, &end, 10);
        if (*end || *text == '-')
            return error_set(error, "%s is '%s', which is not a count", row->variable, text);
        if (row->type == SETTING_NUMBER)
            *(uint64_t *)field = number;
        else
            *(bool *)field = number != 0;
    }
    return settings->folder ||
           error_set(error, "this library works only in a program started by `warplint run`");
}
