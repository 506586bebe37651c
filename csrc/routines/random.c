#include "routines/random.h"

#include "backends/host/host.h"
#include "backends/host/random/ziggurat.h"
#include "base/numeric.h"
#include "choose/machine.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "ir/kinds/random.h"

/* Fewer normals are quicker to copy to a device than to make there. */
enum { LEAST_COUNT = 1 << 15, KEPT_STREAMS = 8 };

/* A generator's draws all read one table. That links them, and what is computed from them, in one
 * group for the chooser, so a loop's next draw is made where its state resides. */
static struct {
    vcl_uint128 increment;
    bool has_layers;
    vcl_array table;
} streams[KEPT_STREAMS];
static unsigned streams_made;

vcl_status vcl_random_may_leave_host(const vcl_draw *draw, const vcl_array *result, bool *may) {
    int64_t count = vcl_array_size(result);
    *may = draw->kind == VCL_DRAW_NORMAL && count >= LEAST_COUNT &&
           count <= vcl_host_device()->memory_bytes / 8;
    if (!*may)
        return VCL_OK;
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &result, 1));
    const vcl_device *named = work.target.device;
    *may = named ? named->index != 0 && (named->has_float64 || result->dtype != VCL_FLOAT64)
                 : vcl_machine_candidates() != 1;
    return VCL_OK;
}

static vcl_status allocate_words(size_t bytes, vcl_array *array, char **data) {
    vcl_array_begin(array, VCL_UINT64, NULL);
    array->layout = (vcl_layout){.ndim = 1, .shape = {(int64_t)bytes / 8}, .strides = {1}};
    return vcl_array_allocate_host(array, data);
}

static void tabulate(vcl_uint128 increment, vcl_stream *stream) {
    vcl_pcg64_leap digit = {VCL_PCG64_FACTOR, increment};
    for (int level = 0; level < VCL_LEAP_LEVELS; level++) {
        vcl_pcg64_leap leap = {1, 0};
        for (int value = 0; value < 1 << VCL_LEAP_BITS; value++) {
            stream->leaps[level][value] =
                (vcl_leap){vcl_pcg64_split(leap.factor), vcl_pcg64_split(leap.term)};
            leap = (vcl_pcg64_leap){leap.factor * digit.factor, vcl_pcg64_after(leap.term, digit)};
        }
        digit = leap;
    }
    memcpy(stream->layers, vcl_ziggurat_layers, sizeof stream->layers);
}

static vcl_status find_stream(vcl_uint128 increment, vcl_array *table) {
    bool has_layers = vcl_ziggurat_is_learnt();
    for (int i = 0; i < KEPT_STREAMS; i++) {
        if (streams[i].table.base && streams[i].increment == increment &&
            streams[i].has_layers == has_layers) {
            vcl_array_alias(table, &streams[i].table);
            return VCL_OK;
        }
    }
    char *data;
    VCL_TRY(allocate_words(sizeof(vcl_stream), table, &data));
    tabulate(increment, (vcl_stream *)data);
    unsigned slot = streams_made++ % KEPT_STREAMS;
    vcl_array_release(&streams[slot].table);
    vcl_array_alias(&streams[slot].table, table);
    streams[slot].increment = increment;
    streams[slot].has_layers = has_layers;
    return VCL_OK;
}

static vcl_status make_seed(const vcl_draw *draw, const vcl_random_state *state, vcl_array *array) {
    char *data;
    VCL_TRY(allocate_words(sizeof(vcl_seed), array, &data));
    vcl_seed *seed = (vcl_seed *)data;
    seed->state = vcl_pcg64_split(state->pcg.state);
    seed->first_word = (uint64_t)state->half << 32;
    seed->first_unit = (uint64_t)vcl_random_first_unit(state, draw->item_size);
    memcpy(&seed->shift, &draw->shift, sizeof seed->shift);
    memcpy(&seed->scale, &draw->scale, sizeof seed->scale);
    return VCL_OK;
}

static vcl_layout line_of(int64_t count, int64_t stride) {
    return (vcl_layout){.ndim = 1, .shape = {count}, .strides = {stride}};
}

/* They are evaluated, for `end`: the unit after the last that was used. */
static vcl_status record_normals(const vcl_array *operands, vcl_array *result, int64_t *end) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){result}, 1));
    int64_t count = vcl_array_size(result);
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_random_kind, 0, result->dtype);
    sketch.domain = line_of(count, 1);
    vcl_layout lone = line_of(count, 0);
    for (int i = 0; i < 2; i++)
        vcl_sketch_add(&sketch, &operands[i], VCL_UINT64)->layout = lone;
    const vcl_input *output = vcl_sketch_add_output(&sketch, VCL_INT64, &lone);
    vcl_array numbers, second;
    VCL_TRY(vcl_record(&work, &sketch, &numbers));
    result->base = numbers.base;
    vcl_scalar value = {0};
    vcl_record_output(&numbers, output, &second);
    vcl_status status = vcl_evaluate_element(&second, &value);
    vcl_array_release(&second);
    *end = value.i64;
    /* Only an array that is the whole of its node can become an ndarray without a copy. */
    if (status == VCL_OK && *end >= 0)
        result->base->node->size = count;
    else
        vcl_array_release(result);
    return status;
}

vcl_status vcl_random_record_normals(const vcl_draw *draw, vcl_random_state *state,
                                     vcl_array *result) {
    if (state->pcg.increment % 2 == 0) /* Only by hand. Its period may be as short as one word. */
        return VCL_OK;
    vcl_array operands[2];
    int64_t end = 0;
    VCL_TRY(make_seed(draw, state, &operands[0]));
    vcl_status status = find_stream(state->pcg.increment, &operands[1]);
    if (status == VCL_OK) {
        status = record_normals(operands, result, &end);
        vcl_array_release(&operands[1]);
    }
    vcl_array_release(&operands[0]);
    if (result->base)
        vcl_random_advance(state, end, draw->item_size);
    return status;
}

vcl_status vcl_random_record_uniforms(const vcl_draw *draw, const vcl_random_state *state,
                                      vcl_array *result) {
    enum { WORDS = 3, WORDS_AND_SCALING = 5 };
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){result}, 1));
    work.target.origin.faults = 0;
    if (work.target.device && !work.target.device->has_float64 && result->dtype == VCL_FLOAT64)
        work.target.device = vcl_host_device();
    /* A float64 has no use for the kept half, which would only tell one plan from another. */
    uint64_t kept = result->dtype == VCL_FLOAT32 ? (uint64_t)state->half << 32 : 0;
    const vcl_scalar values[WORDS_AND_SCALING] = {
        {.u64 = (uint64_t)state->pcg.state},
        {.u64 = (uint64_t)(state->pcg.state >> 64)},
        {.u64 = kept | (uint64_t)vcl_random_first_unit(state, draw->item_size)},
        {.f64 = draw->scale},
        {.f64 = draw->shift},
    };
    bool is_scaled = result->dtype == VCL_FLOAT64 && (draw->scale != 1 || draw->shift != 0);
    vcl_array table, constants[WORDS_AND_SCALING], numbers;
    VCL_TRY(find_stream(state->pcg.increment, &table));
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_UNIFORM, 0, result->dtype);
    sketch.domain = line_of(vcl_array_size(result), 1);
    vcl_sketch_add(&sketch, &table, VCL_UINT64)->layout = line_of(vcl_array_size(result), 0);
    for (int i = 0; i < (is_scaled ? WORDS_AND_SCALING : WORDS); i++) {
        vcl_array_of_value(&constants[i], i < WORDS ? VCL_UINT64 : VCL_FLOAT64, values[i]);
        vcl_sketch_add(&sketch, &constants[i], constants[i].dtype);
    }
    vcl_status status = vcl_record(&work, &sketch, &numbers);
    vcl_array_release(&table);
    if (status == VCL_OK)
        result->base = numbers.base;
    return status;
}
