/* Makes `count` neighbouring uniforms of type T, at most 16, after pcg64.cl. A run of float32 may
 * begin in the middle of a word. */
static inline __attribute__((always_inline)) void
HELPER(draw)(T *out, int count, pcg64_cursor *cursor, global const void *table, long position) {
    global const vcl_stream *stream = table;
    const int per_word = 8 / sizeof(T);
    const ulong unit = position + (uint)cursor->start.first;
    pcg64_seek(cursor, stream, unit / per_word);
    ulong word = per_word == 2 && unit < 2 ? cursor->start.first : pcg64_word(cursor->state);
#pragma unroll
    for (int i = 0; i < count; i += per_word) {
        ulong next = pcg64_word(pcg64_after(cursor->state, stream->leaps[0][i / per_word + 1]));
        ulong bits = unit % per_word ? word >> 32 | next << 32 : word;
        out[i] = per_word == 2 ? (T)((int)((uint)bits >> 8)) * 0x1p-24f
                               : (T)((long)(bits >> 11)) * 0x1p-53f;
        if (per_word == 2 && i + 1 < count)
            out[i + 1] = (T)((int)(bits >> 40)) * 0x1p-24f;
        word = next;
    }
}
