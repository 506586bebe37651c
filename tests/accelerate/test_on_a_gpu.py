"""Under `auto`, a program's state stays on a device with memory of its own."""

import logging

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, isolated

SIDE = 256


class Waves:
    def __init__(self):
        self.u = np.zeros((SIDE, SIDE), "float32")
        self.u[SIDE // 2, SIDE // 2] = 1
        self.v = np.zeros_like(self.u)
        self.damping = np.linspace(0.9, 1, SIDE, dtype="float32")
        self.steps = 0

    @property
    def curvature(self):
        return np.roll(self.u, 1, 0) + np.roll(self.u, -1, 0) - 2 * self.u

    def step(self):
        self.v = self.damping * (self.v + 0.25 * self.curvature)
        self.u += self.v
        self.u[:, 0] = self.u[:, 1]
        self.steps += 1

    def run(self, steps):
        for step in range(steps):
            self.step()
            print(f"step {step} of {steps}", end="\r", flush=True)
            if step % 20 == 19:
                print("peak", self.u.max())


def prefer_the_device():
    """Invented prices, in which a round trip costs as much as two passes on the host."""
    _core.fake_clock(0)
    _core.pretend_candidates(0b11)
    free, size = dict.fromkeys(_core.prices(0), 0.0), 4 * SIDE**2
    _core.prices(0, free | {"memory": 1 / size})
    _core.prices(1, free | {"memory": 0.01 / size, "upload": 1 / size, "download": 1 / size})


def transfers_of(function, *args):
    with vcl.profile() as profile:
        vcl.accelerate(function)(*args)
    _core.await_background()
    on_device = sum(task.device != "host" and task.kind != "transfer" for task in profile.tasks)
    return [task.bytes for task in profile.tasks if task.kind == "transfer"], on_device


@isolated(timeout=180)
def test_fields_on_self_are_not_moved_at_each_step(separate_memory):
    prefer_the_device()
    ours, expected = Waves(), Waves()
    for _ in range(4):  # Until every kernel has been compiled.
        transfers_of(Waves().run, 40)
    short, _ = transfers_of(Waves().run, 40)
    long, on_device = transfers_of(ours.run, 200)
    expected.run(200)
    assert_same([ours.u, ours.v], [expected.u, expected.v])
    assert on_device > 200
    arrays = [[size for size in each if size > 4] for each in (short, long)]
    assert len(arrays[1]) <= len(arrays[0]) + 2 <= 12, arrays
    assert len(long) - len(arrays[1]) <= 10, "only the printed numbers come back"


@isolated
def test_local_variables_stay_there_across_foreign_calls(separate_memory):
    def relax(steps):
        u = np.linspace(0, 1, SIDE**2, dtype="float32")
        for step in range(steps):
            u = u * 0.5 + 1
            vcl.compute(u)
            logging.getLogger().debug("step %d", step)
        return u

    with vcl.use(device="opencl:0"):
        assert transfers_of(relax, 30) == ([4 * SIDE**2], 30)


@isolated
def test_arguments_stay_there_across_foreign_calls(separate_memory):
    def logged(u, *, scale):
        logging.getLogger().debug("a step")
        return u * scale

    def relax(steps):
        u = np.linspace(0, 1, SIDE**2, dtype="float32")
        for _ in range(steps):
            v = u + 1
            u = logged(u, scale=v) % 3
            vcl.compute(u)
        return u

    with vcl.use(device="opencl:0"):
        assert transfers_of(relax, 30) == ([4 * SIDE**2], 30)


def assert_settles_on_the_device(function):
    """A long run moves no more arrays than a short one."""
    prefer_the_device()
    for _ in range(4):  # Until every kernel has been compiled.
        transfers_of(function, 10)
    (short, _), (long, on_device) = transfers_of(function, 10), transfers_of(function, 40)
    assert on_device >= 3 * 40
    assert sum(size >= SIDE**2 for size in long) <= sum(size >= SIDE**2 for size in short)


@isolated(timeout=180)
def test_a_loops_random_numbers_are_not_uploaded(separate_memory):
    def walk(steps):
        rng, x = np.random.default_rng(3), np.zeros(SIDE**2)
        for _ in range(steps):
            x = x + rng.normal(0, 2, x.size) * rng.random(x.size)
            x[0] = x[1]
        return x, rng.random()

    assert_settles_on_the_device(walk)
    assert_same(vcl.accelerate(walk)(20), walk(20))


@isolated(timeout=180)
def test_a_loops_uniforms_are_made_by_its_kernels(separate_memory):
    def walk(steps):
        rng, x = np.random.default_rng(3), np.zeros(SIDE**2)
        for _ in range(steps):
            x += rng.uniform(-1, 1, x.size)
            x[0] = x[1]
            noise = rng.random(x.size)
            x[2:] += noise[:-2] - noise[2:]
        return x, rng.random()

    assert_settles_on_the_device(walk)
    assert_same(vcl.accelerate(walk)(20), walk(20))


@isolated(timeout=180)
def test_a_loops_scratch_arrays_are_made_there(separate_memory):
    def mix(steps):
        f = np.ones((9, SIDE**2), "float32")
        for _ in range(steps):
            g = np.zeros(f.shape, f.dtype)
            for i in (0, 4, 8):
                g[i] = f[i // 2] + 1
            f += g % 3
        return f

    with vcl.use(device="opencl:0"):  # Under `auto`, an earlier call would teach it.
        transfers_of(mix, 10)
    prefer_the_device()
    moved, on_device = transfers_of(mix, 40)
    assert on_device > 100 and sum(size >= SIDE**2 for size in moved) < 10


@isolated(timeout=180)
def test_particles_stay_there_while_they_are_deposited(separate_memory):
    def push(steps):
        x, charge = np.arange(SIDE**2) % 997 / 4, np.arange(SIDE**2) % 5 / 2
        for _ in range(steps):
            cells = x.astype(int)
            field = np.bincount(cells, charge * (x - cells), 250)
            x = (x + field[cells]) % 250
        return x

    assert_settles_on_the_device(push)
    assert_same(vcl.accelerate(push)(5), push(5))
