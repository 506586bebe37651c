#include "graph/kin.h"

/* A smaller node takes less time than the search. */
enum { LEAST_ELEMENTS = 1 << 14, MOST_SEARCHED = 2 * VCL_MAX_PENDING_OPERATIONS };

typedef struct {
    const vcl_node *root;
    int count;
    vcl_node *nodes[MOST_SEARCHED];
} family;

typedef struct {
    int shared, own;
    bool is_apart; /* It reads the root, or needs a task of another form. */
} weight;

static bool is_elementwise(const vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    return !recipe->folds && !recipe->is_update && !vcl_recipe_leads(recipe->kind);
}

static void add(family *self, vcl_node *node, int64_t visit) {
    if (node && node->recipe && node->visit != visit && is_elementwise(node) &&
        self->count < MOST_SEARCHED) {
        node->visit = visit;
        self->nodes[self->count++] = node;
    }
}

/* A node's tally says whether it is beneath the root. */
static void weigh(const family *self, vcl_node *node, int64_t since, int64_t visit, weight *sum) {
    if (!node || !node->recipe || node->visit == visit)
        return;
    sum->is_apart |= node == self->root || !is_elementwise(node);
    if (sum->is_apart)
        return;
    node->tally = node->visit >= since && node->tally;
    node->visit = visit;
    *(node->tally ? &sum->shared : &sum->own) += vcl_recipe_own_cost(node->recipe);
    for (int i = 0; i < node->recipe->operand_count; i++)
        weigh(self, node->recipe->operands[i].node, since, visit, sum);
}

void vcl_kin_find(vcl_node *node, int least_shared, vcl_node_list *kin) {
    if (node->size < LEAST_ELEMENTS || node->recipe->cost < least_shared)
        return;
    static family self; /* The lock guards it. */
    int64_t since = vcl_node_new_visit();
    self.root = node;
    self.count = 0;
    add(&self, node, since);
    for (int i = 0; i < self.count; i++)
        for (int k = 0; k < self.nodes[i]->recipe->operand_count; k++)
            add(&self, self.nodes[i]->recipe->operands[k].node, since);
    int beneath = self.count;
    for (int i = 1; i < self.count; i++)
        for (const vcl_operand *edge = self.nodes[i]->readers; edge; edge = edge->next)
            add(&self, edge->reader, since);
    for (int i = 0; i < self.count; i++)
        self.nodes[i]->tally = i < beneath;
    for (int i = beneath; i < self.count; i++) {
        vcl_node *other = self.nodes[i];
        if (!other->owner || other->readers || other->size != node->size)
            continue;
        weight sum = {0};
        weigh(&self, other, since, vcl_node_new_visit(), &sum);
        if (!sum.is_apart && sum.shared >= least_shared && sum.shared >= sum.own)
            vcl_node_list_add(kin, other);
    }
}
