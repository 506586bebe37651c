/* How a length is split: into passes over memory, and each pass into stages of small radices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VCL_CL_MOST_FOURIER_PASSES = 32, VCL_CL_RADIX_BITS = 5 };

/* Whether it has no prime factor that the kernel lacks a butterfly for. */
bool vcl_cl_fourier_is_smooth(int64_t length);
/* The smooth length of the convolution that stands in for a transform of any other. */
int64_t vcl_cl_fourier_padded(int64_t length);
/* The radix of each stage of a smooth length, from the lowest bits up. */
uint64_t vcl_cl_fourier_radices(int64_t length);
/* The same with as few powers of two as `most` allows, which is 8 or 16, and those alike. */
uint64_t vcl_cl_fourier_even_radices(int64_t length, int most);
/* Splits a smooth length into few and even factors of at most `most`, which is 8 or more. Returns
 * their number. */
int vcl_cl_fourier_split(int64_t length, int64_t most, int64_t *factors);
