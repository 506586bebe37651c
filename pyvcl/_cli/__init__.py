"""The `pyvcl` command. It imports little, for `pyvcl run` to start quickly."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["run"]:
        from .run import run_program

        run_program(words[1:])
        return 0
    from .commands import run_command

    return run_command(words)
