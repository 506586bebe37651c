#include "graph/cut.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Less stays in the cache, and is not worth the search. */
    LEAST_HELD_BYTES = 256 << 10,
    /* A cut costs a pass. So a plan may hold a few times what is alive, but only so much more. */
    TIMES_MORE = 3,
    MOST_SPARE_BYTES = 48 << 20,
    MOST_NODES = 4 * VCL_MAX_PENDING_OPERATIONS,
};

/* The pending nodes that are no newer than the roots. Each one's `tally` is its place here. */
static struct {
    vcl_node *nodes[MOST_NODES];
    int count;
    int64_t visit, newest;
} joined;

static void add(vcl_node *node) {
    if (!node || !node->recipe || node->visit == joined.visit ||
        node->recipe->serial > joined.newest || joined.count == MOST_NODES)
        return;
    node->visit = joined.visit;
    joined.nodes[joined.count++] = node;
}

static int oldest_first(const void *a, const void *b) {
    int64_t x = (*(vcl_node *const *)a)->recipe->serial,
            y = (*(vcl_node *const *)b)->recipe->serial;
    return (x > y) - (x < y);
}

/* Readers are followed too: a second sum of the same terms would keep them all. */
static void list_joined(vcl_node *const *roots, int count) {
    joined.visit = vcl_node_new_visit();
    joined.count = joined.newest = 0;
    for (int i = 0; i < count; i++)
        if (roots[i]->recipe && roots[i]->recipe->serial > joined.newest)
            joined.newest = roots[i]->recipe->serial;
    for (int i = 0; i < count; i++)
        add(roots[i]);
    for (int next = 0; next < joined.count; next++) {
        const vcl_node *node = joined.nodes[next];
        for (int i = 0; i < node->recipe->operand_count; i++)
            add(node->recipe->operands[i].node);
        for (const vcl_operand *edge = node->readers; edge; edge = edge->next)
            add(edge->reader);
    }
    qsort((void *)joined.nodes, (size_t)joined.count, sizeof(vcl_node *), oldest_first);
    for (int i = 0; i < joined.count; i++)
        joined.nodes[i]->tally = i;
}

/* The place of the node's last reader, or the end if it outlives them all. */
static int last_use(const vcl_node *node) {
    int last = node->owner || node->recipe->wanted ? joined.count : node->tally;
    for (const vcl_operand *edge = node->readers; edge; edge = edge->next) {
        int place = edge->reader->visit == joined.visit ? edge->reader->tally : joined.count;
        last = place > last ? place : last;
    }
    return last;
}

void vcl_cut_find(vcl_node *const *roots, int count, double held_bytes, vcl_node_list *alive) {
    static double ending[MOST_NODES + 1];
    if (held_bytes < LEAST_HELD_BYTES)
        return;
    list_joined(roots, count);
    for (int i = 0; i <= joined.count; i++)
        ending[i] = 0;
    /* In the middle half, so that both parts are much smaller. */
    double bytes = 0, least = INFINITY;
    int moment = -1;
    for (int i = 0; i < joined.count * 3 / 4; i++) {
        double own = (double)vcl_node_bytes(joined.nodes[i]);
        ending[last_use(joined.nodes[i])] += own;
        bytes += own - ending[i];
        if (i >= joined.count / 4 && bytes <= least) {
            least = bytes;
            moment = i;
        }
    }
    if (held_bytes <= least + fmin(TIMES_MORE * least, MOST_SPARE_BYTES))
        return;
    for (int i = moment; i >= 0; i--)
        if (last_use(joined.nodes[i]) > moment)
            vcl_node_list_add(alive, joined.nodes[i]);
}
