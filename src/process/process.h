// The process that this code runs in: its clock, its cores, and the ways in which it can end.
// child.h runs other processes.
#pragma once

#include <stddef.h>

size_t process_core_count(void); // the cores this process may use
double process_clock(void);      // seconds since some fixed moment

// Gives signals a handler, unless whoever started us had them ignored.
void process_catch(const int *numbers, size_t count, void (*handler)(int));
_Noreturn void process_die_of(int number); // even if this thread has that signal blocked
// Ends this process as a child ended: with its exit status, or by its signal.
_Noreturn void process_end_as(int wait_status);
