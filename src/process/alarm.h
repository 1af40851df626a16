// The alarm: a socket through which a process that cannot write its status (status.h) still tells
// warplint that it went unanalysed, so that no gate passes it.
//
// It is an abstract socket, which needs no file and so serves another user's process too. Anyone
// can see its name, so a message counts only with the password, which is in the environment.
#pragma once

#include <stdbool.h>

#define ALARM_VARIABLE "WARPLINT_ALARM"

enum { ALARM_WORD = 16, ALARM_BYTES = 1024 };

typedef struct Alarm {
    int socket;
    char key[2 * ALARM_WORD + 1]; // for the variable: the socket's name, then the password
} Alarm;

bool alarm_open(Alarm *alarm); // sets errno if it fails; the caller closes the socket
bool alarm_take(const Alarm *alarm, char text[ALARM_BYTES]); // false if no message is waiting

// Allocates nothing, and needs only libc. With a null key it does nothing.
__attribute__((format(printf, 2, 3))) void alarm_raise(const char *key, const char *format, ...);
