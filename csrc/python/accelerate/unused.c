#include "python/accelerate/unused.h"

#include "backends/host/host.h"
#include "engine/evaluate.h"
#include "graph/pending.h"
#include "ir/kinds/kinds.h"

/* Only a container of so many, dropped at once, loses any warnings. */
enum { MOST_UNUSED = 256 };

static _Thread_local struct {
    int count;
    vcl_node *all[MOST_UNUSED];
} unused;

/* No other device gives warnings. */
static void add(vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (!recipe || unused.count == MOST_UNUSED ||
        (recipe->operations <= 1 && !recipe->target.origin.faults))
        return;
    if (recipe->target.device ? recipe->target.device == vcl_host_device()
                              : !vcl_pending_find_holder(node))
        unused.all[unused.count++] = vcl_node_retain(node);
}

/* Nor does a matrix product, though its operands may. Those are not looked into in turn: repeated
 * squaring has exponentially many paths. */
void vclpy_unused_note(vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (!recipe || recipe->was_read)
        return;
    if (recipe->called == &vcl_matmul_kind) {
        add(recipe->operands[0].node);
        add(recipe->operands[1].node);
    } else {
        add(node);
    }
}

bool vclpy_unused_exist(void) {
    return unused.count > 0;
}

bool vclpy_unused_compute(void) {
    while (unused.count > 0) {
        vcl_node *node = unused.all[--unused.count];
        vcl_status status = vcl_evaluate_node(node);
        vcl_node_release(node);
        if (status != VCL_OK)
            return vclpy_check(status);
    }
    return true;
}

void vclpy_unused_forget(void) {
    while (unused.count > 0)
        vcl_node_release(unused.all[--unused.count]);
}
