// What a rule found: one cause, where it is, what it costs and how to repair it. A finding is plain
// data, and but for its effect needs nothing from the profile that it came from.
#pragma once

#include "source/source.h"
#include "support/array.h"
#include "support/dim3.h"

#include <stdbool.h>

struct RepairEffect;
struct Rule;

typedef enum Level { LEVEL_NOTE, LEVEL_WARNING } Level;

// A warning if the repair gains 1.1 times, or 2 times where it is a trade-off; else a note.
Level finding_level(double speedup, bool trade_off);

typedef struct Location {
    const char *file;      // null without line tables
    uint32_t line, column; // the column is where the statement starts, or 0
} Location;

typedef ARRAY(Location) Locations;

// By file and line; columns play no part.
int location_compare(Location a, Location b);
bool location_same_line(Location a, Location b);
bool locations_have(const Locations *lines, Location at);
void locations_add(Arena *arena, Locations *lines, Location at); // unless it has that line

// What `warplint fix` could do; fix/repairs/ has the code for each kind. The lines to edit are the
// finding's, unless a field of its Repair says otherwise.
typedef enum RepairKind {
    REPAIR_NONE,
    REPAIR_PAD_SHARED,    // rows of `row_bytes` in `variable` get `padding_bytes` more
    REPAIR_LAUNCH_BOUNDS, // __launch_bounds__(threads, blocks); with no blocks, loosen or drop it
    REPAIR_NATIVE_ATOMIC,
    REPAIR_WARP_SUM,
    REPAIR_FLOAT_MATH,
    REPAIR_FAST_MATH,
    REPAIR_BLOCK, // the launch takes `block`, and its grid changes to cover as much
    REPAIR_GRID,  // the launch takes `blocks` blocks; only right for a kernel that strides
    REPAIR_SWAP_INDICES,
    REPAIR_RESTRICT,
    REPAIR_DROP_DEBUG_CALL,
    REPAIR_SPECIALISE, // the kernel is compiled again, with `arguments` as constants
    REPAIR_PIN_HOST,
    REPAIR_PREFETCH,
    REPAIR_KIND_COUNT,
} RepairKind;

typedef struct RepairArgument {
    uint32_t parameter, bytes;
    uint64_t bits;
} RepairArgument;

typedef ARRAY(RepairArgument) RepairArguments;

typedef struct Repair {
    RepairKind kind;
    const char *variable; // as the source names it; null for dynamic shared memory
    uint32_t row_bytes, padding_bytes;
    uint32_t threads, blocks;
    bool as_given; // launch bounds that were measured: `threads` replaces the kernel's own
    Dim3 block;
    RepairArguments arguments;
} Repair;

typedef enum PictureKind { PICTURE_NONE, PICTURE_SECTORS, PICTURE_BANKS } PictureKind;

// One sampled warp's access, for a report to draw.
typedef struct WarpPicture {
    PictureKind kind;
    Dim3 block;                    // where it was in the grid
    uint32_t warp, mask;           // its number in the block, and its active lanes
    uint32_t bytes;                // that each lane moves
    uint64_t addresses[WARP_SIZE]; // from a multiple of 128 at or below the lowest
} WarpPicture;

// A part of a message or a help that can quote the user's source. The PTX has no names for pointers
// and arguments, so a rule says such a part both ways. If the source then gives every placeholder
// of `named` a value, findings_mark makes that the text. The placeholders are:
//
//     {array}         the name of the array or pointer in the underlined access
//     {array_line}    the line that declares it
//     {padded_array}  its declarator with the repair's padding, such as "tile[32][33]"
//     {argument}      the name of the kernel's parameter with the number `parameter`
typedef struct Phrase {
    const char *text;
    const char *named; // a string literal; null if the phrase quotes nothing
    uint32_t parameter;
} Phrase;

typedef ARRAY(Phrase) Phrases;

Phrases phrases_copy(Arena *arena, const Phrase *phrases, size_t count);

typedef struct Finding {
    const struct Rule *rule;
    Level level;
    bool is_trade_off;                // its repair gives up something, such as precision
    const char *kernel, *kernel_name; // symbol and readable name; null for a whole-program rule
    Location kernel_at;               // its first line
    Location at;                      // the costliest line of the cause
    Locations also;                   // its other lines
    // Where some of those lines use an accessor or a wrapper: all the lines, with the helper's own
    // in their place. Repairs edit these, and baselines know them. Otherwise empty.
    Locations written;
    Dim3 grid, block;     // of the costliest launch; zero if it is about none
    Location launched_at; // that launch's host line

    // Lower case, with no final stop. Code is in backquotes.
    const char *message;
    const char *counted; // the evidence
    const char *help;
    const char *caveat; // what the figures assume, or null
    // A message or a help that can quote the source is given here instead. finding_message and
    // finding_help render either form.
    Phrases message_phrases, help_phrases;
    bool sampled; // the evidence is scaled up from some of the blocks or launches

    // The time of what it touches, summed over the run, as it is and with the repair.
    double before_us, after_us;
    bool measured;      // before_us is measured, and after_us is scaled from it
    const char *device; // its name

    struct RepairEffect *effect; // or null; it points into the profile

    Repair repair;
    WarpPicture picture;

    // What to underline. `mark` has no file until findings_mark has found it in the source.
    bool has_subject;
    SourceSubject subject;
    const char *subject_name; // or null
    SourceChoice choice;
    bool goes_to_array; // once it is marked, the finding is at the array's declaration
    // The subject is a 64-bit division, whose line was lost: `at` has the code before it, and this
    // line, if not 0, the code after it.
    bool seeks_division;
    uint32_t line_after;
    SourceRange mark;
} Finding;

typedef ARRAY(Finding) Findings;

static inline double finding_speedup(const Finding *finding)
{
    return finding->after_us > 0 ? finding->before_us / finding->after_us : 1;
}

static inline double finding_saving_us(const Finding *finding)
{
    return finding->before_us - finding->after_us;
}

Locations finding_lines(Arena *arena, const Finding *finding); // `at`, then `also`
const char *finding_message(Arena *arena, const Finding *finding);
const char *finding_help(Arena *arena, const Finding *finding);
// "16,777,216". A rough count comes from a sample, and is good for three digits: "16,800,000".
const char *finding_count(Arena *arena, double count, bool is_rough);
const char *finding_factor(Arena *arena, double speedup); // "1.05x", "2.0x", "12x"
// "2.0x faster kernel on h100 (86 us -> 44 us)"
const char *finding_estimate(Arena *arena, const Finding *finding);
