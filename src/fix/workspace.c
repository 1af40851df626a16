// Makes the copy, edits it, and turns it into a patch or writes it back. The copy of /a/b.cu is
// <folder>/copy/a/b.cu, so that relative includes still work. The copies' folders are searched
// before the user's, which still serve for anything that was not copied.
#include "fix/workspace.h"

#include "binary/user_file.h"
#include "process/child.h"
#include "process/guardian.h"
#include "process/interrupt.h"
#include "process/watchdog.h"
#include "support/file_kind.h"
#include "support/temporary.h"
#include "support/text.h"
#include "toolchain/flags.h"
#include "toolchain/tools.h"

#include <string.h>
#include <unistd.h>

enum { SOURCE_LIMIT = 256 << 20 };

static bool same_bytes(Bytes a, Bytes b)
{
    return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

// Where the copy of one of the user's files is.
static const char *copy_of(const Workspace *workspace, const char *path)
{
    return arena_format(workspace->arena, "%s/copy%s", workspace->folder,
                        path_absolute(workspace->arena, path));
}

static const char *without(Arena *arena, const char *text, const char *part)
{
    Text result = {arena};
    for (const char *at; (at = strstr(text, part)); text = at + strlen(part))
        text_add_bytes(&result, text, (size_t)(at - text));
    text_add(&result, text);
    return text_string(&result);
}

const char *workspace_translate(const Workspace *workspace, const char *text)
{
    Arena *arena = workspace->arena;
    text = without(arena, text, path_join(arena, copy_of(workspace, "."), ""));
    return without(arena, text, path_join(arena, workspace->folder, "copy"));
}

static bool is_source(const char *path)
{
    return file_kind(path) != FILE_OBJECT;
}

static bool copy_file(Workspace *workspace, const char *name, Error *error)
{
    Arena *arena = workspace->arena;
    WorkspaceFile file = {path_absolute(arena, name), copy_of(workspace, name)};
    ARRAY_EACH (other, &workspace->files)
        if (text_equal(other->path, file.path))
            return true;
    if (!file_read(arena, file.path, SOURCE_LIMIT, &file.original, error) ||
        !folder_make(path_folder(arena, file.copy), error) ||
        !file_write(file.copy, file.original.data, file.original.size, error))
        return false;
    file.kept = file.tried = file.original;
    ARRAY_PUSH(arena, &workspace->files, file);
    return true;
}

static void search_folder(Workspace *workspace, const char *folder)
{
    ARRAY_PUSH(workspace->arena, &workspace->program.flags,
               arena_format(workspace->arena, "-I%s", folder));
}

// Whether code comes in as an object, as a library or through a flag, none of which is parsed.
static bool links_unread_code(const Program *program)
{
    ARRAY_EACH (source, &program->sources)
        if (file_kind(*source) == FILE_OBJECT)
            return true;
    ARRAY_EACH (flag, &program->flags)
        if (text_starts_with(*flag, "-L") || text_starts_with(*flag, "--library-path") ||
            (**flag != '-' && file_is_for_nvcc(*flag)))
            return true;
    return false;
}

bool workspace_open(Arena *arena, const Program *program, unsigned architecture,
                    Workspace *workspace, Error *error)
{
    *workspace = (Workspace){arena,
                             folder_make_temporary(arena, error),
                             {program->title, .command = program->command, .place = program->place},
                             links_unread_code(program)};
    Strings inputs = {0}, command;
    if (!workspace->folder ||
        !program_prepare(arena, program, (Build){.architecture = architecture, .inputs = &inputs},
                         workspace->folder, &command, error))
        return false;
    ARRAY_EACH (input, &inputs)
        if (is_source(*input) && is_user_file(path_absolute(arena, *input)) &&
            !copy_file(workspace, *input, error))
            return false;
    ARRAY_EACH (source, &program->sources) {
        if (is_source(*source) && !copy_file(workspace, *source, error))
            return false;
        ARRAY_PUSH(arena, &workspace->program.sources,
                   is_source(*source) ? copy_of(workspace, *source) : *source);
    }

    Strings folders =
        flags_values(arena, &program->flags, &(FlagName){"-I", "--include-path", true});
    ARRAY_EACH (folder, &folders)
        search_folder(workspace, copy_of(workspace, *folder));
    ARRAY_EACH (flag, &program->flags)
        ARRAY_PUSH(arena, &workspace->program.flags, *flag);
    ARRAY_EACH (source, &program->sources) {
        const char *folder = path_folder(arena, *source);
        search_folder(workspace, copy_of(workspace, folder));
        search_folder(workspace, folder);
    }
    return true;
}

void workspace_close(Workspace *workspace)
{
    if (workspace->folder)
        folder_remove(workspace->folder);
    workspace->folder = NULL;
}

Codebase *workspace_read(Arena *arena, Workspace *workspace, Error *error)
{
    if (!workspace_try(workspace, NULL, error))
        return NULL;
    ARRAY(const SourceUnit *) units = {0};
    SourceRequest request = {.flags = workspace->program.flags, tool_cuda_root(arena, error)};
    ARRAY_EACH (source, &workspace->program.sources) {
        request.path = *source;
        if (!interrupt_has_come())
            watchdog_begin_step();
        if (is_source(*source) &&
            !(request.toolkit && *ARRAY_PUSH(arena, &units, source_parse(arena, &request, error))))
            return NULL;
    }
    return codebase_link(arena, units.items, units.count, workspace->links_unread_code);
}

static Location relocated(Arena *arena, const Workspace *workspace, Location at)
{
    if (at.file)
        at.file = text_starts_with(at.file, workspace->folder) ? path_absolute(arena, at.file)
                                                               : copy_of(workspace, at.file);
    return at;
}

Finding workspace_finding(Arena *arena, const Workspace *workspace, const Finding *finding)
{
    Finding moved = *finding;
    moved.at = relocated(arena, workspace, finding->at);
    moved.launched_at = relocated(arena, workspace, finding->launched_at);
    moved.also = (Locations){0};
    ARRAY_EACH (also, &finding->also)
        ARRAY_PUSH(arena, &moved.also, relocated(arena, workspace, *also));
    moved.written = (Locations){0};
    ARRAY_EACH (line, &finding->written)
        ARRAY_PUSH(arena, &moved.written, relocated(arena, workspace, *line));
    return moved;
}

bool workspace_try(Workspace *workspace, const Proposal *proposal, Error *error)
{
    for (size_t i = 0; proposal && i < proposal->edits.count; i++) {
        const char *path = proposal->edits.items[i].span.file->path;
        if (!text_starts_with(path, workspace->folder))
            return error_set(
                error, "it would edit %s, which is included by its full path or through a link",
                path);
    }
    ARRAY_EACH (file, &workspace->files) {
        Bytes wanted = {0};
        if (proposal &&
            !edit_apply(workspace->arena, proposal, file->copy, &wanted.data, &wanted.size, error))
            return false;
        if (!wanted.data)
            wanted = file->kept;
        if (!same_bytes(wanted, file->tried) &&
            !file_write(file->copy, wanted.data, wanted.size, error))
            return false;
        file->tried = wanted;
    }
    return true;
}

void workspace_keep(Workspace *workspace)
{
    ARRAY_EACH (file, &workspace->files)
        file->kept = file->tried;
}

void workspace_reset(Workspace *workspace)
{
    ARRAY_EACH (file, &workspace->files)
        file->kept = file->original;
}

static bool is_edited(const WorkspaceFile *file)
{
    return !same_bytes(file->original, file->kept);
}

// `git apply` takes no path that climbs, so the patch starts from a folder that holds every file.
static const char *common_folder(const Workspace *workspace, const char *here)
{
    Arena *arena = workspace->arena;
    const char *folder = here;
    ARRAY_EACH (file, &workspace->files)
        while (is_edited(file) && !text_starts_with(file->path, path_join(arena, folder, "")))
            folder = path_folder(arena, folder);
    return folder;
}

// The option that makes diff name a file as git does: a name with a space ends in a tab, and one
// with odd characters is quoted.
static const char *label(Arena *arena, char side, const char *name)
{
    if (!strpbrk(name, "\"\\\t\n"))
        return arena_format(arena, "--label=%c/%s%s", side, name, strchr(name, ' ') ? "\t" : "");
    Text quoted = {arena};
    for (; *name; name++)
        text_addf(&quoted, strchr("\"\\\t\n", *name) ? "\\%03o" : "%c", *name);
    return arena_format(arena, "--label=\"%c/%s\"", side, text_string(&quoted));
}

static bool add_difference(const Workspace *workspace, const WorkspaceFile *file, const char *name,
                           Text *patch, Error *error)
{
    Arena *arena = workspace->arena;
    const char *before = path_join(arena, workspace->folder, "before");
    const char *words[] = {
        "diff", "--text",  "--unified", label(arena, 'a', name), label(arena, 'b', name),
        before, file->copy};
    ProcessRequest request = {.arguments = {words, sizeof words / sizeof *words},
                              .uninterrupted = true};
    ARRAY_PUSH(arena, &request.environment, "LC_ALL=C");
    ProcessResult result;
    if (!file_write(before, file->original.data, file->original.size, error) ||
        !process_run(arena, &request, &result, error))
        return false;
    text_add(patch, result.output);
    return result.status == 1 ||
           error_set(error, "diff %s: %s", process_describe(arena, &result), result.errors);
}

bool workspace_patch(Workspace *workspace, Patch *patch, Error *error)
{
    Arena *arena = workspace->arena;
    const char *here = path_absolute(arena, "."), *folder = common_folder(workspace, here);
    *patch = (Patch){"", text_equal(folder, here) ? NULL : folder};
    if (!workspace_try(workspace, NULL, error))
        return false;
    Text text = {arena};
    ARRAY_EACH (file, &workspace->files) {
        patch->files += is_edited(file);
        if (is_edited(file) &&
            !add_difference(workspace, file, file->path + strlen(path_join(arena, folder, "")),
                            &text, error))
            return false;
    }
    patch->text = text_string(&text);
    return true;
}

static bool check_writable(Arena *arena, const WorkspaceFile *file, Error *error)
{
    Bytes now;
    if (!file_read(arena, file->path, SOURCE_LIMIT, &now, error))
        return false;
    if (!same_bytes(now, file->original))
        return error_set(error, "%s changed during the run", file->path);
    return (access(file->path, W_OK) == 0 && access(path_folder(arena, file->path), W_OK) == 0) ||
           error_set(error, "%s is read-only", file->path);
}

static bool write_all(const void *context, Error *error)
{
    const Workspace *workspace = context;
    ARRAY_EACH (file, &workspace->files)
        if (is_edited(file) && !check_writable(workspace->arena, file, error))
            return error_wrap(error, "no file was written");
    ARRAY_EACH (file, &workspace->files) {
        if (!is_edited(file) || file_write(file->path, file->kept.data, file->kept.size, error))
            continue;
        Error ignored; // a repair may span files, so half of it is worse than none
        for (const WorkspaceFile *done = workspace->files.items; done < file; done++)
            if (is_edited(done))
                file_write(done->path, done->original.data, done->original.size, &ignored);
        return false;
    }
    return true;
}

bool workspace_write(const Workspace *workspace, Error *error)
{
    return guardian_shield(write_all, workspace, error);
}
