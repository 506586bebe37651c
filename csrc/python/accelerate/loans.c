#include "python/accelerate/loans.h"

#include "base/clock.h"
#include "engine/write.h"
#include "python/accelerate/report.h"
#include "python/accelerate/snapshot.h"
#include "python/arguments.h"
#include "python/operands.h"

/* Somebody else may be writing other elements of a borrowed array, so its contents cannot simply
 * move and be copied back. Its base is guarded, and NumPy does the writes, until it is known that
 * nobody can be, or until so many writes suggest a loop that is worth a snapshot. */
enum { WRITES_BEFORE_SNAPSHOT = 3 };

typedef struct {
    char *low, *high;
    vcl_base *base; /* Its lender is the ndarray's memory. */
    vclpy_snapshot snapshot;
    int refused_writes;
    double start;
    bool is_mapped, is_fragile;
} loan;

static _Thread_local struct {
    int count;
    loan all[VCLPY_MOST_LOANS]; /* The oldest first. */
} loans;

bool vclpy_loans_exist(void) {
    return loans.count > 0;
}

static vcl_base *contents_of(const loan *given) {
    return given->snapshot.copy ? given->snapshot.copy : given->base;
}

static PyArrayObject *lender_of(const loan *given) {
    return given->base->lender->storage->owner;
}

static PyArrayObject *root_of(PyArrayObject *array) {
    while (PyArray_BASE(array) && PyArray_Check(PyArray_BASE(array)))
        array = (PyArrayObject *)PyArray_BASE(array);
    return array;
}

static bool is_mapped(PyArrayObject *array) {
    PyObject *source = PyArray_BASE(root_of(array));
    if (source && PyMemoryView_Check(source))
        source = PyMemoryView_GET_BASE(source);
    return source && strcmp(Py_TYPE(source)->tp_name, "mmap.mmap") == 0;
}

/* Whether dropping some object could free the memory, or call the user's code, though the loan
 * holds the array. So it is with an address from a C library, or a buffer that its owner may unmap.
 */
static bool is_fragile(PyArrayObject *root) {
    PyObject *owner = PyArray_BASE(root);
    if (((PyArrayObject_fields *)root)->weakreflist)
        return true;
    if (!owner)
        return !PyArray_CHKFLAGS(root, NPY_ARRAY_OWNDATA);
    if (PyMemoryView_Check(owner))
        owner = PyMemoryView_GET_BASE(owner);
    return !owner ||
           !(Py_IS_TYPE(root, (PyTypeObject *)vclpy_front.memmap) || PyBytes_Check(owner) ||
             PyByteArray_Check(owner) || PyArray_Check(owner) || PyCapsule_CheckExact(owner));
}

static bool is_only_thread(void) {
    PyThreadState *self = PyThreadState_Get();
    return PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(self)) == self &&
           !PyThreadState_Next(self);
}

static bool overlaps(const loan *given, const vclpy_extent *extent) {
    return given->low < extent->high && extent->low < given->high;
}

static loan *find_covering(const vclpy_extent *extent) {
    for (loan *given = loans.all + loans.count - 1; given >= loans.all; given--)
        if (given->low <= extent->low && extent->high <= given->high)
            return given;
    return NULL;
}

static bool is_away(const loan *given) {
    const vcl_node *node = contents_of(given)->node;
    return node != given->base->lender || !(node->storage->valid & VCL_ON_HOST);
}

static bool is_in_use(const loan *given) {
    const vcl_node *lender = given->base->lender;
    return is_away(given) || lender->readers || lender->storage->valid != VCL_ON_HOST;
}

bool vclpy_loans_hold(PyArrayObject *array, bool written) {
    if (loans.count == 0)
        return false;
    vclpy_extent extent = vclpy_span_of(array);
    for (const loan *given = loans.all; given < loans.all + loans.count; given++)
        if (overlaps(given, &extent) &&
            (written ? is_in_use(given) || given->base->lender->size >= vclpy_large
                     : is_away(given)))
            return true;
    return false;
}

/* Ending a loan can run the user's handlers, and so hooks. It leaves the table first. */
static loan take_out(loan *given) {
    loan taken = *given;
    memmove(given, given + 1, (size_t)(loans.all + --loans.count - given) * sizeof *given);
    return taken;
}

static void forget(loan *taken) {
    vclpy_snapshot_release(&taken->snapshot);
    vcl_base_release(taken->base);
}

static bool end(loan *given, bool gives_up) {
    loan taken = take_out(given);
    if (is_in_use(&taken))
        vclpy_report_bytes(is_away(&taken) ? taken.high - taken.low : 0);
    vcl_status status = vcl_share_begin(taken.base);
    if (status == VCL_OK && taken.snapshot.copy)
        status = vclpy_snapshot_write_back(&taken.snapshot, taken.low);
    if (status != VCL_OK && !gives_up && vclpy_loans_have_room())
        loans.all[loans.count++] = taken;
    else
        forget(&taken);
    return vclpy_check(status);
}

bool vclpy_loans_end(bool gives_up) {
    while (loans.count > 0)
        if (!end(&loans.all[loans.count - 1], gives_up))
            return false;
    return true;
}

int vclpy_loans_list(vcl_node **nodes) {
    for (int i = 0; i < loans.count; i++)
        nodes[i] = contents_of(&loans.all[i])->node;
    return loans.count;
}

void vclpy_loans_sweep(void) {
    for (int i = 0; i < loans.count; i++) {
        PyArrayObject *lender = lender_of(&loans.all[i]);
        if (Py_REFCNT(lender) == 1 && PyArray_CHKFLAGS(lender, NPY_ARRAY_OWNDATA) &&
            !((PyArrayObject_fields *)lender)->weakreflist) {
            loan taken = take_out(&loans.all[i--]);
            forget(&taken);
        }
    }
}

/* Two mappings of a file are the same bytes at different addresses. */
static bool end_mappings_but(const vcl_base *spared) {
    for (int i = 0; i < loans.count; i++) {
        if (loans.all[i].is_mapped && loans.all[i].base != spared) {
            if (!end(&loans.all[i], false))
                return false;
            i = -1;
        }
    }
    return true;
}

bool vclpy_loans_end_shared(bool with_threads) {
    return with_threads && !is_only_thread() ? vclpy_loans_end(false) : end_mappings_but(NULL);
}

bool vclpy_loans_end_fragile(void) {
    for (int i = 0; i < loans.count; i++) {
        if (loans.all[i].is_fragile) {
            if (!end(&loans.all[i], false))
                return false;
            i = -1;
        }
    }
    return true;
}

bool vclpy_loans_release(PyArrayObject *array, bool written) {
    if (loans.count == 0)
        return true;
    vclpy_extent extent = vclpy_span_of(array);
    for (int i = 0; i < loans.count; i++) {
        loan *given = &loans.all[i];
        if (!overlaps(given, &extent) || !(written || is_away(given)))
            continue;
        if (written || given->snapshot.copy) {
            if (!end(given, false))
                return false;
        } else {
            vcl_base *base = given->base;
            vclpy_report_bytes(given->high - given->low);
            base->references++;
            vcl_status status = vcl_return_to_lender(base);
            vcl_base_release(base);
            if (!vclpy_check(status))
                return false;
        }
        i = -1;
    }
    return !written || !is_mapped(array) || end_mappings_but(NULL);
}

bool vclpy_loans_have_room(void) {
    return loans.count < VCLPY_MOST_LOANS;
}

void vclpy_loans_add(vcl_base *base) {
    const vcl_storage *storage = base->node->storage;
    vcl_base_set_lender(base, base->node);
    base->references++;
    base->is_guarded = true;
    loans.all[loans.count++] = (loan){storage->host,
                                      storage->host + storage->bytes,
                                      base,
                                      .start = vcl_clock_seconds(),
                                      .is_mapped = is_mapped(storage->owner),
                                      .is_fragile = is_fragile(storage->owner)};
}

static loan *find_overlapping(const vclpy_extent *extent) {
    for (loan *given = loans.all; given < loans.all + loans.count; given++)
        if (overlaps(given, extent))
            return given;
    return NULL;
}

/* An array of records, taken for elements like those of its `field`. */
static vclpy_extent as_elements(PyArrayObject *records, PyArrayObject *field) {
    vclpy_extent whole = vclpy_span_of(records), own = vclpy_span_of(field);
    npy_intp size = PyArray_ITEMSIZE(field);
    own.low -= (own.low - whole.low) / size * size;
    own.high += (whole.high - own.high) / size * size;
    own.is_usable &= own.dtype != VCL_BOOL && !PyDataType_REFCHK(PyArray_DESCR(records));
    return own;
}

/* All that is known to be readable around a view: its own bytes and those of the loans it meets. */
static vclpy_extent join_loans(vclpy_extent own) {
    vclpy_extent joined = own;
    int size = vcl_dtype_size(own.dtype);
    for (const loan *given = loans.all; given < loans.all + loans.count; given++) {
        if (overlaps(given, &own) && given->low < own.low)
            joined.low = own.low - (own.low - given->low) / size * size;
        if (overlaps(given, &own) && given->high > own.high)
            joined.high = own.high + (given->high - own.high) / size * size;
    }
    return joined;
}

/* The whole array that a view is part of, so that its other views find the same loan. But a row of
 * a large table must not take all of the table to a device; and other parts of a mapping may be
 * protected, or past the end of its file. */
static vclpy_extent choose_extent(PyArrayObject *array, const vclpy_extent *own) {
    PyArrayObject *root = root_of(array);
    vclpy_extent whole = vclpy_span_of(root);
    bool is_worth_it =
        2 * (own->high - own->low) >= whole.high - whole.low || find_overlapping(own);
    if (root == array || !is_worth_it || own->low < whole.low || own->high > whole.high)
        return vclpy_extent_of(array);
    if (!PyArray_CHKFLAGS(root, NPY_ARRAY_OWNDATA) && (is_mapped(root) || is_fragile(root)))
        return own->dtype == VCL_BOOL ? vclpy_extent_of(array) : join_loans(*own);
    whole = PyDataType_HASFIELDS(PyArray_DESCR(root)) ? as_elements(root, array)
                                                      : vclpy_extent_of(root);
    return whole.is_usable ? whole : vclpy_extent_of(array);
}

/* A loop may be waiting for somebody else to write the memory, so a device's copy of it must not
 * last for ever. It lasts a hundred times as long as uploading takes, and more. */
static bool has_expired(const loan *given) {
    static const double LEAST_SECONDS = 1, SECONDS_PER_BYTE = 1e-8;
    return !is_away(given) && given->base->lender->storage->valid != VCL_ON_HOST &&
           (given->is_mapped || !is_only_thread()) &&
           vcl_clock_seconds() - given->start >
               LEAST_SECONDS + SECONDS_PER_BYTE * (double)(given->high - given->low);
}

bool vclpy_borrow(PyArrayObject *array) {
    vclpy_extent own = vclpy_span_of(array);
    const loan *covering = own.is_usable ? find_covering(&own) : NULL;
    if (!own.is_usable || (covering && !has_expired(covering)))
        return true;
    vclpy_extent extent = choose_extent(array, &own);
    if (!extent.is_usable)
        return true;
    for (loan *given; (given = find_overlapping(&extent)) || !vclpy_loans_have_room();)
        if (!end(given ? given : loans.all, false))
            return false;
    vcl_array whole;
    if (!vclpy_check(vclpy_wrap_extent(&extent, (PyObject *)root_of(array), &whole)))
        return false;
    vclpy_loans_add(whole.base);
    vcl_array_release(&whole);
    return true;
}

/* A loan of bools was checked for bytes other than 0 and 1, and must not be given any. */
PyObject *vclpy_loan_view(PyArrayObject *array) {
    vclpy_extent extent = vclpy_span_of(array);
    const loan *given = extent.is_usable ? find_covering(&extent) : NULL;
    int size = (int)PyArray_ITEMSIZE(array);
    if (!given || (extent.low - given->low) % size != 0 ||
        (extent.dtype == VCL_BOOL) != (given->base->lender->dtype == VCL_BOOL))
        Py_RETURN_NONE;
    vcl_array view;
    vcl_array_begin(&view, extent.dtype, NULL);
    view.base = contents_of(given);
    view.base->references++;
    vclpy_take_layout(&view, array, given->low);
    return vclpy_wrap(&view);
}

static bool covers(PyArrayObject *array, const loan *given) {
    vclpy_extent extent = vclpy_span_of(array);
    return extent.low == given->low && extent.high == given->high &&
           PyArray_NBYTES(array) == given->high - given->low && PyArray_ISONESEGMENT(array);
}

/* Lets NumPy write, without forgetting how often it has. */
static bool stand_aside(loan *given) {
    vcl_base *base = given->base;
    base->references++;
    vcl_status status = vcl_share_begin(base);
    if (status == VCL_OK)
        vcl_share_end(base);
    vcl_base_release(base);
    return vclpy_check(status);
}

static loan *loan_of(PyArrayObject *array) {
    vclpy_extent extent = vclpy_span_of(array);
    return find_covering(&extent);
}

bool vclpy_loan_ask_to_write(PyArrayObject *array, bool writes_all, bool *is_allowed) {
    loan *given = loan_of(array);
    if (given && given->is_mapped && !end_mappings_but(given->base))
        return false;
    given = loan_of(array);
    *is_allowed = given && vclpy_is_freely_written(array);
    if (!*is_allowed || !contents_of(given)->is_guarded)
        return true;
    if ((writes_all && covers(array, given)) ||
        (PyArray_CHKFLAGS(lender_of(given), NPY_ARRAY_OWNDATA) && is_only_thread())) {
        given->base->is_guarded = false;
        return true;
    }
    given->refused_writes += is_in_use(given) || PyArray_SIZE(array) >= vclpy_large;
    *is_allowed = given->refused_writes >= WRITES_BEFORE_SNAPSHOT && !given->is_mapped;
    return *is_allowed ? vclpy_check(vclpy_snapshot_take(&given->snapshot, given->base->lender))
                       : stand_aside(given);
}

bool vclpy_loan_note_written(PyArrayObject *array) {
    loan *given = loan_of(array);
    return !given || !given->is_mapped || end(given, false);
}
