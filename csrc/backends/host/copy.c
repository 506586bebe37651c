#include "backends/host/copy.h"

#include <string.h>

#include "base/numeric.h"

enum {
    CACHE_LINE = 64,
    SHORT_LINE = 8, /* Too few elements to pay for starting a loop. */
    /* From here libc may stream. Below, its `rep movsb` can be far slower than a loop on AMD. */
    MEMCPY_BYTES = 1 << 20,
    STRIP = 8,  /* No more streams than the ways of an L1 cache. */
    BAND = 256, /* Lines whose ends stay in the cache from one strip to the next. */
};

static vcl_plane flipped(vcl_plane plane) {
    return (vcl_plane){plane.start, plane.step, plane.pitch};
}

static vcl_plane moved(vcl_plane plane, int64_t line, int64_t column) {
    plane.start += line * plane.pitch + column * plane.step;
    return plane;
}

/* Transposes what it can in whole squares, and copies the two edges that are left. */
static void transpose_strip(vcl_plane to, vcl_plane from, int64_t lines, int64_t width, int size) {
    int class = vcl_width_index(size);
    int64_t done_lines = 0, done_width = 0;
    if (vcl_loops->transpose[class] && from.pitch == size && to.step == size) {
        done_lines = lines & -(VCL_TRANSPOSE_BYTES >> class);
        done_width = width & -(VCL_TRANSPOSE_BYTES >> class);
        vcl_loops->transpose[class](&to, &from, done_lines, done_width);
    }
    if (done_lines > 0 && done_width < width) {
        vcl_plane target = flipped(moved(to, 0, done_width));
        vcl_plane source = flipped(moved(from, 0, done_width));
        vcl_loops->copy[class](&target, &source, width - done_width, done_lines);
    }
    if (done_lines < lines) {
        vcl_plane target = moved(to, done_lines, 0), source = moved(from, done_lines, 0);
        vcl_loops->copy[class](&target, &source, lines - done_lines, width);
    }
}

/* The source runs down the lines. Reading it across would touch a cache line for each element, and
 * at a step of a power of two those evict each other before their other elements are wanted. */
static void transpose(vcl_plane to, vcl_plane from, int64_t lines, int64_t width, int size) {
    int64_t strip = vcl_max(STRIP, VCL_TRANSPOSE_BYTES / size);
    for (int64_t line = 0; line < lines; line += BAND)
        for (int64_t column = 0; column < width; column += strip)
            transpose_strip(moved(to, line, column), moved(from, line, column),
                            vcl_min(BAND, lines - line), vcl_min(strip, width - column), size);
}

static void copy_lines(vcl_plane to, vcl_plane from, int64_t lines, int64_t width, int size) {
    if (to.step == size && from.step == size && width * size >= MEMCPY_BYTES) {
        for (int64_t line = 0; line < lines; line++)
            memmove(to.start + line * to.pitch, from.start + line * from.pitch,
                    (size_t)(width * size));
    } else if (lines >= STRIP && from.pitch && vcl_abs(from.pitch) < vcl_abs(from.step) &&
               vcl_abs(from.step) >= CACHE_LINE) {
        transpose(to, from, lines, width, size);
    } else {
        vcl_loops->copy[vcl_width_index(size)](&to, &from, lines, width);
    }
}

void vcl_host_copy_plane(vcl_plane to, vcl_plane from, int64_t lines, int64_t width, int size) {
    if (to.pitch == width * to.step && from.pitch == width * from.step) {
        copy_lines(to, from, 1, lines * width, size);
        return;
    }
    bool writes_down = lines >= SHORT_LINE && vcl_abs(to.pitch) < vcl_abs(to.step);
    if (!writes_down && (width >= SHORT_LINE || lines <= width)) {
        copy_lines(to, from, lines, width, size);
        return;
    }
    /* Short lines are copied column by column, a band at a time to stay in the cache. */
    int64_t band = writes_down && width >= SHORT_LINE ? lines : 4 * BAND;
    for (int64_t line = 0; line < lines; line += band)
        copy_lines(flipped(moved(to, line, 0)), flipped(moved(from, line, 0)), width,
                   vcl_min(band, lines - line), size);
}

typedef struct {
    int64_t length, to, from; /* The strides count bytes. */
} copy_axis;

/* Lists the axes that move, from the smallest stride in the target up, and merges neighbours that
 * walk both sides as one. Returns their number. */
static int arrange_axes(copy_axis *axes, const int64_t *to_strides, const int64_t *from_strides,
                        const int64_t *shape, int ndim, int size) {
    int count = 0, merged = 0;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        if (shape[axis] == 1)
            continue;
        copy_axis next = {shape[axis], to_strides[axis] * size, from_strides[axis] * size};
        int place = count++;
        for (; place > 0 && vcl_abs(axes[place - 1].to) > vcl_abs(next.to); place--)
            axes[place] = axes[place - 1];
        axes[place] = next;
    }
    for (int i = 1; i < count; i++) {
        copy_axis *last = &axes[merged];
        if (axes[i].to == last->length * last->to && axes[i].from == last->length * last->from)
            last->length *= axes[i].length;
        else
            axes[++merged] = axes[i];
    }
    return count ? merged + 1 : 0;
}

/* The first two axes are copied as a plane. The second should be the one along which the source is
 * densest, or the longest if the plane would be tiny. */
static void choose_second_axis(copy_axis *axes, int count) {
    bool tiny = axes[0].length * axes[1].length < SHORT_LINE * SHORT_LINE;
    for (int i = 2; i < count; i++) {
        int64_t densest = vcl_min(vcl_abs(axes[0].from), vcl_abs(axes[1].from));
        if (tiny ? axes[i].length > axes[1].length
                 : axes[i].from && vcl_abs(axes[i].from) < densest) {
            copy_axis second = axes[i];
            axes[i] = axes[1];
            axes[1] = second;
        }
    }
}

static void copy_box(char *to, char *from, const copy_axis *axes, int count, int size) {
    if (count <= 2) {
        vcl_host_copy_plane((vcl_plane){to, axes[1].to, axes[0].to},
                            (vcl_plane){from, axes[1].from, axes[0].from}, axes[1].length,
                            axes[0].length, size);
        return;
    }
    const copy_axis *outer = &axes[count - 1];
    for (int64_t i = 0; i < outer->length; i++)
        copy_box(to + i * outer->to, from + i * outer->from, axes, count - 1, size);
}

void vcl_host_copy(void *to, const int64_t *to_strides, const void *from,
                   const int64_t *from_strides, const int64_t *shape, int ndim, int item_size) {
    for (int axis = 0; axis < ndim; axis++)
        if (shape[axis] == 0)
            return;
    copy_axis axes[VCL_MAX_DIMS];
    int count = arrange_axes(axes, to_strides, from_strides, shape, ndim, item_size);
    for (; count < 2; count++)
        axes[count] = (copy_axis){1, 0, 0};
    choose_second_axis(axes, count);
    copy_box(to, (char *)from, axes, count, item_size);
}
