// Marks findings in a parsed source file, and fills the placeholders of their phrases. Only a
// rule's own `named` form is searched for placeholders, so a user's name may hold any character.
#include "rules/marking.h"

#include "support/file.h"
#include "support/text.h"

#include <assert.h>
#include <string.h>

// What one source file says about one finding.
typedef struct Marking {
    Arena *arena;
    const SourceKernels *kernels;
    const Finding *finding;
    SourceDeclaration array; // of the underlined access; zeroed if there is none
} Marking;

// A template has no symbol in the source, and is known by its place.
static bool is_kernel_of(const Finding *finding, const SourceKernel *kernel)
{
    Location at = finding->kernel_at;
    if (kernel->symbol || !at.file)
        return finding->kernel && text_equal(kernel->symbol, finding->kernel);
    return at.line >= kernel->range.line && at.line <= kernel->range.end_line &&
           text_equal(path_name(at.file), path_name(kernel->range.file));
}

static const char *argument_name(const Marking *marking, uint32_t parameter)
{
    ARRAY_EACH (kernel, marking->kernels)
        if (is_kernel_of(marking->finding, kernel) && parameter < kernel->parameters.count &&
            *kernel->parameters.items[parameter].name)
            return kernel->parameters.items[parameter].name;
    return NULL;
}

static const char *padded_array(const Marking *marking)
{
    uint32_t padding = marking->finding->repair.padding_bytes;
    uint32_t element = marking->array.element_bytes;
    if (marking->array.dimensions < 2 || !element || padding % element)
        return NULL;
    return source_padded(marking->arena, &marking->array, padding / element);
}

// What a placeholder stands for; null if this source file does not say.
static const char *value_of(const Marking *marking, const Phrase *phrase, const char *placeholder)
{
    uint32_t line = marking->array.range.line;
    if (text_equal(placeholder, "array"))
        return marking->array.name;
    if (text_equal(placeholder, "array_line"))
        return line ? arena_format(marking->arena, "%u", line) : NULL;
    if (text_equal(placeholder, "padded_array"))
        return padded_array(marking);
    assert(text_equal(placeholder, "argument"));
    return argument_name(marking, phrase->parameter);
}

static void fill(const Marking *marking, Phrase *phrase)
{
    if (!phrase->named)
        return;
    Text text = {marking->arena};
    const char *rest = phrase->named;
    for (const char *open; (open = strchr(rest, '{'));) {
        const char *close = strchr(open, '}');
        assert(close);
        const char *placeholder = arena_copy(marking->arena, open + 1, (size_t)(close - open - 1));
        const char *value = value_of(marking, phrase, placeholder);
        if (!value)
            return;
        text_addf(&text, "%.*s%s", (int)(open - rest), rest, value);
        rest = close + 1;
    }
    text_add(&text, rest);
    *phrase = (Phrase){text_string(&text)};
}

void findings_mark(Arena *arena, Findings *findings, const SourceUnit *unit)
{
    SourceKernels kernels = source_kernels(arena, unit);
    ARRAY_EACH (finding, findings) {
        Marking marking = {arena, &kernels, finding};
        SourceMark mark;
        if (finding->has_subject && finding->at.file && !finding->mark.file &&
            source_mark(arena, unit, finding->at.file, finding->at.line, finding->at.column,
                        finding->subject, finding->subject_name, finding->choice, &mark)) {
            finding->mark = mark.range;
            marking.array = mark.declaration;
            if (finding->goes_to_array && mark.declaration.range.file)
                finding->mark = mark.declaration.range;
        }
        if (finding->seeks_division && finding->at.file && !finding->mark.file &&
            source_find_division(arena, unit, finding->at.file, finding->at.line,
                                 finding->line_after, &mark.range))
            finding->mark = mark.range;
        ARRAY_EACH (phrase, &finding->message_phrases)
            fill(&marking, phrase);
        ARRAY_EACH (phrase, &finding->help_phrases)
            fill(&marking, phrase);
    }
}

bool finding_needs_source(const Finding *finding)
{
    if (finding->has_subject || finding->seeks_division)
        return !finding->mark.file;
    ARRAY_EACH (phrase, &finding->message_phrases)
        if (phrase->named)
            return true;
    return false;
}

void finding_follow_mark(Arena *arena, Finding *finding)
{
    const SourceRange *mark = &finding->mark;
    if (!mark->file || !(finding->goes_to_array || finding->seeks_division))
        return;
    bool stays_in_file = text_equal(mark->file, path_absolute(arena, finding->at.file));
    Location place = {stays_in_file ? finding->at.file : mark->file, mark->line, mark->column};
    Locations others = {0};
    if (finding->goes_to_array && !location_same_line(finding->at, place))
        ARRAY_PUSH(arena, &others, finding->at);
    ARRAY_EACH (line, &finding->also)
        if (!location_same_line(*line, place))
            ARRAY_PUSH(arena, &others, *line);
    finding->at = place;
    finding->also = others;
}
