/* The steps and jumps of PCG64, after random_tables.h. */

static inline vcl_halves pcg64_after(vcl_halves state, vcl_leap leap) {
    vcl_halves next;
    next.low = state.low * leap.factor.low + leap.term.low;
    next.high = mul_hi(state.low, leap.factor.low) + state.low * leap.factor.high +
                state.high * leap.factor.low + leap.term.high + (next.low < leap.term.low);
    return next;
}

/* It works on a copy, since Mesa 22.3 lets a change to a struct parameter reach the caller. */
static inline vcl_halves pcg64_skip(global const vcl_stream *stream, vcl_halves start,
                                    ulong steps) {
    vcl_halves state = start;
    for (int level = 0; steps; level++, steps >>= VCL_LEAP_BITS)
        if (steps % (1 << VCL_LEAP_BITS))
            state = pcg64_after(state, stream->leaps[level][steps % (1 << VCL_LEAP_BITS)]);
    return state;
}

static inline ulong pcg64_word(vcl_halves state) {
    ulong mixed = state.high ^ state.low;
    uint turn = state.high >> 58;
    return mixed >> turn | mixed << (-turn & 63);
}

/* The word of a draw that a work-item has come to. Its next is seldom far ahead. */
typedef struct {
    vcl_start start;
    vcl_halves state;
    ulong word;
} pcg64_cursor;

static inline void pcg64_seek(pcg64_cursor *cursor, global const vcl_stream *stream, ulong word) {
    if (word < cursor->word) {
        cursor->state = cursor->start.state;
        cursor->word = 0;
    }
    cursor->state = pcg64_skip(stream, cursor->state, word - cursor->word);
    cursor->word = word;
}
