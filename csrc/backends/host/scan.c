/* Scans the rows of a tile, and carries their running totals to the next. */
#include <stdatomic.h>
#include <string.h>

#include "backends/host/copy.h"
#include "backends/host/frame.h"
#include "base/threads.h"

typedef struct {
    vcl_lines in;
    vcl_plane out;
    bool across;
    int size;
    int64_t rows;
    vcl_reduction reduction;
    vcl_dtype dtype;
    vcl_loop combine;
} scanned_tile;

/* `carry` is NULL, or holds what each row has come to before this tile. */
static void scan_rows(const scanned_tile *t, const char *carry) {
    if (t->across) {
        vcl_loops->scan_across[t->reduction][t->dtype](t->out, &t->in, carry);
        return;
    }
    for (int64_t line = 0; line < t->in.count; line++) {
        const char *in = t->in.start + line * t->in.pitch;
        char *out = t->out.start + line * t->out.pitch;
        if (carry)
            vcl_loop_call2(t->combine, out, carry, in, 0, t->in.width);
        else
            memmove(out, in, (size_t)(t->in.width * t->size));
        carry = out;
    }
}

static void copy_totals(const scanned_tile *t, char *totals) {
    vcl_plane last = {t->out.start + (t->in.count - 1) * t->out.pitch, 0, t->size};
    if (t->across)
        last = (vcl_plane){t->out.start + (t->in.width - 1) * t->size, 0, t->out.pitch};
    vcl_host_copy_plane((vcl_plane){totals, 0, t->size}, last, 1, t->rows, t->size);
}

static void offset_rows(const scanned_tile *t, const char *before) {
    for (int64_t line = 0; line < t->in.count; line++) {
        char *out = t->out.start + line * t->out.pitch;
        vcl_loop_call2(t->combine, out, t->across ? before + line * t->size : before, out,
                       t->across, t->in.width);
    }
}

/* Only the exchange of totals waits for the tile before, so threads can work along one row at once
 * and memory is still read once. A lone thread does the same arithmetic, for the same bits. */
static void scan_in_relay(const vcl_frame *frame, const scanned_tile *t, char *carry, char *before,
                          bool is_first) {
    scan_rows(t, NULL);
    if (frame->relay) {
        vcl_threads_await(&frame->relay->turn, frame->tile);
        carry = frame->relay->carry;
    }
    if (!is_first)
        memcpy(before, carry, (size_t)(t->rows * t->size));
    copy_totals(t, carry);
    if (!is_first)
        vcl_loop_call2(t->combine, carry, before, carry, 0, t->rows);
    if (frame->relay)
        atomic_store_explicit(&frame->relay->turn, frame->tile + 1, memory_order_release);
    if (!is_first)
        offset_rows(t, before);
}

void vcl_frame_scan(vcl_frame *frame, const vcl_instruction *scan) {
    const vcl_value *out = vcl_frame_value(frame, scan->out);
    bool across = frame->program->tiling.folded == VCL_VARIES_ACROSS;
    scanned_tile t = {
        .in = vcl_frame_lines(frame, scan->args[0]),
        .out = vcl_frame_plane(frame, scan->out),
        .across = across,
        .size = out->size,
        .rows = across ? frame->lines : frame->width,
        .reduction = scan->reduction,
        .dtype = out->dtype,
        .combine = vcl_loops->op[vcl_reductions[scan->reduction].combine][out->dtype],
    };
    if (scan->args[1] == VCL_NO_VALUE) {
        scan_rows(&t, NULL);
        return;
    }
    char *carry = frame->at[scan->args[1]];
    bool is_first = vcl_frame_position(frame) == 0;
    if (frame->program->relays) {
        scan_in_relay(frame, &t, carry, frame->at[scan->args[2]], is_first);
    } else {
        scan_rows(&t, is_first ? NULL : carry);
        copy_totals(&t, carry);
    }
}
