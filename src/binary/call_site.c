// Turns a return address into a line of the user's source. An address is resolved once, through
// libdw, to its chain of inlined frames. Only when none of them is the user's is the stack unwound,
// and each address on it is then one table look-up.
#include "binary/call_site.h"

#include "binary/user_file.h"
#include "support/array.h"
#include "support/file.h"
#include "support/map.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_FRAMES = 64, MOST_NESTING = 256 };

// The program's file, or a library's.
typedef struct DebugObject {
    Elf *elf;
    Dwarf *dwarf; // null without debugging information
} DebugObject;

typedef struct SourceFrame {
    const char *function;  // without template arguments; may be empty
    CallSite *site;        // null unless it is in the user's code
    const char *arguments; // of its template; null if it is none
} SourceFrame;

// The functions around one address: several, where calls were inlined.
typedef struct AddressFrames {
    ARRAY(SourceFrame) frames; // the innermost first
    bool is_hopeless; // in a program with no line tables, where going further would find nothing
} AddressFrames;

struct CallSites {
    Arena arena;
    Map by_address, by_line, by_path; // to AddressFrames, CallSite and DebugObject
    ARRAY(DebugObject *) objects;
};

static const CallSite unknown;

static const DebugObject *open_object(CallSites *sites, const char *path)
{
    DebugObject *object = map_get(&sites->by_path, path);
    if (object)
        return object;
    object = ARENA_NEW(&sites->arena, DebugObject);
    map_put(&sites->arena, &sites->by_path, path, object);
    ARRAY_PUSH(&sites->arena, &sites->objects, object);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return object;
    elf_version(EV_CURRENT);
    object->elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (object->elf && elf_cntl(object->elf, ELF_C_FDREAD) == 0) // keep no descriptor of the user's
        object->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
    close(file);
    return object;
}

// The one CallSite for a file and line, or null if the file is not the user's.
static CallSite *user_site(CallSites *sites, Dwarf_Die *unit, const char *file, Dwarf_Word line)
{
    if (!file || !line || *file == '<')
        return NULL;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    file = path_join(&sites->arena, folder ? folder : ".", file);
    if (!is_user_file(file))
        return NULL;
    file = path_absolute(&sites->arena, file);
    const char *key = arena_format(&sites->arena, "%s:%u", file, (unsigned)line);
    CallSite *site = map_get(&sites->by_line, key);
    if (!site) {
        site = ARENA_NEW(&sites->arena, CallSite);
        *site = (CallSite){file, (uint32_t)line};
        map_put(&sites->arena, &sites->by_line, key, site);
    }
    return site;
}

static CallSite *inlined_from(CallSites *sites, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return NULL;
    return user_site(sites, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

// nvcc's type for a lambda has its function's address among its own arguments.
static bool takes_code(const char *arguments)
{
    return arguments && (strstr(arguments, "(*)(") || strstr(arguments, "__nv_dl_") ||
                         strstr(arguments, "<lambda("));
}

static void name_frame(CallSites *sites, SourceFrame *frame, const char *name)
{
    frame->function = arena_copy(&sites->arena, name, strcspn(name, "<"));
    frame->arguments = strchr(name, '<');
    if (frame->site) {
        frame->site->in_template |= frame->arguments != NULL;
        frame->site->takes_code |= takes_code(frame->arguments);
    }
}

// Goes through the functions around the address, from the innermost outwards. Each gives its name
// to the last frame so far, and an inlined one then adds the frame of its caller.
static bool add_scopes(CallSites *sites, Dwarf_Die *unit, Dwarf_Die *scope, Dwarf_Addr address,
                       unsigned depth, AddressFrames *place)
{
    Dwarf_Die child;
    if (depth == MOST_NESTING || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool holds = dwarf_haspc(&child, address) == 1;
        if (holds || tag == DW_TAG_namespace)
            holds |= add_scopes(sites, unit, &child, address, depth + 1, place);
        if (!holds)
            continue;
        const char *name = dwarf_diename(&child);
        if (name && tag != DW_TAG_namespace)
            name_frame(sites, &place->frames.items[place->frames.count - 1], name);
        if (tag == DW_TAG_inlined_subroutine)
            ARRAY_PUSH(&sites->arena, &place->frames,
                       (SourceFrame){"", inlined_from(sites, unit, &child)});
        return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static void add_frames(CallSites *sites, Dwarf *dwarf, Dwarf_Addr address, AddressFrames *place)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Line *row =
            dwarf_haspc(&unit, address) == 1 ? dwarf_getsrc_die(&unit, address) : NULL;
        int line;
        if (!row || dwarf_lineno(row, &line) != 0)
            continue;
        ARRAY_PUSH(
            &sites->arena, &place->frames,
            (SourceFrame){"", user_site(sites, &unit, dwarf_linesrc(row, NULL, NULL), line)});
        add_scopes(sites, &unit, &unit, address, 0, place);
        return;
    }
}

static const struct link_map *object_at(const void *address)
{
    Dl_info found;
    struct link_map *loaded;
    return dladdr1(address, &found, (void **)&loaded, RTLD_DL_LINKMAP) ? loaded : NULL;
}

// warplint's libraries are all in one folder, and this code is in one of them.
static bool is_own_library(const struct link_map *library)
{
    const struct link_map *own = object_at(&unknown);
    if (!own || !*own->l_name) // it is in the program itself
        return false;
    size_t folder_size = (size_t)(path_name(own->l_name) - own->l_name);
    return library == own || (folder_size && !strncmp(library->l_name, own->l_name, folder_size));
}

static const AddressFrames *look_up(CallSites *sites, const char *return_address)
{
    void **slot = map_slot(&sites->arena, &sites->by_address, &return_address, sizeof(void *));
    if (*slot)
        return *slot;
    AddressFrames *place = *slot = ARENA_NEW(&sites->arena, AddressFrames);
    const char *call = return_address - 1;
    const struct link_map *loaded = object_at(call);
    bool is_program = loaded && !*loaded->l_name;
    if (!loaded || is_own_library(loaded))
        return place;
    const DebugObject *object = open_object(sites, is_program ? "/proc/self/exe" : loaded->l_name);
    if (object->dwarf)
        add_frames(sites, object->dwarf, (uintptr_t)call - loaded->l_addr, place);
    place->is_hopeless = is_program && !object->dwarf;
    return place;
}

typedef struct StackWalk {
    CallSites *sites;
    const void *first;    // the frames up to this one are done; null once it is passed
    const char *stub;     // the launch stub that was just left, if one was
    const CallSite *site; // null while the search goes on
    unsigned depth;
    bool leaves_wrappers;
    const char *functor;
} StackWalk;

static bool is_in_wrapper(const StackWalk *walk, const SourceFrame *frame)
{
    return walk->leaves_wrappers && frame->arguments &&
           (takes_code(frame->arguments) ||
            (walk->functor && strstr(frame->arguments, walk->functor)));
}

// Takes the first of the frames that is the user's. nvcc launches a kernel through a host function
// that has the kernel's name and line, and that calls a stub; both are passed over.
static void visit_place(StackWalk *walk, const AddressFrames *place)
{
    ARRAY_EACH (frame, &place->frames) {
        bool is_kernel = walk->stub && *frame->function && strstr(walk->stub, frame->function);
        walk->stub = strstr(frame->function, "__device_stub_") ? frame->function : NULL;
        if (frame->site && !is_kernel && !walk->stub && !is_in_wrapper(walk, frame)) {
            walk->site = frame->site;
            return;
        }
    }
    if (place->is_hopeless)
        walk->site = &unknown;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context)
{
    StackWalk *walk = context;
    const void *address = (const void *)_Unwind_GetIP(frame);
    if (!walk->first && address)
        visit_place(walk, look_up(walk->sites, address));
    if (address == walk->first)
        walk->first = NULL;
    return !walk->site && ++walk->depth < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

CallSites *call_sites_open(void)
{
    Arena arena = {0};
    CallSites *sites = ARENA_NEW(&arena, CallSites);
    sites->arena = arena;
    return sites;
}

const CallSite *call_sites_find(CallSites *sites, const void *return_address)
{
    StackWalk walk = {sites, return_address};
    if (return_address)
        visit_place(&walk, look_up(sites, return_address));
    if (!walk.site)
        _Unwind_Backtrace(visit_frame, &walk);
    return walk.site ? walk.site : &unknown;
}

const CallSite *call_sites_find_caller(CallSites *sites, const CallSite *site, const char *functor)
{
    if (!site->takes_code && !(site->in_template && functor))
        return NULL;
    StackWalk walk = {sites, .leaves_wrappers = true, .functor = functor};
    _Unwind_Backtrace(visit_frame, &walk);
    return walk.site && walk.site->file && walk.site != site ? walk.site : NULL;
}

void call_sites_close(CallSites *sites)
{
    ARRAY_EACH (object, &sites->objects) {
        dwarf_end((*object)->dwarf);
        elf_end((*object)->elf);
    }
    Arena arena = sites->arena;
    arena_free(&arena);
}
