// Works out which files a build depends on. The preprocessor lists the headers that it read, the
// linker the libraries, and nvcc its steps. None lists where it looked in vain. Those places are
// worked out here: each name that was sought, in each folder that is searched.
#include "toolchain/dependencies.h"

#include "binary/user_file.h"
#include "support/bits.h"
#include "support/file_kind.h"
#include "support/map.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include <ctype.h>
#include <sys/stat.h>

#define STEP "#$ " // starts each line in which nvcc tells what it does

enum { LARGEST_TEXT = 1 << 28 };

static const char *const compiler_variables[] = {
    // nvcc's, and those that its nvcc.profile adds to
    "PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "INCLUDES", "SYSTEM_INCLUDES",
    "LIBRARIES", "CUDAFE_FLAGS", "PTXAS_FLAGS", "OPENCC_FLAGS", "NVLINK_FLAGS",
    // the host compiler's and the linker's
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH",
    "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS", "LD_RUN_PATH"};

// A source with one of these reads the clock, or a file that nothing lists.
static const char *const unlisted_inputs[] = {"__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin",
                                              "#embed"};

typedef struct StringSet {
    Strings list;
    Map members;
} StringSet;

typedef struct DependencySearch {
    Arena *arena;
    const CompilerEvidence *evidence;
    CacheInputs *inputs;
    Map seen;
    StringSet sources, header_folders, header_names, library_folders, programs;
    StringSet computing_folders; // of files with `#include MACRO`, which may mean any header
    bool is_uncertain;
} DependencySearch;

void dependencies_add_environment(CacheKey *key)
{
    for (size_t i = 0; i < COUNT_OF(compiler_variables); i++)
        cache_key_add(key, getenv(compiler_variables[i]));
}

void dependencies_ask(Arena *arena, Tool tool, Strings *arguments)
{
    Strings words = text_split(
        arena, tool == TOOL_NVCC ? "-v -Xcompiler -Xpreprocessor,-v" : "-Xpreprocessor -v", ' ');
    ARRAY_EACH (word, &words)
        ARRAY_PUSH(arena, arguments, *word);
}

// Whether a line is an answer to dependencies_ask. `*in_list` says, from line to line, whether we
// are in the preprocessor's list of folders.
static bool is_answer(const char *line, bool *in_list)
{
    static const char *const starts[] = {STEP, "# --error", "ignoring ", "  as it is a non-system",
                                         "clang -cc1 version"};
    bool answers = *in_list |= text_starts_with(line, "#include \"...\"");
    *in_list &= !text_equal(line, "End of search list.");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        answers |= text_starts_with(line, starts[i]);
    return answers;
}

const char *dependencies_strip(Arena *arena, const char *errors)
{
    Strings lines = text_split(arena, errors, '\n'), kept = {0};
    bool in_list = false;
    ARRAY_EACH (line, &lines)
        if (!is_answer(*line, &in_list))
            ARRAY_PUSH(arena, &kept, *line);
    return text_join(arena, &kept, "\n");
}

static bool set_add(Arena *arena, StringSet *set, const char *text)
{
    if (map_get(&set->members, text))
        return false;
    map_put(arena, &set->members, text, set);
    return ARRAY_PUSH(arena, &set->list, text);
}

static const char *absolute(const DependencySearch *search, const char *path)
{
    return path_join(search->arena, search->evidence->folder, path);
}

static bool add_input(DependencySearch *search, const char *path, bool was_read)
{
    if (text_starts_with(path, search->evidence->temporary) || map_get(&search->seen, path))
        return false;
    map_put(search->arena, &search->seen, path, search);
    return ARRAY_PUSH(search->arena, search->inputs,
                      (CacheInput){path, was_read && is_user_file(path)});
}

static bool add_file(DependencySearch *search, const char *name)
{
    const char *path = absolute(search, name);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && add_input(search, path, true);
}

// Adds a place where a file may have been sought. One missing folder stands for all that it could
// hold.
static void add_place(DependencySearch *search, const char *folder, const char *name)
{
    char *path = (char *)absolute(search, path_join(search->arena, folder, name));
    size_t folder_size = *name == '/' ? 0 : strlen(path) - strlen(name) - 1;
    for (char *slash = path + MAX(folder_size, 1); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        if (map_get(&search->seen, path) == search->inputs)
            return;
        if (!file_exists(path)) {
            add_input(search, path, false);
            map_put(search->arena, &search->seen, path, search->inputs); // known to be missing
            return;
        }
    }
    add_input(search, path, false);
}

static void add_places(DependencySearch *search, const Strings *folders, const Strings *names)
{
    ARRAY_EACH (folder, folders)
        ARRAY_EACH (name, names)
            add_place(search, **folder ? *folder : ".", *name);
}

// ---- Command lines

// Any word may name a file, alone or in a list, and a file of options has more words.
static void add_named_files(DependencySearch *search, const Strings *words)
{
    Arena *arena = search->arena;
    const char *previous = "";
    ARRAY_EACH (word, words) {
        bool has_options = strchr(*word, '@');
        for (int i = 0; i < 2; i++)
            has_options |= text_starts_with(i ? *word : previous, "-optf") ||
                           text_starts_with(i ? *word : previous, "--options-file");
        previous = *word;
        if (!has_options && add_file(search, *word))
            continue;
        for (const char *at = *word; *at; at += strspn(at, ",=@")) {
            const char *name = arena_copy(arena, at, strcspn(at, ",=@"));
            at += strlen(name);
            Strings more = {0};
            const char *text =
                add_file(search, name) && has_options
                    ? file_read_text(arena, absolute(search, name), LARGEST_TEXT, &(Error){0})
                    : NULL;
            if (text && !flags_split(arena, text, &more, &(Error){0}))
                search->is_uncertain = true;
            add_named_files(search, &more);
        }
    }
}

static void read_step(DependencySearch *search, const char *step)
{
    Arena *arena = search->arena;
    Strings words = {0};
    search->is_uncertain |= !flags_split(arena, step, &words, &(Error){0});
    if (!words.count)
        return;
    const char *program = words.items[0]; // such as "$CICC_PATH/cicc", which is on its PATH too
    set_add(arena, &search->programs, *program == '$' ? path_name(program) : program);
    add_named_files(search, &words);
    ARRAY_EACH (word, &words)
        if (text_starts_with(*word, "-L"))
            set_add(arena, &search->library_folders, *word + strlen("-L"));
}

// Reads the answers to dependencies_ask, and gives the PATH on which nvcc sought its programs.
static const char *read_answers(DependencySearch *search)
{
    Arena *arena = search->arena;
    const char *path = "";
    bool in_list = false;
    Strings lines = text_split(arena, search->evidence->errors, '\n');
    ARRAY_EACH (each, &lines) {
        const char *line = *each, *quote = strchr(line, '"');
        if (!is_answer(line, &in_list))
            continue;
        if (in_list && *line == ' ')
            set_add(arena, &search->header_folders, line + 1);
        else if (text_starts_with(line, "ignoring ") && quote) // a folder that is not there yet
            set_add(arena, &search->header_folders,
                    arena_copy(arena, quote + 1, strcspn(quote + 1, "\"")));
        else if (text_starts_with(line, STEP "PATH="))
            path = line + strlen(STEP "PATH=");
        else if (text_starts_with(line, STEP "_HERE_="))
            add_place(search, line + strlen(STEP "_HERE_="), "nvcc.profile");
        else if (text_starts_with(line, STEP) &&
                 line[strlen(STEP) + strcspn(line + strlen(STEP), " =")] == ' ')
            read_step(search, line + strlen(STEP));
    }
    return path;
}

// ---- Headers

// Takes the prerequisites from rules written for make.
static void read_rules(DependencySearch *search)
{
    Text word = {search->arena};
    for (const char *at = search->evidence->rules; *at; at++) {
        bool escaped =
            (at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || text_starts_with(at, "$$");
        at += escaped;
        if (escaped || (*at != ' ' && *at != '\n')) {
            text_add_bytes(&word, at, 1);
            continue;
        }
        const char *name = text_string(&word);
        if (*name && !text_ends_with(name, ":") && !text_equal(name, "\\"))
            set_add(search->arena, &search->sources, name);
        word = (Text){search->arena};
    }
}

// Whether `at` is in `#define X_HAS_INCLUDE(name) ...`, whose uses are seen for themselves.
static bool is_in_test_macro(Arena *arena, const char *text, const char *at)
{
    const char *start = at;
    while (start > text && start[-1] != '\n')
        start--;
    const char *head = arena_copy(arena, start, strcspn(start, "(\n"));
    return strstr(head, "define") && strcasestr(head, "has_include");
}

// `at` is the word "include" in a source: a directive, a test such as __has_include, or neither.
static void read_inclusion(DependencySearch *search, const char *folder, const char *text,
                           const char *at, bool is_users)
{
    const char *before = at, *operand = at;
    while (before > text && isblank((unsigned char)before[-1]))
        before--;
    while (isalpha((unsigned char)*operand) || *operand == '_')
        operand++;
    operand += strspn(operand, " \t");
    bool is_test = at - text >= 4 && !strncasecmp(at - 4, "has_", 4) && *operand == '(';
    if (!is_test && (before == text || before[-1] != '#'))
        return;
    operand += strspn(operand, "( \t");
    if (*operand == '"' || *operand == '<') {
        const char *name = arena_copy(search->arena, operand + 1, strcspn(operand + 1, "\">\n"));
        set_add(search->arena, &search->header_names, name);
        if (*operand == '"')
            add_place(search, folder, name);
    } else if (is_users && is_test) {
        search->is_uncertain |= !is_in_test_macro(search->arena, text, at);
    } else if (is_users) {
        set_add(search->arena, &search->computing_folders, folder);
    }
}

static void read_source(DependencySearch *search, const char *name)
{
    Arena scratch = {0};
    const char *path = absolute(search, name);
    Bytes text;
    if (text_starts_with(path, search->evidence->temporary))
        return;
    if (!file_read(&scratch, path, LARGEST_TEXT, &text, &(Error){0})) {
        search->is_uncertain = true;
        text.data = "";
    }
    bool is_users = is_user_file(path);
    const char *folder = path_folder(search->arena, path);
    for (int capitals = 0; capitals < 2; capitals++)
        for (const char *at = text.data; (at = strstr(at, capitals ? "INCLUDE" : "include")); at++)
            read_inclusion(search, folder, text.data, at, is_users);
    for (size_t i = 0; is_users && i < COUNT_OF(unlisted_inputs); i++)
        search->is_uncertain |= strstr(text.data, unlisted_inputs[i]) != NULL;
    arena_free(&scratch);

    // A macro or a flag may have named this header, relative to any of the folders that are
    // searched.
    ARRAY_EACH (each, &search->header_folders.list) {
        const char *prefix = path_join(search->arena, *each, "");
        while (text_starts_with(prefix, "./")) // which the preprocessor leaves out
            prefix += strlen("./");
        if (text_starts_with(name, prefix) && name[strlen(prefix)] != '/')
            set_add(search->arena, &search->header_names, name + strlen(prefix));
    }
}

// ---- Libraries

// `files` are those that the linker's --trace lists. It may prefer a new .so to an .a, or the
// reverse.
static void add_library_places(DependencySearch *search, const Strings *files)
{
    Arena *arena = search->arena;
    StringSet names = {0};
    const char *variable = getenv("LIBRARY_PATH");
    Strings listed = variable ? text_split(arena, variable, ':') : (Strings){0};
    ARRAY_EACH (folder, &listed)
        set_add(arena, &search->library_folders, *folder);
    ARRAY_EACH (file, files) {
        const char *name = path_name(*file);
        if (!text_starts_with(name, "lib") || file_kind(name) != FILE_OBJECT)
            continue;
        int stem = (int)(strrchr(name, '.') - name);
        set_add(arena, &names, arena_format(arena, "%.*s.so", stem, name));
        set_add(arena, &names, arena_format(arena, "%.*s.a", stem, name));
        set_add(arena, &search->library_folders, path_folder(arena, *file));
    }
    add_places(search, &search->library_folders.list, &names.list);
}

// ---- All of it

static void add_header_places(DependencySearch *search)
{
    search->is_uncertain |= !search->header_folders.list.count || !*search->evidence->rules;
    ARRAY_EACH (source, &search->sources.list)
        read_source(search, *source);
    set_add(search->arena, &search->header_folders, "."); // where -include looks first
    add_places(search, &search->header_folders.list, &search->header_names.list);
    add_places(search, &search->computing_folders.list, &search->header_names.list);
}

// Whether the inputs' stamps, were they taken now, would be of what the compiler saw.
static bool is_settled(const DependencySearch *search)
{
    struct timespec start = search->evidence->start;
    ARRAY_EACH (input, search->inputs) {
        struct stat status;
        if (stat(input->path, &status) == 0 && !S_ISDIR(status.st_mode) &&
            (status.st_ctim.tv_sec != start.tv_sec ? status.st_ctim.tv_sec > start.tv_sec
                                                   : status.st_ctim.tv_nsec > start.tv_nsec))
            return false;
    }
    return true;
}

// Files that were read are added first, since a path is listed once and those need the surer stamp.
bool dependencies_find(Arena *arena, const CompilerEvidence *evidence, CacheInputs *inputs)
{
    DependencySearch search = {arena, evidence, inputs};
    ARRAY_EACH (source, evidence->sources)
        if (add_file(&search, *source) && file_kind(*source) != FILE_OBJECT)
            set_add(arena, &search.sources, *source);
    read_rules(&search);
    ARRAY_EACH (source, &search.sources.list)
        add_file(&search, *source);
    Strings linked = text_split(arena, evidence->output, '\n'), flags = {0};
    ARRAY_EACH (file, &linked)
        add_file(&search, *file);
    add_named_files(&search, evidence->arguments);
    for (int i = 0; i < 2; i++) {
        const char *variable = getenv(i ? "NVCC_APPEND_FLAGS" : "NVCC_PREPEND_FLAGS");
        flags_split(arena, variable ? variable : "", &flags, &(Error){0});
    }
    add_named_files(&search, &flags);

    Strings path = text_split(arena, read_answers(&search), ':');
    const char *const unlisted_programs[] = {"nvcc", "as", "ld"};
    for (size_t i = 0; i < COUNT_OF(unlisted_programs); i++)
        set_add(arena, &search.programs, unlisted_programs[i]);
    add_places(&search, &path, &search.programs.list);
    add_library_places(&search, &linked);
    add_header_places(&search);
    return !search.is_uncertain && is_settled(&search);
}

bool dependencies_find_headers(Arena *arena, const CompilerEvidence *evidence, CacheInputs *inputs)
{
    DependencySearch search = {arena, evidence, inputs};
    read_rules(&search);
    Strings listed = search.sources.list;
    search.sources = (StringSet){0};
    ARRAY_EACH (name, &listed) {
        add_file(&search, *name);
        bool was_found = file_exists(absolute(&search, *name));
        set_add(arena, was_found ? &search.sources : &search.header_names, *name);
    }
    read_answers(&search);
    add_header_places(&search);
    return !search.is_uncertain && is_settled(&search);
}
