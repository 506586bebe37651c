"""Runs plain NumPy code through pyvcl on every device, checks it and times it beside NumPy."""

import sys
import time

import numpy as np
from sklearn.datasets import load_sample_image

import pyvcl as vcl


def quantise(pixels, palette, rounds=4):
    """k-means: moves each colour of the palette to the mean of the pixels nearest to it."""
    numbers = np.arange(len(palette))
    for _ in range(rounds):
        distances = sum((pixels[:, c] - palette[:, c, None]) ** 2 for c in range(3))
        nearest = distances.argmin(axis=0)
        members = nearest == numbers[:, None]
        totals = np.stack([(members * pixels[:, c]).sum(axis=1) for c in range(3)], axis=1)
        palette = totals / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return palette[nearest]


def polynomial(x, y):
    return 3 * x * x - 2 * x * y + 0.5 * y + 1


def great_circle(latitude, longitude):
    """Kilometres from Greenwich."""
    home = np.radians(51.48)
    h = np.sin((latitude - home) / 2) ** 2
    h = h + np.cos(latitude) * np.cos(home) * np.sin(longitude / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(h))


def softmax(scores):
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def mean_squared_error(x, y):
    return np.mean((x - y) ** 2)


def jobs():
    rng = np.random.default_rng(0)
    photograph = load_sample_image("china.jpg")
    pixels = photograph.reshape(-1, 3).astype("float64")
    palette = pixels[rng.choice(len(pixels), 16, replace=False)]
    x, y = rng.random((2, 2**23))
    height, width, _ = photograph.shape
    yield f"k-means, {width}x{height} photograph to 16 colours", quantise, (pixels, palette)
    yield "polynomial of 8 million points", polynomial, (x, y)
    yield "great-circle distances", great_circle, (x, y)
    yield "softmax of 8192 rows", softmax, (x.reshape(8192, -1),)
    yield "mean squared error", mean_squared_error, (x, y)


def timed(function, arguments):
    """The result, and the best of three times. The first call on OpenCL compiles its kernels."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return result, min(times)


def main():
    print("Devices")
    for device in vcl.devices():
        print(f"  {device.id:10} {device.kind:4} {device.memory / 2**30:6.1f} GiB  {device.name}")
    print("\nNumPy arrays in and out, so the times include any transfers.")
    wrong = 0
    for title, function, arguments in jobs():
        expected, numpy_seconds = timed(function, arguments)
        print(f"\n{title}\n  {'NumPy':10} {1e3 * numpy_seconds:8.1f} ms", flush=True)
        for device in vcl.devices():
            try:
                with vcl.use(device=device):
                    result, seconds = timed(vcl.accelerate(function), arguments)
            except vcl.DeviceError as error:
                print(f"  {device.id:10} cannot run it: {error}")
                continue
            agrees = np.allclose(result, expected, rtol=1e-10, atol=0)
            wrong += not agrees
            verdict = "same result" if agrees else "DIFFERENT RESULT"
            speed = f"{1e3 * seconds:8.1f} ms {numpy_seconds / seconds:6.1f}x"
            print(f"  {device.id:10} {speed}  {verdict}", flush=True)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
