// Compares spans, and steps between tokens by binary search in a file's list of them.
#include "source/span.h"

#include <string.h>

const char *span_text(Arena *arena, SourceSpan span)
{
    return span.file ? arena_copy(arena, span.file->text + span.start, span.end - span.start) : "";
}

bool span_is(SourceSpan span, const char *text)
{
    return span.file && strlen(text) == span.end - span.start &&
           !memcmp(span.file->text + span.start, text, span.end - span.start);
}

bool span_reads_as(SourceSpan a, SourceSpan b)
{
    return a.file && b.file && a.end - a.start == b.end - b.start &&
           !memcmp(a.file->text + a.start, b.file->text + b.start, a.end - a.start);
}

bool span_same_place(SourceSpan a, SourceSpan b)
{
    return a.file && b.file && a.start == b.start && a.end == b.end &&
           !strcmp(a.file->path, b.file->path);
}

bool span_equal(SourceSpan a, SourceSpan b)
{
    return a.file == b.file && a.start == b.start && a.end == b.end;
}

SourceSpan span_join(SourceSpan first, SourceSpan last)
{
    bool joins = first.file && first.file == last.file && first.start <= last.end;
    return joins ? (SourceSpan){first.file, first.start, last.end} : (SourceSpan){0};
}

static void locate(const SourceFile *file, uint32_t offset, uint32_t *line, uint32_t *column)
{
    size_t low = 0, high = file->lines.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(file->lines.items[middle] <= offset ? &low : &high) = middle;
    }
    *line = (uint32_t)low + 1;
    *column = offset - file->lines.items[low] + 1;
}

SourceRange span_range(SourceSpan span)
{
    SourceRange range = {0};
    if (span.file) {
        range.file = span.file->path;
        locate(span.file, span.start, &range.line, &range.column);
        locate(span.file, span.end, &range.end_line, &range.end_column);
    }
    return range;
}

// The token `step` places after the first that ends past `offset`.
static SourceSpan token_near(const SourceFile *file, uint32_t offset, int step)
{
    if (!file)
        return (SourceSpan){0};
    size_t place = ARRAY_COUNT_LEADING(token, &file->tokens, token->end <= offset) + (size_t)step;
    return place < file->tokens.count ? file->tokens.items[place] : (SourceSpan){0};
}

SourceSpan span_first(SourceSpan span)
{
    return token_near(span.file, span.start, 0);
}

SourceSpan span_next(SourceSpan span)
{
    return token_near(span.file, span.end, 0);
}

SourceSpan span_previous(SourceSpan span)
{
    return token_near(span.file, span.start, -1);
}

// The next comma or closer in the list that `opener` starts, after `token`.
static SourceSpan next_separator(SourceSpan opener, SourceSpan token)
{
    const char *angle = span_is(opener, "<") ? ">" : span_is(opener, "<<<") ? ">>>" : "";
    for (int depth = 0; (token = span_next(token)).file;) {
        bool closes = span_is(token, ")") || span_is(token, "]") || span_is(token, "}");
        if (depth == 0 && (closes || span_is(token, angle) || span_is(token, ",")))
            break;
        depth += (span_is(token, "(") || span_is(token, "[") || span_is(token, "{")) - closes;
    }
    return token;
}

SourceSpan span_closer(SourceSpan opener)
{
    SourceSpan token = opener;
    do
        token = next_separator(opener, token);
    while (span_is(token, ","));
    return token;
}

SourceSpans span_list(Arena *arena, SourceSpan opener)
{
    SourceSpans items = {0};
    SourceSpan before = opener;
    do {
        SourceSpan after = next_separator(opener, before);
        if (after.file && !span_equal(span_next(before), after))
            ARRAY_PUSH(arena, &items, span_join(span_next(before), span_previous(after)));
        before = after;
    } while (span_is(before, ","));
    return items;
}

SourceSpan span_directive(SourceSpan token)
{
    if (!span_is(token, "#"))
        return (SourceSpan){0};
    SourceSpan before = span_previous(token);
    const char *text = token.file->text, *end = text + token.end;
    if (before.file && !memchr(text + before.end, '\n', token.start - before.end))
        return (SourceSpan){0};
    for (; *end && *end != '\n'; end++)
        if (*end == '\\')
            end += end[1] == '\r' && end[2] ? 2 : end[1] != 0;
    token.end = (uint32_t)(end - text);
    return token;
}

bool span_contains(SourceSpan whole, SourceSpan part)
{
    return part.file == whole.file && whole.start <= part.start && part.end <= whole.end;
}

bool span_is_unread(SourceSpan span)
{
    if (span.file)
        ARRAY_EACH (unread, &span.file->unread)
            if (unread->start < span.end && span.start < unread->end)
                return true;
    return false;
}
