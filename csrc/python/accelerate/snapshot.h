/* A private copy of borrowed memory, of which only the elements that change are written back. The
 * others may be another thread's, or another process's, to write meanwhile. */
#pragma once

#include "graph/array.h"

/* Both are NULL if none has been taken. */
typedef struct {
    vcl_base *original, *copy;
} vclpy_snapshot;

/* `lender` is evaluated, and on the host. The lock is not released. */
vcl_status vclpy_snapshot_take(vclpy_snapshot *snapshot, const vcl_node *lender);
vcl_status vclpy_snapshot_write_back(const vclpy_snapshot *snapshot, char *memory);
void vclpy_snapshot_release(vclpy_snapshot *snapshot);
