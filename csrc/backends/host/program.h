/* A task translated for the interpreter: instructions that each work on a whole tile.
 *
 * A value has one element for each point of a tile, but only in the directions in which it varies,
 * so a broadcast operand costs what it holds. A program is compiled for a task's structure,
 * then bound to its memory and scalars in its caller's stack frame, and is only read while it runs.
 */
#pragma once

#include "backends/host/assembler/assembler.h"
#include "backends/host/loops/table.h"
#include "backends/host/tiling.h"

typedef enum {
    VCL_IN_REGISTER, /* At `offset` in the thread's scratch space. */
    VCL_IN_MEMORY,   /* The current tile of access `slot`, whose buffer is at `address`. */
    VCL_IN_CONSTANT, /* At `address`. */
    VCL_IN_PARTIAL,  /* At `offset` in a partial: a record of what some tiles fold to. */
} vcl_place;

/* Where a constant is. All but the first are numbered by the value's `slot`. */
typedef enum { VCL_ZERO, VCL_SCALAR, VCL_REPLACEMENT, VCL_TABLE } vcl_constant;

typedef struct {
    uint8_t place;  /* vcl_place */
    uint8_t dtype;  /* vcl_dtype */
    uint8_t size;   /* Of an element. */
    uint8_t spread; /* vcl_spread */
    uint16_t slot;
    uint8_t constant; /* vcl_constant */
    bool lasting;     /* It keeps its contents from one tile to the next. */
    bool planar; /* `pitch` and `step` locate all its elements; only memory can be otherwise. */
    bool stored; /* It is memory that the program writes. */
    int16_t last_use; /* An instruction. */
    int16_t expanded; /* A value that repeats this one over the whole tile, or VCL_NO_VALUE. */
    int16_t next_in_memory; /* A list through those that move with the tile. */
    int64_t pitch, step;    /* In bytes; 0 in a direction in which it does not vary. */
    union {
        int64_t offset;
        const void *address;
    };
} vcl_value;

enum { VCL_NO_VALUE = -1, VCL_NO_OP = VCL_LINK_CAST + 1 };

typedef enum {
    VCL_DO_LOOP,    /* out = loop(args) */
    VCL_DO_CHAIN,   /* Several loops as one call. `out` is what the last of them makes. */
    VCL_DO_COPY,    /* out = args[0]: packs, expands or stores. */
    VCL_DO_STREAM,  /* The same for a store past the caches. */
    VCL_DO_INDEX,   /* out = the positions that access `slot` names. */
    VCL_DO_SPARSE,  /* out = the rows from args[0] to args[1], times the columns at args[2]. */
    VCL_DO_DRAW,    /* out = the uniforms that access `slot` names. args[0] is work space. */
    VCL_DO_FOLD,    /* out = args[0] folded. args[1] is work space; args[2] gets positions. */
    VCL_DO_SCAN,    /* out = args[0] scanned. args[1] is the carry; args[2] is work space. */
    VCL_DO_SCATTER, /* Writes args[0] at the positions args[1] of the table args[2]. */
} vcl_action;

typedef struct {
    vcl_chain_code *code;
    int count;
    int16_t operands[VCL_MAX_CHAIN_OPERANDS]; /* The values that it reads and writes. */
    vcl_chain chain;
    uint16_t steps[VCL_MAX_LINKS]; /* The task's step for each link. */
} vcl_chain_call;

typedef struct {
    uint8_t action;    /* vcl_action */
    uint8_t reduction; /* vcl_reduction */
    uint8_t op;        /* The vcl_op that a loop applies, VCL_LINK_CAST, or else VCL_NO_OP. */
    uint8_t slot;
    uint8_t uniform; /* The loop's argument of that name. */
    bool flat;       /* The lines of every operand follow each other, so one call does them all. */
    bool multiplies; /* A fold sums the products of args[0] and args[1]. */
    bool once;       /* It gives the same for every tile, and runs before the first. */
    bool watched;    /* Its faults are looked for, so its inputs have to outlast it. */
    uint16_t step;   /* The task's step, or the first of them, if watched, sparse or a draw. */
    int16_t out, args[3]; /* Values, or VCL_NO_VALUE. */
    union {
        vcl_loop loop;
        const vcl_chain_call *call;
    };
} vcl_instruction;

/* The memory that one operand's next tile covers: `runs` of `bytes` each, `pitch` apart. */
typedef struct {
    int value;
    bool by_runs;  /* A share counts runs, rather than bytes of every run. */
    int64_t share; /* How much to ask for before each instruction. */
    int64_t ahead; /* The distance from this tile, in bytes. */
    int64_t runs, bytes, pitch;
} vcl_prefetch;

enum { VCL_MAX_PREFETCHES = 8 };

typedef struct {
    const vcl_task *task;
    const vcl_memory *memory;
    vcl_tiling tiling;

    vcl_value *values;
    vcl_instruction *instructions;
    int value_count, instruction_count, first_in_memory;
    /* These first instructions run on every tile. Where rows span several tiles, the rest are the
     * epilogue, which runs on each bundle of rows once it has been folded. A relay's epilogue is
     * its store. */
    int body_count;

    int64_t register_bytes, partial_bytes;
    bool in_order;    /* The tiles of a row, or of a scatter, must be run one after the other. */
    bool fits_l1;     /* A tile is small enough for the L1 cache. */
    bool narrow;      /* Lines are many and short, so every loop is made flat. */
    bool relays;      /* A scan is done in chunks, so that threads can share its rows. */
    bool has_once;    /* Some instruction runs once. */
    bool streams;     /* Some instruction streams. */
    bool body_stores; /* The body writes to memory, so no tile may be skipped. */

    int prefetch_count;
    vcl_prefetch prefetches[VCL_MAX_PREFETCHES];

    /* All that the program depends on, other than the task's structure. */
    struct {
        uint64_t level, cheapened[VCL_MAX_STEPS / 64]; /* The host's; and a bit for each step. */
    } variant;

    vcl_table tables[VCL_MAX_ACCESSES];
    vcl_chain_call *calls;
    vcl_scalar *replacements; /* By step, for the divisors of those that are cheapened. */
} vcl_program;

/* The room that `values` and `instructions` each need. A step can take an expansion besides itself,
 * and again in the epilogue; one with an access takes more. */
static inline int vcl_program_capacity(const vcl_task *task) {
    return 4 * task->step_count + 8 * task->access_count;
}

/* The same for `calls`. Any further chain is left to the interpreter. */
static inline int vcl_program_most_calls(const vcl_task *task) {
    return 2 + task->step_count / 8;
}

/* Readies a program of which the task, the memory and the four arrays are set. It is compiled
 * unless the task's executable will do. */
void vcl_program_prepare(vcl_program *program, bool exceeds_cache);

/* Needs the variant, and leaves every address unset. */
void vcl_program_compile(vcl_program *program, bool exceeds_cache);

/* Its other stages, in order. */

/* Sets the tiling and the flags that follow from it. */
void vcl_program_choose_tiling(vcl_program *program, bool exceeds_cache);
void vcl_program_join_chains(vcl_program *program);
void vcl_program_place_registers(vcl_program *program);
void vcl_program_plan_prefetches(vcl_program *program);

/* Whether a step sums bytes that were widened to 64 bits, as in counting a mask. */
bool vcl_step_sums_bytes(const vcl_task *task, const vcl_step *step);

/* Whether it sums, along long rows, the products of two real loads. */
bool vcl_step_sums_products(const vcl_task *task, const vcl_step *step);

/* The bytes of a dense value, in whole cache lines. */
static inline int64_t vcl_program_room_for(const vcl_program *program, const vcl_value *value) {
    const vcl_tile_side *sides = program->tiling.sides;
    int64_t lines = value->spread & VCL_VARIES_DOWN ? sides[VCL_DOWN].length : 1;
    int64_t width = value->spread & VCL_VARIES_ACROSS ? sides[VCL_ACROSS].length : 1;
    return (lines * width * value->size + 63) & -64;
}

static inline const vcl_instruction *vcl_program_relayed_scan(const vcl_program *program) {
    return &program->instructions[program->body_count - 1];
}

/* Whether a value, if its lines are dense, has no gaps between them either. */
static inline bool vcl_program_is_flat(const vcl_program *program, const vcl_value *value) {
    return value->spread != VCL_VARIES_BOTH ||
           value->pitch == value->size * program->tiling.sides[VCL_ACROSS].length;
}

/* Zero in every dtype. NumPy's sums start from it, so a sum of negative zeros is positive. */
extern const vcl_scalar vcl_sum_start;
