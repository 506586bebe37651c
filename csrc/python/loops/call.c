#include "python/loops/call.h"

#include "backends/host/faults.h"
#include "base/alloc.h"
#include "base/clock.h"

/* Python's own interval between threads' turns; and that between looks for a signal. */
static const double HOLDING_SECONDS = 5e-3, POLL_SECONDS = 20e-3;

void vclpy_watch_end(vclpy_watch *watch) {
    if (watch->saved)
        PyEval_RestoreThread(watch->saved);
    watch->saved = NULL;
}

/* A loop that draws keeps the GIL with its generator's lock, as NumPy's scalar draws do, so that no
 * other thread can fork while that is held. They have their turn here. */
static bool let_python_run(vclpy_watch *watch, const vclpy_bound *bound, bool keeps_gil) {
    if (watch->appended.count && !vclpy_appended_flush(&watch->appended, bound))
        return false;
    if (!keeps_gil)
        return PyErr_CheckSignals() == 0;
    vclpy_draws_unlock(watch->draws);
    PyEval_RestoreThread(PyEval_SaveThread());
    return PyErr_CheckSignals() == 0 && vclpy_draws_lock(watch->draws);
}

/* A pause lets the loop see the globals that a handler or another thread has rebound. */
static vcl_loop_status poll(vcl_loop_run *run) {
    const vclpy_loop_call *call = (vclpy_loop_call *)run;
    vclpy_watch *watch = call->watch;
    if (watch->is_over)
        return VCL_LOOP_RAISED;
    double now = call->is_on_caller ? vcl_clock_seconds() : 0;
    if (call->is_on_caller && watch->next_poll == 0)
        watch->next_poll = now + HOLDING_SECONDS;
    if (!call->is_on_caller || now < watch->next_poll)
        return VCL_LOOP_GOES_ON;
    bool pauses = watch->has_polled && watch->may_pause;
    bool keeps_gil = watch->draws && watch->draws->lock;
    vclpy_watch_end(watch);
    watch->is_over = watch->is_over || !let_python_run(watch, call->bound, keeps_gil);
    run->is_stale = !watch->is_over && vclpy_is_stale(call->bound);
    watch->saved = keeps_gil ? NULL : PyEval_SaveThread();
    watch->has_polled = true;
    watch->next_poll = vcl_clock_seconds() + (keeps_gil ? HOLDING_SECONDS : POLL_SECONDS);
    vcl_faults_take();
    return watch->is_over ? VCL_LOOP_RAISED : pauses ? VCL_LOOP_STOPPED : VCL_LOOP_GOES_ON;
}

static int has_faulted(vcl_loop_run *run, int check) {
    run->fault = vcl_faults_take() & ~(unsigned)run->quiet[check];
    return run->fault != 0;
}

/* Sizes double, so that a slice that grows does not allocate at every step. */
static vcl_block *add_block(vcl_loop_run *run, int expression, long bytes) {
    vcl_block *block = run->blocks[expression];
    while (block && block->references)
        block = block->next;
    if (!block && (block = calloc(1, sizeof *block))) {
        block->next = run->blocks[expression];
        run->blocks[expression] = block;
    }
    if (!block)
        return NULL;
    long capacity = (bytes + block->capacity + 64) & -64;
    free(block->data);
    block->data = aligned_alloc(64, (size_t)capacity);
    block->capacity = block->data ? capacity : 0;
    return block->data ? block : NULL;
}

static double draw_real(vcl_loop_run *run, vcl_distribution distribution) {
    return vclpy_draw_real(((vclpy_loop_call *)run)->watch->draws, &run->has_drawn, distribution);
}

static unsigned long draw_integer(vcl_loop_run *run, unsigned long most) {
    return vclpy_draw_integer(((vclpy_loop_call *)run)->watch->draws, &run->has_drawn, most);
}

static int append(vcl_loop_run *run, int list, int type, const vcl_word value[2]) {
    const vclpy_loop_call *call = (vclpy_loop_call *)run;
    vclpy_watch *watch = call->watch;
    if (vclpy_appended_add(&watch->appended, list, type, value))
        return true;
    bool was_released = watch->saved != NULL;
    vclpy_watch_end(watch);
    bool has_room = vclpy_appended_flush(&watch->appended, call->bound);
    if (was_released)
        watch->saved = PyEval_SaveThread();
    return has_room && vclpy_appended_add(&watch->appended, list, type, value);
}

vclpy_loop_call *vclpy_loop_call_new(const vclpy_bound *bound, vclpy_watch *watch, int64_t first,
                                     int64_t end) {
    const vclpy_version *version = bound->version;
    int words = version->input_words + version->output_words + version->block_count, arrays = 0;
    for (int i = 0; i < version->input_count; i++)
        arrays += version->inputs[i].form == VCLPY_ARRAY;
    vclpy_loop_call *call =
        vcl_alloc_zeroed(sizeof *call + words * sizeof(vcl_word) + arrays * sizeof(vcl_block));
    if (!call)
        return (vclpy_loop_call *)PyErr_NoMemory();
    vcl_word *inputs = memcpy(call + 1, bound->words, version->input_words * sizeof *inputs);
    vcl_word *outputs = inputs + version->input_words;
    vcl_block *block = (vcl_block *)(inputs + words);
    for (int i = 0; i < version->input_count; i++) {
        vcl_word *array = inputs + version->inputs[i].offset;
        if (version->inputs[i].form != VCLPY_ARRAY)
            continue;
        block->data = array[VCL_ARRAY_DATA].pointer;
        block->object = PyList_GET_ITEM(bound->objects, i);
        array[VCL_ARRAY_BLOCK].pointer = block++;
    }
    *call = (vclpy_loop_call){
        {first, end, 0, 0, false, inputs, outputs, (vcl_block **)(outputs + version->output_words),
         version->quiet, has_faulted, poll, add_block, append, draw_real, draw_integer, false},
        bound,
        watch,
        .status = VCL_LOOP_RAISED};
    return call;
}

void vclpy_loop_call_run(vclpy_loop_call *call, bool is_on_caller) {
    call->is_on_caller = is_on_caller;
    vcl_faults_take();
    call->status = call->bound->version->entry(&call->run);
    if (call->status == VCL_LOOP_STOPPED && call->run.has_drawn)
        vclpy_draws_take_back(call->watch->draws);
    if (call->status != VCL_LOOP_ENDED)
        call->watch->is_over = true;
}

void vclpy_loop_call_free(vclpy_loop_call *call) {
    for (int i = 0; call && i < call->bound->version->block_count; i++) {
        for (vcl_block *block = call->run.blocks[i], *next; block; block = next) {
            next = block->next;
            Py_XDECREF((PyObject *)block->object);
            free(block->data);
            free(block);
        }
    }
    free(call);
}
