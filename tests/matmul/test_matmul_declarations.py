"""Our declarations of CBLAS, CLBlast and CUDA agree with the makers' headers."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import ROOT, need_program, unavailable

OURS = ROOT / "csrc/backends/opencl/cuda"
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
CUDA_HEADERS = ["cuda.h", "cublas_v2.h", "cufft.h", "cusolverDn.h"]


def compiler(source, *options):
    command = [need_program("cc"), "-std=gnu11", f"-I{ROOT / 'csrc'}", *options, "-xc", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def check(includes, facts, *options):
    headers = "".join(f"#include <{name}>\n" for name in includes)
    if compiler(headers, "-E", *options).returncode:
        unavailable(f"the header {includes[0]} is not installed")
    asserts = "".join(f'_Static_assert({fact}, "");\n' for fact in facts)
    result = compiler(headers + asserts, "-fsyntax-only", *options)
    assert facts and result.returncode == 0, result.stderr


def has_type(function, pointer_type):
    return f"__builtin_types_compatible_p(__typeof__(&{function}), {pointer_type})"


@pytest.mark.every_library
@pytest.mark.parametrize("wide", [False, True], ids=["32-bit", "64-bit"])
def test_cblas(wide):
    integer = "int64_t" if wide else "int32_t"
    facts = [
        "VCL_CBLAS_ROW_MAJOR == (int)CblasRowMajor && VCL_CBLAS_UPPER == (int)CblasUpper",
        "VCL_CBLAS_NO_TRANS == (int)CblasNoTrans && VCL_CBLAS_TRANS == (int)CblasTrans",
    ]
    for letter, element in zip("sdcz", ["float", "double", "void", "void"], strict=True):
        scalar = "const void *" if element == "void" else element
        for routine in ("gemm", "gemv", "syrk"):
            ours = f"VCL_CBLAS_{routine.upper()}({integer}, {element}, {scalar})"
            facts.append(has_type(f"cblas_{letter}{routine}", ours))
        if element == "void":
            facts.append(has_type(f"cblas_{letter}dotu_sub", f"VCL_CBLAS_DOTU_SUB({integer})"))
        else:
            facts.append(has_type(f"cblas_{letter}dot", f"VCL_CBLAS_DOT({integer}, {element})"))
    # cblas.h is that of whichever library the system prefers, OpenBLAS's or the reference's.
    switches = ["-DOPENBLAS_USE64BITINT", "-DWeirdNEC"] * wide
    probe = has_type("cblas_ddot", "double (*)(int, const double *, int, const double *, int)")
    is_narrow = f'#include <cblas.h>\n_Static_assert({probe}, "");'
    if wide and compiler(is_narrow, "-fsyntax-only", *switches).returncode == 0:
        unavailable("this cblas.h has no 64-bit form")
    check(["cblas.h", "backends/blas/cblas.h"], facts, *switches)


def test_clblast():
    facts = [
        "VCL_CLBLAST_ROW_MAJOR == (int)CLBlastLayoutRowMajor",
        "VCL_CLBLAST_NO_TRANS == (int)CLBlastTransposeNo",
        "VCL_CLBLAST_TRANS == (int)CLBlastTransposeYes",
    ]
    for letter, scalar in zip("SDCZ", ["float", "double", "cl_float2", "cl_double2"], strict=True):
        facts.append(has_type(f"CLBlast{letter}gemmWithTempBuffer", f"VCL_CLBLAST_GEMM({scalar})"))
        facts.append(has_type(f"CLBlast{letter}GemmTempBufferSize", "VCL_CLBLAST_SCRATCH_SIZE"))
        batched = f"CLBlast{letter}gemmStridedBatched"
        facts.append(has_type(batched, f"VCL_CLBLAST_GEMM_BATCHED({scalar})"))
    for pair in ("float2", "double2"):
        facts += [f"{of}(cl_{pair}) == {of}(vcl_clblast_{pair})" for of in ("sizeof", "_Alignof")]
    check(["clblast_c.h", "backends/opencl/products/clblast_api.h"], facts)


@pytest.mark.skipif(
    not all((CUDA / name).exists() for name in CUDA_HEADERS),
    reason="the CUDA toolkit is not installed",
)
def test_cuda_and_its_libraries(tmp_path):
    table = (OURS / "cuda.def").read_text()
    constants = re.findall(r"^CONSTANT\((\w+), (.*)\)$", table, re.MULTILINE)
    functions = re.findall(r"^(?:DRIVER\(|LIBRARY\(\w+, )(\w+), (.*)\)$", table, re.MULTILINE)
    facts = [f"{name} == {value}" for name, value in constants]
    facts += [has_type(name, f"unsigned (*){parameters}") for name, parameters in functions]

    # Our structures have NVIDIA's tags, so they are compared under others.
    header = (OURS / "api.h").read_text()
    structures = re.findall(r"^struct (\w+) \{\n(.*?)^\};", header, re.MULTILINE | re.DOTALL)
    ours = "".join(f"struct our_{tag} {{{body}}};\n" for tag, body in structures)
    (tmp_path / "ours.h").write_text(ours)
    for tag, body in structures:
        facts.append(f"sizeof(struct {tag}) == sizeof(struct our_{tag})")
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            facts.append(f"offsetof(struct {tag}, {field}) == offsetof(struct our_{tag}, {field})")
    check([*CUDA_HEADERS, "stddef.h", "ours.h"], facts, f"-I{CUDA}", f"-I{tmp_path}")
