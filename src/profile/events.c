// Builds, saves and loads an event log. Calls are numbered as they first appear, so a loop's body
// is a run of consecutive numbers, and each later pass repeats that run. Two limits bound the
// memory of a program that never repeats: past EXACT_EVENT_LIMIT sizes are rounded, so that calls
// coincide, and past RUN_LIMIT their order is no longer kept.
#include "profile/events.h"

enum { EXACT_EVENT_LIMIT = 1 << 14, RUN_LIMIT = 1 << 20, ROUNDED_BITS = 4 };

#define EVENT_NAME(constant, name) name,
static const char *const kind_names[EVENT_KIND_COUNT] = {EVENT_KINDS(EVENT_NAME)};
static const char *const place_names[PLACE_COUNT] = {"device", "pageable", "pinned", "managed"};
static const char *const verdict_names[VERDICT_COUNT] = {
    "unused",    "repeated",     "returned",    "round_trip", "new_host",      "chained",
    "streaming", "suspect",      "overwritten", "rerun",      "new_arguments", "independent",
    "fills",     "still_stored", "fetched",     "sent_back",  "follows",       "feeds",
    "joins",     "apart",        "host_fed",    "crosses"};
static const char *const fusing_names[FUSING_COUNT] = {"none", "in-turn", "into-first",
                                                       "into-second", "with-swap"};

const char *events_kind_name(EventKind kind)
{
    return kind_names[kind];
}

// The number that the map holds for the key; `next` if the key is new.
static uint32_t number_of(Arena *arena, Map *map, const void *key, size_t size, size_t next)
{
    void **slot = map_slot(arena, map, key, size);
    if (!*slot) {
        *slot = ARENA_NEW(arena, uint32_t);
        *(uint32_t *)*slot = (uint32_t)next;
    }
    return *(uint32_t *)*slot;
}

uint32_t events_site(Arena *arena, EventLog *log, HostSite site)
{
    uint64_t key[] = {bits_hash(site.call, strlen(site.call), 0),
                      site.file ? bits_hash(site.file, strlen(site.file), 0) : 0, site.line,
                      site.wrapper_line};
    uint32_t number = number_of(arena, &log->site_numbers, key, sizeof key, log->sites.count);
    if (number == log->sites.count)
        ARRAY_PUSH(arena, &log->sites,
                   (HostSite){arena_string(arena, site.call), arena_string(arena, site.file),
                              site.line, arena_string(arena, site.wrapper_file),
                              site.wrapper_line});
    return number;
}

uint32_t events_kernel(Arena *arena, EventLog *log, const char *symbol)
{
    uint32_t number =
        number_of(arena, &log->kernel_numbers, symbol, strlen(symbol), log->kernels.count);
    if (number == log->kernels.count)
        ARRAY_PUSH(arena, &log->kernels, arena_string(arena, symbol));
    return number;
}

static uint64_t leading_bits(uint64_t value)
{
    int dropped = value ? 64 - __builtin_clzll(value) - ROUNDED_BITS : 0;
    return dropped > 0 ? value >> dropped << dropped : value;
}

static void extend_order(Arena *arena, EventLog *log, uint32_t event)
{
    EventRun *last = log->runs.count ? &log->runs.items[log->runs.count - 1] : NULL;
    if (last && last->repeats == 1 && event == last->first + last->length) {
        last->length++;
    } else if (log->runs.count < RUN_LIMIT) {
        last = ARRAY_PUSH(arena, &log->runs, (EventRun){event, 1, 1});
    } else {
        log->unordered++;
        return;
    }
    EventRun *before = last > log->runs.items ? last - 1 : NULL;
    if (before && before->first == last->first && before->length == last->length &&
        before->repeats < UINT32_MAX) {
        before->repeats++;
        log->runs.count--;
    }
}

uint32_t events_add(Arena *arena, EventLog *log, const Call *call, double device_us)
{
    Call kept = *call;
    if (log->events.count >= EXACT_EVENT_LIMIT)
        kept.bytes = leading_bits(kept.bytes);
    uint32_t number = number_of(arena, &log->event_numbers, &kept, sizeof kept, log->events.count);
    if (number == log->events.count)
        ARRAY_PUSH(arena, &log->events,
                   (Event){.call = kept,
                           .original = number,
                           .host_first = number,
                           .overwriter = number,
                           .taker = number});
    log->events.items[number].count++;
    log->events.items[number].device_us += device_us;
    if (log->unordered)
        log->unordered++;
    else
        extend_order(arena, log, number);
    return number;
}

bool events_next(EventCursor *cursor)
{
    if (cursor->run == cursor->log->runs.count)
        return false;
    const EventRun *run = &cursor->log->runs.items[cursor->run];
    cursor->event = run->first + cursor->offset;
    if (++cursor->offset == run->length) {
        cursor->offset = 0;
        if (++cursor->repeat == run->repeats) {
            cursor->repeat = 0;
            cursor->run++;
        }
    }
    return true;
}

static const JsonField site_fields[] = {JSON_FIELD(HostSite, call, .required = true),
                                        JSON_FIELD(HostSite, file),
                                        JSON_FIELD(HostSite, line),
                                        JSON_FIELD(HostSite, wrapper_file, .sparse = true),
                                        JSON_FIELD(HostSite, wrapper_line, .sparse = true),
                                        {0}};

#define CALL_FIELD(name, ...) \
    JSON_FIELD(Event, call.name, .key = #name, .sparse = true, __VA_ARGS__)

static const JsonField event_fields[] = {
    CALL_FIELD(kind, JSON_NAMES(kind_names)),
    CALL_FIELD(site),
    CALL_FIELD(kernel),
    CALL_FIELD(stream),
    CALL_FIELD(mark),
    CALL_FIELD(device),
    CALL_FIELD(from, JSON_NAMES(place_names)),
    CALL_FIELD(to, JSON_NAMES(place_names)),
    CALL_FIELD(bytes),
    CALL_FIELD(share),
    CALL_FIELD(blocking),
    CALL_FIELD(non_blocking),
    CALL_FIELD(in_graph),
    CALL_FIELD(fusable),
    CALL_FIELD(allocated_at),
    CALL_FIELD(maps),
    CALL_FIELD(pooled),
    JSON_FIELD(Event, count, .required = true, .positive = true),
    JSON_FIELD(Event, device_us, .sparse = true),
    JSON_FIELD(Event, saved_by_fusing_us, .sparse = true),
    JSON_FIELD(Event, fusing, JSON_NAMES(fusing_names), .sparse = true),
    JSON_FIELD(Event, overwriter),
    JSON_FIELD(Event, taker),
    JSON_FIELD(Event, original),
    JSON_FIELD(Event, host_first),
    JSON_FIXED(Event, verdicts, JSON_KEYS(verdict_names), .sparse = true),
    {0}};

const JsonField events_saved_fields[] = {
    JSON_FIELD(SavedLog, log.program, .key = "program"),
    JSON_FIELD(SavedLog, log.measured, .key = "measured"),
    JSON_FIELD(SavedLog, log.has_threads, .key = "has_threads", .sparse = true),
    JSON_FIELD(SavedLog, log.has_ended, .key = "has_ended", .sparse = true),
    JSON_LIST(SavedLog, log.sites, .key = "sites", .fields = site_fields),
    JSON_LIST(SavedLog, log.kernels, .key = "kernels"),
    JSON_LIST(SavedLog, log.events, .key = "events", .fields = event_fields),
    JSON_FIELD(SavedLog, log.unordered, .key = "unordered"),
    JSON_FIELD(SavedLog, order, .required = true),
    {0}};

SavedLog events_save(Arena *arena, const EventLog *log)
{
    Text order = {arena};
    ARRAY_EACH (run, &log->runs)
        text_addf(&order, "%u+%u*%u ", run->first, run->length, run->repeats);
    return (SavedLog){*log, text_string(&order)};
}

static bool read_number(const char **text, char separator, uint32_t *number)
{
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    if (end == *text || *end != separator || value > UINT32_MAX)
        return false;
    *number = (uint32_t)value;
    *text = end + 1;
    return true;
}

static bool load_order(Arena *arena, const char *text, EventLog *log)
{
    while (*text) {
        EventRun run;
        if (!read_number(&text, '+', &run.first) || !read_number(&text, '*', &run.length) ||
            !read_number(&text, ' ', &run.repeats) || !run.length || !run.repeats ||
            (uint64_t)run.first + run.length > log->events.count)
            return false;
        ARRAY_PUSH(arena, &log->runs, run);
    }
    return true;
}

bool events_load(Arena *arena, const SavedLog *saved, EventLog *log, Error *error)
{
    *log = saved->log;
    ARRAY_EACH (event, &log->events) {
        const Call *call = &event->call;
        if (MAX(call->site, call->allocated_at) >= log->sites.count ||
            MAX(event->overwriter, event->taker) >= log->events.count ||
            MAX(event->original, event->host_first) >= log->events.count ||
            (call->kind == EVENT_LAUNCH &&
             (call->kernel >= log->kernels.count || !log->kernels.items[call->kernel])))
            return error_set(error,
                             "an event names a site, a kernel or an event that is not listed");
    }
    return load_order(arena, saved->order, log) ||
           error_set(error, "the order of events is damaged");
}
