"""A fork comes while other threads are inside a driver."""

import os
import threading
import time

import numpy as np

import pyvcl as vcl
from faulty_driver import SEPARATE, configure, installed
from support import LARGE, assert_same, isolated

from .tools import in_child, make_auto_prefer_the_device, until_on_the_device

DATA = np.arange(LARGE, dtype="float32")


@installed(separate=SEPARATE)
@isolated
def test_the_child_has_an_array_that_another_thread_was_downloading(driver):
    make_auto_prefer_the_device()
    x = vcl.asarray(DATA)
    until_on_the_device(lambda: vcl.compute(x + 1))
    only_there = x + 1
    vcl.compute(only_there)
    with vcl.use(device="host"):
        endless = vcl.sin(only_there[:, None, None] * only_there[:, None] * only_there).sum()
    configure(pause="EnqueueReadBuffer", pause_ms=300)
    threading.Thread(target=vcl.compute, args=[endless], daemon=True).start()
    time.sleep(0.1)
    in_child(lambda: assert_same(only_there, DATA + 1))


@installed(slow={"pause": "GetDeviceIDs", "pause_ms": 400})
@isolated(timeout=30)
def test_a_fork_while_the_main_thread_starts_a_driver_that_a_third_comes_to_want(driver):
    def fork():
        if os.fork() == 0:
            os._exit(0)

    threads = [threading.Timer(0.1, fork), threading.Timer(0.2, vcl.devices)]
    for thread in threads:
        thread.start()
    assert len(vcl.devices()) == 2
    for thread in threads:
        thread.join()
