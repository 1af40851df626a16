// A cursor over untrusted little-endian bytes. Reading past the end yields zeros and marks the
// reader as failed, so a parser checks once, after a whole record.
#pragma once

#include "support/file.h"

#include <stdint.h>
#include <string.h>

typedef struct Reader {
    Bytes bytes;
    size_t at;
    bool failed;
} Reader;

static inline Reader reader_at(Bytes bytes, uint64_t offset)
{
    bool outside = offset > bytes.size;
    return (Reader){bytes, outside ? bytes.size : offset, outside};
}

static inline bool reader_more(const Reader *reader)
{
    return !reader->failed && reader->at < reader->bytes.size;
}

static inline Bytes reader_take(Reader *reader, uint64_t size)
{
    reader->failed |= size > reader->bytes.size - reader->at;
    if (reader->failed || !size)
        return (Bytes){"", 0};
    reader->at += size;
    return (Bytes){reader->bytes.data + reader->at - size, size};
}

// An unsigned number of at most 8 bytes.
static inline uint64_t reader_number(Reader *reader, size_t size)
{
    uint64_t value = 0;
    Bytes taken = reader_take(reader, size);
    memcpy(&value, taken.data, taken.size);
    return value;
}

static inline const char *reader_string(Reader *reader)
{
    size_t size = reader_more(reader)
                      ? strnlen(reader->bytes.data + reader->at, reader->bytes.size - reader->at)
                      : 0;
    return reader_take(reader, size + 1).data;
}

// These read one field at a known offset. They give zero or nothing if it is out of bounds.
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size)
{
    Reader reader = reader_at(bytes, offset);
    return reader_take(&reader, size);
}

static inline uint64_t bytes_number(Bytes bytes, uint64_t offset, size_t size)
{
    Reader reader = reader_at(bytes, offset);
    return reader_number(&reader, size);
}

static inline const char *bytes_string(Bytes bytes, uint64_t offset)
{
    Reader reader = reader_at(bytes, offset);
    return reader_string(&reader);
}
