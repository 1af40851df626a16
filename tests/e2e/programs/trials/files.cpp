// Changes files in the ways that a C++ program does, and prints what it then finds. With an
// argument, it instead runs that command as on a kernel with no Landlock and no user namespaces.
#include <cerrno>
#include <cstddef>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

static int run_on_old_kernel(char **command)
{
    sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_landlock_create_ruleset, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 1;
    return execvp(*command, command);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_on_old_kernel(argv + 1);
    std::thread([] { std::ofstream("log.txt", std::ios::app) << "from a thread"; }).join();
    std::cout << std::ifstream("log.txt").rdbuf() << '\n';
    int file = syscall(SYS_openat, AT_FDCWD, "state.txt", O_WRONLY | O_TRUNC);
    std::cout << write(file, "raw", 3) << std::ifstream("state.txt").rdbuf() << '\n';
    file = open("../beside.txt", O_RDONLY);
    std::cout << fchown(file, getuid(), getgid()) << futimens(file, nullptr) << '\n';
}
