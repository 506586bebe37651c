"""The cost of launching a `vcl.Kernel`, beside PyOpenCL's, on every OpenCL device.

python -m benchmarks.kernel_launch
"""

import statistics
import time

import numpy as np
import pyopencl as cl

import pyvcl as vcl

SOURCE = """
__kernel void axpy(__global float *y, __global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
"""
TURNS, TURN_SECONDS = 21, 0.015


def with_pyvcl(device, n):
    """Gives functions that launch, wait, and read the result."""
    kernel = vcl.Kernel(SOURCE, "axpy")
    x, y = vcl.asarray(np.ones(n, "float32")), vcl.asarray(np.zeros(n, "float32"))
    return (
        lambda: kernel(y, x, 1.0, size=n, device=device),
        lambda: vcl.compute(y),
        lambda: np.asarray(y),
    )


def with_pyopencl(device, n):
    """Its quickest way: one kernel object, with the types of its scalars declared."""
    everything = [found for platform in cl.get_platforms() for found in platform.get_devices()]
    context = cl.Context([next(one for one in everything if one.name.strip() == device.name)])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "axpy")
    kernel.set_scalar_arg_dtypes([None, None, np.float32])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    x, y = (cl.Buffer(context, flags, hostbuf=np.full(n, value, "float32")) for value in (1, 0))

    def read():
        cl.enqueue_copy(queue, result := np.empty(n, "float32"), y)
        return result

    return lambda: kernel(queue, (n,), None, y, x, 1.0), queue.finish, read


def seconds_per_launch(rival, count, waits_for_each):
    launch, wait, _ = rival
    start = time.perf_counter()
    for _ in range(count):
        launch()
        if waits_for_each:
            wait()
    wait()
    return (time.perf_counter() - start) / count


def compare(rivals, waits_for_each):
    """Median microseconds, from alternating turns."""
    counts = [1 + int(TURN_SECONDS / seconds_per_launch(one, 5, waits_for_each)) for one in rivals]
    turns = [
        [seconds_per_launch(*pair, waits_for_each) for pair in zip(rivals, counts, strict=True)]
        for _ in range(TURNS)
    ]
    return [1e6 * statistics.median(times) for times in zip(*turns, strict=True)]


def main():
    for device in vcl.devices()[1:]:
        print(f"{device.name}\n{'us a launch':32}{'pyvcl':>10}{'PyOpenCL':>10}{'ratio':>8}")
        for n in (64, 1 << 20, 1_000_003):
            rivals = [with_pyvcl(device, n), with_pyopencl(device, n)]
            for launch, _, read in rivals:
                launch()
                np.testing.assert_array_equal(read(), np.ones(n))
            for waits_for_each in (False, True):
                ours, theirs = compare(rivals, waits_for_each)
                case = f"{n} items, {'each waited for' if waits_for_each else 'queued'}"
                print(f"{case:32}{ours:10.1f}{theirs:10.1f}{ours / theirs:8.2f}")


if __name__ == "__main__":
    main()
