/* One thread's state while it runs a program: which tile it is on, and where each value lies. */
#pragma once

#include "backends/host/program.h"

typedef struct {
    const vcl_program *program;
    int thread;     /* 0 for the one that was given the task. */
    char **at;      /* Where each value starts. */
    char *partials; /* Scratch space after the registers. */

    const char *earlier; /* The partial of some earlier tiles of these rows, or NULL. */
    bool resumes;        /* A scan goes on from its carry. */

    int64_t tile;
    int64_t lines, width;              /* Of this tile. */
    int64_t starts[VCL_MAX_DIMS];      /* Its first coordinate on each axis. */
    int64_t origins[VCL_MAX_ACCESSES]; /* The element that each access names at its first point. */
} vcl_frame;

/* `at` has room for the program's values, and `scratch` for its registers and any partials. */
void vcl_frame_open(vcl_frame *frame, const vcl_program *program, char **at, char *scratch);
/* Moves to a tile. Moving to the next one is quickest. */
void vcl_frame_seek(vcl_frame *frame, int64_t tile);
/* The place of this tile's first point in its row, for a tiling that keeps rows in order. */
int64_t vcl_frame_position(const vcl_frame *frame);

void vcl_frame_run_body(vcl_frame *frame);
void vcl_frame_run_epilogue(vcl_frame *frame);

/* Asks for the share of the next tile that goes with one instruction of the body. */
void vcl_frame_prefetch(const vcl_frame *frame, int share);

/* The instructions that have files of their own. */
void vcl_frame_sparse(const vcl_frame *frame, const vcl_instruction *product);
/* Over a box, with the strides of its positions and of its result. */
void vcl_frame_draw(const vcl_frame *frame, const vcl_instruction *draw, int ndim,
                    const int64_t *shape, const int64_t *strides, const int64_t *out_strides);
void vcl_frame_fold(vcl_frame *frame, const vcl_instruction *fold);
void vcl_frame_scan(vcl_frame *frame, const vcl_instruction *scan);
/* For a relay, once some tiles have been scanned as if they began their rows. Exchanges their
 * totals for `carry`, which holds those of all the tiles before them, if there are any. */
void vcl_frame_exchange_carry(vcl_frame *frame, char *carry, bool has_earlier);
/* Then makes the scan of the current tile include those earlier tiles. */
void vcl_frame_offset_scan(vcl_frame *frame);
/* Whether the tile just folded makes the rest of its row irrelevant, as a true does for `any`. */
bool vcl_frame_is_decided(const vcl_frame *frame);
/* Folds the partial of some tiles into that of the tiles just before them, and spoils it. */
void vcl_frame_merge(const vcl_frame *frame, char *earlier, char *later);

static inline const vcl_value *vcl_frame_value(const vcl_frame *frame, int value) {
    return &frame->program->values[value];
}

static inline vcl_plane vcl_frame_plane(const vcl_frame *frame, int value) {
    const vcl_value *described = vcl_frame_value(frame, value);
    return (vcl_plane){frame->at[value], described->pitch, described->step};
}

/* The part of this tile that a value has elements for. */
static inline vcl_lines vcl_frame_lines(const vcl_frame *frame, int value) {
    const vcl_value *described = vcl_frame_value(frame, value);
    return (vcl_lines){frame->at[value], described->pitch,
                       described->spread & VCL_VARIES_DOWN ? frame->lines : 1,
                       described->spread & VCL_VARIES_ACROSS ? frame->width : 1};
}

static inline int64_t vcl_frame_count(const vcl_frame *frame, int value) {
    vcl_lines lines = vcl_frame_lines(frame, value);
    return lines.count * lines.width;
}

/* The calls that a loop or a chain takes, and the points in each. */
static inline vcl_lines vcl_frame_calls(const vcl_frame *frame, const vcl_instruction *loop) {
    vcl_lines lines = vcl_frame_lines(frame, loop->out);
    /* Lines that the edge of the nest has cut short no longer follow each other. */
    if (loop->flat && lines.pitch == lines.width * vcl_frame_value(frame, loop->out)->size)
        return (vcl_lines){.count = 1, .width = lines.count * lines.width};
    return lines;
}

static inline void vcl_loop_call2(vcl_loop loop, void *out, const void *a, const void *b,
                                  unsigned uniform, int64_t count) {
    loop(out, (const void *[]){a, b}, uniform, count);
}
