/* Scans the rows of a tile, and carries their running totals to the next. */
#include <string.h>

#include "backends/host/copy.h"
#include "backends/host/frame.h"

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

static scanned_tile describe(const vcl_frame *frame, const vcl_instruction *scan) {
    const vcl_value *out = vcl_frame_value(frame, scan->out);
    bool across = frame->program->tiling.folded == VCL_VARIES_ACROSS;
    return (scanned_tile){
        .in = vcl_frame_lines(frame, scan->args[0]),
        .out = vcl_frame_plane(frame, scan->out),
        .across = across,
        .size = out->size,
        .rows = across ? frame->lines : frame->width,
        .reduction = scan->reduction,
        .dtype = out->dtype,
        .combine = vcl_loops->op[vcl_reductions[scan->reduction].combine][out->dtype],
    };
}

void vcl_frame_scan(vcl_frame *frame, const vcl_instruction *scan) {
    scanned_tile t = describe(frame, scan);
    char *carry = scan->args[1] == VCL_NO_VALUE ? NULL : frame->at[scan->args[1]];
    scan_rows(&t, frame->resumes ? carry : NULL);
    if (carry)
        copy_totals(&t, carry);
}

void vcl_frame_exchange_carry(vcl_frame *frame, char *carry, bool has_earlier) {
    const vcl_instruction *scan = vcl_program_relayed_scan(frame->program);
    scanned_tile t = describe(frame, scan);
    char *totals = frame->at[scan->args[1]], *earlier = frame->at[scan->args[2]];
    if (has_earlier) {
        memcpy(earlier, carry, (size_t)(t.rows * t.size));
        vcl_loop_call2(t.combine, carry, earlier, totals, 0, t.rows);
    } else {
        memcpy(carry, totals, (size_t)(t.rows * t.size));
    }
}

void vcl_frame_offset_scan(vcl_frame *frame) {
    const vcl_instruction *scan = vcl_program_relayed_scan(frame->program);
    scanned_tile t = describe(frame, scan);
    const char *earlier = frame->at[scan->args[2]];
    for (int64_t line = 0; line < t.in.count; line++) {
        char *out = t.out.start + line * t.out.pitch;
        vcl_loop_call2(t.combine, out, t.across ? earlier + line * t.size : earlier, out, t.across,
                       t.in.width);
    }
}
