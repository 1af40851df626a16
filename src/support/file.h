// Reading and writing whole files, making and listing folders, and taking paths apart.
#pragma once

#include "support/array.h"
#include "support/error.h"

#define TEMPORARY_PREFIX "warplint-" // begins the name of each folder that temporary.h makes

typedef struct Bytes {
    const char *data; // file_read puts a zero byte after it
    size_t size;
} Bytes;

// Refuses a file of more than `limit` bytes without reading it. Reads pipes too.
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Error *error);
// Like file_read, but drops a byte-order mark, and refuses UTF-16 and binary files. Line ends are
// kept.
const char *file_read_text(Arena *arena, const char *path, size_t limit, Error *error);
// Replaces a file whole or not at all. Keeps its permissions, and writes through a symbolic link.
// A pipe, a device or an open descriptor such as /dev/fd/3 is appended to.
bool file_write(const char *path, const void *data, size_t size, Error *error);
// Several times as quick, for a file of our own that need not outlive a crash of the machine.
bool file_write_temporary(const char *path, const void *data, size_t size, Error *error);
// Always fails, saying that the errno value `cause` kept `path` from being written. If that is
// because TMPDIR is full, the message says so.
bool file_refuse_write(const char *path, int cause, Error *error);
// Gives a file that will be mapped its blocks now, and yields 0 or an errno value. Otherwise a full
// disk would later kill the program with SIGBUS, or a limit on file sizes with SIGXFSZ.
int file_reserve(int file, size_t size);
bool file_exists(const char *path);

bool folder_make(const char *path, Error *error); // with its parents
// The names of up to `most` entries, in no order, without `.` and `..`. Empty if it cannot be read.
Strings folder_names(Arena *arena, const char *path, size_t most);
void folder_remove(const char *path); // with all it holds

const char *path_name(const char *path);                 // "b.cu" of "a/b.cu"
const char *path_folder(Arena *arena, const char *path); // "a" of "a/b.cu"; "." of "b.cu"
const char *path_join(Arena *arena, const char *folder, const char *path); // unless it is absolute
const char *path_absolute(Arena *arena, const char *path); // with links resolved, if it exists
const char *path_temporary_root(Arena *arena);             // TMPDIR or /tmp, as an absolute path
