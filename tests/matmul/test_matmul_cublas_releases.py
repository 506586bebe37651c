"""Which release of cuBLAS is used, with stand-ins for NVIDIA's libraries."""

import re
import subprocess

import pytest

from libraries import build
from support import ROOT, need_program

CUDA = ROOT / "csrc/backends/opencl/cuda"
FOLDERS = {13: "nvidia/cu13/lib", 12: "nvidia/cublas/lib"}
FINDER = """
#include <stdio.h>
#include "backends/opencl/cuda/api.h"

static vcl_status start(void *cublas) {
    unsigned error = ((vcl_cuda_library *)cublas)->cublasCreate_v2(NULL);
    return error ? vcl_fail(VCL_DEVICE_ERROR, "error %u", error) : VCL_OK;
}

int main(int count, char **arguments) {
    vcl_cuda_library cublas;
    vcl_cuda_package_folder = arguments[1];
    vcl_status status = vcl_cuda_find(VCL_CUBLAS, &cublas, start, &cublas);
    puts(status == VCL_OK ? cublas.path : vcl_status_message());
}
"""


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    program = tmp_path_factory.mktemp("cublas") / "finder"
    sources = [CUDA / "api.c", ROOT / "csrc/base/status.c", "-xc", "-"]
    command = [need_program("cc"), "-D_GNU_SOURCE", f"-I{ROOT / 'csrc'}", *sources, "-ldl"]
    subprocess.run([*command, "-o", program], input=FINDER, text=True, check=True)
    return program


@pytest.mark.parametrize(
    ("errors", "outcome"),
    [
        ({13: 0, 12: 0}, r"/libcublas\.so\.13$"),
        ({13: 8, 12: 0}, r"/libcublas\.so\.12$"),
        ({13: 8, 12: 1}, r"^libcublas\.so\.12: error 1$"),
    ],
    ids=["both work", "the card is too old for 13", "neither works"],
)
def test_the_newest_that_works_is_used(finder, tmp_path, errors, outcome):
    names = re.findall(r"^LIBRARY\(CUBLAS, (\w+),", (CUDA / "cuda.def").read_text(), re.MULTILINE)
    for release, error in errors.items():
        (tmp_path / FOLDERS[release]).mkdir(parents=True)
        source = "".join(f"unsigned {name}(void) {{ return {error}; }}\n" for name in names)
        build(tmp_path / FOLDERS[release] / f"libcublas.so.{release}", source)
    printed = subprocess.run([finder, tmp_path], capture_output=True, text=True, check=True).stdout
    assert re.search(outcome, printed), printed
