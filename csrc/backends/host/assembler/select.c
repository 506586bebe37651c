/* Chooses the vector instructions for each link. A bool is a lane of all ones or all zeros. */
#include "backends/host/assembler/listing.h"
#include "backends/host/loops/table.h"

/* How an operation's one main instruction is applied. */
typedef enum {
    PLAIN,
    SWAPPED,
    UNARY,
    ON_ITSELF,
    /* With a constant as its first operand. */
    ON_ZERO,
    ON_ONE,
    ON_SIGN_BIT,
    ON_ALL_ONES,
    KEEPS_NAN, /* The instruction gives its second operand if either is NaN. */
    SELECTS,
    BY_ONE_COUNT, /* A shift that reads its count from the first 64 bits. */
} form;

typedef struct {
    vcl_opcode by_size[4]; /* For lanes of 1, 2, 4 and 8 bytes; 0 where AVX2 has none. */
    form form;
    bool negated;
} recipe;

// clang-format off
#define OLD(code) OPCODE(66, 0F, code)
#define NEW(code) OPCODE(66, 0F38, code)
#define EVERY(opcode) {opcode, opcode, opcode, opcode}
#define REAL(code) {0, 0, OPCODE(NONE, 0F, code), OLD(code)}
#define COMPARE(how) REAL(0xC2 | WITH_BYTE(how))
#define ROUND(how) {0, 0, OPCODE(66, 0F3A, 8 | WITH_BYTE(how)), OPCODE(66, 0F3A, 9 | WITH_BYTE(how))}

enum {
    AND = OLD(0xDB), AND_NOT = OLD(0xDF), OR = OLD(0xEB), XOR = OLD(0xEF),
    BLEND = OPCODE(66, 0F3A, 0x4C),
    SWAP_HALVES = OPCODE(66, 0F3A, 0x46 | WITH_BYTE(1)), PICK_BYTES = NEW(0x00), ABS_BYTES = NEW(0x1C),
    INT_TO_FLOAT = OPCODE(NONE, 0F, 0x5B), INT_TO_DOUBLE = OPCODE(F3, 0F, 0xE6),
    FLOAT_TO_INT = OPCODE(F3, 0F, 0x5B), DOUBLE_TO_INT = OLD(0xE6),
    FLOAT_TO_DOUBLE = OPCODE(NONE, 0F, 0x5A), DOUBLE_TO_FLOAT = OLD(0x5A),
};
#define SUBTRACT {OLD(0xF8), OLD(0xF9), OLD(0xFA), OLD(0xFB)}
#define MULTIPLY {0, OLD(0xD5), NEW(0x40), 0}
#define EQUAL {OLD(0x74), OLD(0x75), OLD(0x76), NEW(0x29)}
#define GREATER {OLD(0x64), OLD(0x65), OLD(0x66), NEW(0x37)}

static const recipe on_reals[VCL_OP_COUNT] = {
    [VCL_OP_ADD]            = {.by_size = REAL(0x58)},
    [VCL_OP_SUBTRACT]       = {.by_size = REAL(0x5C)},
    [VCL_OP_MULTIPLY]       = {.by_size = REAL(0x59)},
    [VCL_OP_DIVIDE]         = {.by_size = REAL(0x5E)},
    [VCL_OP_SQUARE]         = {.by_size = REAL(0x59), .form = ON_ITSELF},
    [VCL_OP_RECIPROCAL]     = {.by_size = REAL(0x5E), .form = ON_ONE},
    [VCL_OP_SQRT]           = {.by_size = REAL(0x51), .form = UNARY},
    [VCL_OP_NEGATIVE]       = {.by_size = EVERY(XOR), .form = ON_SIGN_BIT},
    [VCL_OP_ABS]            = {.by_size = EVERY(AND_NOT), .form = ON_SIGN_BIT},
    [VCL_OP_MAXIMUM]        = {.by_size = REAL(0x5F), .form = KEEPS_NAN},
    [VCL_OP_MINIMUM]        = {.by_size = REAL(0x5D), .form = KEEPS_NAN},
    [VCL_OP_WHERE]          = {.by_size = EVERY(BLEND), .form = SELECTS},
    [VCL_OP_RINT]           = {.by_size = ROUND(8), .form = UNARY},
    [VCL_OP_FLOOR]          = {.by_size = ROUND(9), .form = UNARY},
    [VCL_OP_CEIL]           = {.by_size = ROUND(10), .form = UNARY},
    [VCL_OP_TRUNC]          = {.by_size = ROUND(11), .form = UNARY},
    [VCL_OP_EQUAL]          = {.by_size = COMPARE(0x00)},
    [VCL_OP_NOT_EQUAL]      = {.by_size = COMPARE(0x04)},
    [VCL_OP_LESS]           = {.by_size = COMPARE(0x11)},
    [VCL_OP_LESS_EQUAL]     = {.by_size = COMPARE(0x12)},
    [VCL_OP_GREATER]        = {.by_size = COMPARE(0x1E)},
    [VCL_OP_GREATER_EQUAL]  = {.by_size = COMPARE(0x1D)},
    [VCL_OP_ISNAN]          = {.by_size = COMPARE(0x03), .form = ON_ITSELF},
};

static const recipe on_integers[VCL_OP_COUNT] = {
    [VCL_OP_ADD]            = {.by_size = {OLD(0xFC), OLD(0xFD), OLD(0xFE), OLD(0xD4)}},
    [VCL_OP_SUBTRACT]       = {.by_size = SUBTRACT},
    [VCL_OP_NEGATIVE]       = {.by_size = SUBTRACT, .form = ON_ZERO},
    [VCL_OP_MULTIPLY]       = {.by_size = MULTIPLY},
    [VCL_OP_SQUARE]         = {.by_size = MULTIPLY, .form = ON_ITSELF},
    [VCL_OP_ABS]            = {.by_size = {ABS_BYTES, NEW(0x1D), NEW(0x1E), 0}, .form = UNARY},
    [VCL_OP_MAXIMUM]        = {.by_size = {NEW(0x3C), OLD(0xEE), NEW(0x3D), 0}},
    [VCL_OP_MINIMUM]        = {.by_size = {NEW(0x38), OLD(0xEA), NEW(0x39), 0}},
    [VCL_OP_WHERE]          = {.by_size = EVERY(BLEND), .form = SELECTS},
    [VCL_OP_EQUAL]          = {.by_size = EQUAL},
    [VCL_OP_NOT_EQUAL]      = {.by_size = EQUAL, .negated = true},
    [VCL_OP_LESS]           = {.by_size = GREATER, .form = SWAPPED},
    [VCL_OP_LESS_EQUAL]     = {.by_size = GREATER, .negated = true},
    [VCL_OP_GREATER]        = {.by_size = GREATER},
    [VCL_OP_GREATER_EQUAL]  = {.by_size = GREATER, .form = SWAPPED, .negated = true},
    [VCL_OP_BITWISE_AND]    = {.by_size = EVERY(AND)},
    [VCL_OP_BITWISE_OR]     = {.by_size = EVERY(OR)},
    [VCL_OP_BITWISE_XOR]    = {.by_size = EVERY(XOR)},
    [VCL_OP_BITWISE_INVERT] = {.by_size = EVERY(XOR), .form = ON_ALL_ONES},
    [VCL_OP_LEFT_SHIFT]     = {.by_size = {0, 0, NEW(0x47), NEW(0x47) | W1}},
    [VCL_OP_RIGHT_SHIFT]    = {.by_size = {0, 0, NEW(0x46), 0}},
};

/* Those that differ from the signed ones. */
static const recipe on_unsigned[VCL_OP_COUNT] = {
    [VCL_OP_ABS]            = {.by_size = EVERY(OR), .form = ON_ITSELF},
    [VCL_OP_MAXIMUM]        = {.by_size = {OLD(0xDE), NEW(0x3E), NEW(0x3F), 0}},
    [VCL_OP_MINIMUM]        = {.by_size = {OLD(0xDA), NEW(0x3A), NEW(0x3B), 0}},
    [VCL_OP_RIGHT_SHIFT]    = {.by_size = {0, 0, NEW(0x45), NEW(0x45) | W1}},
};

static const recipe on_bools[VCL_OP_COUNT] = {
    [VCL_OP_LOGICAL_AND]    = {.by_size = EVERY(AND)},
    [VCL_OP_LOGICAL_OR]     = {.by_size = EVERY(OR)},
    [VCL_OP_LOGICAL_XOR]    = {.by_size = EVERY(XOR)},
    [VCL_OP_LOGICAL_NOT]    = {.by_size = EVERY(XOR), .form = ON_ALL_ONES},
    [VCL_OP_BITWISE_AND]    = {.by_size = EVERY(AND)},
    [VCL_OP_BITWISE_OR]     = {.by_size = EVERY(OR)},
    [VCL_OP_BITWISE_XOR]    = {.by_size = EVERY(XOR)},
    [VCL_OP_BITWISE_INVERT] = {.by_size = EVERY(XOR), .form = ON_ALL_ONES},
    [VCL_OP_WHERE]          = {.by_size = EVERY(BLEND), .form = SELECTS},
};

static const recipe short_left_shift = {.by_size = {OLD(0xF1), OLD(0xF1)}, .form = BY_ONE_COUNT};
static const recipe short_right_shifts[2] = {{.by_size = {0, OLD(0xE1)}, .form = BY_ONE_COUNT},
                                             {.by_size = {OLD(0xD1), OLD(0xD1)}, .form = BY_ONE_COUNT}};

/* By the size classes that they convert from and to. Adding UNSIGNED fills with zeros instead. */
static const vcl_opcode widenings[3][4] = {{0, NEW(0x20), NEW(0x21), NEW(0x22)},
                                           {0, 0, NEW(0x23), NEW(0x24)},
                                           {0, 0, 0, NEW(0x25)}};
enum { UNSIGNED = 0x10 };
/* Each joins the first 2, 4 or 8 bytes of two registers. */
static const vcl_opcode joins[4] = {0, OLD(0x61), OLD(0x62), OLD(0x6C)};
// clang-format on

static const recipe *find_recipe(const vcl_link *link) {
    bool is_unsigned = vcl_dtype_is(link->from, VCL_KIND_UNSIGNED);
    if (link->op == VCL_OP_LEFT_SHIFT && vcl_dtype_size(link->from) <= 2)
        return &short_left_shift;
    if (link->op == VCL_OP_RIGHT_SHIFT && vcl_dtype_size(link->from) <= 2)
        return &short_right_shifts[is_unsigned];
    if (is_unsigned && on_unsigned[link->op].by_size[2])
        return &on_unsigned[link->op];
    return link->from == VCL_BOOL                    ? &on_bools[link->op]
           : vcl_dtype_is(link->from, VCL_KIND_REAL) ? &on_reals[link->op]
                                                     : &on_integers[link->op];
}

/* AVX2 converts between reals and integers only by way of int32. */
static bool can_cast(vcl_dtype from, vcl_dtype to) {
    if (from == VCL_BOOL || to == VCL_BOOL)
        return to != VCL_BOOL;
    if (vcl_dtype_is(from, VCL_KIND_REAL) == vcl_dtype_is(to, VCL_KIND_REAL))
        return true;
    vcl_dtype integer = vcl_dtype_is(from, VCL_KIND_REAL) ? to : from;
    return vcl_dtype_size(integer) < 4 || integer == VCL_INT32;
}

bool vcl_assembler_supports(const vcl_link *link, unsigned uniform) {
    if (vcl_dtype_is(link->from, VCL_KIND_COMPLEX) || vcl_dtype_is(link->to, VCL_KIND_COMPLEX))
        return false;
    if (link->op == VCL_LINK_CAST)
        return can_cast(link->from, link->to);
    const recipe *how = find_recipe(link);
    return how->by_size[vcl_width_index(vcl_dtype_size(link->from))] &&
           (how->form != BY_ONE_COUNT || uniform == 2);
}

static int add_line(vcl_listing *listing, vcl_line line, int first, int second) {
    line.args[0] = (int16_t)first;
    line.args[1] = (int16_t)second;
    line.args[2] = VCL_NO_LINE;
    listing->lines[listing->count] = line;
    return listing->count++;
}

static int compute(vcl_listing *listing, vcl_opcode opcode, int first, int second) {
    return add_line(listing, (vcl_line){.kind = VCL_LINE_COMPUTE, .opcode = opcode}, first, second);
}

static int apply(vcl_listing *listing, const recipe *how, int first, int second) {
    return compute(listing, how->by_size[vcl_width_index(listing->size)], first, second);
}

static int repeat_word(vcl_listing *listing, uint64_t bits) {
    vcl_line line = {.kind = VCL_LINE_CONSTANT, .bits = bits};
    return add_line(listing, line, VCL_NO_LINE, VCL_NO_LINE);
}

static int constant(vcl_listing *listing, uint64_t bits) {
    for (int filled = listing->size; filled < 8; filled *= 2)
        bits |= bits << 8 * filled;
    return repeat_word(listing, bits);
}

static int sign_bit(vcl_listing *listing) {
    return constant(listing, UINT64_C(1) << (8 * listing->size - 1));
}

static int one(vcl_listing *listing, vcl_dtype dtype) {
    return constant(listing, dtype == VCL_FLOAT64   ? (vcl_scalar){.f64 = 1}.u64
                             : dtype == VCL_FLOAT32 ? (vcl_scalar){.f32 = 1}.u32
                                                    : 1);
}

static int choose(vcl_listing *listing, int condition, int if_true, int if_false) {
    int line = compute(listing, BLEND, if_false, if_true);
    listing->lines[line].args[2] = (int16_t)condition;
    return line;
}

/* Casts the integers at the start of a register to another size. */
static int resize(vcl_listing *listing, int value, vcl_dtype dtype, int to) {
    int from = vcl_dtype_size(dtype);
    if (to > from) {
        vcl_opcode widening = widenings[vcl_width_index(from)][vcl_width_index(to)];
        bool is_signed = vcl_dtype_is(dtype, VCL_KIND_SIGNED);
        return compute(listing, widening + (is_signed ? 0 : UNSIGNED), VCL_NO_LINE, value);
    }
    if (to == from)
        return compute(listing, OR, value, value);
    /* Bytes can be picked only within each half of a register. */
    int kept = 16 / from * to;
    uint64_t picks = 0;
    for (int i = 0; i < kept; i++)
        picks |= (uint64_t)(i / to * from + i % to) << 8 * i;
    value = compute(listing, PICK_BYTES, value, repeat_word(listing, picks));
    int upper = compute(listing, SWAP_HALVES, value, value);
    return compute(listing, joins[vcl_width_index(kept)], value, upper);
}

static int cast(vcl_listing *listing, int value, vcl_dtype from, vcl_dtype to) {
    if (from == VCL_BOOL)
        return compute(listing, AND, one(listing, to), value);
    if (vcl_dtype_is(from, VCL_KIND_REAL) && vcl_dtype_is(to, VCL_KIND_REAL)) {
        if (from == to)
            return compute(listing, OR, value, value);
        return compute(listing, to == VCL_FLOAT64 ? FLOAT_TO_DOUBLE : DOUBLE_TO_FLOAT, VCL_NO_LINE,
                       value);
    }
    if (vcl_dtype_is(to, VCL_KIND_REAL))
        return compute(listing, to == VCL_FLOAT64 ? INT_TO_DOUBLE : INT_TO_FLOAT, VCL_NO_LINE,
                       resize(listing, value, from, 4));
    if (vcl_dtype_is(from, VCL_KIND_REAL)) {
        value = compute(listing, from == VCL_FLOAT64 ? DOUBLE_TO_INT : FLOAT_TO_INT, VCL_NO_LINE,
                        value);
        from = VCL_INT32;
    }
    return resize(listing, value, from, vcl_dtype_size(to));
}

static int load(vcl_listing *listing, const vcl_chain *chain, int operand, vcl_dtype dtype) {
    vcl_line line = {.kind = chain->uniform >> operand & 1 ? VCL_LINE_UNIFORM : VCL_LINE_LOAD,
                     .operand = (uint8_t)operand,
                     .size = (uint8_t)vcl_dtype_size(dtype)};
    int value = add_line(listing, line, VCL_NO_LINE, VCL_NO_LINE);
    if (dtype != VCL_BOOL)
        return value;
    value = resize(listing, value, VCL_BOOL, listing->size);
    return apply(listing, &on_integers[VCL_OP_GREATER], value, constant(listing, 0));
}

static void store(vcl_listing *listing, int value, int operand, vcl_dtype dtype) {
    if (dtype == VCL_BOOL) {
        value = resize(listing, value, VCL_INT8 + vcl_width_index(listing->size), 1);
        value = compute(listing, ABS_BYTES, VCL_NO_LINE, value);
    }
    vcl_line line = {.kind = VCL_LINE_STORE,
                     .operand = (uint8_t)operand,
                     .size = (uint8_t)vcl_dtype_size(dtype)};
    add_line(listing, line, value, VCL_NO_LINE);
}

/* Bytes are shifted in pairs, and then lose the bits that crossed from their neighbours. */
static int shift(vcl_listing *listing, const recipe *how, int value, int count) {
    count = compute(listing, AND, repeat_word(listing, listing->size == 1 ? UINT8_MAX : UINT16_MAX),
                    count);
    value = apply(listing, how, value, count);
    if (listing->size > 1)
        return value;
    int kept = apply(listing, how, repeat_word(listing, UINT8_MAX), count);
    return compute(listing, AND, value, compute(listing, PICK_BYTES, kept, constant(listing, 0)));
}

static int follow(vcl_listing *listing, const recipe *how, const vcl_link *link, const int *args) {
    int a = args[0], b = args[1];
    switch (how->form) {
    case PLAIN: return apply(listing, how, a, b);
    case SWAPPED: return apply(listing, how, b, a);
    case UNARY: return apply(listing, how, VCL_NO_LINE, a);
    case ON_ITSELF: return apply(listing, how, a, a);
    case ON_ZERO: return apply(listing, how, constant(listing, 0), a);
    case ON_ONE: return apply(listing, how, one(listing, link->to), a);
    case ON_SIGN_BIT: return apply(listing, how, sign_bit(listing), a);
    case ON_ALL_ONES: return apply(listing, how, constant(listing, UINT64_MAX), a);
    case SELECTS: return choose(listing, a, b, args[2]);
    case BY_ONE_COUNT: return shift(listing, how, a, b);
    default: {
        int picked = apply(listing, how, a, b);
        return choose(listing, apply(listing, &on_reals[VCL_OP_ISNAN], a, a), a, picked);
    }
    }
}

static int select_link(vcl_listing *listing, const vcl_link *link, int *args) {
    if (link->op == VCL_LINK_CAST)
        return cast(listing, args[0], link->from, link->to);
    const recipe *how = find_recipe(link);
    /* AVX2 orders only signed integers, and flipping the top bit turns one order into the other. */
    bool orders = link->op >= VCL_OP_LESS && link->op <= VCL_OP_GREATER_EQUAL;
    for (int i = 0; i < 2 && orders && vcl_dtype_is(link->from, VCL_KIND_UNSIGNED); i++)
        args[i] = compute(listing, XOR, sign_bit(listing), args[i]);
    int value = follow(listing, how, link, args);
    return how->negated ? compute(listing, XOR, constant(listing, UINT64_MAX), value) : value;
}

void vcl_listing_make(vcl_listing *listing, const vcl_chain *chain) {
    int results[VCL_MAX_LINKS];
    listing->size = chain->size;
    listing->count = 0;
    for (int i = 0; i < chain->count; i++) {
        const vcl_link *link = &chain->links[i];
        int args[3] = {VCL_NO_LINE, VCL_NO_LINE, VCL_NO_LINE};
        for (int k = 0; k < link->arity; k++) {
            vcl_dtype dtype = link->op == VCL_OP_WHERE && k == 0 ? VCL_BOOL : link->from;
            args[k] = link->args[k] >= VCL_FIRST_LINK ? results[link->args[k] - VCL_FIRST_LINK]
                                                      : load(listing, chain, link->args[k], dtype);
        }
        results[i] = select_link(listing, link, args);
        if (link->target != VCL_NO_OPERAND)
            store(listing, results[i], link->target, link->to);
    }
}
