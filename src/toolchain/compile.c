// A cached result must depend on every file that went into it. The preprocessor lists the headers
// of each pass, host and device, and the linker the libraries. A header that would have been found
// first, had it existed, is an input too. With no list, nothing is cached.
#include "toolchain/compile.h"

#include "binary/user_file.h"
#include "support/bits.h"
#include "support/map.h"
#include "support/process.h"
#include "support/text.h"

#include <sys/stat.h>
#include <time.h>

enum { LARGEST_OUTPUT = 1 << 30, LONGEST_MESSAGE = 1700 };

static const char *const compiler_variables[] = {
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",  "NVCC_CCBIN",   "CPATH",
    "C_INCLUDE_PATH",     "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"};

typedef struct Run {
    Arena *arena; // for all but the output
    const Compile *compile;
    const char *tool, *folder, *temporary;
    Map seen;
    CacheEntry entry;
} Run;

static CacheKey make_key(const Run *run)
{
    CacheKey key = {0};
    cache_key_add(&key, run->tool);
    cache_key_add(&key, cache_stamp(run->arena, run->tool, false));
    ARRAY_EACH (argument, &run->compile->arguments)
        cache_key_add(&key, *argument);
    cache_key_add(&key, run->compile->ptx);
    if (run->compile->ptx)
        return key;
    cache_key_add(&key, run->folder);
    for (size_t i = 0; i < COUNT_OF(compiler_variables); i++)
        cache_key_add(&key, getenv(compiler_variables[i]));
    const char *host = process_find(run->arena, "gcc");
    cache_key_add(&key, host ? cache_stamp(run->arena, host, false) : NULL);
    return key;
}

static bool add_input(Run *run, const char *name)
{
    const char *path = path_join(run->arena, run->folder, name);
    if (!*name || text_starts_with(path, run->temporary) || map_get(&run->seen, path))
        return false;
    map_put(run->arena, &run->seen, path, run);
    ARRAY_PUSH(run->arena, &run->entry.inputs,
               (CacheInput){path, file_exists(path) && is_user_file(path)});
    return true;
}

// The files that `#include "name"` would find, if someone made them.
static void add_rivals(Run *run, const char *name)
{
    ARRAY_EACH (folder, &run->compile->include_folders) {
        const char *rival = path_join(run->arena, *folder, name);
        if (!file_exists(path_join(run->arena, run->folder, rival)))
            add_input(run, rival);
    }
}

// The list does not say how a header was named, so each way that leads to it counts.
static void add_header(Run *run, const char *path)
{
    if (!add_input(run, path))
        return;
    add_rivals(run, path_name(path));
    ARRAY_EACH (folder, &run->compile->include_folders) {
        const char *prefix = path_join(run->arena, *folder, "");
        while (text_starts_with(prefix, "./")) // which the preprocessor leaves out
            prefix += strlen("./");
        if (text_starts_with(path, prefix))
            add_rivals(run, path + strlen(prefix));
    }
}

// Takes the prerequisites from rules written for make.
static void add_headers(Run *run, const char *rules)
{
    Text word = {run->arena};
    for (const char *at = rules; *at; at++) {
        bool escaped =
            (at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || text_starts_with(at, "$$");
        at += escaped;
        if (escaped || (*at != ' ' && *at != '\n')) {
            text_add_bytes(&word, at, 1);
            continue;
        }
        const char *name = text_string(&word);
        if (!text_ends_with(name, ":") && !text_equal(name, "\\"))
            add_header(run, name);
        word = (Text){run->arena};
    }
}

static void add_files_among(Run *run, Strings words)
{
    struct stat status;
    ARRAY_EACH (word, &words) {
        const char *equals = **word == '-' ? strchr(*word, '=') : NULL; // --options-file=NAME
        const char *name = equals ? equals + 1 : *word;
        if (stat(path_join(run->arena, run->folder, name), &status) == 0 && S_ISREG(status.st_mode))
            add_input(run, name);
    }
}

// False if they are not all known, or one changed while the compiler ran.
static bool find_inputs(Run *run, const char *rules_path, const char *printed,
                        struct timespec start)
{
    if (run->compile->ptx)
        return true;
    ARRAY_EACH (source, &run->compile->sources)
        add_input(run, *source);
    Error unlisted;
    const char *rules = file_read_text(run->arena, rules_path, LARGEST_OUTPUT, &unlisted);
    if (!rules)
        return false;
    add_headers(run, rules);
    add_files_among(run, run->compile->arguments);
    add_files_among(run, text_split(run->arena, printed, '\n')); // by the linker's --trace
    ARRAY_EACH (input, &run->entry.inputs) {
        struct stat status;
        if (stat(input->path, &status) == 0 &&
            (status.st_ctim.tv_sec != start.tv_sec ? status.st_ctim.tv_sec > start.tv_sec
                                                   : status.st_ctim.tv_nsec > start.tv_nsec))
            return false;
    }
    return true;
}

// Warnings can push the first error out of a message of limited length, so start near it.
static bool report_failure(const Run *run, const ProcessResult *result, Error *error)
{
    const char *tool = path_name(run->tool);
    const char *text = *result->errors ? result->errors : result->output;
    if (result->end != PROCESS_EXITED || !*text)
        return error_set(error, "%s %s", tool, process_describe(run->arena, result));
    const char *first = strstr(text, ": error");
    if (strlen(text) > LONGEST_MESSAGE && first) {
        while (first > text && first[-1] != '\n')
            first--;
        text = first;
    }
    size_t size = strnlen(text, LONGEST_MESSAGE);
    const char *line_end = text[size] ? memrchr(text, '\n', size) : NULL;
    const char *more = text[size] ? "\n..." : "";
    for (size = line_end ? (size_t)(line_end - text) : size; size && text[size - 1] == '\n';)
        size--;
    return error_set(error, "%s failed:\n%.*s%s", tool, (int)size, text, more);
}

static bool run_tool(Run *run, Arena *arena, const CacheKey *key, Error *error)
{
    Arena *scratch = run->arena;
    const Compile *compile = run->compile;
    const char *output = path_join(scratch, run->temporary, "output");
    const char *rules = path_join(scratch, run->temporary, "rules");
    const char *ptx = path_join(scratch, run->temporary, "kernels.ptx");
    ProcessRequest request = {.folder = compile->folder};
    ARRAY_PUSH(scratch, &request.arguments, run->tool);
    ARRAY_EACH (argument, &compile->arguments)
        ARRAY_PUSH(scratch, &request.arguments, *argument);
    ARRAY_PUSH(scratch, &request.arguments, "-o");
    ARRAY_PUSH(scratch, &request.arguments, output);
    ARRAY_PUSH(scratch, &request.environment, arena_format(scratch, "TMPDIR=%s", run->temporary));
    ARRAY_PUSH(scratch, &request.environment, "LD_PRELOAD"); // which may name the stand-in
    if (compile->ptx) {
        ARRAY_PUSH(scratch, &request.arguments, ptx);
        if (!file_write(ptx, compile->ptx, strlen(compile->ptx), error))
            return false;
    } else if (compile->tool == TOOL_CLANG) {
        ARRAY_PUSH(scratch, &request.arguments, "-MD");
        ARRAY_PUSH(scratch, &request.arguments, arena_format(scratch, "-MF%s", rules));
    } else if (!strchr(rules, ' ')) { // gcc appends to this file, and takes a space as its end
        ARRAY_PUSH(scratch, &request.environment,
                   arena_format(scratch, "SUNPRO_DEPENDENCIES=%s", rules));
    }

    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    request.tick = run->compile->tick;
    request.context = run->compile->context;
    ProcessResult result;
    if (!process_run(scratch, &request, &result, error))
        return false;
    if (!process_succeeded(&result))
        return report_failure(run, &result, error);
    if (!file_exists(output))
        return error_set(error,
                         "%s wrote no output: remove the flags that ask it for something else",
                         path_name(run->tool));
    if (!file_read(arena, output, LARGEST_OUTPUT, &run->entry.output, error))
        return false;
    if (find_inputs(run, rules, result.output, start) && !run->compile->uncached)
        cache_store(key, &run->entry);
    return true;
}

static bool load_or_run(Run *run, Arena *arena, Error *error)
{
    CacheKey key = make_key(run);
    CacheEntry cached;
    if (cache_load(run->arena, &key, &cached)) {
        run->entry = cached;
        run->entry.output.data = arena_copy(arena, cached.output.data, cached.output.size);
        return true;
    }
    if (!(run->temporary = folder_make_temporary(run->arena, error)))
        return false;
    bool done = run_tool(run, arena, &key, error);
    folder_remove(run->temporary);
    return done;
}

bool compile_run(Arena *arena, const Compile *compile, Bytes *output, Error *error)
{
    Arena scratch = {0};
    Run run = {&scratch, compile, tool_find(&scratch, compile->tool, error),
               path_absolute(&scratch, compile->folder ? compile->folder : ".")};
    bool done = run.tool && load_or_run(&run, arena, error);
    *output = run.entry.output;
    Map listed = {0};
    ARRAY_EACH (input, &run.entry.inputs) {
        if (!compile->user_inputs || !input->by_content)
            continue;
        const char *path = path_absolute(&scratch, input->path);
        if (!map_get(&listed, path))
            ARRAY_PUSH(arena, compile->user_inputs, arena_string(arena, path));
        map_put(&scratch, &listed, path, input);
    }
    arena_free(&scratch);
    return done;
}
