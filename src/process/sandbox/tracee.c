// Reads and changes a traced thread's system call, on x86-64 and AArch64.
#include "process/sandbox/tracee.h"

#include "support/bits.h"
#include "support/text.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct user_regs_struct Registers;

#if defined(__x86_64__)
enum { CALL_INSTRUCTION_BYTES = 2 };
#define NUMBER orig_rax
#define RESULT rax
#define NEXT_INSTRUCTION rip
#define STACK rsp
#define ARGUMENTS(r)                                             \
    {                                                            \
        &(r).rdi, &(r).rsi, &(r).rdx, &(r).r10, &(r).r8, &(r).r9 \
    }
#else
enum { CALL_INSTRUCTION_BYTES = 4 };
#define NUMBER regs[8]
#define RESULT regs[0]
#define NEXT_INSTRUCTION pc
#define STACK sp
#define ARGUMENTS(r)                                                                   \
    {                                                                                  \
        (r).regs, (r).regs + 1, (r).regs + 2, (r).regs + 3, (r).regs + 4, (r).regs + 5 \
    }
#endif

static bool get_registers(const Tracee *tracee, Registers *registers)
{
    return !ptrace(PTRACE_GETREGSET, tracee->id, NT_PRSTATUS,
                   &(struct iovec){registers, sizeof *registers});
}

static void set_registers(const Tracee *tracee, Registers registers)
{
    ptrace(PTRACE_SETREGSET, tracee->id, NT_PRSTATUS,
           &(struct iovec){&registers, sizeof registers});
}

static void set_call(const Tracee *tracee, Registers registers, long number)
{
#if defined(__x86_64__)
    registers.NUMBER = (uint64_t)number;
#else
    ptrace(PTRACE_SETREGSET, tracee->id, NT_ARM_SYSTEM_CALL,
           &(struct iovec){&(int){(int)number}, sizeof(int)});
#endif
    set_registers(tracee, registers);
}

bool tracee_enter(Tracee *tracee)
{
    if (!get_registers(tracee, &tracee->entry))
        return false;
    unsigned long long *arguments[] = ARGUMENTS(tracee->entry);
    tracee->call.number = (int)tracee->entry.NUMBER;
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        tracee->call.arguments[i] = *arguments[i];
    return true;
}

void tracee_skip(const Tracee *tracee, long result)
{
    Registers registers = tracee->entry;
    registers.RESULT = (uint64_t)result;
    set_call(tracee, registers, -1);
}

void tracee_substitute(const Tracee *tracee, const SystemCall *call)
{
    Registers registers = tracee->entry;
    unsigned long long *arguments[] = ARGUMENTS(registers);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        *arguments[i] = call->arguments[i];
    set_call(tracee, registers, call->number);
}

long tracee_result(const Tracee *tracee)
{
    Registers registers;
    return get_registers(tracee, &registers) ? (long)registers.RESULT : -1;
}

void tracee_return(const Tracee *tracee, long result)
{
    Registers registers = tracee->entry;
    registers.RESULT = (uint64_t)result;
    set_registers(tracee, registers);
}

void tracee_repeat(const Tracee *tracee)
{
    Registers registers = tracee->entry;
    registers.NEXT_INSTRUCTION -= CALL_INSTRUCTION_BYTES;
#if defined(__x86_64__)
    registers.rax = registers.NUMBER;
#endif
    set_registers(tracee, registers);
}

// Reads or writes the tracee's memory, and yields how many bytes were moved. It goes through /proc,
// since some containers forbid process_vm_readv.
static size_t transfer(const Tracee *tracee, int direction, uint64_t address, void *bytes,
                       size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", (int)tracee->id);
    int memory = open(path, direction | O_CLOEXEC);
    if (memory < 0)
        return 0;
    ssize_t moved = direction == O_RDONLY ? pread(memory, bytes, size, (off_t)address)
                                          : pwrite(memory, bytes, size, (off_t)address);
    close(memory);
    return (size_t)MAX(moved, 0);
}

bool tracee_read(const Tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    return transfer(tracee, O_RDONLY, address, bytes, size) == size;
}

bool tracee_write(const Tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
    return transfer(tracee, O_WRONLY, address, (void *)bytes, size) == size;
}

const char *tracee_read_path(const Tracee *tracee, Arena *arena, uint64_t address)
{
    char path[PATH_MAX];
    size_t size = transfer(tracee, O_RDONLY, address, path, sizeof path);
    return size && memchr(path, 0, size) ? arena_string(arena, path) : NULL;
}

static uint64_t word_at(const Tracee *tracee, uint64_t address)
{
    return (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->id, address, NULL);
}

// A new program's stack holds argc, the arguments, a null, the environment, a null, and then the
// auxiliary vector's pairs.
void tracee_rename(const Tracee *tracee, const char *known)
{
    enum { WORD = sizeof(uint64_t), MOST_BEFORE_SCRIPT = 10 }; // interpreters and their options
    const uint64_t unreadable = UINT64_MAX;
    Registers registers;
    if (!get_registers(tracee, &registers))
        return;
    uint64_t count = word_at(tracee, registers.STACK), arguments = registers.STACK + WORD;
    uint64_t at = arguments + (count + 1) * WORD, word;
    for (; (word = word_at(tracee, at)) && word != unreadable; at += WORD)
        ;
    for (at += WORD; (word = word_at(tracee, at)) != AT_EXECFN; at += 2 * (uint64_t)WORD)
        if (word == AT_NULL || word == unreadable)
            return;

    Arena scratch = {0};
    uint64_t file = word_at(tracee, at + WORD);
    const char *actual = tracee_read_path(tracee, &scratch, file);
    size_t size = actual ? strlen(actual) : 0;
    if (size >= strlen(known)) {
        char *padded = strncpy(ARENA_ARRAY(&scratch, char, size + 1), known, size + 1);
        tracee_write(tracee, file, padded, size);
        for (uint64_t i = 1; i < MIN(count, MOST_BEFORE_SCRIPT + 1); i++) {
            uint64_t argument = word_at(tracee, arguments + i * WORD);
            if (text_equal(tracee_read_path(tracee, &scratch, argument), actual))
                tracee_write(tracee, argument, padded, size);
        }
    }
    arena_free(&scratch);
}
