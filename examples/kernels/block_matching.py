"""Finds how each block of a frame has moved, by the sum of absolute differences (SAD).

NVIDIA and AMD have an instruction for the SAD of four bytes. Other devices get portable code.
"""

import numpy as np

import pyvcl as vcl

BLOCK, REACH = 16, 7
SPAN = 2 * REACH + 1

SEARCH = """
/* One work-item for each displacement of each block. `before` has a border of REACH pixels. */
__kernel void search(__global uint *costs, __global const uchar *now,
                     __global const uchar *before) {
    int span = 2 * REACH + 1, width = get_global_size(1) * BLOCK, padded = width + 2 * REACH;
    int shift = get_global_id(0), x = get_global_id(1) * BLOCK, y = get_global_id(2) * BLOCK;
    now += y * width + x;
    before += (y + shift / span) * padded + x + shift % span;
    uint cost = 0;
    for (int row = 0; row < BLOCK; row++, now += width, before += padded)
        for (int quad = 0; quad < BLOCK / 4; quad++)
            cost = add_sad(vload4(quad, now), vload4(quad, before), cost);
    costs[(get_global_id(2) * get_global_size(1) + get_global_id(1)) * span * span + shift] = cost;
}
"""

# The extensions that each body of `add_sad` needs, the best first.
VARIANTS = {
    "vabsdiff4": (
        ["cl_nv_device_attribute_query"],
        """asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;"
               : "+r"(sum) : "r"(as_uint(a)), "r"(as_uint(b)));
           return sum;""",
    ),
    "amd_sad": (["cl_amd_media_ops"], "return amd_sad(as_uint(a), as_uint(b), sum);"),
    "portable code": ([], "uchar4 d = abs_diff(a, b); return sum + d.x + d.y + d.z + d.w;"),
}


def kernel_for(device):
    name = next(name for name in VARIANTS if set(VARIANTS[name][0]) <= set(device.extensions))
    requires, body = VARIANTS[name]
    source = f"uint add_sad(uchar4 a, uchar4 b, uint sum) {{ {body} }}\n{SEARCH}"
    options = [f"-DBLOCK={BLOCK}", f"-DREACH={REACH}"]
    return name, vcl.Kernel(source, "search", options=options, requires=requires)


def costs_of(search, now, before, device):
    """By the block's row and column, then by displacement."""
    costs = vcl.empty((now.shape[0] // BLOCK, now.shape[1] // BLOCK, SPAN * SPAN), "uint32")
    search(costs, now, np.pad(before, REACH), size=costs.shape[::-1], device=device)
    return costs


def costs_with_numpy(now, before):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(before, REACH), now.shape)
    blocks = (now.shape[0] // BLOCK, BLOCK, now.shape[1] // BLOCK, BLOCK)
    each = [np.abs(now.astype(int) - window).reshape(blocks) for row in windows for window in row]
    return np.stack([differences.sum(axis=(1, 3)) for differences in each], axis=-1)


def main():
    before = np.random.default_rng(0).integers(0, 256, (144, 176), "uint8")
    now = np.roll(before, (3, -5), (0, 1))
    expected = costs_with_numpy(now, before)
    for device in vcl.devices()[1:]:
        name, search = kernel_for(device)
        costs = costs_of(search, now, before, device)
        np.testing.assert_array_equal(costs, expected)
        best = np.asarray(costs).argmin(axis=-1)[1:-1, 1:-1]
        down, right = REACH - best // SPAN, REACH - best % SPAN
        assert (down == 3).all() and (right == -5).all()
        print(f"{device.id} ({device.name}), with {name}: each block moved 3 down and 5 left")


if __name__ == "__main__":
    main()
