#include "python/core.h"

#include "python/accelerate/inlining.h"

#if PY_VERSION_HEX < 0x030C0000
/* Nothing is inlined while frames have an evaluator of their own. Each call then costs more, and
 * takes room on the C stack, so that ends at these bounds. */
enum { MOST_FRAMES = 10000, DEEPEST = 100 };

static int frames_left;
static _Thread_local int depth;

static PyObject *evaluate(PyThreadState *thread, struct _PyInterpreterFrame *frame, int throws) {
    if (--frames_left <= 0 || depth >= DEEPEST)
        _PyInterpreterState_SetEvalFrameFunc(thread->interp, _PyEval_EvalFrameDefault);
    depth++;
    PyObject *result = _PyEval_EvalFrameDefault(thread, frame, throws);
    depth--;
    return result;
}

void vclpy_pause_inlining(void) {
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    frames_left = MOST_FRAMES;
    if (depth < DEEPEST &&
        _PyInterpreterState_GetEvalFrameFunc(interpreter) == _PyEval_EvalFrameDefault)
        _PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
}
#else
void vclpy_pause_inlining(void) {
}
#endif
