#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

static bool reserve(vcl_text *text, size_t extra) {
    size_t needed = text->length + extra + 1;
    if (needed <= text->capacity)
        return true;
    char *grown = vcl_alloc_resize(text->data, 2 * needed);
    if (!grown)
        return false;
    text->data = grown;
    text->capacity = 2 * needed;
    return true;
}

void vcl_text_append(vcl_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->failed || length < 0 || !reserve(text, (size_t)length)) {
        text->failed = true;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

vcl_status vcl_text_status(const vcl_text *text) {
    return text->failed ? vcl_fail(VCL_MEMORY_ERROR, "out of memory while writing text") : VCL_OK;
}

void vcl_text_free(vcl_text *text) {
    free(text->data);
    *text = (vcl_text){0};
}
