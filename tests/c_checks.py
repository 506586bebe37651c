"""What it takes to build the programs in c/ that compare an engine with the naive evaluator."""

from support import ROOT

_PATTERNS = """csrc/base/*.c csrc/ir/**/*.c csrc/device/registry.c csrc/backends/host/*.c
    csrc/backends/host/assembler/*.c csrc/backends/host/statistics/*.c
    csrc/backends/host/sparse/*.c csrc/backends/host/loops/*_baseline.c
    csrc/backends/host/loops/table.c csrc/backends/host/loops/borrowed.c
    csrc/backends/host/random/step.c csrc/backends/host/random/loops_baseline.c
    tests/c/naive.c tests/c/random_task.c""".split()

FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}", f"-I{ROOT / 'csrc'}"]
# No check depends on the instruction set, so the baseline stands in for the slow-to-build rest.
FLAGS += [
    f"-Dvcl_loops_{part}_{level}=vcl_loops_{part}_baseline"
    for part in ("map", "fold")
    for level in ("avx2", "avx512")
]
FLAGS += ["-Dvcl_random_loops_avx2=vcl_random_loops_baseline"]


def sources(*patterns):
    """The host engine and the naive evaluator, and the files that match."""
    return sorted({path for pattern in (*_PATTERNS, *patterns) for path in ROOT.glob(pattern)})
