#include "backends/opencl/generated/sort.h"

#include "backends/opencl/generated/style.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "ir/kinds/kinds.h"

static const char sort_kernels[] = {
#include "embedded/sort.cl.inc"
};

enum {
    GPU_SHORT_ROW = 128, /* Up to here, comparing every pair beats the radix passes. */
    CPU_SHORT_ROW = 48,
    MEDIUM_ROW = 2048, /* Up to here, large groups and digits would be mostly empty. */
    MEDIUM_GROUP = 64,
    MAX_TILE_ITEMS = 31,
    MAX_SPAN = 1 << 30,
    SHORT_ROW_ELEMENTS = 1024, /* For each group. */
};

static void write_source(const void *context, vcl_text *out) {
    const vcl_cl_sort_form *form = context;
    vcl_dtype part = vcl_dtype_real(form->dtype);
    const char *word = vcl_cl_type(vcl_cl_signed(part), 1);
    vcl_cl_launch_define(out, form->cuts_loops);
    vcl_text_append(out, "#define WORD u%s\n#define WORD2 u%s2\n#define WORD_BITS %d\n", word, word,
                    8 * vcl_dtype_size(part));
    vcl_text_append(out, "#define IS_SIGNED %d\n#define IS_FLOATING %d\n#define IS_COMPLEX %d\n",
                    vcl_dtype_is(part, VCL_KIND_SIGNED), vcl_dtype_is(part, VCL_KIND_REAL),
                    vcl_dtype_is(form->dtype, VCL_KIND_COMPLEX));
    vcl_text_append(out, "#define INFINITY_BITS %s\n",
                    part == VCL_FLOAT64 ? "0x7ff0000000000000UL" : "0x7f800000U");
    vcl_text_append(out, "#define POSITION %s\n#define GIVES_POSITIONS %d\n",
                    form->is_wide ? "ulong" : "uint", form->gives_positions);
    vcl_text_append(out, "#define GROUP %d\n#define ITEMS %d\n#define DIGIT_BITS %d\n%s",
                    form->group, form->items, form->digit_bits, sort_kernels);
}

/* What the larger of count_digits and move_elements declares, with some to spare. */
static int64_t local_bytes(const vcl_cl_sort_form *form) {
    int64_t digits = 1 << form->digit_bits;
    int64_t moving = form->items * (vcl_dtype_size(form->dtype) + 2) + 2 * (digits + 2) + 8;
    return form->group * vcl_max(moving, 4 * digits) + 32 * digits;
}

vcl_cl_source vcl_cl_sort_source(const vcl_cl_device *device, const vcl_task *task,
                                 vcl_cl_sort_form *form) {
    vcl_cl_style style = vcl_cl_style_of(device, VCL_CL_FAMILY_SORT);
    int64_t length = task->shape[1];
    bool is_long = length > MEDIUM_ROW;
    *form = (vcl_cl_sort_form){
        .family = {'s', 'o', 'r', 't'},
        .dtype = task->accesses[0].dtype,
        .gives_positions = task->called == &vcl_argsort_kind,
        .is_wide = length > INT32_MAX || vcl_cl_style_forces_wide(device),
        .cuts_loops = device->limits.cuts_loops,
        .group = is_long ? style.group : (int)vcl_min(style.group, MEDIUM_GROUP),
        /* An odd number keeps the items' runs of a tile in different banks. */
        .items = (int)vcl_min(style.items, MAX_TILE_ITEMS) | 1,
        .digit_bits = style.group == 1 && is_long ? 8 : 4,
    };
    while (form->group > 1 && local_bytes(form) > device->limits.local_bytes) {
        if (form->items > 3)
            form->items -= 2;
        else
            form->group /= 2;
    }
    return (vcl_cl_source){
        .key = form, .key_bytes = sizeof *form, .write = write_source, .context = form};
}

typedef struct {
    vcl_memory memory;
    int64_t offset;
} array;

typedef struct {
    vcl_cl_program *program;
    const vcl_cl_sort_form *form;
    int64_t rows, length, span;
    int32_t parts;
    array input, output;
    double seconds; /* For one launch over all the elements. */
} sorter;

static vcl_status launch(const sorter *sort, const char *kernel, int64_t groups,
                         const vcl_cl_argument *arguments, int count) {
    vcl_cl_grid grid = {
        .groups = groups, .group_size = sort->form->group, .seconds = sort->seconds};
    return vcl_cl_launch(sort->program, kernel, grid, arguments, count);
}

static vcl_status sort_short_rows(const sorter *sort) {
    int32_t length = (int32_t)sort->length, rows_per_group = SHORT_ROW_ELEMENTS / length;
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(sort->input.memory),  VCL_CL_ARGUMENT(sort->input.offset),
        VCL_CL_ARGUMENT(sort->output.memory), VCL_CL_ARGUMENT(sort->output.offset),
        VCL_CL_ARGUMENT(sort->rows),          VCL_CL_ARGUMENT(length),
        VCL_CL_ARGUMENT(rows_per_group),
    };
    return launch(sort, "sort_short_rows", vcl_ceil_div(sort->rows, rows_per_group), arguments,
                  VCL_COUNT_OF(arguments));
}

/* The passes go back and forth between two arrays of values, and two of positions. */
enum { COUNTS, VALUES, OTHER_VALUES, POSITIONS, OTHER_POSITIONS, SCRATCH_COUNT };

static int pass_count(const vcl_cl_sort_form *form) {
    int bits = form->dtype == VCL_BOOL ? 1 : 8 * vcl_dtype_size(form->dtype);
    return (int)vcl_ceil_div(bits + vcl_dtype_is(form->dtype, VCL_KIND_COMPLEX), form->digit_bits);
}

static array target_of(const sorter *sort, const vcl_memory *scratch, int pass) {
    int left = pass_count(sort->form) - 1 - pass;
    if (left % 2)
        return (array){scratch[VALUES], 0};
    return left && sort->form->gives_positions ? (array){scratch[OTHER_VALUES], 0} : sort->output;
}

static vcl_status run_pass(const sorter *sort, const vcl_memory *scratch, int pass) {
    enum { COUNTING_ARGUMENTS = 7 };
    array from = pass ? target_of(sort, scratch, pass - 1) : sort->input;
    array to = target_of(sort, scratch, pass);
    int32_t shift = pass * sort->form->digit_bits, is_last = pass + 1 == pass_count(sort->form);
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(from.memory),
        VCL_CL_ARGUMENT(from.offset),
        VCL_CL_ARGUMENT(scratch[COUNTS]),
        VCL_CL_ARGUMENT(sort->length),
        VCL_CL_ARGUMENT(sort->span),
        VCL_CL_ARGUMENT(sort->parts),
        VCL_CL_ARGUMENT(shift),
        VCL_CL_ARGUMENT(to.memory),
        VCL_CL_ARGUMENT(to.offset),
        VCL_CL_ARGUMENT(scratch[POSITIONS + pass % 2]),
        VCL_CL_ARGUMENT(scratch[OTHER_POSITIONS - pass % 2]),
        VCL_CL_ARGUMENT(is_last),
    };
    const vcl_cl_argument counts[] = {VCL_CL_ARGUMENT(scratch[COUNTS]),
                                      VCL_CL_ARGUMENT(sort->parts)};
    int64_t groups = sort->rows * sort->parts;
    VCL_TRY(launch(sort, "count_digits", groups, arguments, COUNTING_ARGUMENTS));
    VCL_TRY(launch(sort, "find_starts", sort->rows, counts, VCL_COUNT_OF(counts)));
    return launch(sort, "move_elements", groups, arguments, VCL_COUNT_OF(arguments));
}

static vcl_status sort_by_radix(const sorter *sort) {
    const vcl_cl_sort_form *form = sort->form;
    vcl_device *device = &vcl_cl_program_device(sort->program)->base;
    int64_t position_bytes = form->is_wide ? 8 : 4, elements = sort->rows * sort->length;
    const int64_t bytes[SCRATCH_COUNT] = {
        [COUNTS] = (sort->rows * sort->parts * position_bytes) << form->digit_bits,
        [VALUES] = elements * vcl_dtype_size(form->dtype),
        [OTHER_VALUES] = elements * vcl_dtype_size(form->dtype),
        [POSITIONS] = elements * position_bytes,
        [OTHER_POSITIONS] = elements * position_bytes,
    };
    vcl_memory scratch[SCRATCH_COUNT] = {0};
    vcl_status status = VCL_OK;
    for (int i = 0; i < (form->gives_positions ? SCRATCH_COUNT : OTHER_VALUES) && !status; i++)
        status = vcl_cl_memory_allocate(device, bytes[i], &scratch[i]);
    for (int pass = 0; pass < pass_count(form) && !status; pass++)
        status = run_pass(sort, scratch, pass);
    for (int i = 0; i < SCRATCH_COUNT; i++)
        if (scratch[i])
            vcl_cl_memory_release(device, scratch[i], bytes[i]);
    return status;
}

static array array_of(const vcl_access *access, const vcl_memory *memory) {
    return (array){memory[access->buffer], access->offset};
}

vcl_status vcl_cl_sort_run(vcl_cl_program *program, const vcl_cl_sort_form *form,
                           const vcl_task *task, const vcl_memory *memory) {
    const vcl_cl_device *device = vcl_cl_program_device(program);
    sorter sort = {
        .seconds = vcl_cl_launch_guess_seconds(&device->base, task),
        .program = program,
        .form = form,
        .rows = task->shape[0],
        .length = task->shape[1],
        .input = array_of(&task->accesses[0], memory),
        .output = array_of(&task->accesses[1], memory),
    };
    if (sort.length <= (form->group > 1 ? GPU_SHORT_ROW : CPU_SHORT_ROW))
        return sort_short_rows(&sort);
    vcl_cl_style style = vcl_cl_style_of(device, VCL_CL_FAMILY_SORT);
    int64_t parts = vcl_max((int64_t)device->limits.compute_units * style.spread / sort.rows, 1);
    int64_t tile = form->group > 1 ? (int64_t)form->group * form->items : MEDIUM_ROW;
    sort.span = vcl_round_up(vcl_min(vcl_ceil_div(sort.length, parts), MAX_SPAN), tile);
    sort.parts = (int32_t)vcl_ceil_div(sort.length, sort.span);
    return sort_by_radix(&sort);
}
