"""Show or clear the stored kernels and measurements."""

import argparse
import contextlib
import os
import re
from pathlib import Path

from .. import _core
from .._text import bytes_text, counted, format_table
from .report import Report

# The cache may have been pointed at a folder that holds other things, which must be left alone.
_OUR_FILE = re.compile(r"vcl-[0-9a-f]{16}(\.\d+\.\d+)?")  # With a suffix, it is being written.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["show", "clear"],
        default="show",
        help="clear also forgets what tune found (default: show)",
    )


def _shelves(root: Path) -> dict[str, dict[Path, int]]:
    """The size of each of our files, by the folder that it is in. Links are not followed."""
    shelves: dict[str, dict[Path, int]] = {}
    for shelf in sorted(root.iterdir()) if root.exists() else []:
        if shelf.is_symlink() or not shelf.is_dir() or not os.access(shelf, os.R_OK):
            continue
        for file in shelf.iterdir():
            if _OUR_FILE.fullmatch(file.name) and file.is_file() and not file.is_symlink():
                with contextlib.suppress(FileNotFoundError):  # Another process has replaced it.
                    shelves.setdefault(shelf.name, {})[file] = file.stat().st_size
    return shelves


def run(options: argparse.Namespace) -> Report:
    folder = _core.cache_folder()
    if folder is None:
        raise RuntimeError("there is no cache folder: set PYVCL_CACHE_DIR or HOME")
    root = Path(folder)
    shelves = _shelves(root)
    sizes = {file: size for files in shelves.values() for file, size in files.items()}
    parts = {
        name: {"files": len(files), "bytes": sum(files.values())} for name, files in shelves.items()
    }
    total = sum(sizes.values())
    facts = {"folder": str(root), "files": len(sizes), "bytes": total, "parts": parts}
    if not sizes:
        return Report(facts, f"The cache in {root} is empty.")
    if options.action == "clear":
        for file in sizes:
            file.unlink(missing_ok=True)
        removed = f"{counted(len(sizes), 'file')}, {bytes_text(total)}"
        return Report(facts, f"Removed {removed}, from {root}.")
    rows = [("part", "files", "size")]
    rows += [(name, str(part["files"]), bytes_text(part["bytes"])) for name, part in parts.items()]
    rows.append(("total", str(len(sizes)), bytes_text(total)))
    return Report(facts, f"{root}\n\n{format_table(rows, text_columns=1)}")
