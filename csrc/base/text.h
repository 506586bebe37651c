/* A growing string. Start from {0}, append freely, and check once at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct {
    char *data; /* Terminated; NULL until something is appended. */
    size_t length, capacity;
    bool failed; /* An append ran out of memory, and later ones did nothing. */
} vcl_text;

__attribute__((format(printf, 2, 3))) void vcl_text_append(vcl_text *text, const char *format, ...);
vcl_status vcl_text_status(const vcl_text *text);
void vcl_text_free(vcl_text *text);
