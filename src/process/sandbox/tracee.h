// The registers and memory of a *tracee*: a thread of the program that ptrace has stopped in a
// system call. This is the only part of the sandbox that depends on the processor.
#pragma once

#include "support/arena.h"

#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#if defined(__x86_64__)
#define TRACEE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define TRACEE_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "the sandbox knows the system calls of x86-64 and AArch64"
#endif

typedef struct SystemCall {
    long number;
    uint64_t arguments[6];
} SystemCall;

typedef struct Tracee {
    pid_t id;
    struct user_regs_struct entry; // as the call began
    SystemCall call;               // as the program made it
} Tracee;

// For when a call begins. tracee_enter reads the call, and fails if the thread has been killed.
bool tracee_enter(Tracee *tracee);
void tracee_skip(const Tracee *tracee, long result);
void tracee_substitute(const Tracee *tracee, const SystemCall *call);

// For when a call ends. The last two also give the thread back the arguments that it passed.
long tracee_result(const Tracee *tracee);
void tracee_return(const Tracee *tracee, long result);
void tracee_repeat(const Tracee *tracee);

// For when a new program begins: writes `known` over the path that it was run by, which must be no
// shorter, in AT_EXECFN and among the arguments of a script's interpreter.
void tracee_rename(const Tracee *tracee, const char *known);

bool tracee_read(const Tracee *tracee, uint64_t address, void *bytes, size_t size);
bool tracee_write(const Tracee *tracee, uint64_t address, const void *bytes, size_t size);
// Null if it cannot be read, or is longer than a path may be.
const char *tracee_read_path(const Tracee *tracee, Arena *arena, uint64_t address);
