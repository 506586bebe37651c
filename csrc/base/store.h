/* Files that outlive the process, in the cache of folders.h.
 *
 * A file is written whole or not at all, and is one line,
 *
 *     pyvcl <format> <bytes of key> <bytes of value> <checksum>
 *
 * followed by the key and the value. The checksum is their FNV-1a, in hexadecimal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Each is a folder. */
#define VCL_STORE_KERNELS "kernels"
#define VCL_STORE_TUNING "tuning"

/* The value, terminated, for free(). NULL if it is missing, damaged or untrusted. */
void *vcl_store_read(const char *shelf, const char *key, size_t *bytes);
vcl_status vcl_store_write(const char *shelf, const char *key, const void *value, size_t bytes);
/* Deletes the files used least recently until the shelf holds at most `limit` bytes. */
void vcl_store_trim(const char *shelf, int64_t limit);
