// Runs a compiler through the cache, and explains its failures. A result is cached only if all that
// went into it is known (dependencies.h), and none of that changed while the compiler ran.
#include "toolchain/compile.h"

#include "process/child.h"
#include "support/bits.h"
#include "support/file_kind.h"
#include "support/map.h"
#include "support/temporary.h"
#include "support/text.h"
#include "toolchain/dependencies.h"

#include <ctype.h>
#include <errno.h>
#include <sys/statvfs.h>
#include <time.h>

enum { LARGEST_OUTPUT = 1 << 30, LONGEST_MESSAGE = 1700, LEAST_ROOM = 16 << 20 };

typedef struct CompilerRun {
    Arena *arena; // for all but the output
    const Compile *compile;
    const char *tool, *folder, *temporary;
    CacheEntry entry;
} CompilerRun;

static CacheKey make_key(const CompilerRun *run)
{
    CacheKey key = {0};
    cache_key_add(&key, run->tool);
    cache_key_add(&key, cache_stamp(run->arena, run->tool, false));
    ARRAY_EACH (argument, &run->compile->arguments)
        cache_key_add(&key, *argument);
    cache_key_add(&key, run->compile->text);
    if (run->compile->text)
        return key;
    cache_key_add(&key, run->folder);
    dependencies_add_environment(&key);
    return key;
}

// Finds the inputs of the entry. False if they are not all known, or one changed while the compiler
// ran.
static bool find_inputs(CompilerRun *run, const char *rules_path, const ProcessResult *result,
                        struct timespec start)
{
    if (run->compile->text || (run->compile->uncached && !run->compile->user_inputs))
        return true;
    const char *rules = file_read_text(run->arena, rules_path, LARGEST_OUTPUT, &(Error){0});
    CompilerEvidence evidence = {
        &run->compile->sources, &run->compile->arguments, run->folder,    run->temporary,
        rules ? rules : "",     result->output,           result->errors, start};
    return dependencies_find(run->arena, &evidence, &run->entry.inputs);
}

// Fails if a file that the compiler complains of is UTF-16, which it takes for stray characters.
// Each complaint starts with its file and line.
static bool check_encodings(const CompilerRun *run, const char *complaints, Error *error)
{
    Strings lines = text_split(run->arena, complaints, '\n');
    Map checked = {0};
    ARRAY_EACH (line, &lines)
        for (const char *end = *line; (end = strpbrk(end, ":(")); end++) {
            if (end == *line || !isdigit((unsigned char)end[1]))
                continue;
            const char *path =
                path_join(run->arena, run->folder, arena_copy(run->arena, *line, end - *line));
            if (!map_get(&checked, path) && file_kind(path) != FILE_OBJECT && file_exists(path) &&
                !file_read_text(run->arena, path, LARGEST_OUTPUT, error))
                return false;
            map_put(run->arena, &checked, path, line);
        }
    return true;
}

// Fails if the cause was a full disk. Few of nvcc's steps say that a write failed, and it removes
// their files before it ends.
static bool check_room(const CompilerRun *run, const char *complaints, Error *error)
{
    struct statvfs disk;
    bool is_low = statvfs(run->temporary, &disk) == 0 && disk.f_blocks &&
                  disk.f_bavail * disk.f_frsize < LEAST_ROOM;
    int cause = strstr(complaints, strerror(EDQUOT))             ? EDQUOT
                : is_low || strstr(complaints, strerror(ENOSPC)) ? ENOSPC
                                                                 : 0;
    return !cause || file_refuse_write(run->temporary, cause, error);
}

// Fails with the compiler's message. Warnings can push the first error out of a message of limited
// length, so a long one starts there.
static bool report_failure(const CompilerRun *run, const ProcessResult *result, Error *error)
{
    const char *tool = path_name(run->tool);
    const char *text = dependencies_strip(run->arena, result->errors);
    text = *text ? text : result->output;
    if (!check_encodings(run, text, error) || !check_room(run, text, error))
        return false;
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

// nvcc knows endings only in lower case, and its -x applies to every input. So it gets a source
// such as KERNEL.CU through a KERNEL.cu that includes it.
static const char *argument_of(const CompilerRun *run, size_t index, Error *error)
{
    static const char *const endings[] = {
        [FILE_CUDA] = ".cu", [FILE_C] = ".c", [FILE_CXX] = ".cpp"};
    const Compile *compile = run->compile;
    const char *word = compile->arguments.items[index];
    FileKind kind = file_kind(word);
    if (compile->tool != TOOL_NVCC || index >= compile->sources.count ||
        kind >= COUNT_OF(endings) || !endings[kind])
        return word;
    const char *name = path_name(word), *ending = strrchr(name, '.');
    if (!strpbrk(ending, "CUPX"))
        return word;
    const char *alias = arena_format(run->arena, "%s/%zu/%.*s%s", run->temporary, index,
                                     (int)(ending - name), name, endings[kind]);
    const char *text =
        arena_format(run->arena, "#include \"%s\"\n", path_join(run->arena, run->folder, word));
    return folder_make(path_folder(run->arena, alias), error) &&
                   file_write(alias, text, strlen(text), error)
               ? alias
               : NULL;
}

static bool run_tool(CompilerRun *run, Arena *arena, const CacheKey *key, Error *error)
{
    Arena *scratch = run->arena;
    const Compile *compile = run->compile;
    const char *output = path_join(scratch, run->temporary, "output");
    const char *rules = path_join(scratch, run->temporary, "rules");
    const char *input = path_join(scratch, run->temporary,
                                  compile->tool == TOOL_PTXAS ? "kernels.ptx" : "kernels.c");
    ProcessRequest request = {.folder = compile->folder};
    ARRAY_PUSH(scratch, &request.arguments, run->tool);
    for (size_t i = 0; i < compile->arguments.count; i++)
        if (!*ARRAY_PUSH(scratch, &request.arguments, argument_of(run, i, error)))
            return false;
    if (!compile->text)
        dependencies_ask(scratch, compile->tool, &request.arguments);
    ARRAY_PUSH(scratch, &request.arguments, "-o");
    ARRAY_PUSH(scratch, &request.arguments, output);
    ARRAY_PUSH(scratch, &request.environment, arena_format(scratch, "TMPDIR=%s", run->temporary));
    ARRAY_PUSH(scratch, &request.environment, "LD_PRELOAD"); // which may name the stand-in
    ARRAY_PUSH(scratch, &request.environment, "LANGUAGE=C"); // its messages are parsed
    if (compile->text) {
        ARRAY_PUSH(scratch, &request.arguments, input);
        if (!file_write(input, compile->text, strlen(compile->text), error))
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
    if (compile->remarks)
        *compile->remarks = arena_string(arena, result.errors);
    if (find_inputs(run, rules, &result, start) && !run->compile->uncached)
        cache_store(key, &run->entry);
    return true;
}

static bool load_or_run(CompilerRun *run, Arena *arena, Error *error)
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
    CompilerRun run = {&scratch, compile, tool_find(&scratch, compile->tool, error),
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
