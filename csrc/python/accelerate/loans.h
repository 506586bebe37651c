/* Loans: real ndarrays whose memory pending work reads, or is to write. Each thread has its own.
 *
 * A loan covers a range of addresses, so every view of it becomes a view of one base. While it
 * lasts the contents may move to other buffers and devices, and the lender's bytes go stale. */
#pragma once

#include "python/accelerate/front.h"

bool vclpy_loans_exist(void);

/* Whether an array's own bytes are out of date; or, if it is to be `written`, whether the engine
 * has a stake in them that a write by NumPy would cost. */
bool vclpy_loans_hold(PyArrayObject *array, bool written);

/* Takes a loan that covers `array`, unless it cannot. This may end and merge earlier loans, so
 * borrow all of an operation's arrays before asking for their views. */
bool vclpy_borrow(PyArrayObject *array);
/* An Array of the same elements; or None, if the array has no loan that can see it so. */
PyObject *vclpy_loan_view(PyArrayObject *array);

/* Asks to overwrite every element of a borrowed array, or else to write in some other way. The
 * engine refuses a write that has not been allowed. */
bool vclpy_loan_ask_to_write(PyArrayObject *array, bool writes_all, bool *is_allowed);
/* Call after such a write. One to a mapped file is finished now, as another mapping may show it. */
bool vclpy_loan_note_written(PyArrayObject *array);

/* Call after each operation. Ends the loans of memory that could go at any moment. */
bool vclpy_loans_end_fragile(void);

/* Call before something by which the program may tell another process that memory is now its to
 * use; or, `with_threads`, another thread too. Ends the loans that they could reach. */
bool vclpy_loans_end_shared(bool with_threads);

/* Makes an array's bytes right for NumPy to read, or to read and write. */
bool vclpy_loans_release(PyArrayObject *array, bool written);

/* Forgets the loans of arrays that the program has dropped. */
void vclpy_loans_sweep(void);

/* For a base whose storage has just been given to an ndarray. */
bool vclpy_loans_have_room(void);
void vclpy_loans_add(vcl_base *base);

enum { VCLPY_MOST_LOANS = 256 };

/* Lists the nodes that hold the loans' contents, and returns their number. */
int vclpy_loans_list(vcl_node **nodes);
/* Ends every loan. One that fails is kept, unless `gives_up`. */
bool vclpy_loans_end(bool gives_up);
