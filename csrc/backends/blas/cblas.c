#include "backends/blas/cblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/blas/callers.h"
#include "backends/blas/hidden.h"
#include "base/cpu.h"
#include "base/numeric.h"

const char *const vcl_cblas_names[VCL_CBLAS_MAKER_COUNT] = {"openblas", "mkl", "blis", "cblas"};

bool vcl_cblas_has_room(int threads) {
    enum { BUFFER_BYTES = 136 << 20 }; /* OpenBLAS's largest, and a thread's stack. */
    return vcl_cpu_has_room((int64_t)threads * BUFFER_BYTES);
}

/* Binding. */

typedef struct {
    void *handle;
    const char *prefix, *suffix;
} spelling;

static vcl_cblas_routine find(const spelling *names, const char *name) {
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "%s%s%s", names->prefix, name, names->suffix);
    return (vcl_cblas_routine)dlsym(names->handle, symbol);
}

/* Suffixes come first: MKL has plain names too, but their width can change while we run. */
static bool find_spelling(spelling *names) {
    static const char *const prefixes[] = {"scipy_", ""};
    static const char *const suffixes[] = {"64_", "_64", ""};
    for (int i = 0; i < VCL_COUNT_OF(prefixes); i++) {
        for (int j = 0; j < VCL_COUNT_OF(suffixes); j++) {
            names->prefix = prefixes[i];
            names->suffix = suffixes[j];
            if (find(names, "cblas_dgemm") && find(names, "cblas_zdotu_sub"))
                return true;
        }
    }
    return false;
}

static vcl_status find_routines(const spelling *names, vcl_cblas *library) {
    static const char *const table[4][4] = {
        {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"},
        {"cblas_sgemv", "cblas_dgemv", "cblas_cgemv", "cblas_zgemv"},
        {"cblas_ssyrk", "cblas_dsyrk", "cblas_csyrk", "cblas_zsyrk"},
        {"cblas_sdot", "cblas_ddot", "cblas_cdotu_sub", "cblas_zdotu_sub"},
    };
    vcl_cblas_routine *families[4] = {library->gemm, library->gemv, library->syrk, library->dot};
    for (int family = 0; family < 4; family++) {
        for (int type = 0; type < 4; type++) {
            families[family][type] = find(names, table[family][type]);
            if (!families[family][type])
                return vcl_fail(VCL_DEVICE_ERROR, "it has no %s", table[family][type]);
        }
    }
    return VCL_OK;
}

/* A name does not tell the width: Debian's 64-bit OpenBLAS has the plain ones. This length is 2 to
 * a library that reads half of the register, and negative, so empty, to one that reads it all. */
static bool has_wide_integers(const vcl_cblas *library) {
    const double ones[2] = {1, 1};
    int64_t length = -(INT64_C(1) << 32) + 2;
    return ((VCL_CBLAS_DOT(int64_t, double))library->dot[1])(length, ones, 1, ones, 1) == 0;
}

/* Intel's OpenMP threads spin for 200 ms after each call, on cores that our pool needs. */
static vcl_cblas_routine find_spin_control(void) {
    void *runtime = dlopen("libiomp5.so", RTLD_LAZY | RTLD_NOLOAD);
    return runtime ? (vcl_cblas_routine)dlsym(runtime, "kmp_set_blocktime") : NULL;
}

enum { OPENBLAS_SERIAL, OPENBLAS_PTHREADS, OPENBLAS_OPENMP };

/* The wheels of NumPy 2.5 and later have the function, but no longer export it. */
static vcl_foreign_pool find_pool(const spelling *plain, const vcl_cblas *library) {
    static const char name[] = "gotoblas_pthread";
    vcl_cblas_routine exported = find(plain, name);
    return exported ? (vcl_foreign_pool)exported
                    : (vcl_foreign_pool)vcl_hidden_find((void *)library->get_threads, name);
}

static void identify(const spelling *names, vcl_cblas *library) {
    const spelling plain = {names->handle, "", ""};
    library->openmp = vcl_openmp_find(names->handle);
    vcl_cblas_routine parallel = find(names, "openblas_get_parallel");
    if (parallel) {
        library->maker = VCL_CBLAS_OPENBLAS;
        library->get_threads = find(names, "openblas_get_num_threads");
        library->set_threads = find(names, "openblas_set_num_threads");
        /* A build without threads may have been made without locks too. */
        int threading = ((int (*)(void))parallel)();
        library->is_reentrant = threading != OPENBLAS_SERIAL;
        /* Whoever sets the variable has made the spin brief. */
        if (threading == OPENBLAS_PTHREADS && !getenv("OPENBLAS_THREAD_TIMEOUT"))
            library->run_on_threads = find_pool(&plain, library);
        if (threading != OPENBLAS_OPENMP)
            library->openmp = (vcl_openmp){0}; /* It is another library's, such as NumPy's. */
    } else if ((library->set_threads = find(&plain, "MKL_Set_Num_Threads_Local"))) {
        library->maker = VCL_CBLAS_MKL;
        library->get_threads = find(&plain, "MKL_Get_Max_Threads");
        library->set_spin = find_spin_control();
        if (library->get_threads)
            (void)((int (*)(void))library->get_threads)(); /* Starts its OpenMP runtime. */
        library->is_reentrant = true;
    } else if ((library->set_threads = find(&plain, "bli_thread_set_num_threads"))) {
        library->maker = VCL_CBLAS_BLIS;
        library->get_threads = find(&plain, "bli_thread_get_num_threads");
    } else {
        library->maker = VCL_CBLAS_OTHER;
    }
}

/* Importing joblib or scikit-learn turns off the fork handlers of Intel's OpenMP runtime, for a
 * fault of its 2019 release. A child would then wait at exit for threads that it does not have. The
 * runtime reads the variable as it starts, which is at one of these first calls. Unlike adding a
 * variable, replacing one is safe while other threads read the environment. */
static void make_first_calls(const spelling *names, vcl_cblas *library) {
    static const char variable[] = "KMP_INIT_AT_FORK";
    const char *value = getenv(variable);
    char usual[32] = "";
    if (value) {
        (void)snprintf(usual, sizeof usual, "%s", value);
        setenv(variable, "TRUE", 1);
    }
    library->largest = has_wide_integers(library) ? INT64_MAX : INT32_MAX;
    identify(names, library);
    library->lost_threads = vcl_openmp_may_have_lost_threads(&library->openmp);
    if (value)
        setenv(variable, usual, 1);
}

vcl_status vcl_cblas_bind(void *handle, vcl_cblas *library) {
    spelling names = {.handle = handle};
    if (!find_spelling(&names))
        return vcl_fail(VCL_DEVICE_ERROR, "it has no CBLAS routines, such as cblas_dgemm");
    VCL_TRY(find_routines(&names, library));
    make_first_calls(&names, library);
    return VCL_OK;
}

/* Calling. */

typedef struct {
    float single[2];
    double twice[2];
} factor;

static const factor ZERO = {{0, 0}, {0, 0}}, ONE = {{1, 0}, {1, 0}}, MINUS_ONE = {{-1, 0}, {-1, 0}};

static const factor *alpha_of(const vcl_cblas_call *call) {
    return call->mode == VCL_PRODUCT_SUBTRACT ? &MINUS_ONE : &ONE;
}

static const factor *beta_of(const vcl_cblas_call *call) {
    return call->mode == VCL_PRODUCT_ASSIGN ? &ZERO : &ONE;
}

static unsigned transposition(bool transposed) {
    return transposed ? VCL_CBLAS_TRANS : VCL_CBLAS_NO_TRANS;
}

/* Expands to INVOKE(Int, Element, Scalar, alpha, beta) for the library and call in scope. */
#define FOR_DTYPE(INVOKE, Int)                                                                     \
    switch (call->dtype) {                                                                         \
    case VCL_FLOAT32:                                                                              \
        INVOKE(Int, float, float, *alpha_of(call)->single, *beta_of(call)->single);                \
        break;                                                                                     \
    case VCL_FLOAT64:                                                                              \
        INVOKE(Int, double, double, *alpha_of(call)->twice, *beta_of(call)->twice);                \
        break;                                                                                     \
    case VCL_COMPLEX64:                                                                            \
        INVOKE(Int, void, const void *, alpha_of(call)->single, beta_of(call)->single);            \
        break;                                                                                     \
    default: INVOKE(Int, void, const void *, alpha_of(call)->twice, beta_of(call)->twice);         \
    }
#define DISPATCH(INVOKE)                                                                           \
    if (library->largest == INT64_MAX) {                                                           \
        FOR_DTYPE(INVOKE, int64_t)                                                                 \
    } else {                                                                                       \
        FOR_DTYPE(INVOKE, int32_t)                                                                 \
    }

static void gemm(const vcl_cblas *library, const vcl_cblas_call *call) {
    const vcl_cblas_matrix *a = &call->a, *b = &call->b, *c = &call->c;
#define GEMM(Int, Element, Scalar, alpha, beta)                                                    \
    ((VCL_CBLAS_GEMM(Int, Element, Scalar))library->gemm[call->dtype - VCL_FLOAT32])(              \
        VCL_CBLAS_ROW_MAJOR, transposition(a->form.transposed), transposition(b->form.transposed), \
        (Int)call->m, (Int)call->n, (Int)call->k, alpha, a->data, (Int)a->form.leading, b->data,   \
        (Int)b->form.leading, beta, c->data, (Int)c->form.leading)
    DISPATCH(GEMM)
}

/* The distance between the elements of a matrix of one column, and of one row. */
static int64_t column_step(const vcl_cblas_matrix *matrix) {
    return matrix->form.transposed ? 1 : matrix->form.leading;
}

static int64_t row_step(const vcl_cblas_matrix *matrix) {
    return matrix->form.transposed ? matrix->form.leading : 1;
}

static void gemv(const vcl_cblas *library, const vcl_cblas_call *call) {
    /* A row times a matrix is the matrix's transpose times a column. */
    bool by_column = call->n == 1;
    const vcl_cblas_matrix *matrix = by_column ? &call->a : &call->b;
    const void *vector = by_column ? call->b.data : call->a.data;
    int64_t vector_step = by_column ? column_step(&call->b) : row_step(&call->a);
    int64_t output_step = by_column ? column_step(&call->c) : 1;
    int64_t outputs = by_column ? call->m : call->n;
    bool transposed = by_column == matrix->form.transposed;
#define GEMV(Int, Element, Scalar, alpha, beta)                                                    \
    ((VCL_CBLAS_GEMV(Int, Element, Scalar))library->gemv[call->dtype - VCL_FLOAT32])(              \
        VCL_CBLAS_ROW_MAJOR, transposition(transposed), (Int)(transposed ? call->k : outputs),     \
        (Int)(transposed ? outputs : call->k), alpha, matrix->data, (Int)matrix->form.leading,     \
        vector, (Int)vector_step, beta, call->c.data, (Int)output_step)
    DISPATCH(GEMV)
}

/* Complex results come back by address, because compilers disagree on how to return them. */
static void dot(const vcl_cblas *library, const vcl_cblas_call *call) {
    vcl_cblas_routine routine = library->dot[call->dtype - VCL_FLOAT32];
    void *c = call->c.data;
#define VECTORS(Int)                                                                               \
    (Int) call->k, call->a.data, (Int)row_step(&call->a), call->b.data, (Int)column_step(&call->b)
#define DOT(Int)                                                                                   \
    if (call->dtype == VCL_FLOAT32)                                                                \
        *(float *)c = ((VCL_CBLAS_DOT(Int, float))routine)(VECTORS(Int));                          \
    else if (call->dtype == VCL_FLOAT64)                                                           \
        *(double *)c = ((VCL_CBLAS_DOT(Int, double))routine)(VECTORS(Int));                        \
    else                                                                                           \
        ((VCL_CBLAS_DOTU_SUB(Int))routine)(VECTORS(Int), c);
    if (library->largest == INT64_MAX) {
        DOT(int64_t)
    } else {
        DOT(int32_t)
    }
}

void vcl_cblas_multiply(const vcl_cblas *library, const vcl_cblas_call *call) {
    if (call->m == 1 && call->n == 1 && call->mode == VCL_PRODUCT_ASSIGN)
        dot(library, call);
    else if (call->m == 1 || call->n == 1)
        gemv(library, call);
    else
        gemm(library, call);
}

void vcl_cblas_multiply_upper(const vcl_cblas *library, const vcl_cblas_call *call) {
    const vcl_cblas_matrix *a = &call->a, *c = &call->c;
#define SYRK(Int, Element, Scalar, alpha, beta)                                                    \
    ((VCL_CBLAS_SYRK(Int, Element, Scalar))library->syrk[call->dtype - VCL_FLOAT32])(              \
        VCL_CBLAS_ROW_MAJOR, VCL_CBLAS_UPPER, transposition(a->form.transposed), (Int)call->m,     \
        (Int)call->k, alpha, a->data, (Int)a->form.leading, beta, c->data, (Int)c->form.leading)
    DISPATCH(SYRK)
}

/* Threads. */

enum { UNCHANGED = -2 };

static pthread_mutex_t limit_lock = PTHREAD_MUTEX_INITIALIZER;

static int get_threads(const vcl_cblas *library) {
    return ((int (*)(void))library->get_threads)();
}

static void set_threads(const vcl_cblas *library, int threads) {
    if (library->maker == VCL_CBLAS_BLIS)
        ((void (*)(int64_t))library->set_threads)(threads);
    else
        ((void (*)(int))library->set_threads)(threads);
}

/* The setting is shared with everyone else who uses the library, NumPy included, so the last call
 * out puts it back. */
static int limit_globally(vcl_cblas *library, int threads) {
    pthread_mutex_lock(&limit_lock);
    if (library->limit_holders++ == 0)
        library->unlimited_threads = get_threads(library);
    set_threads(library, threads);
    pthread_mutex_unlock(&limit_lock);
    return threads;
}

/* Built on OpenMP, OpenBLAS takes the calling thread's count at each call, whatever it was told. */
static bool follows_openmp(const vcl_cblas *library) {
    return library->maker == VCL_CBLAS_OPENBLAS && library->openmp.set_threads;
}

static int limit_openmp(const vcl_openmp *runtime, int threads) {
    int current = runtime->get_threads();
    if (current <= threads)
        return UNCHANGED;
    runtime->set_threads(threads);
    return current;
}

int vcl_cblas_limit_threads(vcl_cblas *library, int threads) {
    if (!library->get_threads || !library->set_threads)
        return UNCHANGED;
    if (library->set_spin)
        ((void (*)(int))library->set_spin)(1);
    if (library->lost_threads || (library->maker == VCL_CBLAS_MKL && !vcl_caller_may_have_a_team()))
        threads = 1;
    if (follows_openmp(library))
        return limit_openmp(&library->openmp, threads);
    int current = get_threads(library);
    /* BLIS says -1 until it is told a number, and then runs on one thread. */
    if (current > 0 ? current <= threads : threads == 1)
        return UNCHANGED;
    if (library->maker == VCL_CBLAS_MKL)
        return ((int (*)(int))library->set_threads)(threads);
    return limit_globally(library, threads);
}

void vcl_cblas_restore_threads(vcl_cblas *library, int token) {
    if (token == UNCHANGED)
        return;
    if (follows_openmp(library)) {
        library->openmp.set_threads(token);
        return;
    }
    if (library->maker == VCL_CBLAS_MKL) {
        ((int (*)(int))library->set_threads)(token);
        return;
    }
    pthread_mutex_lock(&limit_lock);
    if (--library->limit_holders == 0)
        set_threads(library, library->unlimited_threads);
    pthread_mutex_unlock(&limit_lock);
}

void vcl_cblas_lend_threads(const vcl_cblas *library) {
    if (library->run_on_threads && library->get_threads)
        vcl_threads_lend(library->run_on_threads, get_threads(library));
}

void vcl_cblas_prepare_for_fork(const vcl_cblas *library) {
    if (!library->lost_threads) /* Ending a team waits for it too. */
        vcl_openmp_disband(&library->openmp);
}

void vcl_cblas_forget_threads(vcl_cblas *library) {
    pthread_mutex_init(&limit_lock, NULL);
    /* OpenBLAS restarts threads that are its own. */
    library->lost_threads = library->maker != VCL_CBLAS_OPENBLAS || follows_openmp(library);
    if (library->limit_holders > 0 && library->lost_threads)
        set_threads(library, library->unlimited_threads);
    library->limit_holders = 0;
}
