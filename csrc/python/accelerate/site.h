/* A site: the constant through which one line of rewritten code calls its hooks. Each loop has one
 * of its own. pyvcl/_accelerate/rewrite.py says which of its methods stands for what. */
#pragma once

#include "python/accelerate/forecast.h"
#include "python/accelerate/pace.h"
#include "python/loops/head.h"

struct vclpy_site {
    PyObject_HEAD PyObject *scope; /* Says which functions are the user's own. */
    uint32_t line;                 /* See vcl_origin. */
    bool names_packages, is_whole_program;
    vclpy_pace pace;
    vclpy_forecast forecast;
    vclpy_head *head; /* NULL unless it is a `for` or `while` statement's. */
};

extern PyTypeObject *vclpy_site_type;

bool vclpy_add_site_type(PyObject *module);
