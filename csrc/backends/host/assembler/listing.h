/* The body of a chain's loop as vector instructions, before they have registers. */
#pragma once

#include <stddef.h>

#include "backends/host/assembler/assembler.h"
#include "base/text.h"

/* An instruction of Intel's manual, "VEX.256.prefix.map code": vaddpd is OPCODE(66, 0F, 0x58). */
typedef uint32_t vcl_opcode;

enum { PREFIX_NONE, PREFIX_66, PREFIX_F3 };
enum { MAP_0F = 1, MAP_0F38, MAP_0F3A };
enum { PREFIX_SHIFT = 8, MAP_SHIFT = 10, W1 = 1 << 12, HAS_BYTE = 1 << 13, BYTE_SHIFT = 16 };
#define OPCODE(prefix, map, code)                                                                  \
    (PREFIX_##prefix << PREFIX_SHIFT | MAP_##map << MAP_SHIFT | (code))
/* Gives an instruction its immediate byte. */
#define WITH_BYTE(byte) (HAS_BYTE | (byte) << BYTE_SHIFT)

typedef enum {
    VCL_LINE_CONSTANT, /* Repeats `bits`. */
    VCL_LINE_UNIFORM,  /* Repeats the one element of `operand`. */
    VCL_LINE_LOAD,     /* Elements narrower than a lane are packed into the first bytes. */
    VCL_LINE_COMPUTE,
    VCL_LINE_STORE, /* Writes args[0], which is packed in the same way. */
} vcl_line_kind;

enum { VCL_NO_LINE = -1, VCL_MAX_LINES = 24 * VCL_MAX_LINKS };

typedef struct {
    uint8_t kind; /* vcl_line_kind */
    uint8_t operand;
    uint8_t size; /* Of the operand's elements. */
    /* Earlier lines, for the fields that Intel calls vvvv, r/m and is4. */
    int16_t args[3];
    vcl_opcode opcode;
    uint64_t bits;
} vcl_line;

typedef struct {
    int size; /* Of a lane. */
    int count;
    vcl_line lines[VCL_MAX_LINES];
} vcl_listing;

void vcl_listing_make(vcl_listing *listing, const vcl_chain *chain);

/* Writes a vcl_chain_loop as far as it fits, and returns its whole length in bytes. Returns 0 if
 * there are too few registers. */
size_t vcl_listing_encode(const vcl_listing *listing, uint8_t *code, size_t room);

/* Whether a chain is of one real dtype and bools; and if so, its vcl_chain_loop as C. */
bool vcl_chain_has_source(const vcl_chain *chain);
void vcl_chain_write_source(const vcl_chain *chain, vcl_text *out);
