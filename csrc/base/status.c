#include "base/status.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 8192 }; /* Enough for a build log. */

/* Not a thread-local variable: a loaded library's are allocated when a thread first uses them, and
 * the C library aborts if there is no memory then, which is just when a message is wanted. */
static pthread_key_t key;
static bool has_key;

__attribute__((constructor)) static void create_key(void) {
    has_key = pthread_key_create(&key, free) == 0;
}

static char *own_buffer(void) {
    return has_key ? pthread_getspecific(key) : NULL;
}

static char *create_buffer(void) {
    char *buffer = has_key ? malloc(MESSAGE_BYTES) : NULL;
    if (buffer && pthread_setspecific(key, buffer) == 0)
        return buffer;
    free(buffer);
    return NULL;
}

void vcl_status_describe(const char *format, ...) {
    char formatted[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(formatted, sizeof formatted, format, arguments);
    va_end(arguments);
    char *message = own_buffer() ? own_buffer() : create_buffer();
    if (message)
        memcpy(message, formatted, strlen(formatted) + 1);
}

const char *vcl_status_message(void) {
    const char *message = own_buffer();
    return message ? message : "out of memory";
}
