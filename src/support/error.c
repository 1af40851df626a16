// Formats the messages of errors. A message that is too long for an Error is cut short.
#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_record(Error *error, ExitCode code, const char *format, ...)
{
    Error made = {.code = code}; // a copy, since an argument may be the old message
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

void error_add_context(Error *error, const char *format, ...)
{
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_record(error, error->code, "%s: %s", context, error->message);
}
