/* The ways in which a pending node is made from its operands. */
#pragma once

#include <stdbool.h>

typedef enum {
    VCL_RECIPE_COPY,    /* Operand 0, cast. */
    VCL_RECIPE_MAP,     /* The vcl_op `op` of the operands. */
    VCL_RECIPE_IOTA,    /* Each element's own position. */
    VCL_RECIPE_CONCAT,  /* Along `axis`, each operand from its `start` to the next one's. */
    VCL_RECIPE_GATHER,  /* The element of operand 0 that lies operand 1 past the one it names. */
    VCL_RECIPE_SEARCH,  /* The place of operand 1 among operand 2 sorted elements of operand 0. */
    VCL_RECIPE_SPARSE,  /* The three tables of a VCL_STEP_SPARSE, and then its arguments. */
    VCL_RECIPE_UNIFORM, /* A VCL_STEP_UNIFORM's table and arguments; then any factor and term. */
    VCL_RECIPE_REDUCE,  /* The vcl_reduction `op` of operand 0 over the axes in `reduced`. */
    VCL_RECIPE_SCAN,    /* Its running form, along `axis`. */
    VCL_RECIPE_CALL,    /* The vcl_kind `called`, with the option `op`. */
    VCL_RECIPE_SCATTER, /* Only for writes: operand 0 goes operand 1 past its destination. */
} vcl_recipe_kind;

/* Whether its task runs over its own domain, so that it cannot be fused into a reader's. */
static inline bool vcl_recipe_leads(vcl_recipe_kind kind) {
    return kind == VCL_RECIPE_SCAN || kind == VCL_RECIPE_CALL || kind == VCL_RECIPE_SCATTER;
}
