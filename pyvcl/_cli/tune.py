"""Tune the kernels, measure the devices, and store the results."""

import argparse

from .. import _core
from .report import ProgressBar, Report, device_name, number


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=number(float, 0.001), default=60.0, help="when to stop (default: 60)"
    )
    parser.add_argument("--device", type=device_name, help="only this one (default: all)")


def run(options: argparse.Namespace) -> Report:
    from .._tune.kernels import tune_and_report

    findings = []
    with ProgressBar() as bar:

        def report(done: int, steps: int, text: str) -> None:
            findings.append(text)
            bar.show(done, steps, text)

        bar.show(0, 1, "starting")
        parameters = tune_and_report(options.seconds, options.device, report)
    folder = _core.cache_folder()
    facts = {"parameters": parameters, "findings": findings, "cache": folder}
    return Report(facts, "\n".join([*findings, f"The results are stored in {folder}."]))
