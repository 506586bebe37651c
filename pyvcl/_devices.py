"""Devices, the workers that multiply matrices, and `use`, which forces the choice of them."""

from contextvars import Token
from functools import cache
from typing import Any, NamedTuple

from . import _core


class Device:
    """Somewhere to compute. It compares equal to every name that stands for it.

    "auto" is a device too: that of an array which pyvcl may place anywhere.
    """

    __slots__ = ("_id",)

    def __init__(self, name: "str | Device") -> None:
        self._id = _core.resolve_device(name)

    @property
    def id(self) -> str:
        """One of "auto", "host" and "opencl:N"."""
        return self._id

    @property
    def kind(self) -> str:
        """One of "cpu", "gpu" and "accelerator"; "auto" for that device."""
        return str(self._facts()[1])

    @property
    def name(self) -> str:
        return str(self._facts()[2])

    @property
    def memory(self) -> int:
        """In bytes."""
        return int(self._facts()[3])

    @property
    def extensions(self) -> tuple[str, ...]:
        return tuple(self._facts()[4].split())

    @property
    def _has_float64(self) -> bool:
        return not self._id.startswith("opencl") or bool(self._facts()[5])

    def _facts(self) -> tuple[Any, ...]:
        if self._id == "auto":
            return ("auto", "auto", "chosen for each task", 0, "", True)
        _core.resolve_device(self._id)  # A forked child may have lost it.
        return next(facts for facts in _core.devices(False) if facts[0] == self._id)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Device):
            return self._id == other._id
        if not isinstance(other, str):
            return NotImplemented
        if other in ("opencl", "gpu") and self._id.startswith("opencl"):
            try:
                return self._id == _core.resolve_device(other)
            except _core.DeviceError:
                return False
        return self._id == other

    def __hash__(self) -> int:
        return hash(self._id)

    def __str__(self) -> str:
        return self._id

    def __repr__(self) -> str:
        for device_id, kind, name, *_ in _core.devices(False)[1:]:
            if device_id == self._id:
                return f"Device({self._id!r}, kind={kind!r}, name={name!r})"
        return f"Device({self._id!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self._id,)


@cache
def device_of(device_id: str) -> Device:
    return Device(device_id)


class _DeviceList(list[Device]):
    def _repr_html_(self) -> str:
        from ._notebook.devices import devices_view

        return devices_view(self)


def devices() -> list[Device]:
    """The host, then every usable OpenCL device."""
    return _DeviceList(device_of(facts[0]) for facts in _core.devices())


class Driver(NamedTuple):
    """A registered OpenCL driver. Only those that "passed" or went "untested" are loaded."""

    source: str
    library: str
    verdict: str
    reason: str | None
    devices: list[str]


class DriverSurvey(NamedTuple):
    """`absence` says why there is no OpenCL device, if there is none."""

    loader: str | None
    absence: str | None
    drivers: list[Driver]


def survey_drivers() -> DriverSurvey:
    """What became of each driver. If OpenCL has not started, each goes on probation afresh."""

    def text(raw: bytes) -> str:
        return raw.decode(errors="replace")

    loader, absence, rows = _core.survey_drivers()
    drivers = [
        Driver(text(source), text(library), verdict, text(reason) or None, ids)
        for source, library, verdict, reason, ids in rows
    ]
    return DriverSurvey(text(loader) or None, text(absence) or None, drivers)


class Worker(NamedTuple):
    """One implementation of matrix products. `library` is None for pyvcl's own."""

    name: str
    device: Device
    library: str | None


def workers() -> list[Worker]:
    """The matrix-product implementations usable here."""
    return [Worker(name, device_of(device), library) for name, device, library in _core.workers()]


class use:
    """Context manager that forces the device, the BLAS or the thread count.

    It applies to work recorded inside it by this thread or task. What is left as None stays as it
    was. Arrays keep their `.device`.
    """

    __slots__ = ("_choices", "_tokens")

    def __init__(
        self,
        device: str | Device | None = None,
        blas: str | None = None,
        threads: int | None = None,
    ) -> None:
        _core.Settings(device, blas, threads)  # A bad choice raises here, before any `with`.
        self._choices = (device, blas, threads)
        self._tokens: list[Token[_core.Settings]] = []

    def __enter__(self) -> None:
        self._tokens.append(_core.settings.set(_core.Settings(*self._choices)))

    def __exit__(self, *exception: object) -> None:
        # One object may be entered by several threads, and a token resets only its own context.
        for token in self._tokens[::-1]:
            try:
                _core.settings.reset(token)
            except (ValueError, RuntimeError):
                continue
            self._tokens.remove(token)
            return
