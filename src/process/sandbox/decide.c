// Decides a trial's system calls, with a function for each kind. Each looks its paths up in the
// view (view.h), and has changes.h prepare or make any change.
#include "process/sandbox/decide.h"

#include "process/sandbox/changes.h"
#include "support/bits.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { ADDRESS_ARGUMENT = 2, ADDRESS_SIZE_ARGUMENT = 3 };

typedef struct CallRequest {
    FileView *view;
    Arena *arena;
    const Tracee *tracee;
    const CallForm *form;
    int flags;
} CallRequest;

static const Decision pass = {VERDICT_PASS};

static Decision answer(int failure)
{
    return (Decision){VERDICT_ANSWER, failure};
}

static Decision redirect(const CallRequest *request, const char *path)
{
    return (Decision){VERDICT_REDIRECT, 0, {path, strlen(path) + 1}, request->form->name.path};
}

static uint64_t argument(const CallRequest *request, uint8_t position)
{
    return position ? request->tracee->call.arguments[position - 1] : 0;
}

// The call's path: null if it cannot be read, and "" if the call has none.
static const char *path_of(const CallRequest *request, CallName name)
{
    uint64_t address = argument(request, name.path);
    return address ? tracee_read_path(request->tracee, request->arena, address) : "";
}

static Lookup find_path(const CallRequest *request, CallName name, const char *path, Follow follow)
{
    return view_find(request->view, request->arena, request->tracee->id,
                     name.base ? (int)argument(request, name.base) : AT_FDCWD, path, follow);
}

static Lookup find(const CallRequest *request, CallName name, Follow follow)
{
    const char *path = path_of(request, name);
    if (!path || !*path)
        return (Lookup){.failure = path ? ENOENT : EFAULT};
    return find_path(request, name, path, follow);
}

static Follow follow_unless(bool refused)
{
    return refused ? FOLLOW_IF_SLASH : FOLLOW_ALWAYS;
}

// Decides a call that changes nothing at the place that it found.
static Decision read_from(const CallRequest *request, Lookup found)
{
    if (!found.is_diverted)
        return pass;
    if (!found.place || !found.place->status.st_mode)
        return answer(found.place ? ENOENT : found.failure);
    return redirect(request, found.place->actual);
}

// A link in /proc, such as self/exe, would give away a private file's true path, so that is
// translated.
static Decision read_link(const CallRequest *request, Lookup found)
{
    const char *known =
        found.place && found.place->layer == LAYER_SYSTEM
            ? view_known_as(request->view, link_target(request->arena, found.place->actual))
            : NULL;
    uint8_t path = request->form->name.path;
    int room = (int)argument(request, path + 2);
    if (!known || room <= 0)
        return read_from(request, found);
    size_t size = strnlen(known, (size_t)room);
    return answer(tracee_write(request->tracee, argument(request, path + 1), known, size)
                      ? -(int)size
                      : EFAULT);
}

// The kernel hands a script the path that it was run by, and tracee_rename later writes the known
// path over that. Slashes in front of the true path make room for it.
static Decision execute(const CallRequest *request, Lookup found)
{
    Decision decision = read_from(request, found);
    if (decision.verdict != VERDICT_REDIRECT)
        return decision;
    const char *given = path_of(request, request->form->name);
    bool has_base =
        request->form->name.base && (int)argument(request, request->form->name.base) != AT_FDCWD;
    const char *known = has_base ? found.place->path : given;
    Text path = {request->arena};
    while (path.size + strlen(found.place->actual) < strlen(known))
        text_add(&path, "/");
    text_add(&path, found.place->actual);
    decision = redirect(request, text_string(&path));
    decision.known_as = known;
    return decision;
}

static Decision write_to(const CallRequest *request, const ViewPlace *place, int failure)
{
    return failure ? answer(failure) : redirect(request, changes_path(place));
}

static Decision edit(const CallRequest *request, Lookup found, bool keep_bytes)
{
    const ViewPlace *place = found.place;
    if (!place || !place->status.st_mode)
        return answer(place ? ENOENT : found.failure);
    if (S_ISBLK(place->status.st_mode))
        return answer(EACCES);
    if (place->layer != LAYER_REAL || !S_ISREG(place->status.st_mode))
        return read_from(request, found); // it is not the user's, or holds no bytes
    return write_to(request, place,
                    changes_permitted(place)
                        ?: changes_prepare_edit(request->view, request->arena, place, keep_bytes));
}

static Decision open_file(const CallRequest *request)
{
    int flags = request->flags & O_PATH ? request->flags & O_NOFOLLOW : request->flags;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC, creates = flags & O_CREAT;
    bool must_be_new = creates && flags & O_EXCL;
    if (!writes && !creates && !request->view->has_changes)
        return pass;
    Lookup found =
        find(request, request->form->name, follow_unless(flags & O_NOFOLLOW || must_be_new));
    const ViewPlace *place = found.place;
    if (creates && !place)
        return answer(found.failure);
    if (creates && (must_be_new || !place->status.st_mode))
        return write_to(request, place, changes_prepare_new(request->view, place));
    if ((flags & O_TMPFILE) == O_TMPFILE && place && S_ISDIR(place->status.st_mode))
        return write_to(request, place, changes_prepare_inside(request->view, place));
    return writes ? edit(request, found, !(flags & O_TRUNC)) : read_from(request, found);
}

// Decides a change of attributes. A real folder or device, or a real file that is open for reading,
// has no private copy. It keeps its attributes, and the call seems to succeed.
static Decision alter(const CallRequest *request)
{
    CallName name = request->form->name;
    const char *path = path_of(request, name);
    bool by_descriptor = name.base && path && !*path;
    Lookup found = by_descriptor
                       ? find_path(request, name, "", FOLLOW_ALWAYS)
                       : find(request, name, follow_unless(request->flags & AT_SYMLINK_NOFOLLOW));
    const ViewPlace *place = found.place;
    if (by_descriptor) {
        const char *link = arena_format(request->arena, "/proc/%d/fd/%d", (int)request->tracee->id,
                                        (int)argument(request, name.base));
        bool is_ours = view_known_as(request->view, link_target(request->arena, link)) ||
                       (place && place->layer == LAYER_OWN);
        return is_ours ? pass : answer(0);
    }
    mode_t mode = place ? place->status.st_mode : 0;
    if (!mode)
        return answer(place ? ENOENT : found.failure);
    if (place->layer == LAYER_SYSTEM ||
        (place->layer == LAYER_REAL && !S_ISREG(mode) && !S_ISLNK(mode)))
        return answer(0);
    return write_to(request, place,
                    changes_prepare_edit(request->view, request->arena, place, true));
}

// Looks up the entry that a call makes, moves or removes.
static Lookup find_entry(const CallRequest *request, CallName name)
{
    Lookup found = find(request, name, FOLLOW_NEVER);
    const char *last = found.place ? path_name(path_of(request, name)) : "";
    if (request->form->kind != CALL_CREATE && (text_equal(last, ".") || text_equal(last, "..")))
        return (Lookup){.failure = EINVAL};
    return found;
}

static Lookup find_linked(const CallRequest *request)
{
    CallName name = request->form->name;
    if (request->flags & AT_EMPTY_PATH && text_equal(path_of(request, name), ""))
        return find_path(request, name, "", FOLLOW_ALWAYS);
    return find(request, name, follow_unless(!(request->flags & AT_SYMLINK_FOLLOW)));
}

static Decision change_entry(const CallRequest *request)
{
    FileView *view = request->view;
    Arena *arena = request->arena;
    const CallForm *form = request->form;
    Lookup first = form->kind == CALL_LINK ? find_linked(request) : find_entry(request, form->name);
    Lookup second = form->second_name.path ? find_entry(request, form->second_name) : first;
    if (!first.place || !second.place)
        return answer(first.failure ?: second.failure);
    switch (form->kind) {
    case CALL_CREATE: return write_to(request, first.place, changes_prepare_new(view, first.place));
    case CALL_REMOVE:
        return answer(changes_remove(view, arena, first.place, request->flags & AT_REMOVEDIR));
    case CALL_MOVE:
        return answer(
            changes_move(view, arena, first.place, second.place, (unsigned)request->flags));
    default: return answer(changes_link(view, arena, first.place, second.place));
    }
}

// A socket's address has room for only a short path, so it goes by a link to the socket's folder.
static Decision redirect_socket(const CallRequest *request, const char *path)
{
    Arena *arena = request->arena;
    const char *folder = path_folder(arena, path);
    const char *shortcut = arena_format(arena, "%s/%x", request->view->folder,
                                        (uint32_t)bits_hash(folder, strlen(folder), 0));
    if (symlink(folder, shortcut) != 0 && errno != EEXIST)
        return answer(errno);
    struct sockaddr_un *address = ARENA_NEW(arena, struct sockaddr_un);
    path = path_join(arena, shortcut, path_name(path));
    if (strlen(path) >= sizeof address->sun_path)
        return answer(ENAMETOOLONG);
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path, path, strlen(path) + 1);
    return (Decision){VERDICT_REDIRECT,
                      0,
                      {(const char *)address, sizeof *address},
                      ADDRESS_ARGUMENT,
                      ADDRESS_SIZE_ARGUMENT};
}

static Decision use_socket(const CallRequest *request)
{
    struct sockaddr_un address = {0};
    size_t size = MIN((socklen_t)argument(request, ADDRESS_SIZE_ARGUMENT), sizeof address);
    if (!tracee_read(request->tracee, argument(request, ADDRESS_ARGUMENT), &address, size))
        return answer(EFAULT);
    if (address.sun_family != AF_UNIX || !*address.sun_path)
        return pass;
    bool binds = request->form->kind == CALL_BIND;
    const char *path = arena_copy(request->arena, address.sun_path, sizeof address.sun_path);
    Lookup found = find_path(request, (CallName){0}, path, binds ? FOLLOW_NEVER : FOLLOW_ALWAYS);
    if (!binds) {
        Decision decision = read_from(request, found);
        return decision.verdict == VERDICT_REDIRECT ? redirect_socket(request, decision.bytes.data)
                                                    : decision;
    }
    int failure = found.place ? changes_prepare_new(request->view, found.place) : found.failure;
    return failure || !found.place ? answer(failure == EEXIST ? EADDRINUSE : failure)
                                   : redirect_socket(request, changes_path(found.place));
}

Decision decide(FileView *view, Arena *arena, const Tracee *tracee, const CallForm *form)
{
    CallRequest request = {view, arena, tracee, form};
    request.flags = form->implied_flags | (int)argument(&request, form->flags);
    Follow follow = follow_unless(request.flags & AT_SYMLINK_NOFOLLOW);
    switch (form->kind) {
    case CALL_READ:
        return view->has_changes ? read_from(&request, find(&request, form->name, follow)) : pass;
    case CALL_READ_LINK:
        return view->has_changes ? read_link(&request, find(&request, form->name, follow)) : pass;
    case CALL_EXECUTE:
        return view->has_changes ? execute(&request, find(&request, form->name, follow)) : pass;
    case CALL_OPEN: return open_file(&request);
    case CALL_TRUNCATE:
        return edit(&request, find(&request, form->name, follow), tracee->call.arguments[1] != 0);
    case CALL_ALTER: return alter(&request);
    case CALL_BIND:
    case CALL_CONNECT: return use_socket(&request);
    default: return change_entry(&request);
    }
}
