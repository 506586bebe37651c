#include "plan/planner.h"

#include <math.h>

#include "plan/pass.h"

static vcl_plan_buffer buffer;
static vcl_draft draft;
static double held_bytes, most_held_bytes;

static void drop_operands(vcl_snap *node) {
    const vcl_snap_recipe *recipe = node->recipe;
    node->recipe = NULL;
    for (int i = 0; i < recipe->operand_count; i++) {
        vcl_snap *input = recipe->operands[i].node;
        if (!input || --input->references > 0)
            continue;
        if (input->recipe)
            drop_operands(input);
        held_bytes -= input->is_held ? (double)input->bytes : 0;
    }
}

/* Does to the snapshot what running the pass will do to the graph. */
static void settle(void) {
    const vcl_pass *pass = &draft.pass;
    for (int i = 0; i < pass->charge_count; i++)
        draft.charged[i]->recipe->wasted += pass->charges[i].wasted;
    for (int i = 0; i < pass->output_count; i++) {
        vcl_snap *node = draft.outputs[i];
        const vcl_snap *holder = draft.holders[pass->outputs[i].buffer];
        node->is_private = true;
        node->is_foreign = holder->is_foreign;
        node->is_held = node->references > 0 && !node->has_owner && !node->is_root;
        held_bytes += node->is_held ? (double)node->bytes : 0;
        if (node->recipe)
            drop_operands(node);
    }
    most_held_bytes = fmax(most_held_bytes, held_bytes);
}

/* Work that is only queued goes before work that is waited for, so that the two overlap. Otherwise
 * the newest goes first, because an older node may be stored on the way to it. */
static bool comes_before(const vcl_snap *a, const vcl_snap *b) {
    const vcl_snap_recipe *x = a->recipe, *y = b->recipe;
    return x && y && (x->is_queued == y->is_queued ? x->age < y->age : x->is_queued);
}

static void put_in_order(vcl_snap **nodes, int count) {
    for (int i = 0; i < count; i++) {
        vcl_snap *node = nodes[i];
        int place = i;
        for (; place > 0 && comes_before(node, nodes[place - 1]); place--)
            nodes[place] = nodes[place - 1];
        nodes[place] = node;
        if (node->recipe)
            node->recipe->wanted = true;
    }
}

/* The first node, and those of the next few that can share its pass. */
static int gather_roots(vcl_snap *const *nodes, int count, vcl_snap **roots) {
    int found = 1;
    roots[0] = nodes[0];
    for (int i = 1; i < count && i < 4 * VCL_MAX_OUTPUTS && found < VCL_MAX_OUTPUTS; i++)
        if (nodes[i]->recipe && nodes[i] != roots[found - 1] &&
            vcl_pass_can_join(nodes[0], nodes[i]))
            roots[found++] = nodes[i];
    return found;
}

static vcl_pass *pass_at(size_t position) {
    return (vcl_pass *)(buffer.data + position);
}

static vcl_status plan_nodes(vcl_snap **nodes, int count, const vcl_snapshot *into);

/* Plans the first node's pass, after those of whatever cannot be fused into it. */
static vcl_status plan_first(vcl_snap *const *nodes, int count, const vcl_snapshot *into) {
    size_t epilogue = SIZE_MAX;
    for (bool is_planned = false; !is_planned && nodes[0]->recipe;) {
        vcl_needs needs;
        size_t start = buffer.bytes;
        draft.root_count = gather_roots(nodes, count, draft.roots);
        VCL_TRY(vcl_pass_plan(&draft, into, &buffer, &needs));
        is_planned = needs.count == 0;
        if (is_planned)
            settle();
        else if (buffer.bytes > start)
            epilogue = start;
        VCL_TRY(plan_nodes(needs.nodes, needs.count, NULL));
    }
    if (epilogue != SIZE_MAX)
        for (size_t at = epilogue; (at += pass_at(at)->bytes) < buffer.bytes;)
            pass_at(epilogue)->alternative_count++;
    return VCL_OK;
}

static vcl_status plan_nodes(vcl_snap **nodes, int count, const vcl_snapshot *into) {
    if (!into)
        put_in_order(nodes, count);
    for (int first = 0; first < count; first++)
        VCL_TRY(plan_first(nodes + first, count - first, into));
    return VCL_OK;
}

vcl_status vcl_plan_passes(vcl_snapshot *snapshot, const vcl_pass **passes, size_t *bytes,
                           double *held) {
    buffer.bytes = 0;
    held_bytes = most_held_bytes = 0;
    for (int i = 0; i < snapshot->root_count; i++)
        snapshot->roots[i]->is_root = true;
    draft.most_reduced_axes = snapshot->most_reduced_axes;
    VCL_TRY(plan_nodes(snapshot->roots, snapshot->root_count, snapshot->into ? snapshot : NULL));
    *passes = pass_at(0);
    *bytes = buffer.bytes;
    *held = most_held_bytes;
    return VCL_OK;
}
