"""Repeats mixed work for a long time, and fails if anything that the process holds keeps growing.

    python tests/soak.py --seconds 600

It runs on the host, on PoCL, and on the test driver posing as a GPU with little memory.
"""

import argparse
import contextlib
import gc
import itertools
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import faulty_driver
import pyvcl as vcl
from pyvcl import _core
from random_programs import report
from stress.tools import heap_bytes, in_threads, status

MIB = 2**20
SIDES = [24, 96, 272]
CYCLE = 12  # After so many rounds the work repeats, with other values.
# How far each may rise. Resident memory moves by huge pages, and a pool gains a block whenever more
# threads than before happen to want one at once.
ALLOWANCES = {
    "resident": 16 * MIB,
    "host pool": MIB,
    "device pools": MIB,
    "driver's bytes": MIB,
    "heap": MIB // 4,
    "python blocks": 500,
}


def softmax(a):
    weights = np.exp(a - a.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def compute_on(device, data):
    """Takes a few kernels, whatever the values."""
    x = vcl.asarray(data, device=device)
    x[1:] -= x[:-1]
    expected = np.concatenate([data[:1], data[1:] - data[:-1]])
    assert np.array_equal(np.asarray(x), expected)
    assert float((x * 2).sum()) == 2 * expected.sum()
    assert np.array_equal(np.asarray(x @ x), expected @ expected)
    assert np.array_equal(pickle.loads(pickle.dumps(x, 5)), expected)
    with contextlib.suppress(ValueError):
        x + x[1:]
    vcl.compute(x := x * 2)
    return x


def use_the_interfaces(data):
    with vcl.use(device="host"), vcl.profile():
        np.testing.assert_allclose(vcl.accelerate(softmax)(data), softmax(data), rtol=1e-5)
        x = vcl.from_dlpack(data) + 1
        assert float(np.median(x)) == np.median(data + 1)
        assert repr(x) and str(vcl.explain(vcl.sqrt(x).sum(axis=0)))
        with contextlib.suppress(IndexError):
            x[vcl.asarray([10**6])]


def one_round(number, devices, kept):
    rng = np.random.default_rng(number)
    for side in SIDES:
        data = rng.integers(0, 4, (side, side)).astype("float32")
        # Those that are kept overfill the GPU, so that it has to evict.
        kept[number % CYCLE, side] = [compute_on(device, data) for device in devices]
        use_the_interfaces(data)
    in_threads(lambda thread: compute_on(devices[thread % len(devices)], data), 4)
    for seed in range(number % CYCLE, 10 * CYCLE, CYCLE):
        assert not (script := report(seed, ["host"])), script


def start_every_blas():
    """`auto` tries them once products have taken some seconds, and each starts threads, once."""
    x = vcl.asarray(np.ones((SIDES[-1],) * 2, "float32"))
    for worker in vcl.workers():
        if worker.device == "host":
            with vcl.use(device="host", blas=worker.library or worker.name):
                assert (x @ x)[0, 0] == len(x)


def measure(devices):
    gc.collect()
    sys._clear_type_cache()  # It keeps the names that C code looks up.
    host = _core.counters()
    opencl = [_core.opencl_counters(device) for device in devices if device.startswith("opencl")]
    has_test_driver = "FAULTY_DRIVER" in os.environ
    return {
        "resident": 1024 * int(status("VmRSS")),
        "heap": heap_bytes(),
        "python blocks": sys.getallocatedblocks(),
        "threads": int(status("Threads")),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "nodes": host["nodes"],
        "host pool": host["live_bytes"] + host["idle_bytes"],
        "device pools": sum(each["live_bytes"] + each["idle_bytes"] for each in opencl),
        "driver's bytes": faulty_driver.loaded().faulty_driver_allocated()
        if has_test_driver
        else 0,
        "programs": opencl[0]["held"] if opencl else 0,
    }


def growth(samples):
    """Whatever is, in both of the last two samples, above all that it reached in the second
    quarter. The first is for compiling and for filling caches."""
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-2:]
    rises = {
        name: min(sample[name] for sample in late) - max(sample[name] for sample in early)
        for name in samples[0]
    }
    return {name: rise for name, rise in rises.items() if rise > ALLOWANCES.get(name, 0)}


def soak(seconds, sample_count=20):
    devices = ["auto", *(device.id for device in vcl.devices())]
    print("# devices:", ", ".join(f"{device.id} ({device.kind})" for device in vcl.devices()))
    rounds, kept, samples = itertools.count(), {}, []
    start_every_blas()
    for _ in range(CYCLE):
        one_round(next(rounds), devices, kept)
    print(*(f"{name:>14}" for name in ["round", *measure(devices)]))
    while len(samples) < sample_count:
        end, number = time.monotonic() + seconds / sample_count, None
        while number is None or time.monotonic() < end:
            one_round(number := next(rounds), devices, kept)
        samples.append(measure(devices))
        print(*(f"{value:>14}" for value in [number, *samples[-1].values()]), flush=True)
    return growth(samples)


def install_drivers(folder):
    vendors = faulty_driver.Vendors(folder, faulty_driver.build(folder))
    vendors.add_pocl()
    vendors.add_faulty("gpu", kind="gpu", memory=4 * MIB, largest_buffer=2 * MIB)
    for name, value in vendors.env.items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = str(value)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=600, help="after the kernels are built")
    parser.add_argument("--installed", action="store_true", help="use this machine's drivers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYVCL_CACHE_DIR"] = folder
        if not options.installed:
            install_drivers(Path(folder))
        grown = soak(options.seconds)
    print(f"# grew: {grown}" if grown else "# nothing grew")
    return int(bool(grown))


if __name__ == "__main__":
    sys.exit(main())
