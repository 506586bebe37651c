#include "backends/opencl/fourier/lengths.h"

#include "base/numeric.h"

static const int primes[] = {7, 5, 3, 2};

bool vcl_cl_fourier_is_smooth(int64_t length) {
    for (int i = 0; i < VCL_COUNT_OF(primes); i++)
        while (length % primes[i] == 0)
            length /= primes[i];
    return length == 1;
}

int64_t vcl_cl_fourier_padded(int64_t length) {
    int64_t best = INT64_MAX;
    for (int64_t odd = 1; odd <= 7; odd += 2) {
        int64_t padded = odd;
        while (padded < 2 * length - 1)
            padded *= 2;
        best = vcl_min(best, padded);
    }
    return best;
}

uint64_t vcl_cl_fourier_radices(int64_t length) {
    static const int radices[] = {8, 4, 2, 7, 5, 3};
    uint64_t packed = 0;
    for (int i = 0, shift = 0; i < VCL_COUNT_OF(radices); i++)
        for (; length % radices[i] == 0; length /= radices[i], shift += VCL_CL_RADIX_BITS)
            packed |= (uint64_t)radices[i] << shift;
    return packed;
}

uint64_t vcl_cl_fourier_even_radices(int64_t length, int most) {
    int twos = __builtin_ctzll((uint64_t)length);
    uint64_t packed = vcl_cl_fourier_radices(length >> twos);
    for (int stages = (int)vcl_ceil_div(twos, __builtin_ctz((unsigned)most)); stages > 0;
         stages--) {
        packed = packed << VCL_CL_RADIX_BITS | UINT64_C(1) << twos / stages;
        twos -= twos / stages;
    }
    return packed;
}

/* Deals out the primes, largest first, each to the factor that is least so far. */
static bool split_into(int count, int64_t length, int64_t most, int64_t *factors) {
    for (int k = 0; k < count; k++)
        factors[k] = 1;
    for (int i = 0; i < VCL_COUNT_OF(primes); i++) {
        for (; length % primes[i] == 0; length /= primes[i]) {
            int64_t *least = factors;
            for (int k = 1; k < count; k++)
                least = factors[k] < *least ? &factors[k] : least;
            if ((*least *= primes[i]) > most)
                return false;
        }
    }
    return true;
}

int vcl_cl_fourier_split(int64_t length, int64_t most, int64_t *factors) {
    int count = 1;
    while (!split_into(count, length, most, factors))
        count++;
    return count;
}
