// Changes to source text. An Edit replaces one span, so that all else keeps its bytes: comments,
// formatting, encoding and line ends. A Proposal collects the edits of one repair. New text takes
// the line ends of the file that it goes into.
#pragma once

#include "source/tree.h"

typedef struct Edit {
    SourceSpan span; // empty for an insertion
    const char *text;
} Edit;

// One way to make a repair.
typedef struct Proposal {
    Arena *arena;
    const char *description; // "pad `tile` to `tile[32][33]`"
    ARRAY(Edit) edits;
    bool out_of_reach; // unusable: an edit fell outside the user's files, or across a directive
    const char *assumption;  // what `--unsafe` must accept for this way alone, or null
    const Node *confined_to; // the kernel whose definition holds every edit, or null
} Proposal;

typedef ARRAY(Proposal *) Proposals;

#define EDIT_FORMAT __attribute__((format(printf, 3, 4)))

// Yields false if that span is already being replaced, as when a macro is used twice.
EDIT_FORMAT bool edit_replace(Proposal *proposal, SourceSpan span, const char *format, ...);
EDIT_FORMAT void edit_before(Proposal *proposal, SourceSpan span, const char *format, ...);
EDIT_FORMAT void edit_after(Proposal *proposal, SourceSpan span, const char *format, ...);
// Adds statements, one a line of `lines`, before or after another and indented like it.
void edit_add_statements(Proposal *proposal, const Node *statement, const char *lines, bool after);
// Removes its line too, if the statement has that to itself.
void edit_remove_statement(Proposal *proposal, const Node *statement);
// Puts text above the outermost declaration that holds `inside`, and above that declaration's
// comment. It goes outside any `#if` that `user` is not in.
void edit_add_declaration(Proposal *proposal, const Node *inside, const Node *user,
                          const char *text);

SourceSpan edit_statement_span(const Node *statement);  // with its semicolon
const char *edit_indent(Arena *arena, SourceSpan span); // of the line on which it starts
bool edit_starts_line(SourceSpan span);
bool edit_ends_line(SourceSpan span); // nothing but a comment follows it
// The text of an expression, in parentheses unless it can be an operand as it is.
const char *edit_operand(Arena *arena, const Node *expression);
// As edit_operand, with the text taken from `span`, which may be in the body of a macro.
const char *edit_operand_at(Arena *arena, const Node *expression, SourceSpan span);

// Adds another proposal's edits. Where both replace one span, `proposal` wins, and text that both
// insert in one place is inserted once.
void edit_merge(Proposal *proposal, const Proposal *other);

// The new contents of the file at `path`, which the edits' spans were taken from. The text is
// null if no edit is in it.
bool edit_apply(Arena *arena, const Proposal *proposal, const char *path, const char **text,
                size_t *size, Error *error);
