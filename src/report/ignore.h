// Finds the `// warplint: ignore[rule, ...]` comments in a source file. A comment covers the line
// that it ends, or else the next statement; if that begins a kernel, it covers the kernel. With no
// brackets it names every rule.
#pragma once

#include "support/text.h"

typedef struct IgnoreComment {
    const char *rule;               // as written; null for every rule
    uint32_t line, column;          // of the comment
    uint32_t first_line, last_line; // that it covers
    bool is_on_kernel;
    bool used; // it hid a finding; the caller sets this
} IgnoreComment;

typedef ARRAY(IgnoreComment) IgnoreComments;

// One for each rule that a comment names.
IgnoreComments ignore_scan(Arena *arena, const char *source);
