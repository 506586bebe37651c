"""There is no loader, no driver or no device; and the places where drivers are looked for."""

import ast
import shutil
import subprocess

import pytest

from faulty_driver import loads
from support import need_program, run_python

SURVEY = """
    import pyvcl as vcl
    from pyvcl._devices import survey_drivers
    survey = survey_drivers()
    assert float(vcl.ones(100_000, device="host").sum()) == 100_000
    assert len(vcl.devices()) == 1 + sum(len(driver.devices) for driver in survey.drivers)
    for name in ("gpu", "opencl", "opencl:0") if survey.absence else ():
        try:
            vcl.ones(3, device=name)
        except vcl.DeviceError as error:
            assert survey.absence in str(error), error
        else:
            raise AssertionError(name)
    print((survey.absence, [driver._asdict() for driver in survey.drivers]))
"""


def survey(env, **options):
    return ast.literal_eval(run_python(SURVEY, env=env, **options).stdout)


def test_no_loader(tmp_path):
    (tmp_path / "libOpenCL.so.1").write_bytes(b"\0" * 4096)
    absence, drivers = survey({"LD_LIBRARY_PATH": tmp_path, "LD_PRELOAD": None})
    assert "loader cannot be opened" in absence and "ocl-icd-libopencl1" in absence
    assert drivers == []


def test_no_driver(vendors):
    (vendors.folder / "empty.icd").touch()
    (vendors.folder / "folder.icd").mkdir()
    (vendors.folder / "notes.txt").write_text("libpocl.so.2")
    absence, drivers = survey(vendors.env)
    assert absence.startswith("no OpenCL driver is installed")
    assert drivers == []


def test_each_driver_that_gives_no_device_has_its_reason(vendors):
    (vendors.folder / "junk.so").write_bytes(b"junk" * 1000)
    vendors.register("a", "/nowhere/libgone.so")
    vendors.register("b", "libgone.so.1")
    vendors.register("c", vendors.folder / "junk.so")
    vendors.register("d", "libm.so.6")
    vendors.add_faulty("e", devices=0)
    vendors.add_faulty("f", fail="GetDeviceIDs", error=-6)
    vendors.add_faulty("g", fail="BuildProgram", error=-11)
    (vendors.folder / "h.icd").write_bytes(b"\xff\xfe" * 5000)
    absence, drivers = survey(vendors.env)
    expected = [
        ("failed", "does not exist"),
        ("failed", "does not exist"),
        ("failed", "cannot be loaded: "),
        ("failed", "is not an OpenCL driver"),
        ("empty", "reports no usable device"),
        ("failed", "could not list its devices: CL_OUT_OF_HOST_MEMORY"),
        ("failed", "its device (g) could not compile a kernel"),
        ("failed", "does not exist"),
    ]
    for driver, (verdict, reason) in zip(drivers, expected, strict=True):
        assert driver["verdict"] == verdict and driver["reason"].startswith(reason)
        assert driver["reason"] in absence
    assert "/nowhere/libgone.so, from " + str(vendors.folder / "a.icd") in absence


def test_pocl_without_a_cache_folder_is_told_the_cure(vendors):
    vendors.add_pocl()
    absence, _ = survey(vendors.env | {"POCL_CACHE_DIR": "/proc/none"})
    assert "POCL_CACHE_DIR" in absence


@pytest.mark.parametrize("way", ["folder", "file", "file's name", "library", "library's name"])
def test_the_ways_of_choosing_drivers(way, vendors):
    library = vendors.add_faulty()
    env = {
        "folder": {"OCL_ICD_VENDORS": None, "OPENCL_VENDOR_PATH": vendors.folder},
        "file": {"OCL_ICD_VENDORS": vendors.folder / "faulty.icd"},
        "file's name": {"OCL_ICD_VENDORS": "faulty.icd", "OPENCL_VENDOR_PATH": vendors.folder},
        "library": {"OCL_ICD_VENDORS": library},
        "library's name": {"OCL_ICD_VENDORS": library.name, "LD_LIBRARY_PATH": vendors.folder},
    }[way]
    _, (driver,) = survey(vendors.env | env)
    assert (driver["library"], driver["devices"]) == (str(library), ["opencl:0"])


def test_a_driver_that_is_registered_twice_counts_once(vendors):
    library = vendors.add_faulty()
    (vendors.folder / "link.so").symlink_to(library)
    vendors.register("link", vendors.folder / "link.so")
    _, (driver,) = survey(vendors.env)
    assert driver["devices"] == ["opencl:0"]
    assert len(loads(library)) == 2  # On probation, and for good.


def test_a_loader_with_its_own_folder_that_reads_ocl_icd_filenames(vendors, tmp_path):
    """Conda's loader has the first habit, and Khronos's the second. This one passes every call
    on to the system's."""
    own = tmp_path / "etc/OpenCL/vendors"
    own.mkdir(parents=True)
    first, second = vendors.add_faulty("first"), vendors.add_faulty("second")
    shutil.copy(vendors.folder / "second.icd", own)
    source = f"""
        #include <dlfcn.h>
        const char *habits[] = {{"{own}", "OCL_ICD_FILENAMES"}};
        __attribute__((constructor)) static void load(void) {{
            dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
        }}
        int clGetPlatformIDs(void) {{ return -1001; }}
    """
    loader = tmp_path / "loader.so"
    command = [need_program("cc"), "-shared", "-fPIC", "-xc", "-", "-ldl", "-o", loader]
    subprocess.run(command, input=source, text=True, check=True)
    _, drivers = survey(
        {"LD_PRELOAD": loader, "OCL_ICD_VENDORS": None, "OCL_ICD_FILENAMES": f":{first}:"}
    )
    assert [(driver["library"], driver["verdict"]) for driver in drivers] == [
        (str(first), "passed"),
        (str(second), "passed"),
    ]


def test_an_opencl_without_a_loader_stands_trial_whole():
    _, (driver,) = survey({}, launcher=[need_program("oclgrind")])
    assert "oclgrind" in driver["library"]
    assert (driver["verdict"], driver["devices"]) == ("passed", ["opencl:0"])


def test_the_test_driver_works_behind_the_real_loader(faulty):
    code = """
        import ctypes
        loader, platform, name = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p(), bytes(99)
        assert loader.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0
        assert loader.clGetPlatformInfo(platform, 0x0902, ctypes.c_size_t(99), name, None) == 0
        assert name.startswith(b"Faulty")
        import pyvcl as vcl
        assert float(vcl.ones(9999, device="opencl:0").sum()) == 9999
    """
    env = faulty()
    # NVIDIA's loader puts no slash between the folder and its files.
    run_python(code, env=env | {"OCL_ICD_VENDORS": f"{env['OCL_ICD_VENDORS']}/"})
