#include "engine/capture.h"

#include <string.h>

#include "base/numeric.h"
#include "graph/array.h"

enum {
    ARENA_BYTES = 8 << 20,
    /* No root is added past these, which leaves room for the largest that there can be. */
    ENOUGH_NODES = VCL_MAX_SNAPSHOT_NODES / 4,
    ENOUGH_BYTES = ARENA_BYTES / 4,
    /* Equal constants let equal steps merge, and those are seldom far apart. */
    CONSTANTS_COMPARED = 64,
};

typedef struct {
    vcl_arguments *arguments;
    char *next;
    int64_t visit, first_serial;
    vcl_axes reduced; /* By any recipe. */
    bool is_full;
} capture;

static _Alignas(64) char arena[ARENA_BYTES];
static vcl_snap *snaps[VCL_MAX_SNAPSHOT_NODES];
static uint8_t constant_dtypes[VCL_MAX_CONSTANTS];

static inline void *take(capture *self, size_t bytes) {
    void *block = memset(self->next, 0, bytes);
    self->next += bytes;
    return block;
}

static int64_t *copy_axes(capture *self, const int64_t *values, int ndim) {
    int64_t *copy = (int64_t *)self->next;
    for (int axis = 0; axis < ndim; axis++)
        copy[axis] = values[axis];
    self->next += ndim * sizeof *copy;
    return copy;
}

static int number_constant(capture *self, const vcl_operand *operand) {
    vcl_arguments *arguments = self->arguments;
    int count = arguments->constant_count;
    for (int i = count - 1; i >= 0 && i >= count - CONSTANTS_COMPARED; i--)
        if (memcmp((const char *)&arguments->constants[i], (const char *)&operand->value,
                   sizeof operand->value) == 0 &&
            constant_dtypes[i] == operand->dtype)
            return i;
    self->is_full |= count == VCL_MAX_CONSTANTS - 1;
    arguments->constants[count] = operand->value;
    constant_dtypes[count] = operand->dtype;
    arguments->constant_count += !self->is_full;
    return count;
}

static vcl_snap *capture_node(capture *self, vcl_node *node);

static void capture_recipe(capture *self, const vcl_node *node, vcl_snap *snap) {
    const vcl_recipe *from = node->recipe;
    const vcl_target *target = &from->target;
    vcl_snap_recipe *to = snap->recipe = take(self, sizeof *to);
    self->next += from->operand_count * sizeof(vcl_snap_operand);
    self->arguments->origins[snap->number] = target->origin;
    to->called = from->called;
    to->target.device = target->device;
    to->target.worker = target->worker;
    to->target.threads = target->threads;
    to->is_queued = target->device && !target->device->shares_host_memory;
    to->has_line = target->origin.line != 0;
    to->faults = target->origin.faults;
    to->shape = copy_axes(self, from->shape, from->ndim);
    to->strides = copy_axes(self, from->strides, from->ndim);
    to->wasted = (float)from->wasted;
    to->age = (int)vcl_max(vcl_min(self->first_serial - from->serial, INT32_MAX), INT32_MIN);
    to->cost = from->cost;
    to->reduced = from->reduced;
    self->reduced |= from->reduced;
    to->kind = from->kind;
    to->op = from->op;
    to->axis = from->axis;
    to->computed = from->computed;
    to->ndim = from->ndim;
    to->operand_count = from->operand_count;
    to->depth = (uint8_t)from->depth;
    to->rows_are_dense = from->rows_are_dense;
    to->folds = from->folds;
    to->is_update = from->is_update;
    to->wanted = from->wanted;
    to->is_passing = from->is_passing;
    for (int i = 0; i < from->operand_count; i++) {
        const vcl_operand *edge = &from->operands[i];
        to->operands[i] = (vcl_snap_operand){.start = edge->start, .dtype = edge->dtype};
        if (edge->node || from->called) {
            to->operands[i].offset = edge->offset;
            to->operands[i].strides = copy_axes(self, edge->strides, from->ndim);
        }
    }
    for (int i = 0; i < from->operand_count; i++) {
        if (from->operands[i].node)
            (to->operands[i].node = capture_node(self, from->operands[i].node))->references++;
        else
            to->operands[i].constant = number_constant(self, &from->operands[i]);
    }
    if (node->owner && node->owner->lender)
        to->lender = capture_node(self, node->owner->lender);
}

static vcl_snap *capture_node(capture *self, vcl_node *node) {
    vcl_arguments *arguments = self->arguments;
    if (node->visit == self->visit)
        return snaps[node->tally];
    self->is_full |= arguments->node_count == VCL_MAX_SNAPSHOT_NODES ||
                     self->next > arena + ARENA_BYTES - ENOUGH_BYTES;
    if (self->is_full)
        return snaps[0];
    node->visit = self->visit;
    node->tally = arguments->node_count++;
    arguments->nodes[node->tally] = node;
    vcl_snap *snap = snaps[node->tally] = take(self, sizeof *snap);
    snap->number = (uint16_t)node->tally;
    snap->size = node->size;
    snap->dtype = node->dtype;
    snap->has_owner = node->owner != NULL;
    snap->is_lender = node->is_lender;
    snap->bytes = node->storage ? node->storage->bytes : vcl_node_bytes(node);
    if (node->recipe) {
        capture_recipe(self, node, snap);
    } else {
        snap->is_private = node->storage->references == 1 && !node->storage->shares;
        snap->is_foreign = node->storage->release_owner != NULL;
    }
    return snap;
}

/* Only as exactly as planning needs them, so that unrelated work does not change the key. */
static void count_outside_references(const vcl_arguments *arguments) {
    for (int i = 0; i < arguments->node_count; i++) {
        vcl_snap *snap = snaps[i];
        int most = snap->recipe || snap->is_lender ? 2 : 1;
        snap->references += (int)vcl_min(arguments->nodes[i]->references - snap->references, most);
    }
}

vcl_status vcl_capture(vcl_node *const *roots, int count, const vcl_destination *into,
                       vcl_snapshot **made, vcl_arguments *arguments) {
    capture self = {arguments, arena, vcl_node_new_visit(),
                    .first_serial = roots[0]->recipe->serial};
    vcl_snapshot *snapshot = *made = take(&self, sizeof *snapshot);
    snapshot->roots = take(&self, (size_t)vcl_min(count, ENOUGH_NODES) * sizeof(vcl_snap *));
    arguments->node_count = arguments->constant_count = 0;
    for (int i = 0; i < count && i < ENOUGH_NODES && arguments->node_count < ENOUGH_NODES &&
                    arguments->constant_count < ENOUGH_NODES && self.next < arena + ENOUGH_BYTES;
         i++)
        if (roots[i]->recipe)
            snapshot->roots[snapshot->root_count++] = capture_node(&self, roots[i]);
    if (into) {
        snapshot->into = capture_node(&self, into->node);
        snapshot->into_offset = into->layout->offset;
        snapshot->into_strides = copy_axes(&self, into->layout->strides, into->layout->ndim);
    }
    count_outside_references(arguments);
    snapshot->most_reduced_axes = __builtin_popcount(self.reduced);
    snapshot->bytes = (size_t)(self.next - arena);
    return self.is_full ? vcl_fail(VCL_MEMORY_ERROR, "too much work is pending to be planned")
                        : VCL_OK;
}
