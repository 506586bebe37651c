#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A fixed buffer, so that running out of memory can be reported. Long enough for a build log. */
enum { MESSAGE_BYTES = 8192 };
static _Thread_local char message[MESSAGE_BYTES];

void vcl_status_describe(const char *format, ...) {
    char formatted[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(formatted, sizeof formatted, format, arguments);
    va_end(arguments);
    memcpy(message, formatted, strlen(formatted) + 1);
}

const char *vcl_status_message(void) {
    return message;
}
