// Logs a worker's touches of the sampled lines. Most accesses have none, and one pass of vector
// arithmetic over their lines shows that.
#include "observe/counting/l2_log.h"

#include "exec/masks.h"
#include "observe/counting/sites.h"

enum { TOUCHES_BETWEEN_CENSUSES = 512 };

static unsigned level_of(uint32_t hash)
{
    return (unsigned)__builtin_clz(hash | 1);
}

// The census may lag behind the logs but never overcounts them, so no worker drops a line that the
// launch will keep.
void l2_log_take_census(L2Log *log)
{
    uint32_t fresh[L2_LEVELS] = {0};
    for (; log->told < log->touches.count; log->told++)
        fresh[level_of(l2_hash(log->touches.items[log->told].line))]++;
    uint64_t total = 0;
    for (unsigned level = L2_LEVELS; level--;) {
        atomic_uint *count = &log->census->counts[level];
        if (fresh[level])
            *count += fresh[level];
        total += *count;
        if (total > L2_MOST_TOUCHES)
            log->limit = MIN(log->limit, level + 1 < L2_LEVELS ? 1U << (31 - level) : 0);
    }
}

static void drop_unsampled(L2Log *log)
{
    size_t kept = 0;
    ARRAY_EACH (touch, &log->touches) {
        log->touches.items[kept] = *touch;
        kept += l2_hash(touch->line) < log->limit;
    }
    log->told = log->touches.count = kept;
}

// Whether a request covers a run of neighbouring lines, which DRAM serves from one page.
static bool is_dense(const L2Log *log, const LanePattern *pattern)
{
    return pattern->span > log->dense_bytes &&
           pattern->span <= lane_count(pattern->mask) * LINE_BYTES;
}

static inline void log_line(L2Log *log, const ExecAccess *access, uint32_t site, uint64_t line,
                            uint32_t words)
{
    uint64_t block = access->warp.block + (log->launch << L2_BLOCK_BITS);
    uint32_t hash = l2_hash(line);
    struct L2Recent *recent = &log->recent[level_of(hash)][bits_mix(line) % L2_RECENT];
    if (recent->line != line || recent->block != block)
        *recent = (struct L2Recent){.line = line, .block = block};
    uint32_t *seen = &recent->words[access_modifies(access->kind)];
    bool is_new = access_writes(access->kind)
                      ? words & ~*seen
                      : access_sectors_touched(words) & ~access_sectors_touched(*seen);
    *seen |= words;
    if (!is_new || hash >= log->limit)
        return;
    // Filled where it lies: a copy would have to wait for its last byte to be stored.
    Touch *touch = ARRAY_PUSH(&log->arena, &log->touches, (Touch){access->warp.block, line});
    touch->words = words;
    touch->site = site;
    touch->step = (uint32_t)MIN(access->warp.work, UINT32_MAX);
    touch->kind = access->kind;
    touch->is_dense = is_dense(log, access->pattern);
    if (log->touches.count - log->told < TOUCHES_BETWEEN_CENSUSES)
        return;
    uint64_t before = log->limit;
    l2_log_take_census(log);
    if (log->limit < before)
        drop_unsampled(log);
}

// Lists a warp's lines in rising order, so that they are logged alike with or without an L2Lines.
static uint32_t find_lines(const LanePattern *pattern, LaneMask lanes, uint64_t base,
                           AccessLine lines[WARP_SIZE])
{
    static const Site as_written = {.machine.as_written = true};
    uint64_t addresses[WARP_SIZE];
    uint32_t bytes = site_addresses(&as_written, 0, pattern, base, addresses);
    uint32_t count = access_lines(addresses, lanes, bytes, lines);
    for (uint32_t sorted = 1; sorted < count; sorted++) {
        AccessLine line = lines[sorted];
        uint32_t at = sorted;
        for (; at && lines[at - 1].number > line.number; at--)
            lines[at] = lines[at - 1];
        lines[at] = line;
    }
    return count;
}

static inline LaneMask sampled_lanes(const L2Log *log, const LanePattern *pattern, uint64_t base)
{
    uint32_t first = (uint32_t)(base / LINE_BYTES), within = base % LINE_BYTES, lanes = 0;
    uint32_t highest = (uint32_t)(log->limit - 1);
    EACH_LANE (lane) {
        uint32_t line = first + (within + pattern->offsets[lane]) / LINE_BYTES;
        lanes |= lane_bits[lane] & -(uint32_t)(l2_hash(line) <= highest);
    }
    return lanes & pattern->mask;
}

static void log_lanes(L2Log *log, const ExecAccess *access, LaneMask lanes, uint32_t site)
{
    AccessLine lines[WARP_SIZE];
    uint32_t count =
        find_lines(access->pattern, lanes, model_address(access->buffer, access->base), lines);
    for (uint32_t i = 0; i < count; i++)
        log_line(log, access, site, lines[i].number, lines[i].words);
}

ACCESS_VECTORISED void l2_log_warp(L2Log *log, const ExecAccess *access, uint32_t site)
{
    LaneMask lanes =
        sampled_lanes(log, access->pattern, model_address(access->buffer, access->base));
    if (lanes)
        log_lanes(log, access, lanes, site);
}

// False if there is no room. A line that another member touches in the same way is left out.
static bool list_line(L2Lines *list, unsigned member, uint64_t number, uint64_t window)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->numbers[i] == number && list->windows[i] == window)
            return true;
    if (list->count == L2_TEAM_LINES)
        return false;
    list->numbers[list->count] = (uint32_t)number;
    list->members[list->count] = (uint8_t)member;
    list->windows[list->count++] = window;
    return true;
}

static bool list_member(L2Lines *list, const TeamPattern *pattern, unsigned member,
                        uint32_t within_word)
{
    AccessLine lines[WARP_SIZE];
    uint32_t count = find_lines(pattern->of[member], pattern->mask.of[member],
                                within_word + pattern->starts[member], lines);
    bool fits = true;
    for (uint32_t i = 0; i < count && fits; i++) {
        uint64_t number = lines[i].number, words = lines[i].words;
        uint32_t before = i && lines[i - 1].number == number - 1 ? lines[i - 1].words : 0;
        fits = list_line(list, member, number, words << 32 | before);
        // Its words may shift into a line that it does not touch yet.
        if (i + 1 == count || lines[i + 1].number != number + 1)
            fits = fits && list_line(list, member, number + 1, words);
    }
    return fits;
}

static void list_lines(L2Lines *list, const TeamPattern *pattern, uint32_t within_word)
{
    list->tag = (uint8_t)(within_word + 1);
    EACH_MEMBER (member, pattern->mask.members)
        if (!list_member(list, pattern, member, within_word)) {
            list->count = 0;
            return;
        }
}

__attribute__((noinline)) static void log_listed(L2Log *log, const ExecTeamAccess *access,
                                                 const L2Lines *list, uint64_t chosen,
                                                 uint32_t site)
{
    uint64_t base = model_address(access->buffer, access->base);
    for (; chosen; chosen &= chosen - 1) {
        unsigned i = (unsigned)__builtin_ctzll(chosen);
        uint32_t words = (uint32_t)(list->windows[i] << base / BANK_BYTES % BANK_COUNT >> 32);
        if (words) {
            ExecAccess own = access_of_member(access, list->members[i]);
            log_line(log, &own, site, base / LINE_BYTES + list->numbers[i], words);
        }
    }
}

// Scattered accesses to a small table mostly miss the sample as a whole.
static bool may_be_sampled(const L2Log *log, const ExecTeamAccess *access)
{
    uint64_t start = model_address(access->buffer, access->base),
             end = start + access->pattern->span;
    bool may = access->pattern->span > WARP_SIZE * LINE_BYTES;
    for (uint64_t line = start / LINE_BYTES; !may && line * LINE_BYTES < end; line++)
        may = l2_hash(line) < log->limit;
    return may;
}

// Logs a team warp by warp. Once its pattern has come a few times, makes the list that serves its
// later accesses.
__attribute__((noinline)) static void log_unlisted(L2Log *log, const ExecTeamAccess *access,
                                                   L2Lines *list, uint32_t site)
{
    enum { USES_WORTH_A_LIST = 8 };
    if (access->pattern->is_kept && !list->tag && ++list->uses == USES_WORTH_A_LIST)
        list_lines(list, access->pattern, access->base % BANK_BYTES);
    EACH_MEMBER (member, may_be_sampled(log, access) ? access->pattern->mask.members : 0) {
        ExecAccess own = access_of_member(access, member);
        l2_log_warp(log, &own, site);
    }
}

ACCESS_VECTORISED void l2_log_team(L2Log *log, const ExecTeamAccess *access, L2Lines *list,
                                   uint32_t site)
{
    if (!list->count || list->tag != access->base % BANK_BYTES + 1) {
        log_unlisted(log, access, list, site);
        return;
    }
    uint32_t first = (uint32_t)(model_address(access->buffer, access->base) / LINE_BYTES);
    uint32_t highest = (uint32_t)(log->limit - 1);
    uint64_t chosen = 0;
    for (size_t at = 0; at < list->count; at += WARP_SIZE) {
        uint32_t bits = 0;
        for (size_t i = 0; i < WARP_SIZE; i++)
            bits |= lane_bits[i] & -(uint32_t)(l2_hash(first + list->numbers[at + i]) <= highest);
        chosen |= (uint64_t)bits << at;
    }
    chosen &= UINT64_MAX >> (L2_TEAM_LINES - list->count);
    if (chosen)
        log_listed(log, access, list, chosen, site);
}
