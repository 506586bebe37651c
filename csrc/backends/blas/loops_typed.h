/* A template: the loops for elements made of PARTS numbers of type PART, under names made by TYPED.
 *
 * Complex numbers stay interleaved. The real and imaginary parts of a each multiply whole vectors
 * of b, and the two sums are combined only at the end. */

#define VECTOR TYPED(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(PART)))
#define PANEL_COLUMNS (TILE_VECTORS * LANES / PARTS)
/* C would promote a narrow integer to `int`, which may not overflow. */
#define UNSIGNED_TIMES(x, y) TIMES(1U * (x), y)

typedef PART VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(PART)), may_alias));

INLINE void TYPED(update)(PART *c, PART value, vcl_product_mode mode) {
    *c = mode == VCL_PRODUCT_ASSIGN ? value
         : mode == VCL_PRODUCT_ADD  ? (PART)PLUS(*c, value)
                                    : (PART)(*c - value);
}

/* Writes one element, given its sums with the real part of a and with the imaginary part. */
INLINE void TYPED(store_element)(PART *c, const PART *by_real, const PART *by_imaginary,
                                 vcl_product_mode mode) {
    if (PARTS == 1) {
        TYPED(update)(c, by_real[0], mode);
    } else {
        TYPED(update)(c, (PART)(by_real[0] - by_imaginary[1]), mode);
        TYPED(update)(c + 1, (PART)(by_real[1] + by_imaginary[0]), mode);
    }
}

INLINE void TYPED(store_row)(const vcl_block *block, PART *c, int64_t columns, int vectors,
                             VECTOR sums[PARTS][TILE_VECTORS]) {
    vcl_product_mode mode = block->mode;
    if (PARTS == 1 && block->c_column == 1 && columns == vectors * LANES) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            VECTOR *to = (VECTOR *)c + v;
            if (mode == VCL_PRODUCT_ASSIGN)
                *to = sums[0][v];
            else if (mode == VCL_PRODUCT_ADD)
                *to = PLUS(*to, sums[0][v]);
            else
                *to -= sums[0][v];
        }
        return;
    }
    PART lanes[PARTS][TILE_VECTORS * LANES];
    UNROLLED for (int part = 0; part < PARTS; part++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            ((VECTOR *)lanes[part])[v] = sums[part][v];
        }
    }
    for (int64_t j = 0, step = block->c_column * PARTS; j < columns; j++)
        TYPED(store_element)
    (c + j * step, &lanes[0][j * PARTS], &lanes[PARTS - 1][j * PARTS], mode);
}

/* Some columns of b, whose rows can be read as whole vectors, and the columns of c that they make.
 */
typedef struct {
    const PART *b;
    int64_t b_row, columns;
    PART *c;
} TYPED(panel);

/* `rows` and `vectors` are constants, so the sums stay in registers. */
INLINE void TYPED(multiply_tile)(const vcl_block *block, const TYPED(panel) * panel, int64_t first,
                                 int rows, int vectors) {
    VECTOR sums[TILE_ROWS][PARTS][TILE_VECTORS] = {0};
    const PART *a[TILE_ROWS];
    /* Rows past the end repeat the last one, and are not stored. */
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = (const PART *)block->a + vcl_min(first + i, block->m - 1) * block->a_row * PARTS;
    }
    for (int64_t p = 0; p < block->k; p++) {
        const VECTOR *b = (const VECTOR *)(panel->b + p * panel->b_row);
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int part = 0; part < PARTS; part++) {
                PART factor = a[i][p * block->a_column * PARTS + part];
                UNROLLED for (int v = 0; v < vectors; v++) {
                    sums[i][part][v] = PLUS(sums[i][part][v], TIMES(b[v], factor));
                }
            }
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        if (first + i < block->m)
            TYPED(store_row)
        (block, panel->c + (first + i) * block->c_row * PARTS, panel->columns, vectors, sums[i]);
    }
}

static void TYPED(multiply_panel)(const vcl_block *block, const TYPED(panel) * panel) {
    for (int64_t first = 0; first < block->m; first += TILE_ROWS / PARTS) {
        if (block->m - first == 1)
            TYPED(multiply_tile)(block, panel, first, 1, TILE_VECTORS);
        else if (panel->columns * PARTS <= LANES && PARTS == 1)
            TYPED(multiply_tile)(block, panel, first, TILE_ROWS, 1);
        else
            TYPED(multiply_tile)(block, panel, first, TILE_ROWS / PARTS, TILE_VECTORS);
    }
}

/* Copies a panel of b into dense rows, padded with zeros. */
static void TYPED(pack_panel)(const vcl_block *block, TYPED(panel) * panel,
                              VECTOR packed[][TILE_VECTORS]) {
    bool is_dense = block->b_column == 1 && panel->columns == PANEL_COLUMNS;
    for (int64_t p = 0; p < block->k; p++) {
        const PART *from = panel->b + p * panel->b_row;
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            packed[p][v] = is_dense ? ((const VECTOR *)from)[v] : (VECTOR){0};
        }
        for (int64_t j = 0; j < panel->columns && !is_dense; j++)
            memcpy((PART *)packed[p] + j * PARTS, from + j * block->b_column * PARTS,
                   PARTS * sizeof(PART));
    }
    panel->b = (const PART *)packed;
    panel->b_row = TILE_VECTORS * LANES;
}

INLINE void TYPED(multiply_by_panels)(const vcl_block *block, VECTOR packed[][TILE_VECTORS]) {
    /* Rows that lie far apart evict each other from the cache, so a panel that is used often is
     * worth a copy. */
    bool in_place = block->b_column == 1 && (block->m <= 2 * TILE_ROWS || block->k <= 32);
    for (int64_t j = 0; j < block->n; j += PANEL_COLUMNS) {
        TYPED(panel)
        panel = {
            .b = (const PART *)block->b + j * block->b_column * PARTS,
            .b_row = block->b_row * PARTS,
            .columns = vcl_min(block->n - j, PANEL_COLUMNS),
            .c = (PART *)block->c + j * block->c_column * PARTS,
        };
        bool is_one_vector = PARTS == 1 && panel.columns == LANES && block->m % TILE_ROWS != 1;
        if (!in_place || (panel.columns < PANEL_COLUMNS && !is_one_vector))
            TYPED(pack_panel)(block, &panel, packed);
        TYPED(multiply_panel)(block, &panel);
    }
}

/* Adds the products of `count` dense reals to `sum`, but for a remainder; returns how many. */
INLINE int64_t TYPED(sum_vectors)(const PART *a, const PART *b, int64_t count, PART *sum) {
    enum { CHAINS = 4 };
    VECTOR sums[CHAINS] = {0};
    int64_t p = 0;
    for (; p + CHAINS * LANES <= count; p += CHAINS * LANES) {
        UNROLLED for (int v = 0; v < CHAINS; v++) {
            sums[v] =
                PLUS(sums[v], TIMES(((const VECTOR *)(a + p))[v], ((const VECTOR *)(b + p))[v]));
        }
    }
    for (; p + LANES <= count; p += LANES)
        sums[0] = PLUS(sums[0], TIMES(*(const VECTOR *)(a + p), *(const VECTOR *)(b + p)));
    VECTOR total = PLUS(PLUS(sums[0], sums[1]), PLUS(sums[2], sums[3]));
    for (int lane = 0; lane < LANES; lane++)
        *sum = (PART)PLUS(*sum, total[lane]);
    return p;
}

INLINE void TYPED(multiply_by_dots)(const vcl_block block) {
    bool has_vectors =
        PARTS == 1 && block.a_column == 1 && block.b_row == 1 && block.k >= 2 * LANES;
    for (int64_t i = 0; i < block.m; i++) {
        for (int64_t j = 0; j < block.n; j++) {
            const PART *a = (const PART *)block.a + i * block.a_row * PARTS;
            const PART *b = (const PART *)block.b + j * block.b_column * PARTS;
            PART sums[PARTS][PARTS] = {0};
            int64_t p = has_vectors ? TYPED(sum_vectors)(a, b, block.k, &sums[0][0]) : 0;
            for (; p < block.k; p++) {
                const PART *x = a + p * block.a_column * PARTS, *y = b + p * block.b_row * PARTS;
                UNROLLED for (int pair = 0; pair < PARTS * PARTS; pair++) {
                    PART *sum = &sums[pair / PARTS][pair % PARTS];
                    *sum = (PART)PLUS(*sum, UNSIGNED_TIMES(x[pair / PARTS], y[pair % PARTS]));
                }
            }
            PART *c = (PART *)block.c + (i * block.c_row + j * block.c_column) * PARTS;
            TYPED(store_element)(c, sums[0], sums[PARTS - 1], block.mode);
        }
    }
}

INLINE void TYPED(advance)(vcl_block *block) {
    block->count--;
    block->a = (const PART *)block->a + block->a_next * PARTS;
    block->b = (const PART *)block->b + block->b_next * PARTS;
    block->c = (PART *)block->c + block->c_next * PARTS;
}

static void TYPED(by_panels)(const vcl_block *first) {
    _Alignas(64) VECTOR packed[VCL_PANEL_DEPTH][TILE_VECTORS];
    for (vcl_block block = *first; block.count > 0; TYPED(advance)(&block))
        TYPED(multiply_by_panels)(&block, packed);
}

/* Points in space are common enough to deserve a loop whose sums are unrolled. */
static void TYPED(by_dots)(const vcl_block *first) {
    vcl_block block = *first;
    if (block.k == 3 && block.mode == VCL_PRODUCT_ASSIGN) {
        for (; block.count > 0; TYPED(advance)(&block))
            TYPED(multiply_by_dots)(block);
    }
    for (; block.count > 0; TYPED(advance)(&block))
        TYPED(multiply_by_dots)(block);
}

#undef VECTOR
#undef LANES
#undef PANEL_COLUMNS
#undef UNSIGNED_TIMES
#undef PART
#undef TYPED
