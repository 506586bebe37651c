"""Conway's Game of Life on a torus. Each work-group first gathers its tile in local memory."""

import numpy as np

import pyvcl as vcl

TILE = 16

step = vcl.Kernel(
    """
    __kernel void step_all(__global uchar *next, __global const uchar *cells, __local uchar *tile) {
        int width = get_global_size(0), height = get_global_size(1);
        int x = get_local_id(0), y = get_local_id(1);
        int left = get_group_id(0) * TILE - 1, top = get_group_id(1) * TILE - 1;

        /* The tile has a border of one cell, so some work-items load two. */
        const int side = TILE + 2;
        for (int i = y * TILE + x; i < side * side; i += TILE * TILE) {
            int row = (top + i / side + height) % height;
            int column = (left + i % side + width) % width;
            tile[i] = cells[row * width + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        int alive = 0; /* Among nine cells, this one included. */
        for (int row = y; row < y + 3; row++)
            for (int column = x; column < x + 3; column++)
                alive += tile[row * side + column];
        bool lives = alive == 3 || (alive == 4 && tile[(y + 1) * side + x + 1]);
        next[get_global_id(1) * width + get_global_id(0)] = lives;
    }
    """,
    "step_all",
    options=[f"-DTILE={TILE}"],
)


def evolve(start, generations, device):
    cells, spare = vcl.asarray(start), vcl.empty(start.shape, "uint8")
    height, width = start.shape
    for _ in range(generations):
        step(spare, cells, (TILE + 2) ** 2, size=(width, height), local=(TILE, TILE), device=device)
        cells, spare = spare, cells
    return np.asarray(cells)


def evolve_with_numpy(cells, generations):
    for _ in range(generations):
        alive = sum(np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
        cells = ((alive == 3) | ((alive == 4) & (cells == 1))).astype("uint8")
    return cells


def main():
    start = np.random.default_rng(0).integers(0, 2, (256, 384), "uint8")
    expected = evolve_with_numpy(start, 100)
    for device in vcl.devices()[1:]:
        cells = evolve(start, 100, device)
        np.testing.assert_array_equal(cells, expected)
        print(f"{device.id} ({device.name}): {cells.sum()} cells are alive after 100 generations")


if __name__ == "__main__":
    main()
