"""Memory that a program hands to another thread or process, or waits for one to write."""

import collections
import io
import threading

import numpy as np
import pytest

import pyvcl as vcl
from support import isolated

from .compare import N


@pytest.mark.parametrize("prints", [True, False])
def test_a_mapping_is_read_before_text_asks_for_its_next_contents(host, tmp_path, prints):
    ours = np.memmap(tmp_path / "frames", "float64", "w+", shape=N)
    theirs = np.memmap(tmp_path / "frames", "float64", "r+")

    class Producer(io.BytesIO):
        def write(self, data):
            theirs[:] += 1

    def consume(pipe):
        frame = ours * 2
        if prints:
            print("next", file=pipe, end="")
        else:
            pipe.write("next")
        return frame

    frame = vcl.accelerate(consume)(io.TextIOWrapper(Producer(), write_through=True))
    assert theirs.all() and not frame.any()


def test_a_buffer_is_read_before_a_deque_hands_it_to_another_thread(host):
    def consume(buffer, free, tasks):
        frame = buffer * 2
        free.append(buffer)
        return len(tasks), frame

    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        with vcl.profile() as profile:
            count, _ = vcl.accelerate(consume)(np.ones(N), collections.deque(), profile.tasks)
    finally:
        done.set()
    assert count == len(profile.tasks) == 1


@isolated
def test_a_loop_on_a_device_comes_to_see_what_another_thread_wrote(separate_memory):
    flags, polls = np.zeros(N, "float32"), []

    def answer():
        while not polls:
            pass
        flags[:] = 1

    def wait():
        while flags.min() < 1:
            polls[:] = [True]

    threading.Thread(target=answer, daemon=True).start()
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    with vcl.use(device="opencl:0"):
        vcl.accelerate(wait)()
    assert polls and flags.all()
