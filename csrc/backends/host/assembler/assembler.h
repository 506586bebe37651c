/* Turns a chain of simple elementwise operations into one loop of AVX2 machine code.
 *
 * The interpreter stores every intermediate value, and an addition takes less time than its store.
 * A chain keeps them in vector registers, and lets cheap operations run while the divider is busy.
 * Each operation still rounds by itself, so the bits are the interpreter's. */
#pragma once

#include "ir/ops.h"

enum {
    VCL_MAX_LINKS = 96,
    VCL_MAX_CHAIN_OPERANDS = 64,
    /* The results that may be waiting for a later link. The other registers are for temporaries. */
    VCL_MAX_LIVE_LINKS = 10,

    VCL_LINK_CAST = VCL_OP_COUNT, /* Stands for a vcl_op. */
    VCL_FIRST_LINK = VCL_MAX_CHAIN_OPERANDS,
    VCL_NO_OPERAND = UINT8_MAX,
};

/* Without padding, and with unused fields zero, so that chains compare and hash as bytes. */
typedef struct {
    uint8_t op;
    uint8_t from, to; /* The dtypes of the last argument and of the result. */
    uint8_t arity;
    uint8_t args[3]; /* An operand, or VCL_FIRST_LINK plus an earlier link. */
    uint8_t target;  /* The operand that gets the result, or VCL_NO_OPERAND. */
} vcl_link;

typedef struct {
    uint64_t uniform; /* A bit for each operand that is one element rather than a dense run. */
    int32_t size;     /* Of every element but bools, and the narrower side of a cast. */
    int32_t count;
    vcl_link links[VCL_MAX_LINKS];
} vcl_chain;

/* Runs the links in order at each of `count` places. */
typedef void (*vcl_chain_loop)(char *const *operands, int64_t count);

/* `uniform` has a bit for each argument that is one element. */
bool vcl_assembler_supports(const vcl_link *link, unsigned uniform);

/* A chain's loop, which must be called only on a CPU that has AVX2. */
typedef struct {
    _Atomic vcl_chain_loop loop;
} vcl_chain_code;

/* It is made once and then kept. NULL if there is no more room, or the system refuses executable
 * memory. */
vcl_chain_code *vcl_assembler_find(const vcl_chain *chain);
/* The loop is about to run on so many points. A long one that runs much is built again by the
 * system's compiler, in the background, and then replaced. */
void vcl_assembler_note_work(vcl_chain_code *code, int64_t points);
int vcl_assembler_count_pages(void);
