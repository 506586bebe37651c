"""The list of devices."""

from .._devices import Device
from .._text import bytes_text, counted
from .markup import Markup, card, faint, table, tag


def devices_view(devices: list[Device]) -> str:
    rows: list[tuple[str, ...]] = [("id", "kind", "name", "memory", "float64", "extensions")]
    for device in devices:
        memory, float64 = bytes_text(device.memory), "yes" if device._has_float64 else "no"
        rows.append(
            (tag("b", device.id), device.kind, device.name, memory, float64, _extensions(device))
        )
    return card("Devices", [], table(rows, numbers=range(3, 4)))


def _extensions(device: Device) -> Markup:
    if not device.extensions:
        return faint("none")
    summary = tag("summary", counted(len(device.extensions), "extension"))
    return tag("details", summary, *(tag("div", name) for name in device.extensions))
