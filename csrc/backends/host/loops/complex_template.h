/* The exponential of one complex dtype, from the vector loops of its parts' dtype. A phase factor
 * is most of the work of a split-step solver. */

static inline bool TYPED(is_ordinary_exponent)(T a) {
    return (a.x <= (sizeof(R) == 4 ? K(87) : K(708))) & (MATH(fabs)(a.y) < K(INFINITY));
}

static void TYPED(exponentials)(T *to, const T *a, int count) {
    const vcl_dtype part = vcl_dtype_real(DTYPE);
    R lengths[count], cosines[count], sines[count];
    int are_ordinary = 1, are_phases = 1;
    for (int i = 0; i < count; i++) {
        bool is_ordinary = TYPED(is_ordinary_exponent)(a[i]);
        lengths[i] = is_ordinary ? a[i].x : 0;
        sines[i] = is_ordinary ? a[i].y : 0;
        are_ordinary &= is_ordinary;
        are_phases &= lengths[i] == 0;
    }
    vcl_loops->op[VCL_OP_EXP][part](lengths, (const void *[]){lengths}, are_phases, count);
    vcl_loops->op[VCL_OP_COS][part](cosines, (const void *[]){sines}, 0, count);
    vcl_loops->op[VCL_OP_SIN][part](sines, (const void *[]){sines}, 0, count);
    if (are_ordinary)
        FOR_EACH (i, count)
            to[i] = PAIR(lengths[i] * cosines[i], lengths[i] * sines[i]);
    else
        for (int i = 0; i < count; i++)
            to[i] = TYPED(is_ordinary_exponent)(a[i])
                        ? PAIR(lengths[i] * cosines[i], lengths[i] * sines[i])
                        : TYPED(scalar_EXP)(a[i]);
}

LOOP_HEAD(TYPED(vector_loop_EXP)) {
    enum { MOST = 256 };
    T *to = out;
    for (int64_t done = 0, distinct = DISTINCT(1); done < distinct; done += MOST) {
        int block = (int)vcl_min(MOST, distinct - done);
        TYPED(exponentials)(to + done, (const T *)inputs[0] + done, block);
    }
    REPEAT_IF_UNIFORM(1);
}

static void TYPED(install_shortcuts)(vcl_loop_table *table) {
    table->op[VCL_OP_EXP][DTYPE] = TYPED(vector_loop_EXP);
}
