// The text files that cmake/Embed.cmake compiles into the binary: devices/, docs/rules/, assets/,
// and the headers that compiled formulas include.
#pragma once

typedef struct EmbeddedFile {
    const char *path; // in the source tree, such as "devices/h100.json"
    const char *text;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[]; // sorted by path, and ended by a null one

const char *embedded_text(const char *path); // null if there is no such file
