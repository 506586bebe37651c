#include "plan/room.h"

#include "plan/outputs.h"

/* Up to this, storing all of them costs less than the further passes would. */
static const double MOST_BYTES = 32 << 20;
/* More than a few should stay in the cache. */
enum { FEW_NEEDS = 3, FEW_BYTES = 256 << 10 };

/* Whether it has to be stored, though no array stands for it. */
static bool is_temporary(const vcl_snap *node) {
    return vcl_recipe_leads(node->recipe->kind) && !node->has_owner;
}

static double count_bytes(vcl_snap *node, int visit) {
    if (!node || !node->recipe || node->visit == visit)
        return 0;
    node->visit = visit;
    if (vcl_recipe_leads(node->recipe->kind))
        return is_temporary(node) ? (double)node->bytes : 0;
    double bytes = 0;
    for (int i = 0; i < node->recipe->operand_count; i++)
        bytes += count_bytes(node->recipe->operands[i].node, visit);
    return bytes;
}

static double temporary_bytes(vcl_snap *node) {
    return count_bytes(node, vcl_snap_new_visit());
}

/* The largest part beneath a node that needs only some of its temporaries, and is smaller than
 * they are or no larger; or NULL. */
static vcl_snap *find_part(vcl_snap *node, double bytes) {
    vcl_snap *part = NULL;
    double most = 0;
    for (int i = 0; i < node->recipe->operand_count; i++) {
        vcl_snap *operand = node->recipe->operands[i].node;
        double own = temporary_bytes(operand);
        if (own > most && !is_temporary(operand)) {
            part = operand;
            most = own;
        }
    }
    return part && (most == bytes || (double)part->bytes > most) ? find_part(part, bytes) : part;
}

void vcl_room_limit_needs(vcl_needs *needs, vcl_snap *const *roots, int root_count) {
    int visit = vcl_snap_new_visit();
    double bytes = 0;
    for (int i = 0; i < root_count && needs->count > 1; i++)
        bytes += count_bytes(roots[i], visit);
    if (bytes <= (needs->count > FEW_NEEDS ? FEW_BYTES : MOST_BYTES))
        return;
    vcl_snap *part = temporary_bytes(roots[0]) < bytes ? roots[0] : find_part(roots[0], bytes);
    if (part)
        *needs = (vcl_needs){1, {part}};
}
