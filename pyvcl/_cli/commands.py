"""The subcommands.

Each is a module with `configure(parser)` and `run(options)`, which returns a `Report`.
The first line of its docstring is its help. `pyvcl run` differs: its program takes over.
"""

import argparse
import importlib
import io
import json
import os
import sys

from .. import __version__
from . import run
from .report import Report

_COMMANDS = "info", "bench", "tune", "cache"
_EPILOGUE = "exit status: 0 success, 1 failure, 2 wrong usage, 130 interrupted"


def _parser() -> argparse.ArgumentParser:
    # Without a default, a subcommand leaves alone a --json that came before its name.
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
    )
    parser = argparse.ArgumentParser(
        "pyvcl",
        description="Run NumPy programs faster; inspect, time and tune pyvcl on this machine.",
        epilog=_EPILOGUE,
        parents=[common],
    )
    parser.add_argument("--version", action="version", version=f"pyvcl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands.add_parser("run", help=run.__doc__).set_defaults(run=None)
    for name in _COMMANDS:
        module = importlib.import_module(f".{name}", __package__)
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=_EPILOGUE, parents=[common]
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def _print(report: Report, as_json: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A path need not be text in its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    if as_json:
        print(json.dumps(report.facts | {"error": report.error}, indent=2), flush=True)
    elif report.text:
        print(report.text, flush=True)
    if report.error:
        print(f"pyvcl: {report.error}", file=sys.stderr)


def run_command(words: list[str]) -> int:
    options = _parser().parse_args(words)
    if options.run is None:
        _parser().error("run comes first, and takes no --json")
    try:
        report = options.run(options)
    except KeyboardInterrupt:
        print("\npyvcl: interrupted", file=sys.stderr)
        return 130
    except (RuntimeError, ValueError, OSError, MemoryError) as error:
        report = Report({}, "", str(error) or type(error).__name__)
    try:
        _print(report, "json" in options)
    except BrokenPipeError:  # The reader has seen enough. Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if report.error else 0
