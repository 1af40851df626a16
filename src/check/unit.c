// Builds each unit's PTX, mends what would stop it being assembled alone, and assembles it.
// Compiling takes far longer than analysing, so units are built on several threads. Each thread has
// its own arena, and copies what it made into the caller's under a lock.
#include "check/unit.h"

#include "binary/cubin.h"
#include "check/opencl.h"
#include "exec/semantics.h"
#include "process/interrupt.h"
#include "support/bits.h"
#include "support/file_kind.h"
#include "support/parallel.h"
#include "support/temporary.h"
#include "support/text.h"
#include "toolchain/ptxas.h"

#include <pthread.h>
#include <string.h>

enum { SOURCE_LIMIT = 1 << 28 };

bool unit_add_file(Arena *arena, CheckUnits *units, const char *path, const Strings *flags,
                   Error *error)
{
    static const struct {
        FileKind kind;
        Language language;
    } kinds[] = {{FILE_CUDA, LANGUAGE_CUDA},
                 {FILE_CUDA_HEADER, LANGUAGE_CUDA},
                 {FILE_OPENCL, LANGUAGE_OPENCL},
                 {FILE_PTX, LANGUAGE_PTX},
                 {FILE_CUBIN, LANGUAGE_CUBIN}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (file_kind(path) == kinds[i].kind)
            return ARRAY_PUSH(arena, units, (CheckUnit){path, NULL, *flags, kinds[i].language});
    if (text_ends_with(path, "compile_commands.json"))
        return error_set(error, "give a compilation database with -p: `warplint check -p %s`",
                         path);
    return error_set(error,
                     "%s is not a .cu, .cuh, .cl, .ptx or .cubin file; "
                     "for a program, use `warplint run`",
                     path);
}

static Strings copy_strings(Arena *arena, const Strings *strings)
{
    Strings copy = {0};
    ARRAY_EACH (string, strings)
        ARRAY_PUSH(arena, &copy, arena_string(arena, *string));
    return copy;
}

// Templates are instantiated by a second file, which includes the user's and takes their addresses.
static bool build_instances(Arena *arena, CheckUnit *unit, Build build, Error *error)
{
    Text text = {arena};
    text_addf(&text, "#include \"%s\"\n#line 1 \"--instantiate\"\n",
              path_absolute(arena, unit->path));
    for (size_t i = 0; i < unit->instantiations.count; i++)
        text_addf(&text, "auto *warplint_instance_%zu = &%s;\n", i, unit->instantiations.items[i]);
    const char *folder = folder_make_temporary(arena, error);
    if (!folder)
        return false;
    build.sources.items[0] = path_join(arena, folder, "instances.cu");
    bool built = file_write(build.sources.items[0], text.bytes, text.size, error) &&
                 build_cuda_ptx(arena, &build, &unit->code, error);
    folder_remove(folder);
    return built;
}

static bool build_source(Arena *arena, CheckUnit *unit, Build build, Error *error)
{
    const char *text = file_read_text(arena, unit->path, SOURCE_LIMIT, error);
    if (!text)
        return false;
    build.flags = copy_strings(arena, &unit->flags);
    build.folder = unit->folder;
    ARRAY_PUSH(arena, &build.sources, unit->path);
    if (unit->language == LANGUAGE_OPENCL) {
        opencl_add_macros(arena, &build.flags);
        bool needs_ir = strstr(text, "reqd_work_group_size");
        if (!build_opencl_ptx(arena, &build, &unit->code, needs_ir ? &unit->ir : NULL, error))
            return false;
        unit->code.ptx = opencl_repair_ptx(arena, unit->code.ptx);
        return true;
    }
    // A malformed comment is reported with the kernel that it is above.
    Statement comments = {.instantiations = copy_strings(arena, &unit->instantiations)};
    statement_read_comments(arena, &comments, text, NULL, &(Error){0});
    unit->instantiations = comments.instantiations;
    return unit->instantiations.count ? build_instances(arena, unit, build, error)
                                      : build_cuda_ptx(arena, &build, &unit->code, error);
}

// Gives each undefined function a body that traps, since one would make ptxas refuse every kernel.
// No line moves.
static void define_the_undefined(Arena *arena, CheckUnit *unit)
{
    Error ignored, *error = &ignored; // the session reports malformed PTX
    const char *rest = unit->code.ptx, *found;
    Text text = {arena};
    while ((found = strstr(rest, "\n.extern .func")) && strchr(found, ';')) {
        const char *end = strchr(found, ';'), *bare = found + strlen("\n.extern");
        PtxModule *module = ptx_module_create(arena);
        const char *alone = arena_format(
            arena, ".version 8.0\n.target sm_75\n.address_size 64%.*s;", (int)(end - found), found);
        Semantic builtin;
        if (!ptx_module_add(module, alone, strlen(alone), error) || module->functions.count != 1 ||
            semantic_choose_builtin(module->functions.items[0], &builtin, error)) {
            text_add_bytes(&text, rest, end - rest);
        } else {
            ARRAY_PUSH(arena, &unit->undefined, module->functions.items[0]->name);
            text_addf(&text, "%.*s\n%.*s{ trap; }", (int)(found - rest), rest, (int)(end - bare),
                      bare);
            end++;
        }
        rest = end;
    }
    text_add(&text, rest);
    unit->code.ptx = text_string(&text);
}

// A variable of another file, under -rdc=true, becomes this one's own. No line moves.
static void adopt_variables(Arena *arena, CheckUnit *unit)
{
    char *ptx = arena_string(arena, unit->code.ptx);
    for (char *line = ptx; (line = strstr(line, "\n.extern ."));) {
        const char *space = ++line + strlen(".extern ");
        bool has_size = !memmem(line, strcspn(line, ";"), "[]", 2);
        if (has_size && (text_starts_with(space, ".global") || text_starts_with(space, ".const")))
            memset(line, ' ', strlen(".extern"));
    }
    unit->code.ptx = ptx;
}

static bool build_unit(Arena *arena, CheckUnit *unit, Build how, Error *error)
{
    DeviceCode *code = &unit->code;
    if (unit->language == LANGUAGE_CUBIN)
        return file_read(arena, unit->path, CUBIN_LIMIT, &code->cubin, error);
    if (unit->language == LANGUAGE_PTX) {
        if (!(code->ptx = file_read_text(arena, unit->path, PTX_LARGEST_TEXT, error)))
            return false;
        code->ptx_architecture = device_code_target(code->ptx, NULL);
    } else if (!build_source(arena, unit, how, error)) {
        return false;
    }
    define_the_undefined(arena, unit);
    adopt_variables(arena, unit);
    // If this fails, the analysis goes on without machine code, and says so.
    if (!ptxas_assemble(arena, &(Assembly){code->ptx, how.architecture, code->ptxas_options},
                        &code->cubin, error))
        code->cubin = (Bytes){0};
    return true;
}

typedef struct UnitBatch {
    Arena *arena;
    CheckUnits *units;
    Build how;
    pthread_mutex_t lock; // guards the arena
} UnitBatch;

static void keep(Arena *arena, CheckUnit *unit, const CheckUnit *built)
{
    const DeviceCode *code = &built->code;
    unit->error = built->error;
    unit->is_built = built->is_built;
    unit->undefined = copy_strings(arena, &built->undefined);
    unit->ir = arena_string(arena, built->ir);
    unit->code = (DeviceCode){arena_string(arena, code->ptx), code->ptx_architecture,
                              arena_string(arena, code->ptxas_options)};
    if (code->cubin.size)
        unit->code.cubin =
            (Bytes){arena_copy(arena, code->cubin.data, code->cubin.size), code->cubin.size};
}

static void build_one(void *context, size_t index)
{
    UnitBatch *batch = context;
    Arena scratch = {0};
    CheckUnit *given = &batch->units->items[index];
    CheckUnit unit = {given->path, given->folder, given->flags, given->language,
                      given->instantiations};
    unit.is_built = !interrupt_has_come() && build_unit(&scratch, &unit, batch->how, &unit.error);
    pthread_mutex_lock(&batch->lock);
    keep(batch->arena, given, &unit);
    pthread_mutex_unlock(&batch->lock);
    arena_free(&scratch);
}

void units_build(Arena *arena, CheckUnits *units, Build how, unsigned jobs)
{
    parallel_for(units->count, jobs, build_one,
                 &(UnitBatch){arena, units, how, PTHREAD_MUTEX_INITIALIZER});
}
