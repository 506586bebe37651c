"""A quick share of the random programs. Run tests/random_programs.py itself for more."""

import re
from dataclasses import replace

import pytest

from random_programs import generate, report
from support import DTYPES, run_python


def check(seeds, devices, **options):
    for seed in seeds:
        if script := report(seed, devices, **options):
            pytest.fail(script, pytrace=False)


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_on_the_host(first):
    check(range(first, first + 250), ["host"])


def test_with_devices_mixed(opencl):
    check(range(6), ["host", opencl], length=10)


def test_a_difference_is_noticed_and_cut_down():
    program = generate(0, ["host"])
    fault = "v0 = v0 + (on is nowhere) * 100.0"
    broken = replace(program, lines=[*program.lines, fault], results=["v0"])
    assert isinstance(broken.failure(), AssertionError)
    assert broken.shrunk().lines == [fault]


def test_the_programs_cover_what_they_claim_to():
    programs = [generate(seed, ["host", "auto"]) for seed in range(100)]
    text = "".join(program.definitions() for program in programs)
    features = [".reshape(", ".transpose(", ":-1", ".imag", ".view(", "+= ", "out=", " @ ", "sort("]
    features += ["on('host')", "on('auto')", "'shared'", "'accelerated'"]
    features += [f"'{dtype}')" for dtype in DTYPES]
    assert [feature for feature in features if feature not in text] == []
    assert re.search(r"(v\d+)\[.*\] = snapshot\(\1\[", text), "no write overlaps its source"


def test_jobs_share_the_seeds():
    code = "import random_programs, sys; sys.argv += '--count 130 --jobs 2'.split(); "
    printed = run_python(code + "random_programs.main()").stdout
    assert printed == "# host: 130 agreed with NumPy, 0 did not\n"
