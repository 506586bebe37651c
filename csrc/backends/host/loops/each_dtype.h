/* Includes the file named by TEMPLATE once for each dtype, through one_dtype.h, which lists the
 * macros that a template sees. */

#define KIND_BOOL 0
#define KIND_INTEGER 1
#define KIND_REAL 2
#define KIND_COMPLEX 3

#define NAME boolean
#define DTYPE VCL_BOOL
#define KIND KIND_BOOL
#define T uint8_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME int8
#define DTYPE VCL_INT8
#define KIND KIND_INTEGER
#define T int8_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME int16
#define DTYPE VCL_INT16
#define KIND KIND_INTEGER
#define T int16_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME int32
#define DTYPE VCL_INT32
#define KIND KIND_INTEGER
#define T int32_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME int64
#define DTYPE VCL_INT64
#define KIND KIND_INTEGER
#define T int64_t
#define UNSIGNED uint64_t
#define IS_64_BITS
#include "one_dtype.h"

#define NAME uint8
#define DTYPE VCL_UINT8
#define KIND KIND_INTEGER
#define T uint8_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME uint16
#define DTYPE VCL_UINT16
#define KIND KIND_INTEGER
#define T uint16_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME uint32
#define DTYPE VCL_UINT32
#define KIND KIND_INTEGER
#define T uint32_t
#define UNSIGNED uint32_t
#include "one_dtype.h"

#define NAME uint64
#define DTYPE VCL_UINT64
#define KIND KIND_INTEGER
#define T uint64_t
#define UNSIGNED uint64_t
#define IS_64_BITS
#include "one_dtype.h"

#define NAME float32
#define DTYPE VCL_FLOAT32
#define KIND KIND_REAL
#define T float
#define PRECISION f
#include "one_dtype.h"

#define NAME float64
#define DTYPE VCL_FLOAT64
#define KIND KIND_REAL
#define T double
#define PRECISION
#include "one_dtype.h"

#define NAME complex64
#define DTYPE VCL_COMPLEX64
#define KIND KIND_COMPLEX
#define T complex64
#define R float
#define PART_NAME float32
#define PRECISION f
#include "one_dtype.h"

#define NAME complex128
#define DTYPE VCL_COMPLEX128
#define KIND KIND_COMPLEX
#define T complex128
#define R double
#define PART_NAME float64
#define PRECISION
#include "one_dtype.h"
