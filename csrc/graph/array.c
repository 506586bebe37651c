#include "graph/array.h"

#include <stdlib.h>

#include "base/spares.h"
#include "graph/pending.h"

static vcl_spares spares;

vcl_status vcl_array_own(vcl_array *array, vcl_node *node) {
    if (!node)
        return VCL_MEMORY_ERROR;
    vcl_base *base = vcl_spares_take(&spares, sizeof *base);
    if (!base) {
        vcl_node_release(node);
        return VCL_MEMORY_ERROR;
    }
    *base = (vcl_base){.references = 1, .node = node};
    vcl_node_set_owner(node, base);
    array->base = base;
    return VCL_OK;
}

vcl_status vcl_array_allocate(vcl_array *array) {
    vcl_storage *storage = vcl_storage_new(vcl_array_size(array) * vcl_dtype_size(array->dtype));
    return vcl_array_own(array, vcl_node_from_storage(storage, array->dtype));
}

vcl_status vcl_array_allocate_host(vcl_array *array, char **data) {
    VCL_TRY(vcl_array_allocate(array));
    vcl_storage *storage = array->base->node->storage;
    if (vcl_storage_reserve_host(storage) != VCL_OK) {
        vcl_array_release(array);
        return VCL_MEMORY_ERROR;
    }
    atomic_init(&storage->valid, VCL_ON_HOST);
    *data = storage->host;
    return VCL_OK;
}

void vcl_base_forget_selection(vcl_base *base) {
    vcl_selection *selection = base->selection;
    if (selection) {
        base->selection = NULL;
        vcl_array_release(&selection->positions);
        free(selection);
    }
}

void vcl_base_note_write(vcl_base *base) {
    base->writes++;
    vcl_base_forget_selection(base);
}

static void let_go(vcl_node *node) {
    if (node->readers)
        vcl_orphans_consider(node);
    vcl_node_release(node);
}

void vcl_base_set_lender(vcl_base *base, vcl_node *lender) {
    vcl_node *old = base->lender;
    vcl_graph_changes += old != lender;
    if (old)
        old->is_lender = false;
    base->lender = lender;
    if (lender)
        vcl_node_retain(lender)->is_lender = true;
    if (old)
        let_go(old);
}

void vcl_base_replace(vcl_base *base, vcl_node *node) {
    vcl_node *old = base->node;
    vcl_graph_changes++;
    vcl_base_note_write(base);
    vcl_node_set_owner(old, NULL);
    base->node = vcl_node_retain(node);
    vcl_node_set_owner(node, base);
    vcl_orphans_remove(node);
    let_go(old);
}

void vcl_base_release(vcl_base *base) {
    if (--base->references > 0)
        return;
    vcl_node *node = base->node;
    vcl_node_set_owner(node, NULL);
    vcl_base_forget_selection(base);
    vcl_base_set_lender(base, NULL);
    vcl_spares_give(&spares, base);
    let_go(node);
}
