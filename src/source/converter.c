// Copies the user's files out of libclang, with their tokens, and finds places in them.
#include "source/converter.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "support/utf8.h"

#include <string.h>

const char *converter_string(const Converter *converter, ClangString string)
{
    const char *text = converter->clang->getCString(string);
    text = text && *text ? arena_string(converter->arena, text) : "";
    converter->clang->disposeString(string);
    return text;
}

static unsigned offset_of(const Clang *clang, ClangLocation location)
{
    unsigned offset;
    clang->getFileLocation(location, NULL, NULL, NULL, &offset);
    return offset;
}

static void read_tokens(const Converter *converter, void *handle, SourceFile *file)
{
    const Clang *clang = converter->clang;
    void *parsed = converter->parsed;
    ClangRange whole = clang->getRange(clang->getLocationForOffset(parsed, handle, 0),
                                       clang->getLocationForOffset(parsed, handle, file->size));
    ClangToken *tokens = NULL;
    unsigned count = 0;
    clang->tokenize(parsed, whole, &tokens, &count);
    for (unsigned i = 0; i < count; i++) {
        ClangRange extent = clang->getTokenExtent(parsed, tokens[i]);
        SourceSpan token = {file, offset_of(clang, clang->getRangeStart(extent)),
                            offset_of(clang, clang->getRangeEnd(extent))};
        while (token.start < token.end && strchr("\\\r\n", file->text[token.start]))
            token.start++; // a continued line belongs to the token that follows it directly
        if (clang->getTokenKind(tokens[i]) != CLANG_TOKEN_COMMENT)
            ARRAY_PUSH(converter->arena, &file->tokens, token);
    }
    clang->disposeTokens(parsed, tokens, count);
}

static bool is_foreign(const Converter *converter, const char *path)
{
    const char *folders[] = {
        "/usr/include", "/usr/local/include", "/usr/lib", converter->clang->resources,
        path_absolute(converter->arena,
                      path_join(converter->arena, converter->toolkit, "include"))};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]) && path[strlen(folders[i])] == '/')
            return true;
    return !file_exists(path);
}

// The copy of a file, made when it is first met; null if the file is not the user's.
static const SourceFile *user_file(Converter *converter, void *handle)
{
    if (!handle)
        return NULL;
    Arena *arena = converter->arena;
    const Clang *clang = converter->clang;
    SourceFile **slot = (SourceFile **)map_slot(arena, &converter->files, &handle, sizeof handle);
    if (*slot)
        return (*slot)->text ? *slot : NULL;
    SourceFile *file = *slot = ARENA_NEW(arena, SourceFile);
    file->path = path_absolute(arena, converter_string(converter, clang->getFileName(handle)));
    size_t size = 0;
    const char *text = clang->getFileContents(converter->parsed, handle, &size);
    if (!text || is_foreign(converter, file->path) ||
        clang->Location_isInSystemHeader(clang->getLocationForOffset(converter->parsed, handle, 0)))
        return NULL;
    file->text = arena_copy(arena, text, size);
    file->size = (uint32_t)size;
    ARRAY_PUSH(arena, &file->lines, (uint32_t)utf8_mark_size(text, size));
    for (uint32_t i = 0; i < size; i++)
        if (text[i] == '\n')
            ARRAY_PUSH(arena, &file->lines, i + 1);
    read_tokens(converter, handle, file);
    return *ARRAY_PUSH(arena, &converter->unit->files, file);
}

SourceSpan converter_point(Converter *converter, ClangLocator *locate, ClangLocation location)
{
    void *handle = NULL;
    unsigned offset = 0;
    locate(location, &handle, NULL, NULL, &offset);
    const SourceFile *file = user_file(converter, handle);
    return file ? (SourceSpan){file, offset, offset} : (SourceSpan){0};
}

SourceSpan converter_span(Converter *converter, ClangCursor cursor)
{
    const Clang *clang = converter->clang;
    ClangRange extent = clang->getCursorExtent(cursor);
    ClangLocation last = clang->getRangeEnd(extent);
    SourceSpan start =
        converter_point(converter, clang->getFileLocation, clang->getRangeStart(extent));
    SourceSpan end = converter_point(converter, clang->getFileLocation, last);
    // When it ends in a macro that is another's argument, libclang gives where that macro starts.
    if (end.file &&
        !span_equal(end, converter_point(converter, clang->getSpellingLocation, last))) {
        end = span_first(end);
        if (span_is(span_next(end), "("))
            end = span_closer(span_next(end));
    }
    SourceSpan span = span_join(start, end);
    return span.file ? span : span_first(start);
}

void converter_mark_unread(Converter *converter, SourceSpan span)
{
    if (span.file)
        ARRAY_PUSH(converter->arena, &((SourceFile *)span.file)->unread, span);
}

static void read_skipped_code(Converter *converter)
{
    const Clang *clang = converter->clang;
    ClangRanges *skipped = clang->getAllSkippedRanges(converter->parsed);
    for (unsigned i = 0; i < skipped->count; i++) {
        ClangRange range = skipped->items[i];
        converter_mark_unread(
            converter,
            span_join(
                converter_point(converter, clang->getFileLocation, clang->getRangeStart(range)),
                converter_point(converter, clang->getFileLocation, clang->getRangeEnd(range))));
    }
    clang->disposeSourceRangeList(skipped);
}

// The statement that holds an error. Clang drops all of it, or guesses at it.
static SourceSpan statement_around(SourceSpan place)
{
    SourceSpan first = span_first(place), last = first;
    for (SourceSpan token;
         (token = span_previous(first)).file && !strchr(";{}", token.file->text[token.start]);)
        first = token;
    while (last.file && !strchr(";{}", last.file->text[last.start]) && span_next(last).file)
        last = span_next(last);
    return span_join(first, last);
}

static void read_errors(Converter *converter)
{
    const Clang *clang = converter->clang;
    for (unsigned i = 0, count = clang->getNumDiagnostics(converter->parsed); i < count; i++) {
        void *diagnostic = clang->getDiagnostic(converter->parsed, i);
        if (clang->getDiagnosticSeverity(diagnostic) >= CLANG_SEVERITY_ERROR) {
            ClangLocation at = clang->getDiagnosticLocation(diagnostic);
            converter_mark_unread(converter, statement_around(converter_point(
                                                 converter, clang->getFileLocation, at)));
            if (!converter->unit->complaint) // with its file and line
                converter->unit->complaint =
                    converter_string(converter, clang->formatDiagnostic(diagnostic, 1));
        }
        clang->disposeDiagnostic(diagnostic);
    }
}

void converter_find_unread(Converter *converter)
{
    read_skipped_code(converter);
    read_errors(converter);
}
