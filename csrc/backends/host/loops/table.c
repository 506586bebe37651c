#include "backends/host/loops/table.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numeric.h"

typedef struct {
    const char *name;
    void (*install_maps)(vcl_loop_table *table), (*install_folds)(vcl_loop_table *table);
} level;

#ifdef __x86_64__
static const level levels[] = {
    {"baseline", vcl_loops_map_baseline, vcl_loops_fold_baseline},
    {"avx2", vcl_loops_map_avx2, vcl_loops_fold_avx2},
    {"avx512", vcl_loops_map_avx512, vcl_loops_fold_avx512},
};

/* These checks include whether the operating system saves the wider registers. */
static int count_usable_levels(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return 1;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return has_avx512 ? 3 : 2;
}

void vcl_loops_finish_streams(void) {
    __builtin_ia32_sfence();
}
#else
static const level levels[] = {{"baseline", vcl_loops_map_baseline, vcl_loops_fold_baseline}};

static int count_usable_levels(void) {
    return 1;
}

void vcl_loops_finish_streams(void) {
}
#endif

const vcl_loop_table *vcl_loops;
uint8_t vcl_set_bits[256][8];

static vcl_loop_table tables[VCL_COUNT_OF(levels)];
static int usable_levels;
static void *libmvec;

void *vcl_loops_find_vector_math(const char *name, int arity, vcl_dtype dtype, char isa,
                                 int lanes) {
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "_ZGV%cN%d%s_%s%s", isa, lanes, arity == 1 ? "v" : "vv",
                   name, dtype == VCL_FLOAT32 ? "f" : "");
    return libmvec ? dlsym(libmvec, symbol) : NULL;
}

static const double probes[] = {0, -0.0, 1, -1, 2, 8, INFINITY, -INFINITY, NAN};
enum { PROBE_COUNT = VCL_COUNT_OF(probes), MOST_PROBES = PROBE_COUNT * PROBE_COUNT };

typedef union {
    float f32[MOST_PROBES];
    double f64[MOST_PROBES];
} reals;

static double real_at(const reals *values, int i, vcl_dtype dtype) {
    return dtype == VCL_FLOAT32 ? values->f32[i] : values->f64[i];
}

bool vcl_loops_agree_where_exact(vcl_loop candidate, vcl_loop trusted, int arity, vcl_dtype dtype) {
    int count = arity == 1 ? PROBE_COUNT : MOST_PROBES;
    reals operands[2], given, expected;
    for (int i = 0; i < 2 * count; i++) {
        int side = i / count, at = i % count;
        double value = probes[side ? at / PROBE_COUNT : at % PROBE_COUNT];
        if (dtype == VCL_FLOAT32)
            operands[side].f32[at] = (float)value;
        else
            operands[side].f64[at] = value;
    }
    const void *inputs[] = {&operands[0], &operands[1]};
    fexcept_t flags;
    (void)fegetexceptflag(&flags, FE_ALL_EXCEPT);
    candidate(&given, inputs, 0, count);
    trusted(&expected, inputs, 0, count);
    (void)fesetexceptflag(&flags, FE_ALL_EXCEPT);
    for (int i = 0; i < count; i++) {
        double ours = real_at(&given, i, dtype), right = real_at(&expected, i, dtype);
        if (isnan(ours) != isnan(right) ||
            (right == rint(right) && (ours != right || signbit(ours) != signbit(right))))
            return false;
    }
    return true;
}

static void share_unsigned_loops(vcl_loop_table *table) {
    for (int dtype = VCL_INT8; dtype <= VCL_INT64; dtype++) {
        int twin = dtype - VCL_INT8 + VCL_UINT8;
        for (int op = 0; op < VCL_OP_COUNT; op++)
            if (VCL_IGNORES_SIGN(op))
                table->op[op][dtype] = table->op[op][twin];
        for (int from = VCL_BOOL; from <= VCL_UINT64; from++)
            table->cast[from][dtype] = table->cast[from][twin];
    }
}

static void list_set_bits(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                vcl_set_bits[byte][count++] = (uint8_t)bit;
}

void vcl_loops_start(void) {
    libmvec = dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
    list_set_bits();
    int count = usable_levels = count_usable_levels();
    for (int i = 0; i < count; i++) {
        if (i > 0)
            tables[i] = tables[i - 1];
        levels[i].install_maps(&tables[i]);
        levels[i].install_folds(&tables[i]);
        share_unsigned_loops(&tables[i]);
    }
    vcl_host_set_level(usable_levels - 1);
}

void vcl_host_borrow_loops(vcl_loop_lender find) {
    if (strcmp(levels[usable_levels - 1].name, "avx512") == 0)
        vcl_loops_borrow(&tables[usable_levels - 1], find);
}

const char *vcl_host_level_name(int level) {
    return level >= 0 && level < usable_levels ? levels[level].name : NULL;
}

int vcl_host_level(void) {
    return (int)(vcl_loops - tables);
}

void vcl_host_set_level(int level) {
    if (vcl_host_level_name(level))
        vcl_loops = &tables[level];
}

vcl_loop vcl_host_op_loop(vcl_op op, vcl_dtype computed) {
    return vcl_loops->op[op][computed];
}

vcl_loop vcl_host_cast_loop(vcl_dtype from, vcl_dtype to) {
    return vcl_loops->cast[from][to];
}
