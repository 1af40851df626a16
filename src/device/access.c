// Counts the sectors, lines and bank passes of a warp's access. All the counts come from one
// question: how near is each lane to an earlier one? Two aligned addresses share a word, a sector
// or a line when their exclusive or is below its size. Asking that of all pairs has no branches, so
// it vectorises, and takes no longer on random addresses.
#include "device/access.h"

#include "support/bits.h"
#include "support/lanes.h"

// A lane's key is the low 31 bits of its address. An inactive lane's is ABSENT, far from them all.
#define ABSENT 0x80000000U
enum { GROUP_SHIFT = 26 }; // where a key holds its lane's group, to keep groups apart

typedef struct Keys {
    _Alignas(64) uint32_t of[WARP_SIZE];
} Keys;

enum { HALF = WARP_SIZE / 2 };
// Read from `HALF - 1 - other` on, this is all ones in the lanes of a half that come after `other`.
static const uint32_t comes_after[2 * HALF] = {[HALF... 2 * HALF - 1] = UINT32_MAX};

INLINE void fill_keys(Keys *keys, const uint64_t addresses[WARP_SIZE], uint32_t mask)
{
    EACH_LANE (lane)
        keys->of[lane] = mask & lane_bits[lane] ? (uint32_t)addresses[lane] & ~ABSENT : ABSENT;
}

// Runs the statement for each `lane` and each `other` lane before it, in three runs that the CPU
// can overlap. `is_earlier` is all ones, or zero for the pairs that only fill out a vector.
// clang-format off
#define EACH_PAIR(statement)                                        \
    _Pragma("GCC unroll 16")                                        \
    for (size_t step = 0; step < HALF; step++)                      \
        for (size_t i = 0; i < HALF; i++) {                         \
            size_t run = 0, lane = i, other = step;                 \
            uint32_t is_earlier = comes_after[HALF - 1 - step + i]; \
            statement;                                              \
            run = 1, lane = HALF + i, other = HALF + step;          \
            statement;                                              \
            run = 2, other = step, is_earlier = UINT32_MAX;         \
            statement;                                              \
        }
// clang-format on

// For each lane, the least exclusive or of its key with an earlier one; zero if it is absent.
INLINE void find_distances(const Keys *restrict keys, uint32_t *restrict distances)
{
    _Alignas(64) uint32_t least[3][HALF];
    for (size_t i = 0; i < HALF; i++) {
        least[0][i] = -(uint32_t)(keys->of[i] != ABSENT);
        least[1][i] = least[2][i] = -(uint32_t)(keys->of[HALF + i] != ABSENT);
    }
    EACH_PAIR(least[run][i] = MIN(least[run][i], (keys->of[lane] ^ keys->of[other]) | ~is_earlier))
    for (size_t i = 0; i < HALF; i++) {
        distances[i] = least[0][i];
        distances[HALF + i] = MIN(least[1][i], least[2][i]);
    }
}

// The most distinct words that one bank holds, among `count` lanes from `first`.
INLINE uint32_t fullest_bank(const Keys *keys, const uint32_t distances[WARP_SIZE], unsigned first,
                             unsigned count)
{
    _Alignas(64) uint8_t banks[WARP_SIZE], words[BANK_COUNT] = {0}, most = 0;
    EACH_LANE (lane)
        banks[lane] = (uint8_t)(keys->of[lane] / BANK_BYTES % BANK_COUNT |
                                -(uint32_t)(distances[lane] < BANK_BYTES));
#pragma GCC unroll 8
    for (size_t lane = first; lane < first + count; lane++)
        for (unsigned bank = 0; bank < BANK_COUNT; bank++)
            words[bank] += banks[lane] == (uint8_t)bank;
    for (unsigned bank = 0; bank < BANK_COUNT; bank++)
        most = MAX(most, words[bank]);
    return most;
}

INLINE uint32_t count_complete_sectors(const Keys *keys, const uint32_t distances[WARP_SIZE],
                                       uint32_t bytes)
{
    uint32_t complete = 0;
    EACH_LANE (leader) {
        if (distances[leader] < SECTOR_BYTES)
            continue;
        uint32_t distinct = 0;
        EACH_LANE (lane)
            distinct +=
                (distances[lane] != 0) & ((keys->of[lane] ^ keys->of[leader]) < SECTOR_BYTES);
        complete += distinct * bytes >= SECTOR_BYTES;
    }
    return complete;
}

ACCESS_VECTORISED void access_global(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                     uint32_t bytes, GlobalAccess *access)
{
    Keys keys;
    uint32_t distances[WARP_SIZE];
    fill_keys(&keys, addresses, mask);
    find_distances(&keys, distances);
    uint32_t counts = 0; // distinct addresses, sectors and lines, in a byte each
    EACH_LANE (lane)
        counts += (distances[lane] != 0) + ((distances[lane] >= SECTOR_BYTES) << 8) +
                  ((distances[lane] >= LINE_BYTES) << 16);
    uint32_t distinct = (uint8_t)counts, sectors = (uint8_t)(counts >> 8);
    // Unless some sector has enough lanes beside its first, none can be complete.
    bool any_complete = (distinct - sectors + 1) * bytes >= SECTOR_BYTES;
    *access = (GlobalAccess){
        .sectors = sectors,
        .ideal_sectors = (uint32_t)divide_up((uint64_t)distinct * bytes, SECTOR_BYTES),
        .partial_sectors =
            sectors - (any_complete ? count_complete_sectors(&keys, distances, bytes) : 0),
        .line_count = counts >> 16,
    };
    uint32_t passes = bytes > BANK_BYTES ? access_shared(addresses, mask, bytes, false).wavefronts
                                         : fullest_bank(&keys, distances, 0, WARP_SIZE);
    access->wavefronts = MAX(passes, (uint32_t)divide_up(access->line_count, TAGS_PER_CYCLE));
}

// The hardware interleaves a warp's stacks word by word, so each word of a lane is in another line.
void access_local(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                  GlobalAccess *access)
{
    uint64_t placed[WARP_SIZE];
    EACH_LANE (lane)
        placed[lane] = addresses[lane] / BANK_BYTES * LINE_BYTES + (uint64_t)lane * BANK_BYTES;
    access_global(placed, mask, MIN(bytes, BANK_BYTES), access);
    uint32_t words = MAX(bytes / BANK_BYTES, 1);
    access->sectors *= words;
    access->ideal_sectors *= words;
    access->partial_sectors *= words;
    access->line_count *= words;
    access->wavefronts *= words;
}

static bool lanes_pair_up(const Keys *keys, unsigned partner, unsigned first, unsigned count)
{
    for (unsigned lane = first; lane < first + count; lane++) {
        uint32_t own = keys->of[lane], other = keys->of[lane ^ partner];
        if (own != other && own != ABSENT && other != ABSENT)
            return false;
    }
    return true;
}

// Two groups of a wide load are served in one pass if neighbouring lanes read the same address in
// pairs, and no bank then has two words to give.
static bool groups_merge(const Keys *keys, unsigned first, unsigned count)
{
    if (!lanes_pair_up(keys, 1, first, count) && !lanes_pair_up(keys, 2, first, count))
        return false;
    uint32_t in_bank[BANK_COUNT], used = 0;
    for (unsigned lane = first; lane < first + count; lane++) {
        uint32_t key = keys->of[lane], bank = key / BANK_BYTES % BANK_COUNT;
        if (key == ABSENT)
            continue;
        if (used >> bank & 1 && in_bank[bank] != key)
            return false;
        used |= 1U << bank;
        in_bank[bank] = key;
    }
    return true;
}

static bool is_small_broadcast(const Keys *keys, uint32_t mask)
{
    EACH_ACTIVE_LANE (lane, mask)
        if (keys->of[lane] != keys->of[__builtin_ctz(mask)])
            return false;
    return __builtin_popcount(mask) <= WARP_SIZE / 2;
}

ACCESS_VECTORISED SharedAccess access_shared(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                             uint32_t bytes, bool is_load)
{
    Keys room, *keys = &room;
    fill_keys(keys, addresses, mask);
    unsigned group = access_group_size(bytes);
    SharedAccess access = {0};
    if (group < WARP_SIZE) {
        if (is_load && is_small_broadcast(keys, mask))
            return (SharedAccess){1, 1};
        for (unsigned first = 0; is_load && first < WARP_SIZE; first += 2 * group) {
            uint32_t lanes = mask & lanes_from(first, 2 * group);
            if (!lanes || !groups_merge(keys, first, 2 * group))
                continue;
            access.wavefronts = ++access.ideal_wavefronts;
            mask &= ~lanes;
        }
        EACH_LANE (lane)
            keys->of[lane] =
                mask >> lane & 1 ? keys->of[lane] ^ lane / group << GROUP_SHIFT : ABSENT;
    }
    uint32_t distances[WARP_SIZE];
    find_distances(keys, distances);
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t wavefronts = fullest_bank(keys, distances, first, group);
        access.wavefronts += wavefronts;
        access.ideal_wavefronts += wavefronts != 0;
    }
    return access;
}

// Each lane takes its own turn at its bank, even when it shares an address.
static SharedAccess take_turns(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes)
{
    unsigned group = access_group_size(bytes);
    SharedAccess access = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint8_t on_bank[BANK_COUNT] = {0}, most = 0;
        EACH_ACTIVE_LANE (lane, mask & lanes_from(first, group)) {
            uint8_t waiting = ++on_bank[addresses[lane] / BANK_BYTES % BANK_COUNT];
            most = MAX(most, waiting);
        }
        access.wavefronts += most;
        access.ideal_wavefronts += most != 0;
    }
    return access;
}

// Of the waiting lanes, those whose swap succeeds: the first on each bank in each group, unless an
// earlier lane has just changed its word.
static uint32_t swap_winners(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                             uint32_t *groups)
{
    unsigned group = access_group_size(bytes);
    uint32_t winners = 0;
    *groups = 0;
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t lanes = mask & lanes_from(first, group), earlier = winners;
        uint64_t taken = 0; // places in a row of the banks; no atomic is narrower than two bytes
        EACH_ACTIVE_LANE (lane, lanes) {
            unsigned place = addresses[lane] % LINE_BYTES / 2;
            uint64_t wins = ~taken >> place & 1;
            EACH_ACTIVE_LANE (other, earlier)
                wins &= addresses[lane] != addresses[other];
            taken |= wins << place;
            winners |= (uint32_t)wins << lane;
        }
        *groups += lanes != 0;
    }
    return winners;
}

// In each round the waiting lanes load their words, and each group of them tries its swaps.
static SharedAccess swap_until_done(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                    uint32_t bytes, uint32_t *rounds)
{
    SharedAccess access = {0};
    for (*rounds = 0; mask; ++*rounds) {
        uint32_t groups, winners = swap_winners(addresses, mask, bytes, &groups);
        SharedAccess load = access_shared(addresses, mask, bytes, true);
        access.wavefronts += load.wavefronts + 2 * groups;
        access.ideal_wavefronts += load.ideal_wavefronts + 2 * groups;
        mask &= ~winners;
    }
    return access;
}

// The same for words, without going round. Each bank serves one lane a round, in order; and a word
// is loaded until the last of its lanes has been served.
static SharedAccess swap_words_until_done(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                          uint32_t *rounds)
{
    uint64_t backwards[WARP_SIZE] = {0};
    uint8_t lanes[BANK_COUNT] = {0}, words[BANK_COUNT] = {0}, most_words[WARP_SIZE] = {0};
    uint32_t count = lane_count(mask), place = count;
    *rounds = 0;
    EACH_ACTIVE_LANE (lane, mask) {
        backwards[--place] = addresses[lane];
        uint32_t waiting = ++lanes[addresses[lane] / BANK_BYTES % BANK_COUNT];
        *rounds = MAX(*rounds, waiting);
    }
    uint32_t lasts = access_collisions(backwards, (uint32_t)low_mask(count)).firsts;
    for (uint32_t i = 0; i < count; i++) {
        size_t bank = backwards[i] / BANK_BYTES % BANK_COUNT, round = --lanes[bank];
        words[bank] += lasts >> i & 1;
        most_words[round] = MAX(most_words[round], words[bank]);
    }
    SharedAccess access = {2 * *rounds, 3 * *rounds};
    for (uint32_t round = 0; round < *rounds; round++)
        access.wavefronts += most_words[round];
    return access;
}

SharedAccess access_shared_atomic(const uint64_t addresses[WARP_SIZE], uint32_t mask,
                                  uint32_t bytes, SharedAtomic kind, uint32_t *turns)
{
    *turns = 1;
    if (kind == SHARED_SWAP_LOOP)
        return bytes == BANK_BYTES ? swap_words_until_done(addresses, mask, turns)
                                   : swap_until_done(addresses, mask, bytes, turns);
    if (kind == SHARED_INCREMENT)
        return access_shared(addresses, mask, bytes, false);
    SharedAccess access = take_turns(addresses, mask, bytes);
    if (access.wavefronts > access.ideal_wavefronts)
        *turns = access_collisions(addresses, mask).most;
    uint32_t passes = access_atomic_passes(kind);
    return (SharedAccess){passes * access.wavefronts, passes * access.ideal_wavefronts};
}

uint32_t access_distinct(const uint64_t addresses[WARP_SIZE], uint32_t mask)
{
    return access_collisions(addresses, mask).distinct;
}

// A lane's turn is the number of earlier lanes on its address. With the turn in place of a key's
// low bits, the distinct keys are the sectors of all the turns.
ACCESS_VECTORISED AccessCollisions access_collisions(const uint64_t addresses[WARP_SIZE],
                                                     uint32_t mask)
{
    Keys keys;
    _Alignas(64) uint32_t alike[3][HALF] = {{0}}, turns[WARP_SIZE], distances[WARP_SIZE];
    uint32_t firsts = 0, leaders = 0, most = 0;
    fill_keys(&keys, addresses, mask);
    EACH_PAIR(alike[run][i] -= -(uint32_t)(keys.of[lane] == keys.of[other]) & is_earlier)
    for (size_t i = 0; i < HALF; i++) {
        turns[i] = keys.of[i] != ABSENT ? alike[0][i] : 0;
        turns[HALF + i] = keys.of[HALF + i] != ABSENT ? alike[1][i] + alike[2][i] : 0;
    }
    EACH_LANE (lane) {
        firsts |= lane_bits[lane] & -(uint32_t)(turns[lane] == 0);
        most = MAX(most, turns[lane]);
        keys.of[lane] = (keys.of[lane] & ~(SECTOR_BYTES - 1U)) | turns[lane];
    }
    find_distances(&keys, distances);
    EACH_LANE (lane)
        leaders |= lane_bits[lane] & -(uint32_t)(distances[lane] != 0);
    return (AccessCollisions){(uint32_t)__builtin_popcount(firsts & mask), firsts & mask, most + 1,
                              (uint32_t)__builtin_popcount(leaders), leaders};
}

uint32_t access_lines(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                      AccessLine lines[WARP_SIZE])
{
    uint32_t count = 0, words = (1U << MAX(bytes / BANK_BYTES, 1)) - 1;
    uint64_t seen = 0; // a bit for each line listed, by hash, to spare most searches
    while (mask) {
        // Neighbouring lanes mostly share a line, so take them as a run.
        AccessLine run = {addresses[__builtin_ctz(mask)] / LINE_BYTES};
        for (uint64_t offset; mask && (offset = addresses[__builtin_ctz(mask)] -
                                                run.number * LINE_BYTES) < LINE_BYTES;
             mask &= mask - 1) {
            run.words |= words << offset / BANK_BYTES;
            run.lanes++;
        }
        uint64_t bit = 1ULL << (run.number * 0x9e3779b97f4a7c15U >> 58);
        uint32_t after = seen & bit ? count : 0;
        while (after && lines[after - 1].number != run.number)
            after--;
        seen |= bit;
        if (after) {
            lines[after - 1].words |= run.words;
            lines[after - 1].lanes += run.lanes;
        } else {
            lines[count++] = run;
        }
    }
    return count;
}
