// Collects edits, lays out new statements like their neighbours, and applies a proposal to a file.
#include "fix/edit.h"

#include "support/text.h"

#include <assert.h>
#include <string.h>

// Whether a new edit is there already: the same span is being replaced, or another unit that
// includes the header has made the same insertion.
static bool repeats(const Edit *edit, SourceSpan span, const char *text)
{
    return edit->span.start == span.start && edit->span.end == span.end &&
           text_equal(edit->span.file->path, span.file->path) &&
           (span.end > span.start ||
            (edit->span.file != span.file && text_equal(edit->text, text)));
}

// Whether a replacement would drop a preprocessor directive, and with it perhaps the code of
// another configuration.
static bool drops_directive(SourceSpan span, const char *text)
{
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token))
        if (span_directive(token).file)
            return !memmem(text, strlen(text), span.file->text + span.start, span.end - span.start);
    return false;
}

static bool add(Proposal *proposal, SourceSpan span, const char *format, va_list arguments)
{
    const char *text = arena_vformat(proposal->arena, format, arguments);
    if (!span.file || drops_directive(span, text)) {
        proposal->out_of_reach = true;
        return true;
    }
    assert(span.start <= span.end && span.end <= span.file->size);
    ARRAY_EACH (edit, &proposal->edits)
        if (repeats(edit, span, text))
            return false;
    ARRAY_PUSH(proposal->arena, &proposal->edits, (Edit){span, text});
    return true;
}

bool edit_replace(Proposal *proposal, SourceSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool added = add(proposal, span, format, arguments);
    va_end(arguments);
    return added;
}

void edit_before(Proposal *proposal, SourceSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(proposal, (SourceSpan){span.file, span.start, span.start}, format, arguments);
    va_end(arguments);
}

void edit_after(Proposal *proposal, SourceSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(proposal, (SourceSpan){span.file, span.end, span.end}, format, arguments);
    va_end(arguments);
}

static uint32_t line_start(SourceSpan span)
{
    return span.file->lines.items[span_range(span).line - 1];
}

// The offset of the line break that follows a span.
static uint32_t line_end(SourceSpan span)
{
    return span.end + (uint32_t)strcspn(span.file->text + span.end, "\r\n");
}

const char *edit_indent(Arena *arena, SourceSpan span)
{
    if (!span.file)
        return "";
    const char *line = span.file->text + line_start(span);
    return arena_copy(arena, line, strspn(line, " \t"));
}

bool edit_starts_line(SourceSpan span)
{
    return span.file &&
           line_start(span) + strspn(span.file->text + line_start(span), " \t") == span.start;
}

bool edit_ends_line(SourceSpan span)
{
    if (!span.file)
        return false;
    const char *rest = span.file->text + span.end;
    rest += strspn(rest, " \t");
    return strchr("\r\n", *rest) || text_starts_with(rest, "//");
}

SourceSpan edit_statement_span(const Node *statement)
{
    SourceSpan span = statement->span, next = span_next(span);
    bool ended = span.file && span.end && span.file->text[span.end - 1] == ';';
    return span_is(next, ";") && !ended ? span_join(span, next) : span;
}

const char *edit_operand(Arena *arena, const Node *expression)
{
    return edit_operand_at(arena, expression, expression->span);
}

const char *edit_operand_at(Arena *arena, const Node *expression, SourceSpan span)
{
    // Both the tree and the tokens are asked, since one word may be a macro for `1 << 20`.
    while (expression->kind == NODE_IMPLICIT)
        expression = node_child(expression, 0);
    bool simple = expression->kind < NODE_BINARY || expression->kind > NODE_CONDITIONAL;
    for (SourceSpan token = span_first(span); token.file && token.start < span.end;
         token = span_next(token)) {
        if (span_is(token, "(") || span_is(token, "["))
            token = span_closer(token);
        else if (strchr("+-*/%&|^<>=!?,", token.file->text[token.start]) && !span_is(token, "->"))
            simple = false;
    }
    return arena_format(arena, simple ? "%s" : "(%s)", span_text(arena, span));
}

static bool follows_pragma(SourceSpan span)
{
    SourceSpan previous = span_previous(span);
    if (!previous.file)
        return false;
    uint32_t start = line_start(previous);
    SourceSpan first = span_first((SourceSpan){span.file, start, start});
    return span_is(first, "#") && span_is(span_next(first), "pragma");
}

void edit_add_statements(Proposal *proposal, const Node *statement, const char *lines, bool after)
{
    Arena *arena = proposal->arena;
    SourceSpan span = edit_statement_span(statement);
    bool in_block = node_is(statement->parent, NODE_BLOCK, NULL);
    bool own_line = in_block && (after ? edit_ends_line(span) : edit_starts_line(span));
    const char *gap = own_line ? arena_format(arena, "\n%s", edit_indent(arena, span)) : " ";
    Strings parts = text_split(arena, lines, '\n');
    const char *text = text_join(arena, &parts, gap);
    // A `#pragma` would pass from the statement to the text that is put before it.
    proposal->out_of_reach |= !after && follows_pragma(span);
    if (own_line && after)
        span.end = line_end(span);
    if (!in_block)
        edit_before(proposal, span, "{ ");
    if (after)
        edit_after(proposal, span, "%s%s", gap, text);
    else
        edit_before(proposal, span, "%s%s", text, gap);
    if (!in_block)
        edit_after(proposal, span, " }");
}

void edit_remove_statement(Proposal *proposal, const Node *statement)
{
    SourceSpan span = edit_statement_span(statement);
    if (span.file) {
        const char *text = span.file->text;
        span.end += (uint32_t)strspn(text + span.end, " \t");
        if (edit_starts_line(span) && span.end == line_end(span)) {
            span.start = line_start(span);
            span.end += text[span.end] == '\r';
            span.end += text[span.end] == '\n';
        }
    }
    edit_replace(proposal, span, "%s", "");
}

// Moves a place up to before any `#if` whose branch ends between it and `user`, so that text which
// is put there is compiled whenever `user` is.
static SourceSpan outside_conditions(Arena *arena, SourceSpan place, SourceSpan user)
{
    SourceSpans open = {0};
    if (place.file != user.file || !place.file)
        return place;
    ARRAY_EACH (token, &place.file->tokens) {
        const char *word = span_directive(*token).file ? span_text(arena, span_next(*token)) : "";
        if (token->start >= user.start)
            break;
        if (text_starts_with(word, "if"))
            ARRAY_PUSH(arena, &open, *token);
        if (!open.count || !(text_starts_with(word, "el") || text_equal(word, "endif")))
            continue;
        if (token->start > place.start && open.items[open.count - 1].start < place.start)
            place = open.items[open.count - 1];
        open.count -= text_equal(word, "endif");
    }
    return place;
}

void edit_add_declaration(Proposal *proposal, const Node *inside, const Node *user,
                          const char *text)
{
    while (inside->parent)
        inside = inside->parent;
    SourceSpan at = outside_conditions(proposal->arena, inside->span, user->span);
    SourceSpan previous = span_previous(at);
    // Only comments lie between two tokens. Go up through them to a blank line.
    uint32_t floor = previous.file ? span_range(previous).end_line : 0;
    for (uint32_t line = span_range(at).line; line > floor + 1; line--) {
        uint32_t above = at.file->lines.items[line - 2];
        const char *first = at.file->text + above + strspn(at.file->text + above, " \t");
        if (strchr("\r\n", *first))
            break;
        if (*first == '/')
            at.start = above;
    }
    edit_before(proposal, at, "%s\n", text);
}

void edit_merge(Proposal *proposal, const Proposal *other)
{
    size_t own = proposal->edits.count;
    ARRAY_EACH (edit, &other->edits) {
        bool is_new = true;
        for (size_t i = 0; i < own; i++)
            is_new &= !span_same_place(proposal->edits.items[i].span, edit->span) ||
                      (edit->span.end == edit->span.start &&
                       !text_equal(proposal->edits.items[i].text, edit->text));
        if (is_new)
            ARRAY_PUSH(proposal->arena, &proposal->edits, *edit);
    }
}

static bool comes_before(const Edit *a, const Edit *b)
{
    return a->span.start != b->span.start ? a->span.start < b->span.start
                                          : a->span.end < b->span.end;
}

bool edit_apply(Arena *arena, const Proposal *proposal, const char *path, const char **text,
                size_t *size, Error *error)
{
    // An insertion sort, since insertions at one place must keep their order.
    ARRAY(Edit) edits = {0};
    ARRAY_EACH (edit, &proposal->edits) {
        if (!text_equal(edit->span.file->path, path))
            continue;
        Edit *slot = ARRAY_PUSH(arena, &edits, *edit);
        for (; slot > edits.items && comes_before(edit, slot - 1); slot--)
            slot[0] = slot[-1];
        *slot = *edit;
    }
    *text = NULL;
    if (!edits.count)
        return true;

    const SourceFile *file = edits.items[0].span.file;
    const char *line_break = file->text[strcspn(file->text, "\r\n")] == '\r' ? "\r\n" : "\n";
    Text result = {arena};
    uint32_t done = 0;
    ARRAY_EACH (edit, &edits) {
        if (edit->span.start < done)
            return error_set(error, "its edits overlap at line %u", span_range(edit->span).line);
        text_add_bytes(&result, file->text + done, edit->span.start - done);
        for (const char *at = edit->text; *at; at++)
            if (*at == '\n' && (at == edit->text || at[-1] != '\r'))
                text_add(&result, line_break);
            else
                text_add_bytes(&result, at, 1);
        done = edit->span.end;
    }
    text_add_bytes(&result, file->text + done, file->size - done);
    *text = text_string(&result);
    *size = result.size;
    return true;
}
