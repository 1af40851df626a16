// Sends and receives alarms, one datagram each. The follower (preload.h) links this file too, so it
// uses only libc.
#include "process/alarm.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct AlarmMessage {
    char password[ALARM_WORD], text[ALARM_BYTES];
} AlarmMessage;

static int open_socket(const char *key, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    memcpy(address->sun_path + 1, key, ALARM_WORD);
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool alarm_open(Alarm *alarm)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) < 0)
        return false;
    snprintf(alarm->key, sizeof alarm->key, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    struct sockaddr_un address;
    alarm->socket = open_socket(alarm->key, &address);
    if (alarm->socket < 0)
        return false;
    if (bind(alarm->socket, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    close(alarm->socket);
    return false;
}

bool alarm_take(const Alarm *alarm, char text[ALARM_BYTES])
{
    AlarmMessage message;
    for (ssize_t size; (size = recv(alarm->socket, &message, sizeof message, 0)) >= 0;)
        if (size == sizeof message &&
            !memcmp(message.password, alarm->key + ALARM_WORD, ALARM_WORD))
            return snprintf(text, ALARM_BYTES, "%.*s", ALARM_BYTES - 1, message.text) >= 0;
    return false;
}

// A message that finds the socket full is dropped: the earlier ones have already failed the gate.
void alarm_raise(const char *key, const char *format, ...)
{
    struct sockaddr_un address;
    int sender = key && strlen(key) == (size_t)2 * ALARM_WORD ? open_socket(key, &address) : -1;
    if (sender < 0)
        return;
    AlarmMessage message = {0};
    memcpy(message.password, key + ALARM_WORD, ALARM_WORD);
    va_list values;
    va_start(values, format);
    vsnprintf(message.text, sizeof message.text, format, values);
    va_end(values);
    sendto(sender, &message, sizeof message, 0, (struct sockaddr *)&address, sizeof address);
    close(sender);
}
