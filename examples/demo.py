"""Runs an ordinary script with `python`, and then with `pyvcl run` on every device."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pyvcl as vcl

SCRIPT = os.path.relpath(Path(__file__).with_name("waves.py"))


def timed(*words, device="auto"):
    """The seconds from start to exit, and the finished process."""
    environment = os.environ | {"PYVCL_DEVICE": device}
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, *words, SCRIPT], env=environment, capture_output=True, text=True
    )
    return time.perf_counter() - start, process


def main():
    print(f"$ python {SCRIPT}", flush=True)
    plain_seconds, plain = timed()
    plain.check_returncode()
    print(f"{plain.stdout}{plain_seconds:.2f} s\n\n$ pyvcl run {SCRIPT}", flush=True)
    wrong = 0
    names = {"auto": "the default"} | {device.id: device.name for device in vcl.devices()}
    for device, name in names.items():
        seconds, ours = timed("-m", "pyvcl", "run", device=device)
        if "DeviceError" in ours.stderr:
            print(f"{device:9} cannot run it: {ours.stderr.splitlines()[-1]}")
            continue
        agrees = (ours.returncode, ours.stdout) == (0, plain.stdout)
        wrong += not agrees
        verdict = "same output" if agrees else f"DIFFERENT OUTPUT\n{ours.stdout}{ours.stderr}"
        speed = f"{seconds:6.2f} s {plain_seconds / seconds:5.1f}x"
        print(f"{device:9} {speed}  {verdict}  ({name})", flush=True)
    print(f"\n$ pyvcl run --report {SCRIPT}\n{timed('-m', 'pyvcl', 'run', '--report')[1].stderr}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
