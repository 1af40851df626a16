// Searches tokens for a name, and follows each macro that it meets into its definition.
#include "source/mentions.h"

#include "support/text.h"

#include <ctype.h>

typedef struct MentionSearch {
    Codebase *code;
    const char *names;
    bool is_member;
    Map expanded[2]; // the macros that were looked into, from read code and from unread code
    SourceSpans found;
} MentionSearch;

void mentions_index(Codebase *code)
{
    ARRAY_EACH (file, &code->files)
        ARRAY_EACH (token, &(*file)->tokens) {
            SourceSpan line = span_directive(*token);
            if (!line.file || !span_is(span_next(*token), "define"))
                continue;
            SourceSpan name = span_next(span_next(*token));
            if (!name.file || name.start >= line.end)
                continue;
            SourceSpans **bodies = (SourceSpans **)map_slot(
                code->arena, &code->macros, name.file->text + name.start, name.end - name.start);
            if (!*bodies)
                *bodies = ARENA_NEW(code->arena, SourceSpans);
            ARRAY_PUSH(code->arena, *bodies, (SourceSpan){line.file, name.end, line.end});
        }
}

SourceSpans mentions_macro(const Codebase *code, SourceSpan name)
{
    const SourceSpans *bodies =
        name.file ? map_find(&code->macros, name.file->text + name.start, name.end - name.start)
                  : NULL;
    return bodies ? *bodies : (SourceSpans){0};
}

bool mentions_has_one_meaning(const Codebase *code, SourceSpan name)
{
    SourceSpans bodies = mentions_macro(code, name);
    ARRAY_EACH (body, &bodies)
        if (!span_same_place(*body, bodies.items[0]))
            return false;
    ARRAY_EACH (file, &code->files)
        ARRAY_EACH (token, &(*file)->tokens) {
            SourceSpan line = span_directive(*token), word = span_next(*token);
            if (line.file && (span_is(word, "if") || span_is(word, "elif")))
                for (; word.file && word.start < line.end; word = span_next(word))
                    if (span_reads_as(word, name) &&
                        !span_is(span_previous(span_previous(word)), "defined"))
                        return false;
        }
    return bodies.count;
}

static bool is_parameter_of(SourceSpan macro, SourceSpan word)
{
    if (!macro.file || macro.file->text[macro.start] != '(')
        return false;
    for (SourceSpan token = span_first(macro); token.file && !span_is(token, ")");
         token = span_next(token))
        if (span_reads_as(token, word))
            return true;
    return false;
}

static bool is_wanted(const MentionSearch *search, SourceSpan token)
{
    char word[256];
    size_t length = token.end - token.start;
    if (length >= sizeof word)
        return false;
    memcpy(word, token.file->text + token.start, length);
    word[length] = 0;
    if (!name_is_among(word, search->names))
        return false;
    SourceSpan before = span_previous(token);
    return search->is_member || !(span_is(before, ".") || span_is(before, "->"));
}

// Searches a span. `macro` is the span again if that is a macro's definition. With `unread` the
// definition was reached from unread code, so nodes from its other expansions explain nothing.
static void search_in(MentionSearch *search, SourceSpan span, SourceSpan macro, bool unread)
{
    Codebase *code = search->code;
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token)) {
        SourceSpan directive = macro.file ? (SourceSpan){0} : span_directive(token);
        char first = token.file->text[token.start];
        if (directive.file)
            token.end = directive.end;
        if (directive.file || !(isalpha((unsigned char)first) || first == '_' || first & 0x80))
            continue;
        SourceSpans bodies = mentions_macro(code, token);
        bool is_expanded = bodies.count &&
                           bodies.items[0].file->text[bodies.items[0].start] == '(' &&
                           span_is(span_next(token), "(");
        bool wanted = !is_expanded && is_wanted(search, token);
        if ((!wanted && !bodies.count) || is_parameter_of(macro, token))
            continue;
        bool is_unread = unread || (!macro.file && span_is_unread(token));
        if (wanted && (is_unread || !codebase_spelled_at(code, token).count))
            ARRAY_PUSH(code->arena, &search->found, token);
        ARRAY_EACH (body, &bodies) {
            void **slot = map_slot(code->arena, &search->expanded[is_unread], body, sizeof *body);
            if (!*slot) {
                *slot = search;
                search_in(search, *body, *body, is_unread);
            }
        }
    }
}

static SourceSpans search_scope(MentionSearch *search, const Node *scope, const SourceUnit *unit)
{
    if (scope && scope->span.file)
        search_in(search, scope->span, (SourceSpan){0}, false);
    else
        ARRAY_EACH (file, &search->code->files)
            if (!unit || unit_has_file(unit, *file))
                search_in(search, (SourceSpan){*file, 0, (*file)->size}, (SourceSpan){0}, false);
    return search->found;
}

SourceSpans mentions_unexplained(Codebase *code, const Node *declaration)
{
    SourceSpans *known = map_find(&code->mentions, &declaration, sizeof declaration);
    if (known)
        return *known;
    MentionSearch search = {code, declaration->name,
                            declaration->flags & (NODE_IS_FIELD | NODE_IS_METHOD)};
    bool is_external = declaration->identity && !(declaration->flags & NODE_IS_SHARED);
    known = ARENA_NEW(code->arena, SourceSpans);
    *known = search_scope(&search, is_external ? NULL : node_scope(declaration),
                          declaration->identity ? NULL : declaration->unit);
    *map_slot(code->arena, &code->mentions, &declaration, sizeof declaration) = known;
    return *known;
}

SourceSpans mentions_of_library(Codebase *code, const Node *within, const char *names)
{
    return search_scope(&(MentionSearch){code, names}, within, NULL);
}

const char *mentions_callee(Arena *arena, SourceSpan token)
{
    SourceSpan before = span_previous(token), after = span_next(token);
    if (!(span_is(before, "(") || span_is(before, ",")) ||
        !(span_is(after, ")") || span_is(after, ",")))
        return "";
    for (int depth = 0; before.file && !strchr(";{}", before.file->text[before.start]);
         before = span_previous(before)) {
        depth += span_is(before, ")") - span_is(before, "(");
        if (depth < 0)
            return span_text(arena, span_previous(before));
    }
    return "";
}

bool mentions_is_read(Arena *arena, SourceSpan token)
{
    SourceSpan last = token;
    while (span_is(span_next(last), "."))
        last = span_next(span_next(last));
    const char *before = span_text(arena, span_previous(token)),
               *after = span_text(arena, span_next(last));
    const char *callee = mentions_callee(arena, span_join(token, last));
    if (name_is_among(after, "[ ->"))
        return true;
    if (*callee)
        return name_is_among(callee,
                             "if while assert printf fprintf fwrite memcpy memset memcmp") ||
               text_starts_with(callee, "cudaMem");
    return !name_is_among(before, "& ++ -- >>") &&
           (name_is_among(after, "+ - * / % < > <= >= == != << ] >>>") ||
            name_is_among(before, "+ - / % < <= >= == != <<"));
}

bool mentions_refuse(SourceSpan token, Error *error)
{
    return error_at(error, token,
                    "`%.*s` is used in code that is compiled out, or that clang rejects",
                    (int)(token.end - token.start), token.file->text + token.start);
}

bool mentions_word(const Codebase *code, const SourceUnit *unit, const char *word)
{
    ARRAY_EACH (file, &code->files)
        if ((!unit || unit_has_file(unit, *file)) && strstr((*file)->text, word))
            ARRAY_EACH (token, &(*file)->tokens)
                if (span_is(*token, word))
                    return true;
    return false;
}
