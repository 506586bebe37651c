"""Ways to bring about hostile conditions, and to look at the process under them."""

import contextlib
import ctypes
import faulthandler
import gc
import mmap
import os
import resource
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import pyvcl as vcl
from pyvcl import _core

DEVICE = "opencl:0"  # The one that the fixture `separate_memory` provides.

IS_SANITIZED = "san.so" in Path("/proc/self/maps").read_text()
# AddressSanitizer holds on to freed memory, unless it is told not to.
NO_QUARANTINE = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"}

LIBC = ctypes.CDLL(None)


def status(field, task=Path("/proc/self")):
    """The first word of a field of the kernel's report on a process or a thread."""
    return (task / "status").read_text().split(f"\n{field}:")[1].split()[0]


def helper_threads():
    tasks = Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "pyvcl\n"]


def live_objects():
    gc.collect()
    counters = _core.counters()
    return {name: counters[name] for name in ("nodes", "storages", "live_bytes")}


class HeapReport(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def heap_bytes():
    """What the C library has handed out; 0 where it cannot say."""
    if IS_SANITIZED or not hasattr(LIBC, "mallinfo2"):
        return 0
    LIBC.mallinfo2.restype = HeapReport
    counts = LIBC.mallinfo2().counts
    return counts[4] + counts[7]  # Mapped, and in arenas.


def check_work(count=2_000_000):
    """Some work that is large enough for every thread, and whose answer is known."""
    assert float(vcl.sqrt(vcl.asarray(np.full(count, 4.0))).sum()) == 2 * count


def endless_sum(axis=1):
    """A pending array that would take hours to compute."""
    x = vcl.asarray(np.linspace(0, 1, 2_000_000))
    return vcl.sin(x[:, None] * x).sum(axis=axis)


def press_ctrl_c(seconds=0.2):
    """Returns the thread that does so after a while."""
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    return timer


def interrupt(action):
    """Presses Ctrl-C during an action that would otherwise outlast the test's time limit."""
    with contextlib.suppress(KeyboardInterrupt):
        press_ctrl_c()
        action()
        raise AssertionError("it ended by itself")
    check_work()


def in_child(action):
    """Runs `action` in a forked child, which then exits as a script does, and waits for it."""
    child = os.fork()
    if child == 0:
        faulthandler.register(signal.SIGALRM, chain=True)
        signal.alarm(30)
        try:
            action()
        except SystemExit:  # This is a child of the child.
            raise
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        sys.exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code == 0, f"the child ended with {signal.strsignal(-code) if code < 0 else code}"


def in_threads(work, count=16):
    """The results of `work(number)` on threads that start together."""
    start = threading.Barrier(count)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@contextlib.contextmanager
def meanwhile(action):
    """Repeats `action` on another thread for the length of the block."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    parent, pool = os.getpid(), ThreadPoolExecutor(1)
    repeating = pool.submit(repeat)
    try:
        yield
    finally:
        done.set()
        if os.getpid() == parent:
            repeating.result()


@contextlib.contextmanager
def memory_limit(headroom):
    """As `ulimit -v`: lets the address space grow by only so many bytes."""
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1024 * int(status("VmSize")) + headroom, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)


def untouched_zeros(count, dtype):
    """Pages that are never written all share one page of zeros, so this takes no memory."""
    no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve
    pages = mmap.mmap(-1, count * np.dtype(dtype).itemsize, flags)
    pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype)


def guarded(values, side="end"):
    """A copy of the values that touches a forbidden page at its "start" or its "end"."""
    page = mmap.PAGESIZE
    room = -(-values.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), "uint8")
    for guard in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + guard)
        assert LIBC.mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page if side == "start" else page + room - values.nbytes
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def pretend_the_device_is_free(host_memory_price):
    """Invents prices at which the device does any work for nothing, once it has the kernel."""
    _core.fake_clock(0)
    _core.pretend_candidates(0b11)
    free = dict.fromkeys(_core.prices(0), 0.0)
    _core.prices(0, free | {"memory": host_memory_price})
    _core.prices(1, free)


def make_auto_prefer_the_device():
    vcl.devices()
    pretend_the_device_is_free(host_memory_price=1e-6)


def until_on_the_device(action):
    """Repeats an action under `auto` until the device has compiled it and does all of it."""
    for _ in range(10):
        with vcl.profile() as profile:
            action()
        _core.await_background()
        if {task.device for task in profile.tasks if task.kind != "transfer"} == {DEVICE}:
            return
    raise AssertionError(f"it stayed on the host: {profile.tasks}")
