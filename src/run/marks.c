// Marks findings in the source. That needs libclang, which takes longer than many a program does.
// So a file is parsed only while some finding still lacks its range, and the outcome is cached for
// as long as the findings, and all that the parses depended on, stay the same.
#include "run/marks.h"

#include "binary/packed.h"
#include "process/interrupt.h"
#include "process/watchdog.h"
#include "rules/marking.h"
#include "source/tree.h"
#include "support/file_kind.h"
#include "support/map.h"
#include "toolchain/dependencies.h"

#include <malloc.h>

// A large project has findings in many files, and each parse takes about a second.
enum { PARSED_FILES_LIMIT = 8 };

// What marking makes of one finding, and of them all.
typedef struct SavedMark {
    SourceRange range;
    Strings phrases; // the message's, then the help's; null where one was left as it was
} SavedMark;

typedef struct SavedMarks {
    ARRAY(SavedMark) marks;
} SavedMarks;

static const JsonField mark_fields[] = {JSON_FIELD(SavedMark, range.file),
                                        JSON_FIELD(SavedMark, range.line),
                                        JSON_FIELD(SavedMark, range.column),
                                        JSON_FIELD(SavedMark, range.end_line),
                                        JSON_FIELD(SavedMark, range.end_column),
                                        JSON_LIST(SavedMark, phrases),
                                        {0}};
static const JsonField marks_fields[] = {JSON_LIST(SavedMarks, marks, .fields = mark_fields), {0}};

typedef struct Marker {
    Arena *arena;
    Analysis *analysis;
    const Strings *sources, *flags;
    const char *toolkit;
    ARRAY(Finding *) findings; // of every device
    ARRAY(const SourceTrail *) trails;
} Marker;

// The files of the findings that still lack a range or a name.
static Strings unmarked_files(const Marker *marker)
{
    Strings files = {0};
    Map seen = {0};
    ARRAY_EACH (finding, &marker->findings) {
        const char *file = (*finding)->at.file;
        if (!finding_needs_source(*finding) || !file || map_get(&seen, file))
            continue;
        map_put(marker->arena, &seen, file, *finding);
        if (file_exists(file))
            ARRAY_PUSH(marker->arena, &files, file);
    }
    return files;
}

// Among several sources, only CUDA's can hold a kernel.
static bool is_worth_parsing(const Strings *sources, const char *file)
{
    return sources->count <= 1 || file_kind(file) == FILE_CUDA;
}

void marks_parse_ahead(Arena *arena, Analysis *analysis, const Strings *sources,
                       const Strings *flags)
{
    Error ignored;
    ARRAY_EACH (file, sources) {
        if (analysis->early_file || !is_worth_parsing(sources, *file))
            continue;
        analysis->early_file = *file;
        SourceRequest request = {*file, *flags, tool_cuda_root(arena, &ignored), true};
        if (request.toolkit)
            analysis->early_unit = source_parse(arena, &request, &ignored);
        malloc_trim(0); // or libclang's hundred megabytes would stay ours while the program runs
    }
}

// Returns whether every file that was wanted could be parsed.
static bool parse_and_mark(Marker *marker, const Strings *files)
{
    Analysis *analysis = marker->analysis;
    size_t parsed = 0;
    bool all = true;
    ARRAY_EACH (file, files) {
        if (parsed == PARSED_FILES_LIMIT || !unmarked_files(marker).count)
            break;
        if (interrupt_has_come() || watchdog_is_overdue())
            return false;
        if (!is_worth_parsing(marker->sources, *file))
            continue;
        parsed++;
        watchdog_begin_step();
        SourceRequest request = {*file, *marker->flags, marker->toolkit, true};
        const SourceUnit *unit = text_equal(*file, analysis->early_file)
                                     ? analysis->early_unit
                                     : source_parse(marker->arena, &request, &(Error){0});
        all &= unit != NULL;
        if (!unit)
            continue;
        ARRAY_EACH (each, &analysis->devices)
            findings_mark(marker->arena, &each->findings, unit);
        ARRAY_PUSH(marker->arena, &marker->trails, &unit->trail);
    }
    return all;
}

static size_t phrase_count(const Finding *finding)
{
    return finding->message_phrases.count + finding->help_phrases.count;
}

static Phrase *phrase_at(const Finding *finding, size_t index)
{
    size_t in_message = finding->message_phrases.count;
    return index < in_message ? &finding->message_phrases.items[index]
                              : &finding->help_phrases.items[index - in_message];
}

// Has all that findings_mark reads of the findings.
static CacheKey make_key(const Marker *marker, const Strings *files)
{
    Arena *arena = marker->arena;
    CacheKey key = {0};
    cache_key_add(&key, cache_stamp(arena, "/proc/self/exe", false));
    cache_key_add(&key, getenv("WARPLINT_LIBCLANG"));
    cache_key_add(&key, marker->toolkit);
    cache_key_add(&key, path_absolute(arena, "."));
    dependencies_add_environment(&key);
    ARRAY_EACH (file, files)
        cache_key_add(&key, path_absolute(arena, *file));
    cache_key_add(&key, arena_format(arena, "%zu", marker->sources->count));
    ARRAY_EACH (flag, marker->flags)
        cache_key_add(&key, *flag);
    ARRAY_EACH (each, &marker->findings) {
        const Finding *finding = *each;
        cache_key_add(&key, arena_format(arena, "%u %u %d %d %u", finding->at.line,
                                         finding->at.column, finding->has_subject,
                                         (int)finding->subject, finding->repair.padding_bytes));
        cache_key_add(&key, arena_format(arena, "%u %u %u", finding->choice.parameter,
                                         finding->choice.place, finding->choice.count));
        cache_key_add(&key, arena_format(arena, "%d %d %u", finding->goes_to_array,
                                         finding->seeks_division, finding->line_after));
        cache_key_add(&key, finding->at.file);
        cache_key_add(&key, finding->subject_name);
        cache_key_add(&key, finding->kernel);
        for (size_t i = 0; i < phrase_count(finding); i++) {
            cache_key_add(&key, phrase_at(finding, i)->named);
            cache_key_add(&key, arena_format(arena, "%u", phrase_at(finding, i)->parameter));
        }
    }
    return key;
}

static bool recall(const Marker *marker, const CacheKey *key)
{
    CacheEntry entry;
    SavedMarks saved = {0};
    if (!cache_load(marker->arena, key, &entry) ||
        !packed_to_record(marker->arena, entry.output, marks_fields, &saved, &(Error){0}) ||
        saved.marks.count != marker->findings.count)
        return false;
    for (size_t i = 0; i < saved.marks.count; i++) {
        const SavedMark *mark = &saved.marks.items[i];
        Finding *finding = marker->findings.items[i];
        finding->mark = mark->range;
        for (size_t j = 0; j < MIN(phrase_count(finding), mark->phrases.count); j++)
            if (mark->phrases.items[j] && phrase_at(finding, j)->named)
                *phrase_at(finding, j) = (Phrase){mark->phrases.items[j]};
    }
    return true;
}

static void remember(const Marker *marker, const CacheKey *key)
{
    Arena *arena = marker->arena;
    CacheEntry entry = {0};
    ARRAY_EACH (trail, &marker->trails) {
        CompilerEvidence evidence = {.folder = path_absolute(arena, "."),
                                     .temporary = (*trail)->temporary,
                                     .rules = (*trail)->rules,
                                     .errors = (*trail)->search,
                                     .start = (*trail)->start};
        if (!dependencies_find_headers(arena, &evidence, &entry.inputs))
            return;
    }
    SavedMarks saved = {0};
    ARRAY_EACH (finding, &marker->findings) {
        SavedMark *mark = ARRAY_PUSH(arena, &saved.marks, (SavedMark){(*finding)->mark});
        for (size_t i = 0; i < phrase_count(*finding); i++) {
            const Phrase *phrase = phrase_at(*finding, i);
            ARRAY_PUSH(arena, &mark->phrases, phrase->named ? NULL : phrase->text);
        }
    }
    entry.output = packed_from_record(arena, marks_fields, &saved);
    cache_store(key, &entry);
}

void marks_find(Arena *arena, Analysis *analysis, const Strings *sources, const Strings *flags)
{
    Marker marker = {arena, analysis, sources, flags};
    ARRAY_EACH (each, &analysis->devices)
        ARRAY_EACH (finding, &each->findings)
            ARRAY_PUSH(arena, &marker.findings, finding);
    Strings wanted = unmarked_files(&marker);
    if (!wanted.count || !(marker.toolkit = tool_cuda_root(arena, &(Error){0})))
        return;
    const Strings *files = sources->count ? sources : &wanted;
    CacheKey key = make_key(&marker, files);
    if (!recall(&marker, &key) && parse_and_mark(&marker, files))
        remember(&marker, &key);
    ARRAY_EACH (finding, &marker.findings)
        finding_follow_mark(arena, *finding);
}
