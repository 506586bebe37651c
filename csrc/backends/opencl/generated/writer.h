/* Writes a planned task as one OpenCL C kernel, called `task`.
 *
 * Names in the source, where N is a number:
 *
 *   xN      the coordinate along axis N of the plan; for axis 0, that of the first lane
 *   tN      the item's place in its group, along tiled axis N
 *   left    the elements from x0 to the end of its axis
 *   mN, atN the memory of access N, and the element of it that the first lane names
 *   vN, rN  the value of step N at a point, and for a row
 *   aN      the accumulator of step N; iN is its position, bN the latest block of a sum */
#pragma once

#include "backends/opencl/generated/plan.h"
#include "backends/opencl/render.h"

/* For vcl_cl_source; `plan` is a vcl_cl_plan. */
void vcl_cl_write_kernel(const void *plan, vcl_text *source);

/* The rest is shared among the files that do the writing. */

typedef struct {
    vcl_text *out; /* Unindented. */
    const vcl_cl_plan *plan;
    const vcl_cl_form *form;
    const vcl_task *task;
    bool is_whole; /* The vector at hand is known not to hang over the end of its axis. */
} vcl_cl_writer;

#define PUT(writer, ...) vcl_text_append((writer)->out, __VA_ARGS__)

/* A short string, held by value so that it can be made in an argument list. */
typedef struct {
    char text[96];
} vcl_cl_name;

__attribute__((format(printf, 1, 2))) vcl_cl_name vcl_cl_name_of(const char *format, ...);
#define NAME(...) (vcl_cl_name_of(__VA_ARGS__).text)

/* Where steps are computed: at points, or once for a row. */
typedef struct {
    char letter; /* 'v' or 'r' */
    int width;
} vcl_cl_scope;

static inline vcl_cl_scope vcl_cl_scope_of_points(const vcl_cl_writer *w) {
    return (vcl_cl_scope){'v', w->form->width};
}

static inline vcl_cl_scope vcl_cl_scope_of_rows(const vcl_cl_writer *w) {
    return (vcl_cl_scope){'r', vcl_cl_form_row_width(w->form)};
}

/* write_kernel.c */

/* Declares xN for the axes from `first` up to `end`, taking apart the variable `counter`. */
void vcl_cl_write_coordinates(const vcl_cl_writer *w, const char *counter, int first, int end);
/* Declares xN as the item's first element of the trip that starts at the variable `start`. */
void vcl_cl_write_coordinate(const vcl_cl_writer *w, int axis, const char *start);

/* write_access.c */

/* The distance along axis 0 from the first lane to another. */
int vcl_cl_lane_offset(const vcl_cl_form *form, int lane);
/* The condition that no lane is past the end of axis 0. */
vcl_cl_name vcl_cl_all_lanes_exist(const vcl_cl_form *form);
/* The element of a walk that a lane names. If `clamped`, a lane past the end names that of a lane
 * in the first run. */
vcl_cl_name vcl_cl_element_of(const vcl_cl_writer *w, int walk, int lane, bool clamped);
void vcl_cl_write_start(const vcl_cl_writer *w, vcl_cl_scope scope, int walk);
void vcl_cl_write_get(const vcl_cl_writer *w, int access, const char *element);
void vcl_cl_write_set(const vcl_cl_writer *w, int access, const char *element, const char *value);
/* These work on the marked LOAD, INDEX and STORE steps, whose variables and starts exist. */
void vcl_cl_write_loads(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked);
void vcl_cl_write_stores(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked);
/* Declares `position`, the number of each lane's point in its row or nest. */
void vcl_cl_write_position(const vcl_cl_writer *w);

/* write_steps.c */

/* Declares and computes the marked steps, but for folds and stores. */
void vcl_cl_write_values(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked);
/* Makes the marked STORE and SCATTER steps. */
void vcl_cl_write_effects(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked);

/* write_draws.c */

/* Declares what the UNIFORM steps keep from one point to the next. */
void vcl_cl_write_cursors(const vcl_cl_writer *w);
/* Declares and computes one, whose start exists. */
void vcl_cl_write_draw(const vcl_cl_writer *w, vcl_cl_scope scope, int number);

/* write_fold.c: `step` is a REDUCE or a SCAN. */

vcl_cl_name vcl_cl_identity_of(const vcl_cl_writer *w, int step, int width);
/* `result = combine(earlier, later);`, for a step that gives no position. */
void vcl_cl_write_combine(const vcl_cl_writer *w, int step, int width, const char *result,
                          const char *earlier, const char *later);
bool vcl_cl_fold_is_blocked(const vcl_cl_writer *w, int step);
/* Declares an empty accumulator. */
void vcl_cl_write_accumulator(const vcl_cl_writer *w, int step, int width);
/* Adds a value to the accumulator, or to its block. `position` is used only if the step needs it.
 */
void vcl_cl_write_accumulate(const vcl_cl_writer *w, int step, int width, const char *value,
                             const char *position);
/* Moves a sum's block into its total. Nothing, for other steps. */
void vcl_cl_write_flush(const vcl_cl_writer *w, int step, int width);
/* Folds the accumulator's lanes as far as a row has them, into rowN and placeN. */
void vcl_cl_write_fold_lanes(const vcl_cl_writer *w, int step, int width);
/* Folds rowN and placeN over the items that share the row, and gives all of them the result. */
void vcl_cl_write_fold_group(const vcl_cl_writer *w, int step);

/* write_rows.c and write_scan.c */

void vcl_cl_write_rows(const vcl_cl_writer *w);
/* Leaves in rowN what the pass folds a row to; in a scan, the parts before this one. */
void vcl_cl_write_folding_pass(const vcl_cl_writer *w, int pass);
/* The place in scratch space of what one part of a row folds to. */
vcl_cl_name vcl_cl_partial_of(const vcl_cl_writer *w, int step, bool is_position, const char *part);
void vcl_cl_write_scan(const vcl_cl_writer *w);

/* The distance between neighbours along the reduced axis, in local memory. */
static inline int vcl_cl_row_pitch(const vcl_cl_form *form) {
    return form->reduced == form->fast ? 1 : form->threads[form->fast];
}
