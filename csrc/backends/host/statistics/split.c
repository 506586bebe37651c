#include "backends/host/statistics/split.h"

#include <math.h>
#include <string.h>

vcl_scalar vcl_split_extreme(vcl_dtype dtype, bool is_high) {
    if (dtype == VCL_FLOAT32)
        return (vcl_scalar){.f32 = is_high ? INFINITY : -INFINITY};
    if (dtype == VCL_FLOAT64)
        return (vcl_scalar){.f64 = is_high ? INFINITY : -INFINITY};
    uint64_t least = (uint64_t)vcl_dtype_is(dtype, VCL_KIND_SIGNED)
                     << (8 * vcl_dtype_size(dtype) - 1);
    return (vcl_scalar){.u64 = is_high ? ~least : least};
}

static vcl_sifter sifter_for(vcl_dtype dtype) {
#ifdef __x86_64__
    if (vcl_host_level() > 0)
        return vcl_sifters_avx2[dtype];
#endif
    return vcl_sifters_baseline[dtype];
}

static void count_share(void *context, int64_t share, int thread) {
    (void)thread;
    vcl_split *self = context;
    vcl_sifter sift = sifter_for(self->from.dtype);
    vcl_sifted total = {0, 0};
    int64_t end = vcl_part_start(self->length, self->threads, share + 1);
    for (int64_t at = vcl_part_start(self->length, self->threads, share); at < end;
         at += VCL_BLOCK) {
        vcl_sifted found =
            sift(&self->sieve, vcl_elements_at(self->from, at), vcl_min(VCL_BLOCK, end - at), NULL);
        total.below += found.below;
        total.within += found.within;
    }
    self->counts[share] = total;
}

static vcl_sifted count_before(const vcl_split *self, int64_t share) {
    vcl_sifted total = {0, 0};
    for (int64_t i = 0; i < share; i++) {
        total.below += self->counts[i].below;
        total.within += self->counts[i].within;
    }
    return total;
}

/* Shared memory may have changed since it was counted, so the part may not fit. */
static void append(const vcl_split *self, int64_t *place, const void *part, int64_t count) {
    int64_t size = vcl_dtype_size(self->from.dtype);
    count = vcl_min(count, self->length - *place);
    memcpy(self->to + *place * size, part, (size_t)(count * size));
    *place += count;
}

static void copy_share(void *context, int64_t share, int thread) {
    (void)thread;
    const vcl_split *self = context;
    vcl_sifter sift = sifter_for(self->from.dtype);
    vcl_sifted before = count_before(self, share);
    int64_t at = vcl_part_start(self->length, self->threads, share);
    int64_t end = vcl_part_start(self->length, self->threads, share + 1);
    int64_t places[] = {before.below, self->first + before.within - before.below,
                        self->end + at - before.within};
    vcl_parts parts;
    for (int64_t count; (count = vcl_min(VCL_BLOCK, end - at)) > 0; at += count) {
        vcl_sifted found = sift(&self->sieve, vcl_elements_at(self->from, at), count, &parts);
        append(self, &places[0], parts.bytes[0], found.below);
        append(self, &places[1], parts.bytes[1], found.within - found.below);
        append(self, &places[2], parts.bytes[2], count - found.within);
    }
}

bool vcl_split_around(vcl_split *self, int64_t least, int64_t most) {
    vcl_threads_run(count_share, self, self->threads, self->threads, false);
    vcl_sifted total = count_before(self, self->threads);
    self->first = total.below;
    self->end = total.within;
    if (least < self->first || most >= self->end)
        return false;
    for (int mask = 0; mask < VCL_COUNT_OF(self->sieve.picks); mask++)
        for (int rest = mask, count = 0; rest; rest &= rest - 1)
            self->sieve.picks[mask][count++] = (uint8_t)__builtin_ctz(rest);
    vcl_threads_run(copy_share, self, self->threads, self->threads, false);
    return true;
}
