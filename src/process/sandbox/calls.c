// The system calls that the supervisor sees, a row each, and the filter that is made from them. A
// row with only a number is a call that is refused.
#include "process/sandbox/calls.h"

#include "process/sandbox/tracee.h"
#include "support/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// Both numbers are the same on every processor. A call newer than this table might change a file,
// so all from FIRST_UNKNOWN_CALL on are refused.
enum { CALL_NUMBER_FCHMODAT2 = 452, FIRST_UNKNOWN_CALL = 463 };

#define NOFOLLOW .implied_flags = AT_SYMLINK_NOFOLLOW

static const CallForm forms[] = {
    {SYS_newfstatat, CALL_READ, {1, 2}, .flags = 4},
    {SYS_statx, CALL_READ, {1, 2}, .flags = 3},
    {SYS_faccessat, CALL_READ, {1, 2}},
    {SYS_faccessat2, CALL_READ, {1, 2}, .flags = 4},
    {SYS_readlinkat, CALL_READ_LINK, {1, 2}, NOFOLLOW},
    {SYS_chdir, CALL_READ, {0, 1}},
    {SYS_execve, CALL_EXECUTE, {0, 1}},
    {SYS_execveat, CALL_EXECUTE, {1, 2}, .flags = 5},
    {SYS_statfs, CALL_READ, {0, 1}},
    {SYS_getxattr, CALL_READ, {0, 1}},
    {SYS_lgetxattr, CALL_READ, {0, 1}, NOFOLLOW},
    {SYS_listxattr, CALL_READ, {0, 1}},
    {SYS_llistxattr, CALL_READ, {0, 1}, NOFOLLOW},
    {SYS_inotify_add_watch, CALL_READ, {0, 2}},
    {SYS_openat, CALL_OPEN, {1, 2}, .flags = 3},
    {SYS_truncate, CALL_TRUNCATE, {0, 1}},
    {SYS_fchmod, CALL_ALTER, {1, 0}},
    {SYS_fchmodat, CALL_ALTER, {1, 2}},
    {CALL_NUMBER_FCHMODAT2, CALL_ALTER, {1, 2}, .flags = 4},
    {SYS_fchown, CALL_ALTER, {1, 0}},
    {SYS_fchownat, CALL_ALTER, {1, 2}, .flags = 5},
    {SYS_utimensat, CALL_ALTER, {1, 2}, .flags = 4},
    {SYS_setxattr, CALL_ALTER, {0, 1}},
    {SYS_lsetxattr, CALL_ALTER, {0, 1}, NOFOLLOW},
    {SYS_fsetxattr, CALL_ALTER, {1, 0}},
    {SYS_removexattr, CALL_ALTER, {0, 1}},
    {SYS_lremovexattr, CALL_ALTER, {0, 1}, NOFOLLOW},
    {SYS_fremovexattr, CALL_ALTER, {1, 0}},
    {SYS_mkdirat, CALL_CREATE, {1, 2}},
    {SYS_mknodat, CALL_CREATE, {1, 2}},
    {SYS_symlinkat, CALL_CREATE, {2, 3}},
    {SYS_unlinkat, CALL_REMOVE, {1, 2}, .flags = 3},
    {SYS_renameat, CALL_MOVE, {1, 2}, {3, 4}},
    {SYS_renameat2, CALL_MOVE, {1, 2}, {3, 4}, .flags = 5},
    {SYS_linkat, CALL_LINK, {1, 2}, {3, 4}, .flags = 5},
    {SYS_bind, CALL_BIND},
    {SYS_connect, CALL_CONNECT},
    {SYS_getdents64, CALL_LIST},
    {SYS_getcwd, CALL_GETCWD},
    {SYS_openat2},
    {SYS_open_by_handle_at},
    {SYS_io_uring_setup},
    {SYS_chroot},
    {SYS_pivot_root},
    {SYS_mount},
    {SYS_move_mount},
    {SYS_umount2},
    {SYS_setns},
#if defined(__x86_64__)
    {SYS_stat, CALL_READ, {0, 1}},
    {SYS_lstat, CALL_READ, {0, 1}, NOFOLLOW},
    {SYS_access, CALL_READ, {0, 1}},
    {SYS_readlink, CALL_READ_LINK, {0, 1}, NOFOLLOW},
    {SYS_open, CALL_OPEN, {0, 1}, .flags = 2},
    {SYS_creat, CALL_OPEN, {0, 1}, .implied_flags = O_WRONLY | O_CREAT | O_TRUNC},
    {SYS_chmod, CALL_ALTER, {0, 1}},
    {SYS_chown, CALL_ALTER, {0, 1}},
    {SYS_lchown, CALL_ALTER, {0, 1}, NOFOLLOW},
    {SYS_utime, CALL_ALTER, {0, 1}},
    {SYS_utimes, CALL_ALTER, {0, 1}},
    {SYS_futimesat, CALL_ALTER, {1, 2}},
    {SYS_mkdir, CALL_CREATE, {0, 1}},
    {SYS_mknod, CALL_CREATE, {0, 1}},
    {SYS_symlink, CALL_CREATE, {0, 2}},
    {SYS_unlink, CALL_REMOVE, {0, 1}},
    {SYS_rmdir, CALL_REMOVE, {0, 1}, .implied_flags = AT_REMOVEDIR},
    {SYS_rename, CALL_MOVE, {0, 1}, {0, 2}},
    {SYS_link, CALL_LINK, {0, 1}, {0, 2}},
#endif
};

const CallForm *calls_find(long number)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].number == number)
            return &forms[i];
    return NULL;
}

typedef struct SeccompFilter {
    struct sock_filter steps[2 * COUNT_OF(forms) + 16];
    unsigned short count;
} SeccompFilter;

static void load(SeccompFilter *filter, size_t offset)
{
    filter->steps[filter->count++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
}

static void answer(SeccompFilter *filter, uint32_t action)
{
    filter->steps[filter->count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

// Answers with `action` if the outcome of testing the loaded word against `value` is `passes`.
static void answer_if(SeccompFilter *filter, bool passes, uint16_t test, uint32_t value,
                      uint32_t action)
{
    filter->steps[filter->count++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, !passes, passes);
    answer(filter, action);
}

bool calls_install_filter(Error *error)
{
    const uint32_t refuse = SECCOMP_RET_ERRNO | ENOSYS;
    SeccompFilter filter = {0};
    load(&filter, offsetof(struct seccomp_data, arch));
    answer_if(&filter, false, BPF_JEQ, TRACEE_ARCHITECTURE, refuse);
    load(&filter, offsetof(struct seccomp_data, nr));
    answer_if(&filter, true, BPF_JGE, FIRST_UNKNOWN_CALL, refuse);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        answer_if(&filter, true, BPF_JEQ, (uint32_t)forms[i].number,
                  forms[i].kind == CALL_REFUSED ? refuse : SECCOMP_RET_TRACE);
    // Refuse the ioctls of `chattr`, which change a file through a descriptor that is open for
    // reading.
    answer_if(&filter, false, BPF_JEQ, SYS_ioctl, SECCOMP_RET_ALLOW);
    load(&filter, offsetof(struct seccomp_data, args[1]));
    answer_if(&filter, true, BPF_JEQ, FS_IOC_SETFLAGS, SECCOMP_RET_ERRNO | ENOTTY);
    answer_if(&filter, true, BPF_JEQ, FS_IOC_FSSETXATTR, SECCOMP_RET_ERRNO | ENOTTY);
    answer(&filter, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){filter.count, filter.steps}) == 0 ||
           error_set(error, "a trial needs seccomp to keep it from your files: %s",
                     strerror(errno));
}
