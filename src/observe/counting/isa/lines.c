// Finds the lines of an access that are in the sample for L2, and logs them.
#include "observe/counting/isa/isa.h"

#include "support/shuffles.h"

// Whether a request covers a run of neighbouring lines, which DRAM serves from one page.
static bool is_dense(const L2Log *log, const LanePattern *pattern)
{
    return pattern->span > log->dense_bytes &&
           pattern->span <= lane_count(pattern->mask) * LINE_BYTES;
}

// A block's life is cut into spells, and a line is logged anew in each, since L2 may have lost it
// by then. Each spell is longer than the last, so that a long loop adds few touches. A small buffer
// stays in L2, and needs none.
INLINE void note_spell(L2Log *log, const ExecTeamAccess *access)
{
    enum { FIRST_SPELL = 64 }; // PTX instructions
    uint64_t age = access->team->work[0] + FIRST_SPELL;
    unsigned doublings = 63 - (unsigned)__builtin_clzll(age);
    log->spell =
        access->buffer->size < log->small_bytes ? 0 : 2 * doublings + (age >> (doublings - 1) & 1);
}

static uint64_t block_key(const L2Log *log, uint64_t block)
{
    return block + (log->launch << L2_BLOCK_BITS) + log->spell * 0x9e3779b97f4a7c15U;
}

INLINE struct L2Recent *recent_place(L2Log *log, uint64_t line)
{
    return &log->recent[l2_level(l2_hash(line))][bits_mix(line) % L2_RECENT];
}

// `words` are those of the line that the access touches.
INLINE void log_line(L2Log *log, const ExecAccess *access, uint32_t site, uint64_t line,
                     uint32_t words)
{
    uint64_t block = block_key(log, access->warp.block);
    struct L2Recent *recent = recent_place(log, line);
    if (recent->line != line || recent->block != block) {
        *recent = (struct L2Recent){.line = line, .block = block};
        log->replacements++;
    }
    uint32_t *seen = &recent->words[access_modifies(access->kind)];
    bool is_new = access_writes(access->kind)
                      ? words & ~*seen
                      : access_sectors_touched(words) & ~access_sectors_touched(*seen);
    *seen |= words;
    if (!is_new || l2_hash(line) >= log->limit)
        return;
    // Filled where it lies: a copy would have to wait for its last byte to be stored.
    ARRAY_RESERVE(&log->arena, &log->touches, 1);
    Touch *touch = &log->touches.items[log->touches.count++];
    *touch = (Touch){access->warp.block,
                     line,
                     words,
                     site,
                     (uint32_t)MIN(access->warp.work, UINT32_MAX),
                     .kind = access->kind,
                     .is_dense = is_dense(log, access->pattern)};
    if (log->touches.count - log->told >= L2_TOUCHES_BETWEEN_CENSUSES)
        l2_log_thin_out(log);
}

// Lists the lines of some lanes in rising order, so that they are logged alike with or without an
// L2Lines.
static uint32_t find_lines(const LanePattern *pattern, LaneMask lanes, uint64_t base,
                           AccessLine lines[WARP_SIZE])
{
    uint32_t bytes = hardware_bytes(pattern->width), within = base % LINE_BYTES, count = 0;
    uint32_t own_words = (uint32_t)low_mask(MAX(bytes / BANK_BYTES, 1));
    while (lanes) {
        uint32_t place = (within + pattern->offsets[first_lane(lanes)]) & -bytes;
        AccessLine line = {base / LINE_BYTES + place / LINE_BYTES,
                           own_words << place / BANK_BYTES % BANK_COUNT};
        Vector words = {0};
        LaneMask alike = 0;
        lanes &= lanes - 1;
        EACH_VECTOR (first, WARP_SIZE) {
            Vector places = (vector_load(pattern->offsets + first) + within) & -bytes;
            LaneMask bits = vector_at_most(places ^ place, vector_of(LINE_BYTES - 1));
            alike |= bits << first;
            words = vector_choose(bits & lanes >> first,
                                  words | vector_of(own_words) << (places >> 2 & 31), words);
        }
        if (alike & lanes)
            line.words |= vector_union(words);
        lanes &= ~alike;
        uint32_t at = count++;
        for (; at && lines[at - 1].number > line.number; at--)
            lines[at] = lines[at - 1];
        lines[at] = line;
    }
    return count;
}

INLINE LaneMask sampled_lanes(const L2Log *log, const LanePattern *pattern, uint64_t base)
{
    LaneMask lanes = 0;
    EACH_VECTOR (first, WARP_SIZE) {
        Vector places = vector_load(pattern->offsets + first) + (uint32_t)(base % LINE_BYTES);
        Vector lines = (places >> __builtin_ctz(LINE_BYTES)) + (uint32_t)(base / LINE_BYTES);
        lanes |= sampled_lines(log, lines) << first;
    }
    return lanes & pattern->mask;
}

void FOR_ISA(log_warp)(L2Log *log, const ExecAccess *access, uint32_t site)
{
    uint64_t base = model_address(access->buffer, access->base);
    AccessLine lines[WARP_SIZE];
    log->spell = 0;
    uint32_t count =
        find_lines(access->pattern, sampled_lanes(log, access->pattern, base), base, lines);
    for (uint32_t i = 0; i < count; i++)
        log_line(log, access, site, lines[i].number, lines[i].words);
}

// False if there is no room.
static bool list_line(L2Lines *list, unsigned member, uint64_t number, uint64_t window)
{
    if (list->count == L2_TEAM_LINES)
        return false;
    list->numbers[list->count] = (uint32_t)number;
    list->members[list->count] = (uint8_t)member;
    list->live[0] |= (uint64_t)(window >> 32 != 0) << list->count;
    list->live[1] |= UINT64_C(1) << list->count;
    list->windows[list->count++] = window;
    return true;
}

static bool echoes_earlier_member(const TeamPattern *pattern, unsigned member)
{
    const LanePattern *own = pattern->of[member];
    EACH_MEMBER (other, pattern->mask.members & low_mask(member))
        if (pattern->starts[other] == pattern->starts[member] &&
            memcmp(pattern->of[other]->offsets, own->offsets, sizeof own->offsets) == 0)
            return true;
    return false;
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

OUT_OF_LINE void list_lines(L2Lines *list, const TeamPattern *pattern, uint32_t within_word)
{
    list->tags = (uint8_t)(1U << within_word);
    EACH_MEMBER (member, pattern->mask.members)
        EACH_LANE (lane)
            list->offset_bits |= pattern->starts[member] | pattern->of[member]->offsets[lane];
    EACH_MEMBER (member, pattern->mask.members)
        if (echoes_earlier_member(pattern, member)) {
            list->has_omissions = true;
        } else if (!list_member(list, pattern, member, within_word)) {
            list->count = 0;
            return;
        }
    // Lanes that all start at the same byte of a word touch the same words whichever it is.
    if (list->offset_bits % BANK_BYTES == 0 && !list->has_omissions && pattern->width <= 2)
        list->tags = (1U << BANK_BYTES) - 1;
}

void FOR_ISA(log_listed)(L2Log *log, const ExecTeamAccess *access, const L2Lines *list,
                         uint64_t chosen, uint32_t site)
{
    uint64_t base = model_address(access->buffer, access->base);
    note_spell(log, access);
    for (; chosen; chosen &= chosen - 1) {
        unsigned i = (unsigned)__builtin_ctzll(chosen);
        uint32_t words = (uint32_t)(list->windows[i] << base / BANK_BYTES % BANK_COUNT >> 32);
        if (words) {
            ExecAccess own = access_of_member(access, list->members[i]);
            log_line(log, &own, site, base / LINE_BYTES + list->numbers[i], words);
        }
    }
}

// An access that is not spread widely mostly misses the sample as a whole.
INLINE bool may_be_sampled(const L2Log *log, uint64_t base, uint32_t span)
{
    uint32_t lines = (uint32_t)(base % LINE_BYTES + span - 1) / LINE_BYTES + 1;
    if (lines > WARP_SIZE)
        return true;
    LaneMask sampled = 0;
    EACH_VECTOR (first, WARP_SIZE)
        sampled |= sampled_lines(log, VECTOR_PLACES + (uint32_t)(base / LINE_BYTES + first))
                   << first;
    return sampled & lanes_from(0, lines);
}

// Whether a load has the same sectors as the pattern's last, all of which are still recent. That is
// usual when each thread walks along a row of its own.
INLINE bool has_nothing_new(const L2Log *log, const ExecTeamAccess *access, L2Lines *list,
                            uint64_t base)
{
    if (!list->tags || list->offset_bits % SECTOR_BYTES || access->kind != ACCESS_LOAD)
        return false;
    uint64_t sector = base / SECTOR_BYTES, block = block_key(log, access->team->block);
    if (list->last_sector == sector && list->last_block == block &&
        list->replacements == log->replacements)
        return true;
    list->last_sector = sector;
    list->last_block = block;
    list->replacements = log->replacements;
    return false;
}

// A list leaves out a warp that echoes an earlier one. Whether a worker has the list yet
// depends on the blocks that it has run, so an access with none must leave out the same.
OUT_OF_LINE bool fits_a_list(const ExecTeamAccess *access)
{
    L2Lines list = {0};
    list_lines(&list, access->pattern, access->base % BANK_BYTES);
    return list.count;
}

// An echo changes nothing unless other lines have taken the places of its own among the recent.
static bool are_recent(L2Log *log, const AccessLine *lines, uint32_t count, AccessKind kind)
{
    for (const AccessLine *line = lines; line < lines + count; line++) {
        const struct L2Recent *recent = recent_place(log, line->number);
        if (recent->line != line->number || line->words & ~recent->words[access_modifies(kind)])
            return false;
    }
    return true;
}

OUT_OF_LINE void log_members(L2Log *log, const ExecTeamAccess *access, uint32_t members,
                             const LaneMask lanes[TEAM_SIZE], uint32_t site)
{
    EACH_MEMBER (member, members) {
        ExecAccess own = access_of_member(access, member);
        AccessLine lines[WARP_SIZE];
        uint32_t count =
            find_lines(own.pattern, lanes[member], model_address(own.buffer, own.base), lines);
        if (echoes_earlier_member(access->pattern, member) &&
            (are_recent(log, lines, count, access->kind) || fits_a_list(access)))
            continue;
        for (uint32_t i = 0; i < count; i++)
            log_line(log, &own, site, lines[i].number, lines[i].words);
    }
}

// Logs a team warp by warp. Once its pattern has come a few times, makes the list that serves its
// later accesses.
void FOR_ISA(log_unlisted)(L2Log *log, const ExecTeamAccess *access, L2Lines *list, uint32_t site)
{
    enum { USES_WORTH_A_LIST = 8 };
    const TeamPattern *pattern = access->pattern;
    if (pattern->is_kept && !list->tags && ++list->uses == USES_WORTH_A_LIST)
        list_lines(list, pattern, access->base % BANK_BYTES);
    uint64_t base = model_address(access->buffer, access->base);
    note_spell(log, access);
    if (has_nothing_new(log, access, list, base) || !may_be_sampled(log, base, pattern->span))
        return;
    LaneMask lanes[TEAM_SIZE], members = 0;
    EACH_MEMBER (member, pattern->mask.members) {
        lanes[member] = sampled_lanes(log, pattern->of[member], base + pattern->starts[member]);
        members |= (LaneMask)(lanes[member] != 0) << member;
    }
    if (members)
        log_members(log, access, members, lanes, site);
}
