/* Arrays: a layout over a base, which is the memory that an array and its views have in common.
 *
 * A base points at the node that holds its contents now. Replacing that node overwrites every view
 * at once, while pending work goes on reading the old one. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "graph/node.h"

typedef struct vcl_selection vcl_selection;

struct vcl_base {
    int references;
    vcl_node *node;
    /* For borrowed memory, the node whose storage is that memory. The contents have to be back
     * there before its owner looks. */
    vcl_node *lender;
    bool is_guarded;          /* Borrowed, and for now not ours to write. */
    vcl_selection *selection; /* Dropped at any write. */
    uint64_t writes;          /* Rises at any write, and now and then without one. */
    int64_t next_component;   /* Where a sweep over a short last axis would write next. */
    bool doubts_sweeps;       /* The last that was thought to begin has not gone on. */
    void *first_handle;       /* For the embedding language: its object that is not a view. */
};

typedef struct {
    vcl_base *base; /* NULL for a lone element, kept in `value`. */
    vcl_scalar value;
    vcl_device *pin; /* NULL for "auto". */
    vcl_dtype dtype;
    /* For a Python scalar, which adapts to the other operands: bool, int64, float64 or complex128,
     * by its kind. An integer too large for int64 is held in a `dtype` that has room. */
    vcl_dtype weak_dtype;
    bool is_weak;
    bool is_readonly;
    bool is_scalar;    /* Stands where NumPy gives a scalar. */
    vcl_layout layout; /* Last, so that a lone element need not be given room for axes. */
} vcl_array;

/* Where a boolean view of a base is true. Masks are often used several times running. */
struct vcl_selection {
    vcl_layout mask;
    vcl_array positions;
};

/* Sets all but the value and the layout. */
static inline void vcl_array_begin(vcl_array *array, vcl_dtype dtype, vcl_device *pin) {
    array->base = NULL;
    array->pin = pin;
    array->dtype = array->weak_dtype = dtype;
    array->is_readonly = array->is_scalar = array->is_weak = false;
}

static inline void vcl_array_of_value(vcl_array *array, vcl_dtype dtype, vcl_scalar value) {
    vcl_array_begin(array, dtype, NULL);
    array->value = value;
    array->is_scalar = true;
    array->layout.ndim = 0;
    array->layout.offset = 0;
}

/* Copies the fields; the reference to the base moves with them. */
static inline void vcl_array_move(vcl_array *to, const vcl_array *from) {
    memcpy(to, from, offsetof(vcl_array, layout));
    vcl_layout_copy(&to->layout, &from->layout);
}

/* Another reference to the same elements. Change its layout to make a view. */
static inline void vcl_array_alias(vcl_array *to, const vcl_array *from) {
    vcl_array_move(to, from);
    if (to->base)
        to->base->references++;
}

static inline int64_t vcl_array_size(const vcl_array *array) {
    return vcl_layout_size(&array->layout);
}

/* Gives a begun array a new base, taking over the reference to `node`; NULL is a failure. */
vcl_status vcl_array_own(vcl_array *array, vcl_node *node);
/* Gives a begun array with a dense layout uninitialised contents, allocated nowhere yet. */
vcl_status vcl_array_allocate(vcl_array *array);
/* The same, allocated on the host for the caller to fill through `data`. */
vcl_status vcl_array_allocate_host(vcl_array *array, char **data);

void vcl_base_release(vcl_base *base);
/* Makes `node` the contents of the base, and retains it. */
void vcl_base_replace(vcl_base *base, vcl_node *node);
void vcl_base_set_lender(vcl_base *base, vcl_node *lender);
/* Call when the contents are about to change, or have. */
void vcl_base_note_write(vcl_base *base);
void vcl_base_forget_selection(vcl_base *base);

static inline void vcl_array_release(vcl_array *array) {
    if (array->base)
        vcl_base_release(array->base);
    array->base = NULL;
}

/* A hint that the array is about to be used once and dropped. A pending product or draw is then not
 * stored for its sake; a wrong hint only has it computed again. */
static inline void vcl_array_mark_passing(const vcl_array *array) {
    if (array->base && array->base->references == 1 && array->base->node->recipe)
        array->base->node->recipe->is_passing = true;
}

/* The first element, if the host can read the array at this moment; else NULL. */
static inline const char *vcl_array_readable(const vcl_array *array) {
    if (!array->base)
        return (const char *)&array->value;
    const char *data = vcl_node_readable(array->base->node);
    return data ? data + array->layout.offset * vcl_dtype_size(array->dtype) : NULL;
}

/* The first element, if the host can overwrite the array at this moment with no task. */
static inline char *vcl_array_writable(const vcl_array *array) {
    vcl_base *base = array->base;
    if (!base || array->is_readonly || base->is_guarded || base->selection || base->node->readers)
        return NULL;
    const vcl_storage *storage = base->node->storage;
    if (!storage || storage->has_writer || storage->readers || storage->valid != VCL_ON_HOST)
        return NULL;
    base->writes++;
    return storage->host + array->layout.offset * vcl_dtype_size(array->dtype);
}
