#include "backends/opencl/fourier/roots.h"

#include <math.h>
#include <stdlib.h>

#include "backends/opencl/fourier/lengths.h"
#include "base/alloc.h"
#include "base/cache.h"
#include "base/numeric.h"

enum { MOST_KEPT_BYTES = 8 << 20, LEAST_COST = 32 << 10 };

struct vcl_cl_roots {
    vcl_cached entry;
    int64_t key[3];
    atomic_int references;
    cl_mem memory;
};

static vcl_cache cache;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The angle is reduced to an eighth of a turn in integers, which keeps the roots on the axes exact
 * and the others symmetric. */
static void put_root(void *table, int64_t place, vcl_dtype real, int64_t k, int64_t order) {
    int64_t quarter = 4 * k / order, rest = 4 * k % order;
    bool is_steep = 2 * rest > order;
    long double angle = acosl(0) * (long double)(is_steep ? order - rest : rest) / order;
    double near = (double)cosl(angle), far = (double)sinl(angle);
    double root[2] = {is_steep ? far : near, 0 - (is_steep ? near : far)};
    for (; quarter > 0; quarter--) {
        double turned = 0 - root[0];
        root[0] = root[1];
        root[1] = turned;
    }
    for (int part = 0; part < 2; part++) {
        if (real == VCL_FLOAT32)
            ((float *)table)[2 * place + part] = (float)root[part];
        else
            ((double *)table)[2 * place + part] = root[part];
    }
}

/* Its digits, in the radices of the stages, reversed. */
static uint32_t place_of(int64_t frequency, int64_t length, uint64_t radices) {
    int64_t place = 0;
    for (; radices; radices >>= VCL_CL_RADIX_BITS) {
        int64_t radix = (int64_t)(radices % (1 << VCL_CL_RADIX_BITS));
        length /= radix;
        place += frequency % radix * length;
        frequency /= radix;
    }
    return (uint32_t)place;
}

static vcl_status fill(vcl_cl_device *device, int64_t order, vcl_dtype real, vcl_cl_roots *roots) {
    int64_t fine = vcl_min(order, VCL_CL_FINE_ROOTS), size = 2 * (int64_t)vcl_dtype_size(real);
    int64_t coarse = order > fine ? vcl_ceil_div(order, fine) : 0;
    int64_t places = !coarse && vcl_cl_fourier_is_smooth(order) ? order : 0;
    int64_t bytes = (fine + coarse) * size + places * (int64_t)sizeof(uint32_t);
    char *table = vcl_alloc((size_t)bytes);
    if (!table)
        return VCL_MEMORY_ERROR;
    for (int64_t k = 0; k < fine + coarse; k++)
        put_root(table, k, real, k < fine ? k : (k - fine) * fine, order);
    for (int64_t k = 0; k < places; k++)
        ((uint32_t *)(table + fine * size))[k] = place_of(k, order, vcl_cl_fourier_radices(order));
    cl_int error = CL_SUCCESS;
    roots->memory = vcl_cl.CreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                        (size_t)bytes, table, &error);
    roots->entry.cost = vcl_max(bytes, LEAST_COST);
    free(table);
    return vcl_cl_check(device, error, "store a table of roots");
}

static vcl_status find_or_make(vcl_cl_device *device, int64_t order, vcl_dtype real,
                               vcl_cl_roots **roots) {
    const int64_t key[3] = {device->base.index, order, real};
    *roots = (vcl_cl_roots *)vcl_cache_find(&cache, vcl_key_of(key, sizeof key));
    if (*roots) {
        (*roots)->references++;
        return VCL_OK;
    }
    vcl_cl_roots *made = vcl_alloc(sizeof *made);
    if (!made)
        return VCL_MEMORY_ERROR;
    *made = (vcl_cl_roots){.key = {key[0], key[1], key[2]}, .references = 2};
    vcl_status status = fill(device, order, real, made);
    if (status != VCL_OK) {
        free(made);
        return status;
    }
    made->entry.key = vcl_key_of(made->key, sizeof made->key);
    vcl_cache_add(&cache, &made->entry);
    *roots = made;
    for (vcl_cached *excess; (excess = vcl_cache_take_excess(&cache, MOST_KEPT_BYTES));)
        vcl_cl_roots_release((vcl_cl_roots *)excess);
    return VCL_OK;
}

vcl_status vcl_cl_roots_get(vcl_cl_device *device, int64_t order, vcl_dtype real,
                            vcl_cl_roots **roots) {
    VCL_TRY(vcl_cl_context_open(device)); /* So a forked child never meets the lock. */
    pthread_mutex_lock(&lock);
    vcl_status status = find_or_make(device, order, real, roots);
    pthread_mutex_unlock(&lock);
    return status;
}

vcl_memory vcl_cl_roots_memory(const vcl_cl_roots *roots) {
    return roots->memory;
}

void vcl_cl_roots_release(vcl_cl_roots *roots) {
    if (!roots || --roots->references > 0)
        return;
    if (vcl_cl_context_is_usable())
        vcl_cl.ReleaseMemObject(roots->memory);
    free(roots);
}
