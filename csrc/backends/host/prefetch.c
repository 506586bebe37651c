/* Fetches the next tile's operands while this one is computed.
 *
 * An interpreter reads memory in bursts: one instruction waits for a whole operand, and the next
 * few touch only registers while the memory system idles. Asking for a share of the next tile
 * before each instruction overlaps the two, as a compiled loop would. */
#include "backends/host/frame.h"
#include "base/numeric.h"

enum {
    CACHE_LINE = 64,
    /* Asking for more at once only stalls, as a core has few misses in flight. A program that short
     * reads steadily enough for the hardware's own prefetcher. */
    LARGEST_BURST = 48 * CACHE_LINE,
    /* What one access has read is still in the cache this far behind it. */
    RECENT_BYTES = 1 << 20,
};

/* Of a stencil's accesses, only the one furthest ahead reaches memory that is not in the cache. */
static bool follows_another(const vcl_task *task, int slot) {
    const vcl_access *ours = &task->accesses[slot];
    for (int i = 0; i < task->access_count; i++) {
        const vcl_access *other = &task->accesses[i];
        int64_t lead = (other->offset - ours->offset) * vcl_dtype_size(ours->dtype);
        bool follows = other->buffer == ours->buffer && lead > 0 && lead < RECENT_BYTES;
        for (int axis = 0; follows && axis < task->ndim; axis++)
            follows = other->strides[axis] == ours->strides[axis];
        if (follows)
            return true;
    }
    return false;
}

static void plan_operand(vcl_program *program, int index) {
    const vcl_value *value = &program->values[index];
    const vcl_tiling *tiling = &program->tiling;
    if (value->lasting || !value->planar || program->prefetch_count == VCL_MAX_PREFETCHES ||
        follows_another(program->task, value->slot))
        return;
    /* See the tile as runs along whichever direction is denser. */
    int64_t lengths[2] = {value->pitch ? tiling->sides[VCL_DOWN].length : 1,
                          value->step ? tiling->sides[VCL_ACROSS].length : 1};
    int64_t strides[2] = {value->pitch, value->step};
    int along = !value->pitch || (value->step && vcl_abs(value->step) < vcl_abs(value->pitch));
    int axis = tiling->moving[tiling->moving_count - 1];
    vcl_prefetch fetch = {
        .value = index,
        .ahead = tiling->extents[axis] * program->task->accesses[value->slot].strides[axis] *
                 value->size,
        .runs = lengths[!along],
        .pitch = strides[!along],
        .bytes = lengths[along] * strides[along],
    };
    if (strides[along] <= 0 || strides[along] > CACHE_LINE || fetch.ahead == 0)
        return;
    if (fetch.pitch > 0 && fetch.pitch <= fetch.bytes + CACHE_LINE) {
        fetch.bytes += (fetch.runs - 1) * fetch.pitch;
        fetch.runs = 1;
    }
    int64_t shares = program->body_count;
    fetch.by_runs = fetch.runs >= shares;
    fetch.share = fetch.by_runs ? vcl_ceil_div(fetch.runs, shares)
                                : vcl_round_up(vcl_ceil_div(fetch.bytes, shares), CACHE_LINE);
    program->prefetches[program->prefetch_count++] = fetch;
}

void vcl_program_plan_prefetches(vcl_program *program) {
    for (int i = 0; i < program->value_count; i++)
        if (program->values[i].place == VCL_IN_MEMORY && !program->values[i].stored)
            plan_operand(program, i);
    int64_t bytes = 0;
    for (int i = 0; i < program->prefetch_count; i++)
        bytes += program->prefetches[i].runs * program->prefetches[i].bytes;
    if (bytes > (int64_t)LARGEST_BURST * program->body_count)
        program->prefetch_count = 0;
}

void vcl_frame_prefetch(const vcl_frame *frame, int share) {
    const vcl_program *program = frame->program;
    for (int i = 0; i < program->prefetch_count; i++) {
        const vcl_prefetch *fetch = &program->prefetches[i];
        int64_t first[2] = {0, 0}, end[2] = {fetch->bytes, fetch->runs};
        first[fetch->by_runs] = share * fetch->share;
        end[fetch->by_runs] = vcl_min(end[fetch->by_runs], (share + 1) * fetch->share);
        /* Past the last tile this leaves the buffer, which a prefetch may do but a pointer not. */
        uintptr_t start = (uintptr_t)frame->at[fetch->value] + (uintptr_t)fetch->ahead;
        for (int64_t run = first[1]; run < end[1]; run++)
            for (int64_t byte = first[0]; byte < end[0]; byte += CACHE_LINE)
                __builtin_prefetch((const void *)(start + (uintptr_t)(run * fetch->pitch + byte)));
    }
}
