/* Products that memory bounds: a matrix and a vector, and batches of tiny matrices.
 *
 * A team of `size.team` work-items, a power of two, makes each output, and there are GROUP to a
 * group. Neighbouring work-items must read neighbouring memory. So they belong to one team if the
 * matrix lies along k, and otherwise to the teams of neighbouring outputs. TEAMS is 0 on a device
 * where every team is one work-item, which needs no barrier. */

/* Loads in flight for each work-item. */
#define CHAINS 8

INLINE T sum_terms(global const T *a, long a_step, global const T *b, long b_step, long count) {
    T sums[CHAINS] = {0};
    for (; count >= CHAINS; count -= CHAINS, a += CHAINS * a_step, b += CHAINS * b_step) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            sums[i] = MULTIPLY_ADD(a[i * a_step], b[i * b_step], sums[i]);
    }
    for (int i = 0; i < count; i++)
        sums[0] = MULTIPLY_ADD(a[i * a_step], b[i * b_step], sums[0]);
#pragma unroll
    for (int i = 1; i < CHAINS; i++)
        sums[0] = ADD(sums[0], sums[i]);
    return sums[0];
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void product(PRODUCT_PARAMETERS) {
    int team = TEAMS ? size.team : 1, teams = GROUP / team, item = get_local_id(0);
    int member = size.along_k ? item % team : item / teams;
    ulong groups = (count_outputs(size) + teams - 1) / teams;
    long part = SPLIT ? GROUP_ID / groups : 0;
    long output =
        (GROUP_ID - part * groups) * teams + (size.along_k ? item / team : item % teams);
    bool exists = output < count_outputs(size);
    point at = point_of_output(size, output);

    long first = part * size.depth + member, end = min((part + 1) * size.depth, size.k);
    long count = exists ? (end - first + team - 1) / team : 0;
    global const T *row = a + locate(a_place, at, at.i, first);
    global const T *column = b + locate(b_place, at, first, at.j);
    /* Constant steps let a CPU's compiler use vectors. */
    T sum = !TEAMS && a_place.column == 1 && b_place.row == 1
                ? sum_terms(row, 1, column, 1, count)
                : sum_terms(row, a_place.column * team, column, b_place.row * team, count);

#if TEAMS
    local T sums[GROUP];
    for (int half_team = team / 2; half_team > 0; half_team /= 2) {
        if (member >= half_team && member < 2 * half_team)
            sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < half_team)
            sum = ADD(sum, sums[item + half_team * (size.along_k ? 1 : teams)]);
    }
#endif
    if (exists && member == 0)
        emit(sum, at, part, size, partial, OUTPUT_ARGUMENTS);
    CHECK_LOOPS
}
