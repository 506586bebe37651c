#include "python/accelerate/ownership.h"

#include "base/alloc.h"
#include "base/numeric.h"
#include "device/pool.h"
#include "python/operands.h"

/* Each array has an allocator of its own, because NumPy does not tell `realloc` the old size. Any
 * other block that it asks for comes from the C heap. */
typedef struct {
    PyDataMem_Handler handler;
    void *block;
    int64_t bytes;
} allocator;

static void *allocate(void *Py_UNUSED(context), size_t bytes) {
    return malloc(bytes);
}

static void *allocate_zeroed(void *Py_UNUSED(context), size_t count, size_t size) {
    return calloc(count, size);
}

static void release(void *context, void *block, size_t Py_UNUSED(bytes)) {
    allocator *self = context;
    if (block != self->block) {
        free(block);
        return;
    }
    self->block = NULL;
    vcl_pool_give(block, self->bytes);
}

static void *resize(void *context, void *block, size_t bytes) {
    const allocator *self = context;
    if (!block || block != self->block)
        return realloc(block, bytes);
    void *moved = malloc(bytes);
    if (moved) {
        memcpy(moved, block, (size_t)vcl_min(self->bytes, (int64_t)bytes));
        release(context, block, 0);
    }
    return moved;
}

static void free_allocator(PyObject *capsule) {
    free(PyCapsule_GetPointer(capsule, "mem_handler"));
}

bool vclpy_give_memory(PyArrayObject *array, vcl_storage *storage) {
    allocator *self = vcl_alloc(sizeof *self);
    if (!self)
        return vclpy_check(VCL_MEMORY_ERROR);
    *self = (allocator){{"pyvcl", 1, {self, allocate, allocate_zeroed, resize, release}},
                        storage->host,
                        storage->bytes};
    PyObject *capsule = PyCapsule_New(self, "mem_handler", free_allocator);
    if (!capsule) {
        free(self);
        return false;
    }
    ((PyArrayObject_fields *)array)->mem_handler = capsule;
    PyArray_ENABLEFLAGS(array, NPY_ARRAY_OWNDATA);
    storage->owner = Py_NewRef(array);
    storage->release_owner = vclpy_release_owner;
    return true;
}
