/* Gives a listing registers, and writes it out as x86-64 machine code.
 *
 * The code has three loops: over several vectors, over one, and over the elements that are left.
 * The last repeats its element in every lane, so all three do the same arithmetic. The caller puts
 * the operands in rdi and the count in rsi; rcx is the index, rdx its limit, and rax an address. */
#include "backends/host/assembler/listing.h"

enum {
    VECTOR_BYTES = 32,
    /* The last two registers take turns to hold what repeats but has no register of its own. */
    SPARE = 14,
    /* Vectors computed side by side, so that one's instruction need not wait for the one before. */
    MOST_WAYS = 4,
    /* What the r/m byte names, other than a register. */
    AT_RAX = -1,
    AT_INDEX = -2,
};

typedef struct {
    const vcl_listing *listing;
    uint8_t *code;
    size_t length, room;

    int ways;
    /* A value that varies has a slot of `ways` registers. One that repeats has a register. */
    int8_t homes[VCL_MAX_LINES];
} encoder;

/* Registers */

static bool repeats(const vcl_line *line) {
    return line->kind == VCL_LINE_CONSTANT || line->kind == VCL_LINE_UNIFORM;
}

/* Returns the number of slots used, which may be too many. */
static int assign_slots(encoder *e) {
    const vcl_listing *listing = e->listing;
    int16_t last_use[VCL_MAX_LINES];
    for (int i = 0; i < listing->count; i++) {
        last_use[i] = (int16_t)i;
        for (int k = 0; k < 3; k++)
            if (listing->lines[i].args[k] != VCL_NO_LINE)
                last_use[listing->lines[i].args[k]] = (int16_t)i;
    }
    int taken_until[SPARE + 1] = {0}, slots = 0;
    for (int i = 0; i < listing->count && slots <= SPARE; i++) {
        if (repeats(&listing->lines[i]) || listing->lines[i].kind == VCL_LINE_STORE)
            continue;
        int slot = 0;
        while (slot < slots && taken_until[slot] > i)
            slot++;
        slots += slot == slots;
        taken_until[slot] = last_use[i];
        e->homes[i] = (int8_t)slot;
    }
    return slots;
}

/* Bytes */

static void put(encoder *e, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++, e->length++)
        if (e->length < e->room)
            e->code[e->length] = (uint8_t)(value >> 8 * i);
}

#define PUT(e, text)                                                                               \
    for (size_t at = 0; at < sizeof(text) - 1; at++)                                               \
    put(e, (uint8_t)(text)[at], 1)

typedef struct {
    int reg, vvvv, rm;
    bool narrow;      /* The 128-bit form. */
    int scale, shift; /* AT_INDEX is rax + rcx * scale + shift. */
} fields;

static void put_vector(encoder *e, vcl_opcode opcode, fields f) {
    unsigned reg = (unsigned)f.reg, rm = f.rm < 0 ? 0 : (unsigned)f.rm, vvvv = (unsigned)f.vvvv;
    put(e, 0xC4, 1);
    put(e, (~reg & 8) << 4 | 0x40 | (~rm & 8) << 2 | (opcode >> MAP_SHIFT & 3), 1);
    put(e,
        (opcode & W1 ? 0x80 : 0) | (~vvvv & 15) << 3 | (f.narrow ? 0 : 4) |
            (opcode >> PREFIX_SHIFT & 3),
        1);
    put(e, opcode, 1);
    put(e, (reg & 7) << 3 | (f.rm == AT_INDEX ? 0x44 : f.rm == AT_RAX ? 0 : 0xC0 | (rm & 7)), 1);
    if (f.rm == AT_INDEX) {
        put(e, (unsigned)__builtin_ctz((unsigned)f.scale) << 6 | 0x08, 1);
        put(e, (unsigned)f.shift, 1);
    }
    if (opcode & HAS_BYTE)
        put(e, opcode >> BYTE_SHIFT, 1);
}

/* Lines */

/* By the logarithm of the bytes moved. Each load repeats them over the register. */
static const vcl_opcode loads[] = {OPCODE(66, 0F38, 0x78), OPCODE(66, 0F38, 0x79),
                                   OPCODE(66, 0F38, 0x58), OPCODE(66, 0F38, 0x59),
                                   OPCODE(66, 0F38, 0x5A), OPCODE(F3, 0F, 0x6F)};
static const vcl_opcode stores[] = {OPCODE(66, 0F3A, 0x14 | WITH_BYTE(0)),
                                    OPCODE(66, 0F3A, 0x15 | WITH_BYTE(0)),
                                    OPCODE(66, 0F, 0x7E),
                                    OPCODE(66, 0F, 0xD6),
                                    OPCODE(F3, 0F, 0x7F),
                                    OPCODE(F3, 0F, 0x7F)};
#define FOR_SIZE(table, size) (table)[__builtin_ctz((unsigned)(size))]

static void put_address(encoder *e, const vcl_line *line) {
    PUT(e, "\x48\x8B\x87"); /* mov rax, [rdi + ...] */
    put(e, line->operand * sizeof(char *), 4);
}

static void put_repeated(encoder *e, const vcl_line *line, int reg) {
    if (line->kind == VCL_LINE_UNIFORM) {
        put_address(e, line);
        put_vector(e, FOR_SIZE(loads, line->size), (fields){.reg = reg, .rm = AT_RAX});
        return;
    }
    PUT(e, "\x48\xB8"); /* mov rax, ... */
    put(e, line->bits, 8);
    put_vector(e, OPCODE(66, 0F, 0x6E) | W1, (fields){.reg = reg, .narrow = true}); /* vmovq */
    put_vector(e, FOR_SIZE(loads, 8), (fields){.reg = reg, .rm = reg});
}

/* Fills the registers from `reg` up with values that repeat, for the whole loop. */
static void hoist(encoder *e, int reg) {
    const vcl_line *lines = e->listing->lines;
    for (int i = 0; i < e->listing->count; i++) {
        if (!repeats(&lines[i]))
            continue;
        int twin = 0;
        while (lines[twin].kind != lines[i].kind || lines[twin].bits != lines[i].bits ||
               lines[twin].operand != lines[i].operand)
            twin++;
        e->homes[i] = (int8_t)(twin < i ? e->homes[twin] : reg);
        if (twin == i && reg < SPARE)
            put_repeated(e, &lines[i], reg++);
    }
}

static int register_of(const encoder *e, int index, int way) {
    return repeats(&e->listing->lines[index]) ? e->homes[index] : e->homes[index] * e->ways + way;
}

static void put_compute(encoder *e, int index, int ways) {
    const vcl_line *line = &e->listing->lines[index];
    int regs[3] = {0}, spare = SPARE;
    for (int way = 0; way < ways; way++) {
        for (int k = 0; k < 3; k++) {
            int arg = line->args[k];
            if (arg != VCL_NO_LINE && register_of(e, arg, way) != SPARE)
                regs[k] = register_of(e, arg, way);
            else if (arg != VCL_NO_LINE && way == 0)
                put_repeated(e, &e->listing->lines[arg], regs[k] = spare++);
        }
        vcl_opcode third = line->args[2] == VCL_NO_LINE ? 0 : WITH_BYTE((unsigned)regs[2] << 4);
        put_vector(e, line->opcode | third,
                   (fields){.reg = register_of(e, index, way), .vvvv = regs[0], .rm = regs[1]});
    }
}

static void put_access(encoder *e, int index, int ways, int lanes) {
    const vcl_line *line = &e->listing->lines[index];
    bool is_store = line->kind == VCL_LINE_STORE;
    int bytes = lanes * line->size;
    vcl_opcode opcode = FOR_SIZE(is_store ? stores : loads, bytes);
    put_address(e, line);
    for (int way = 0; way < ways; way++)
        put_vector(e, opcode,
                   (fields){.reg = register_of(e, is_store ? line->args[0] : index, way),
                            .rm = AT_INDEX,
                            .narrow = is_store && bytes < VECTOR_BYTES,
                            .scale = line->size,
                            .shift = way * bytes});
}

static void put_loop(encoder *e, int ways, int lanes) {
    int step = ways * lanes;
    PUT(e, "\x48\x8D\x96"); /* lea rdx, [rsi + ...] */
    put(e, (uint64_t)-step, 4);
    PUT(e, "\x48\x39\xD1\x0F\x8F"); /* cmp rcx, rdx; jg past the loop */
    size_t skip = e->length;
    put(e, 0, 4);
    size_t top = e->length;
    for (int i = 0; i < e->listing->count; i++) {
        if (e->listing->lines[i].kind == VCL_LINE_COMPUTE)
            put_compute(e, i, ways);
        else if (!repeats(&e->listing->lines[i]))
            put_access(e, i, ways, lanes);
    }
    PUT(e, "\x48\x81\xC1"); /* add rcx, ... */
    put(e, (uint64_t)step, 4);
    PUT(e, "\x48\x39\xD1\x0F\x8E"); /* cmp rcx, rdx; jle to the top */
    put(e, top - (e->length + 4), 4);
    size_t end = e->length;
    e->length = skip;
    put(e, end - top, 4);
    e->length = end;
}

size_t vcl_listing_encode(const vcl_listing *listing, uint8_t *code, size_t room) {
    encoder e = {.listing = listing, .room = room, .ways = MOST_WAYS};
    e.code = code;
    int slots = assign_slots(&e), lanes = VECTOR_BYTES / listing->size;
    if (slots > SPARE)
        return 0;
    while (e.ways > 1 && slots * e.ways > SPARE - 2)
        e.ways /= 2;
    PUT(&e, "\xF3\x0F\x1E\xFA\x31\xC9"); /* endbr64; xor ecx, ecx */
    hoist(&e, slots * e.ways);
    if (e.ways > 1)
        put_loop(&e, e.ways, lanes);
    put_loop(&e, 1, lanes);
    put_loop(&e, 1, 1);
    PUT(&e, "\xC5\xF8\x77\xC3"); /* vzeroupper; ret */
    return e.length;
}
