#include "backends/opencl/products/plan.h"

#include <stdio.h>

#include "backends/opencl/parameters.h"
#include "base/numeric.h"

enum {
    WARP = 32,
    /* Work-items for each compute unit that keep a GPU's memory busy, several times over. */
    SATURATING_ITEMS = 8192,
    MAX_PARTS = 512,
    LEAST_PART_DEPTH = 256,
};

typedef struct {
    int tile_m, tile_n, tile_k, rows, columns, registers;
    double efficiency;
} tiling;

static int64_t power_of_two_below(int64_t value) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)vcl_max(value, 1)));
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return vcl_max(vcl_min(value, high), low);
}

static int64_t count_matrices(const vcl_gemm_nest *nest) {
    return nest->outer * nest->inner;
}

/* Cuts the sums into about `parts`, each a multiple of `grain` terms. */
static void split(vcl_gemm_nest *nest, int64_t parts, int64_t grain) {
    int64_t most = vcl_min(nest->k / vcl_max(LEAST_PART_DEPTH, 8 * grain), MAX_PARTS);
    nest->depth = vcl_round_up(vcl_ceil_div(nest->k, clamp(parts, 1, most)), grain);
    nest->parts = vcl_ceil_div(nest->k, nest->depth);
}

/* Whether k is the axis along which a matrix lies, given its other axis. */
static bool lies_along_k(int64_t k_stride, int64_t side_stride) {
    return k_stride != 0 && (side_stride == 0 || vcl_abs(k_stride) <= vcl_abs(side_stride));
}

static bool larger_lies_along_k(const vcl_product *product) {
    return product->m >= product->n ? lies_along_k(product->a.column, product->a.row)
                                    : lies_along_k(product->b.row, product->b.column);
}

static void plan_dots(const vcl_cl_device *device, bool has_teams, vcl_gemm_plan *plan) {
    vcl_gemm_nest *nest = &plan->nest;
    int64_t group = power_of_two_below(vcl_min(device->limits.group_size, has_teams ? 256 : 16));
    int64_t outputs = count_matrices(nest) * nest->m * nest->n;
    int64_t wanted = (int64_t)device->limits.compute_units * (has_teams ? SATURATING_ITEMS : 2);
    nest->along_k = larger_lies_along_k(&plan->product);
    nest->team = 1;
    if (has_teams) {
        /* A warp reads along k, or across as many outputs as there are. */
        int64_t across = vcl_min(power_of_two_below(2 * outputs - 1), WARP);
        int64_t team = nest->along_k ? clamp(wanted / outputs, WARP, group)
                                     : vcl_min(wanted / outputs, group / across);
        nest->team = power_of_two_below(vcl_min(vcl_min(team, group), nest->k / 8));
    }
    split(nest, wanted / (2 * outputs * nest->team), 8 * nest->team);
    plan->kernel.style = VCL_GEMM_DOTS;
    plan->kernel.group = (int)group;
    plan->kernel.teams = has_teams;
    plan->groups = vcl_ceil_div(outputs, group / nest->team) * nest->parts;
    plan->efficiency = 0.05;
}

static int64_t count_tiles(const vcl_gemm_nest *nest, int tile_m, int tile_n) {
    return count_matrices(nest) * vcl_ceil_div(nest->m, tile_m) * vcl_ceil_div(nest->n, tile_n);
}

static int parameter(const vcl_cl_device *device, vcl_dtype dtype, const char *field,
                     int fallback) {
    char name[VCL_CL_PARAMETER_NAME_BYTES];
    (void)snprintf(name, sizeof name, "gemm.%s.%s", vcl_dtypes[dtype].name, field);
    return vcl_cl_parameter(device, name, fallback);
}

static void plan_panels(const vcl_cl_device *device, vcl_gemm_plan *plan) {
    vcl_gemm_kernel *kernel = &plan->kernel;
    vcl_dtype dtype = plan->product.dtype;
    int64_t lanes = power_of_two_below(device->limits.vector_bytes / vcl_dtype_size(dtype));
    kernel->style = VCL_GEMM_PANELS;
    kernel->group = 1;
    kernel->run = vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 1 : (int)vcl_min(lanes, 16);
    kernel->rows = (int)clamp(parameter(device, dtype, "panel_rows", 6), 1, 12);
    kernel->tile_m = 32 * kernel->rows;
    kernel->tile_n = 2 * kernel->run;
    kernel->tile_k = (int)clamp(parameter(device, dtype, "panel_depth", 256), 8, 1024);
    int64_t tiles = count_tiles(&plan->nest, kernel->tile_m, kernel->tile_n);
    split(&plan->nest, device->limits.compute_units / tiles, kernel->tile_k);
    plan->groups = tiles * plan->nest.parts;
    plan->efficiency = kernel->run > 1 ? 1 : 0.2;
}

static int run_of(vcl_dtype dtype) {
    return vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 1 : (int)vcl_min(16 / vcl_dtype_size(dtype), 4);
}

static bool is_power_of_two(int value, int low, int high) {
    return value >= low && value <= high && (value & (value - 1)) == 0;
}

/* Whether the kernel can be built with these sizes, which may come from a stored file. */
static bool fits(const vcl_cl_device *device, vcl_dtype dtype, const tiling *sizes, int tensor) {
    int run = run_of(dtype), least = tensor ? 2 : run;
    if (!is_power_of_two(sizes->rows, least, 16) || !is_power_of_two(sizes->columns, least, 16) ||
        !is_power_of_two(sizes->tile_m, sizes->rows * (tensor ? 8 : 4), 256) ||
        !is_power_of_two(sizes->tile_n, sizes->columns * (tensor ? 4 : 8), 256) ||
        !is_power_of_two(sizes->tile_k, 4, 32))
        return false;
    int64_t items = (int64_t)(sizes->tile_m / sizes->rows) * (sizes->tile_n / sizes->columns);
    int64_t slices = INT64_C(2) * sizes->tile_k * (sizes->tile_m + sizes->tile_n + 8);
    return items <= vcl_min(device->limits.group_size, 256) &&
           items >= vcl_max(sizes->tile_m, sizes->tile_n) &&
           items <= vcl_min(sizes->tile_m, sizes->tile_n) * sizes->tile_k &&
           slices * vcl_dtype_size(dtype) <= device->limits.local_bytes;
}

/* The largest tiles, which tuning may replace. */
static tiling large_tiling(const vcl_cl_device *device, vcl_dtype dtype, int tensor) {
    int size = vcl_dtype_size(dtype);
    tiling usual = tensor      ? (tiling){64, 128, 8, 8, 8, 0, 0.8}
                   : size <= 4 ? (tiling){128, 128, 16, 8, 8, 128, 0.72}
                   : size == 8 ? (tiling){128, 128, 8, 8, 8, 0, 0.66}
                               : (tiling){64, 64, 8, 4, 4, 0, 0.6};
    tiling tuned = {
        parameter(device, dtype, "tile_m", usual.tile_m),
        parameter(device, dtype, "tile_n", usual.tile_n),
        parameter(device, dtype, "tile_k", usual.tile_k),
        parameter(device, dtype, "rows", usual.rows),
        parameter(device, dtype, "columns", usual.columns),
        (int)vcl_min(parameter(device, dtype, "registers", usual.registers), 255),
        usual.efficiency,
    };
    return fits(device, dtype, &tuned, tensor) ? tuned : usual;
}

/* Large tiles reuse more of what they load, but waste more at the edges and leave units idle. */
static double share_out(const vcl_cl_device *device, const tiling *sizes, vcl_gemm_nest *nest) {
    int64_t units = device->limits.compute_units;
    int64_t tiles = count_tiles(nest, sizes->tile_m, sizes->tile_n);
    int64_t area = (int64_t)sizes->tile_m * sizes->tile_n;
    split(nest, tiles < units ? units * vcl_max(16384 / area, 2) / tiles : 1, sizes->tile_k);
    double rounds = (double)vcl_ceil_div(tiles * nest->parts, units);
    /* Starting a tile and storing it cost as much as some steps of its sums. */
    double steps = (double)nest->depth + (nest->parts > 1 ? 128 : 32);
    double useful = (double)(count_matrices(nest) * nest->m * nest->n) * (double)nest->k;
    return sizes->efficiency * useful / (rounds * (double)(units * area) * steps);
}

/* Whether whole, aligned vectors can be read along the axis on which a matrix lies. */
static bool has_runs(const vcl_product *product, bool is_a, bool along_k, int run) {
    const vcl_matrix *matrix = is_a ? &product->a : &product->b;
    bool along_rows = along_k == is_a;
    int64_t length = along_k ? product->k : is_a ? product->m : product->n;
    int64_t spacings = matrix->offset | length | (along_rows ? matrix->row : matrix->column);
    for (int i = 0; i < product->batch_ndim; i++)
        spacings |= is_a ? product->batch[i].a : product->batch[i].b;
    return (along_rows ? matrix->column : matrix->row) == 1 && spacings % run == 0;
}

static void use_tiling(const vcl_cl_device *device, const tiling *sizes, vcl_gemm_plan *plan) {
    vcl_gemm_kernel *kernel = &plan->kernel;
    const vcl_product *product = &plan->product;
    kernel->style = VCL_GEMM_TILES;
    kernel->tile_m = sizes->tile_m;
    kernel->tile_n = sizes->tile_n;
    kernel->tile_k = sizes->tile_k;
    kernel->rows = sizes->rows;
    kernel->columns = sizes->columns;
    kernel->group = sizes->tile_m / sizes->rows * (sizes->tile_n / sizes->columns);
    bool takes_limit = device->vendor == VCL_CL_VENDOR_NVIDIA && sizes->registers >= 32;
    kernel->registers = takes_limit ? sizes->registers : 0;
    int run = kernel->run = run_of(product->dtype);
    kernel->a_along_k = lies_along_k(product->a.column, product->a.row);
    kernel->b_along_k = lies_along_k(product->b.row, product->b.column);
    bool a_divides = sizes->tile_m * sizes->tile_k >= kernel->group * run;
    bool b_divides = sizes->tile_n * sizes->tile_k >= kernel->group * run;
    kernel->a_run = a_divides && has_runs(product, true, kernel->a_along_k, run) ? run : 1;
    kernel->b_run = b_divides && has_runs(product, false, kernel->b_along_k, run) ? run : 1;
    plan->groups = count_tiles(&plan->nest, sizes->tile_m, sizes->tile_n) * plan->nest.parts;
}

/* False if the device is too small for any tile. */
static bool plan_tiles(const vcl_cl_device *device, int tensor, vcl_gemm_plan *plan) {
    vcl_dtype dtype = plan->product.dtype;
    tensor =
        dtype == VCL_FLOAT64 ? (int)vcl_min(tensor, parameter(device, dtype, "tensor", 16)) : 0;
    tensor -= tensor % 8;
    int depth = vcl_dtype_size(dtype) <= 8 ? 16 : 8;
    const tiling choices[] = {
        large_tiling(device, dtype, tensor),
        {64, 64, depth, 4, 4, 0, 0.5},
        {32, 32, depth, 4, 4, 0, 0.35},
    };
    const tiling *best = NULL;
    for (int i = 0; i < VCL_COUNT_OF(choices); i++) {
        vcl_gemm_nest nest = plan->nest;
        double efficiency =
            fits(device, dtype, &choices[i], tensor) ? share_out(device, &choices[i], &nest) : 0;
        if (efficiency > plan->efficiency) {
            best = &choices[i];
            plan->nest = nest;
            plan->efficiency = efficiency;
        }
    }
    if (best) {
        plan->kernel.tensor = tensor;
        plan->efficiency *= tensor == 16 ? 2 : 1;
        use_tiling(device, best, plan);
    }
    return best != NULL;
}

void vcl_gemm_make_plan(const vcl_cl_device *device, const vcl_task *task, int tensor,
                        vcl_gemm_plan *plan) {
    vcl_product *product = &plan->product;
    vcl_product_read(task, product);
    bool is_gpu = !device->base.shares_host_memory || device->limits.cuts_loops;
    bool along_k = larger_lies_along_k(product);
    /* A panel's vectors run along n. */
    if (!is_gpu && product->n == 1 && !along_k)
        vcl_product_transpose(product);
    int axes = product->batch_ndim;
    plan->nest = (vcl_gemm_nest){
        .outer = axes > 1 ? product->batch[axes - 2].length : 1,
        .inner = axes > 0 ? product->batch[axes - 1].length : 1,
        .m = product->m,
        .n = product->n,
        .k = product->k,
    };
    plan->kernel = (vcl_gemm_kernel){0};
    plan->efficiency = 0;
    int64_t narrow = vcl_min(product->m, product->n), area = product->m * product->n;
    if (!is_gpu && area > 9 && (narrow > 1 || !along_k))
        plan_panels(device, plan);
    else if (!is_gpu || narrow <= 2 || area <= 64 || !plan_tiles(device, tensor, plan))
        plan_dots(device, is_gpu, plan);
    plan->kernel.split = plan->nest.parts > 1;
    plan->kernel.symmetric = plan->kernel.style != VCL_GEMM_DOTS && task->step_count == 2 &&
                             vcl_product_is_symmetric(product);
}
