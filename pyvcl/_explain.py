"""`explain`: the tasks that would evaluate an array, where each would run, and why."""

import math
from typing import Any, NamedTuple

from . import _core
from ._text import format_table

REASONS = {
    "forced": "a pin or vcl.use chose the device",
    "unsupported": "{wish} cannot run it",
    "small": "it is too small for any device to help",
    "only": "there is no GPU or accelerator to weigh the host against",
    "quickest": "it is quickest there, given the work on these arrays so far and the copies",
    "trial": "it seems a little slower there, and is being timed afresh",
    "not ready": "{wish} would be quicker but lacks a kernel for it or for its loop; one is "
    "compiled in the background once its absence has cost as much as compiling does",
}


class Cost(NamedTuple):
    """Predicted seconds on one device. `worker` is None if the task cannot run there."""

    worker: str | None
    run: float
    transfer: float
    compile: float


class PlannedTask(NamedTuple):
    """One pass over memory. `costs` is by device id.

    `source` is the kernel for the chosen device, or else for the first OpenCL device that could
    run the task.
    """

    kind: str
    shape: tuple[int, ...]
    bytes: int
    steps: tuple[str, ...]
    device: str
    worker: str
    reason: str
    costs: dict[str, Cost]
    source: str | None


class Explanation:
    """`.tasks` in the order that they would run. Printing it shows them and their kernels; its
    repr leaves the kernels out."""

    def __init__(self, facts: list[dict[str, Any]]) -> None:
        self._facts = facts
        self.tasks = [_planned_task(each) for each in facts]

    def _repr_html_(self) -> str | None:
        from ._notebook.plan import plan_view

        return plan_view(self.tasks, self._facts) if self.tasks else None

    def __repr__(self) -> str:
        if not self.tasks:
            return "Nothing to run: the array has been evaluated."
        return "\n\n".join(_summary(number, task) for number, task in enumerate(self.tasks, 1))

    def __str__(self) -> str:
        kernels = [
            f"/* The OpenCL kernel of task {number}. */\n{task.source}"
            for number, task in enumerate(self.tasks, 1)
            if task.source
        ]
        return "\n\n".join([repr(self), *kernels])


def _summary(number: int, task: PlannedTask) -> str:
    rows = [("device", "worker", "run ms", "transfer ms", "compile ms")]
    for device, (worker, *seconds) in task.costs.items():
        cells = (f"{1e3 * part:.3f}" if worker else "-" for part in seconds)
        rows.append((device, worker or "-", *cells))  # type: ignore[arg-type]
    lines = [
        *task.steps,
        "",
        *format_table(rows, text_columns=2).splitlines(),
        "",
        f"Runs on {task.device} ({task.worker}): {task.reason}.",
    ]
    title = f"Task {number}: {task.kind} over {task.shape}, {task.bytes / 1e6:.2f} MB"
    return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])


def _step_text(number: int, name: str, dtype: Any, arguments: list[int]) -> str:
    call = f"{name}({', '.join(f'v{argument}' for argument in arguments)})"
    return call if name in ("store", "scatter") else f"v{number}: {dtype} = {call}"


def _planned_task(facts: dict[str, Any]) -> PlannedTask:
    return PlannedTask(
        kind=facts["kind"],
        shape=facts["shape"],
        bytes=int(facts["demand"]["memory"]),
        steps=tuple(_step_text(number, *step) for number, step in enumerate(facts["steps"])),
        device=facts["device"],
        worker=facts["worker"],
        reason=REASONS[facts["reason"]].format(wish=facts["wish"]),
        costs={
            device: Cost(worker, *seconds) if worker else Cost(None, math.inf, 0, 0)
            for device, worker, *seconds in facts["estimates"]
        },
        source=facts["source"],
    )


def explain(x: _core.Array, /) -> Explanation:
    """The plan for a pending array, without evaluating it: the fused tasks, their predicted cost
    on each device, the reason for each choice, and the kernel source. Starts OpenCL."""
    return Explanation(_core.explain(x))
