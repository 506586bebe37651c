#include "backends/opencl/fourier/programs.h"

#include <stdio.h>

#include "backends/opencl/fourier/lengths.h"
#include "backends/opencl/fourier/roots.h"
#include "backends/opencl/generated/style.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/parameters.h"
#include "base/numeric.h"

static const char pass_source[] = {
#include "embedded/fourier_pass.h.inc"
};
static const char common_source[] = {
#include "embedded/fourier_common.cl.inc"
};
static const char general_source[] = {
#include "embedded/fourier.cl.inc"
};
static const char fixed_source[] = {
#include "embedded/fourier_fixed.cl.inc"
};

enum {
    GENERAL_TILE_BYTES = 32 << 10,
    GENERAL_GROUP = 256,
    LEAST_TILE = 32,
    MOST_WIDTH_BITS = 8,
    SECTOR_BYTES = 32, /* The least that a GPU fetches. */
    BANK_BYTES = 128,  /* Of all the banks of local memory, side by side. */
    GROUPS_PER_UNIT = 4,
    LEAST_FIXED_GROUP = 8,
    MOST_FIXED_GROUP = 1024,
    LEAST_FIXED_LOCAL_BYTES = 1024,
    DRIVERS_LOCAL_BYTES = 64,
    LEAST_REGISTERS = 64,
};

/* The defaults of the parameters. */
enum {
    LEAST_FIXED_POINTS = 1 << 16,
    HELD = 16,
    TILE_KIB = 64,
    LOCAL_KIB = 48,
    RUN_BYTES = 128,
    GROUP = 128,
    FEW_REGISTERS = 0,
};

static int64_t point_bytes(vcl_dtype real) {
    return 2 * (int64_t)vcl_dtype_size(real);
}

/* ---- Styles ---- */

/* An eighth more covers the gaps in a tile. */
static int fit_tile(int64_t most_points, int64_t bytes_each, int64_t local_bytes) {
    int tile = 1 << 14;
    while (tile > LEAST_TILE && (tile > most_points || tile * bytes_each * 9 / 8 > local_bytes))
        tile /= 2;
    return tile;
}

static vcl_cl_fourier_style fixed_style(const vcl_cl_device *device, vcl_dtype real,
                                        int64_t length) {
    int held = vcl_cl_parameter(device, "fft.held", HELD) >= 16 ? 16 : 8;
    int group = (int)vcl_min(device->limits.group_size, MOST_FIXED_GROUP);
    /* An item holds whole butterflies, so at worst two of 7 points, or one of 5. */
    int64_t filled = !(length & (length - 1)) ? held : held == 16 ? 14 : 5;
    int64_t bytes = INT64_C(1024) * vcl_cl_parameter(device, "fft.tile", TILE_KIB);
    int tile = fit_tile(vcl_min(bytes / point_bytes(real), group * filled), vcl_dtype_size(real),
                        device->limits.local_bytes - BANK_BYTES - DRIVERS_LOCAL_BYTES);
    int least_run = (int)vcl_max(vcl_cl_parameter(device, "fft.least_run", SECTOR_BYTES), 16);
    return (vcl_cl_fourier_style){real, held, group, tile, least_run};
}

vcl_cl_fourier_style vcl_cl_fourier_style_of(const vcl_cl_device *device, vcl_dtype real,
                                             int64_t length, int64_t lines) {
    const vcl_cl_limits *limits = &device->limits;
    bool is_gpu_style = vcl_cl_style_of(device, VCL_CL_FAMILY_MAP).is_gpu_style;
    if (is_gpu_style && length > 1 && limits->group_size >= LEAST_FIXED_GROUP &&
        limits->local_bytes >= LEAST_FIXED_LOCAL_BYTES &&
        length * lines >= vcl_cl_parameter(device, "fft.least", LEAST_FIXED_POINTS))
        return fixed_style(device, real, length);
    int group = is_gpu_style ? GENERAL_GROUP : 1;
    while (group > 1 && group > limits->group_size)
        group /= 2;
    int64_t size = point_bytes(real);
    int tile = fit_tile(GENERAL_TILE_BYTES / size, size, limits->local_bytes);
    return (vcl_cl_fourier_style){real, 0, group, tile, SECTOR_BYTES};
}

/* Where a line's points lie apart, a group needs enough lines to use all that it fetches. */
int64_t vcl_cl_fourier_longest_pass(const vcl_cl_fourier_style *style, int64_t length,
                                    int64_t inner) {
    if (inner == 1 && length <= style->tile)
        return style->tile;
    return vcl_max(style->tile * point_bytes(style->real) / style->least_run, 8);
}

/* ---- Sources ---- */

static int first_of(uint64_t radices) {
    return (int)(radices % (1 << VCL_CL_RADIX_BITS));
}

static void define_stages(const vcl_cl_fourier_form *self, vcl_text *out) {
    uint64_t radices = vcl_cl_fourier_even_radices(self->length, self->held);
    int last = first_of(radices);
    vcl_text_append(out, "#define FIRST_RADIX %d\n#define LATER_STAGES", last);
    for (int done = 1; radices >>= VCL_CL_RADIX_BITS; done *= last, last = first_of(radices))
        vcl_text_append(out, " STAGE(%d, %d, %d)", last, done, first_of(radices));
    vcl_text_append(out, "\n#define LAST_RADIX %d\n", last);
}

static void define_fixed(const vcl_cl_fourier_form *self, vcl_text *out) {
    const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"LENGTH", self->length},         {"WIDTH", self->width},
        {"ITEMS", self->items},           {"HELD", self->held},
        {"ACTIONS", self->actions},       {"HAS_INNER", self->has_inner},
        {"HAS_SPREAD", self->has_spread}, {"HAS_TURNS", self->has_turns},
        {"PITCH", self->pitch},           {"GAP_BITS", self->gap_bits},
        {"IS_SPLIT", self->is_split},
    };
    for (int i = 0; i < VCL_COUNT_OF(numbers); i++)
        vcl_text_append(out, "#define %s %d\n", numbers[i].name, numbers[i].value);
    define_stages(self, out);
}

static void write_source(const void *context, vcl_text *out) {
    const vcl_cl_fourier_form *self = context;
    bool is_wide = self->real == VCL_FLOAT64;
    const char *real = is_wide ? "double" : "float";
    /* A GPU fuses at no cost, which makes up for the roots that the fixed kernel multiplies. */
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT %s\n", self->held ? "ON" : "OFF");
    if (is_wide)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, self->cuts_loops);
    vcl_text_append(out, "#define R %s\n#define T %s2\n#define REAL(x) %s\n#define GROUP %d\n",
                    real, real, is_wide ? "x" : "x##f", self->group);
    vcl_text_append(out, "#define FINE_ROOTS %d\n#define IS_ALIGNED %d\n", VCL_CL_FINE_ROOTS,
                    self->is_aligned);
    /* NVIDIA's assembler ignores a limit on the registers of a kernel that states its group. */
    vcl_text_append(out, "#define SIZED %s\n",
                    *self->options ? "" : "__attribute__((reqd_work_group_size(GROUP, 1, 1)))");
    if (self->held)
        define_fixed(self, out);
    else
        vcl_text_append(out, "#define TILE %d\n#define RADIX_BITS %d\n", self->tile,
                        VCL_CL_RADIX_BITS);
    vcl_text_append(out, "#define int64_t long\n#define uint64_t ulong\n#define uint32_t uint\n");
    vcl_text_append(out, "%s%s%s", pass_source, common_source,
                    self->held ? fixed_source : general_source);
}

/* ---- Groups ---- */

/* Whether twice the lines would fit, and not leave part of the device idle. */
static bool may_widen(const vcl_cl_device *device, const vcl_cl_fourier_style *style,
                      const fourier_pass *pass) {
    int64_t groups = (int64_t)GROUPS_PER_UNIT * device->limits.compute_units;
    uint32_t bits = pass->width_bits;
    return bits < MOST_WIDTH_BITS && (int64_t)pass->length << (bits + 1) <= style->tile &&
           pass->lines > 1 << bits &&
           (pass->lines >> bits > groups || point_bytes(style->real) << bits < SECTOR_BYTES);
}

/* A gap after each butterfly of the first stage spreads its stores over the banks. The pitch then
 * puts each line on the banks that neighbouring items leave free. Returns the bytes. */
static int64_t lay_out_tile(vcl_cl_fourier_form *self, int first_radix, bool is_split) {
    int size = (int)(point_bytes(self->real) / (is_split ? 2 : 1)), banks = BANK_BYTES / size;
    bool goes_across = self->has_inner || self->has_spread;
    int neighbours =
        (int)(goes_across ? vcl_max(banks / self->width, 1) : vcl_min(self->items, banks));
    int run = (int)vcl_max(vcl_max(first_radix, neighbours), 8);
    self->is_split = is_split;
    self->gap_bits = first_radix % 2 ? 30 : 31 - __builtin_clz((unsigned)run);
    int used = self->length + (self->length >> self->gap_bits);
    self->pitch = used + ((neighbours - used) & (banks - 1));
    return (int64_t)self->width * self->pitch * size;
}

/* To twice those that the points take, so that more groups fit a compute unit. */
static void limit_registers(const vcl_cl_device *device, vcl_cl_fourier_form *self) {
    int registers = (int)vcl_max(self->held * point_bytes(self->real) / 2, LEAST_REGISTERS);
    if (vcl_cl_parameter(device, "fft.few_registers", FEW_REGISTERS) &&
        vcl_cl_device_has_extension(device, "cl_nv_compiler_options"))
        (void)snprintf(self->options, sizeof self->options, "-cl-nv-maxrregcount=%d", registers);
}

static void fit_fixed(const vcl_cl_device *device, const vcl_cl_fourier_style *style,
                      fourier_pass *pass, vcl_cl_fourier_form *self) {
    self->length = (int)pass->length;
    self->held = style->held;
    self->actions = (int)pass->actions & ~(SWAPS_FIRST | SWAPS_LAST);
    self->has_inner = pass->inner > 1;
    self->has_spread = pass->spread > 1;
    self->has_turns = pass->done > 1;
    uint64_t radices = vcl_cl_fourier_even_radices(self->length, self->held);
    for (uint64_t rest = radices; rest; rest >>= VCL_CL_RADIX_BITS) {
        int radix = first_of(rest);
        self->items =
            (int)vcl_max(self->items, vcl_ceil_div(self->length / radix, self->held / radix));
    }
    int64_t room = device->limits.local_bytes - DRIVERS_LOCAL_BYTES;
    int64_t run =
        self->has_inner || self->has_spread ? vcl_cl_parameter(device, "fft.run", RUN_BYTES) : 0;
    int group = vcl_cl_parameter(device, "fft.group", GROUP);
    for (; may_widen(device, style, pass); pass->width_bits++) {
        int width = 1 << pass->width_bits;
        self->width = 2 * width;
        if ((width * self->items >= group && width * point_bytes(self->real) >= run) ||
            self->width * self->items > style->group ||
            lay_out_tile(self, first_of(radices), true) > room)
            break;
    }
    self->width = 1 << pass->width_bits;
    self->group = self->width * self->items;
    int64_t wanted = INT64_C(1024) * vcl_cl_parameter(device, "fft.local", LOCAL_KIB);
    if (lay_out_tile(self, first_of(radices), false) > vcl_min(room, wanted))
        lay_out_tile(self, first_of(radices), true);
    limit_registers(device, self);
}

vcl_cl_source vcl_cl_fourier_fit(const vcl_cl_device *device, const vcl_cl_fourier_style *style,
                                 fourier_pass *pass, vcl_cl_fourier_form *form) {
    *form = (vcl_cl_fourier_form){
        .family = {'f', 'f', 't'},
        .real = style->real,
        .is_aligned = !device->base.shares_host_memory,
        .cuts_loops = device->limits.cuts_loops,
    };
    pass->width_bits = 0;
    if (style->held) {
        fit_fixed(device, style, pass, form);
    } else {
        form->group = style->group;
        form->tile = style->tile;
        pass->radices = vcl_cl_fourier_radices(pass->length);
        while (may_widen(device, style, pass))
            pass->width_bits++;
    }
    return (vcl_cl_source){.key = form,
                           .key_bytes = sizeof *form,
                           .write = write_source,
                           .context = form,
                           .options = form->options};
}
