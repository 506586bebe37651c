/* A new kind with two outputs, and its worker, added with no change to the engine. */
#include <stdio.h>

#include "backends/host/host.h"
#include "device/hooks.h"
#include "device/registry.h"
#include "engine/evaluate.h"
#include "engine/explain.h"
#include "engine/record.h"

enum { ROWS = 3001, LENGTH = 50 };

static double count_additions(const vcl_task *task) {
    return (double)vcl_task_points(task);
}

/* Over (rows, length): the largest float32 of each row, and its int64 position. */
static const vcl_kind peak_kind = {"peak", .work = count_additions, .price = VCL_PRICE_SIMPLE32};

static int runs;

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    const vcl_access *at = task->accesses;
    const float *row = (float *)memory[at[0].buffer] + at[0].offset;
    float *peaks = (float *)memory[at[1].buffer] + at[1].offset;
    int64_t *positions = (int64_t *)memory[at[2].buffer] + at[2].offset;
    for (int64_t i = 0; i < task->shape[0]; i++, row += at[0].strides[0]) {
        positions[i] = 0;
        for (int64_t j = 1; j < task->shape[1]; j++)
            positions[i] = row[j] > row[positions[i]] ? j : positions[i];
        peaks[i] = row[positions[i]];
    }
    runs++;
    return VCL_OK;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker;
    return task->accesses[0].dtype == VCL_FLOAT32;
}

static vcl_status record_peaks(const vcl_array *x, vcl_array *peaks, vcl_array *positions) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &x, 1));
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &peak_kind, 0, VCL_FLOAT32);
    sketch.domain = (vcl_layout){.ndim = 2, .shape = {ROWS, LENGTH}, .strides = {1, 0}};
    sketch.reduced = 1U << 1;
    vcl_sketch_add(&sketch, x, x->dtype);
    const vcl_input *second = vcl_sketch_add_output(&sketch, VCL_INT64, &sketch.domain);
    VCL_TRY(vcl_record(&work, &sketch, peaks));
    vcl_record_output(peaks, second, positions);
    peaks->layout.ndim = positions->layout.ndim = 1;
    return VCL_OK;
}

/* An embedding language with one thread and no settings. */

static void *unlock(void) {
    return NULL;
}

static void lock(void *token) {
    (void)token;
}

static vcl_status read_settings(vcl_settings *settings) {
    *settings = (vcl_settings){0};
    return VCL_OK;
}

static vcl_status record_sum(const vcl_array *a, const vcl_array *b, vcl_array *result) {
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_MAP, VCL_OP_ADD, VCL_FLOAT64);
    sketch.domain = a->layout;
    vcl_sketch_add(&sketch, a, VCL_FLOAT64);
    vcl_sketch_add(&sketch, b, VCL_FLOAT64);
    return vcl_record(&(vcl_work){0}, &sketch, result);
}

static vcl_status check(void) {
    vcl_array x, peaks, positions, sum;
    float *values;
    vcl_array_begin(&x, VCL_FLOAT32, NULL);
    x.layout = (vcl_layout){.ndim = 2, .shape = {ROWS, LENGTH}, .strides = {LENGTH, 1}};
    VCL_TRY(vcl_array_allocate_host(&x, (char **)&values));
    for (int i = 0; i < ROWS * LENGTH; i++)
        values[i] = i % LENGTH == i / LENGTH % 7 ? 1000.0F * (float)(1 + i / LENGTH) : 0;
    VCL_TRY(record_peaks(&x, &peaks, &positions));
    VCL_TRY(record_sum(&peaks, &positions, &sum));

    vcl_explained *tasks;
    VCL_TRY(vcl_explain(sum.base->node, &tasks));
    for (const vcl_explained *each = tasks; each; each = each->next)
        printf("%s by %s\n", vcl_task_name(&each->task), each->worker->name);
    vcl_explain_free(tasks);
    printf("%d runs\n", runs);
    VCL_TRY(vcl_evaluate_node(sum.base->node));
    const double *sums = (const double *)vcl_array_readable(&sum);
    printf("%d runs: %.0f %.0f\n", runs, sums[3], sums[ROWS - 1]);
    return VCL_OK;
}

int main(void) {
    static vcl_worker worker = {"plain", .kind = &peak_kind, .supports = supports, .run = run};
    vcl_hooks = (vcl_embedding){.unlock = unlock, .lock = lock, .settings = read_settings};
    vcl_host_register();
    worker.device = vcl_registry_host();
    vcl_registry_add_worker(&worker);
    return check() == VCL_OK ? 0 : puts(vcl_status_message());
}
