#include "plan/lasting.h"

#include <string.h>

typedef enum { UNFUSED, UNSEEN, UNJUDGED, HOLDS_NO_DRAW, HOLDS_DRAW } verdict;

/* By the numbers of the nodes. */
static int readers_elsewhere[VCL_MAX_SNAPSHOT_NODES];
static uint8_t verdicts[VCL_MAX_SNAPSHOT_NODES];

/* Whether computing the node again would repeat a draw, once the lasting ones have been stored. */
static bool holds_draw(vcl_snap *node) {
    vcl_snap_recipe *recipe = node->recipe;
    if (verdicts[node->number] != UNJUDGED)
        return verdicts[node->number] == HOLDS_DRAW;
    bool holds = recipe->kind == VCL_RECIPE_UNIFORM;
    for (int i = 0; i < recipe->operand_count; i++) {
        vcl_snap *input = recipe->operands[i].node;
        holds |= input && input->recipe && holds_draw(input) && 2 * input->size >= node->size;
    }
    recipe->wanted |= holds && readers_elsewhere[node->number] > 0 && vcl_snap_may_last(node);
    verdicts[node->number] = holds && !recipe->wanted ? HOLDS_DRAW : HOLDS_NO_DRAW;
    return holds && !recipe->wanted;
}

static void discount_reader(const vcl_snap *reader) {
    const vcl_snap_recipe *recipe = reader->recipe;
    for (int i = 0; i < recipe->operand_count; i++)
        if (recipe->operands[i].node && verdicts[recipe->operands[i].node->number] != UNFUSED)
            readers_elsewhere[recipe->operands[i].node->number]--;
}

void vcl_lasting_want_draws(const vcl_fusion *fusion, const vcl_snap *root) {
    const vcl_fused *end = fusion->fused + fusion->count;
    bool has_draw = false;
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++)
        has_draw |= fused->node->recipe->kind == VCL_RECIPE_UNIFORM;
    if (!has_draw)
        return;
    memset(verdicts, UNFUSED, sizeof verdicts);
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++) {
        const vcl_snap *node = fused->node;
        verdicts[node->number] = UNSEEN;
        readers_elsewhere[node->number] =
            node->references - (node->has_owner && node->recipe->is_passing);
    }
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++) {
        if (verdicts[fused->node->number] == UNSEEN)
            discount_reader(fused->node);
        verdicts[fused->node->number] = UNJUDGED;
    }
    if (verdicts[root->number] == UNFUSED) /* A scan or a scatter. */
        discount_reader(root);
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++)
        holds_draw(fused->node);
}
