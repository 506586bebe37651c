#include <stdlib.h>

#include "backends/opencl/custom/kernel.h"
#include "base/alloc.h"

enum { LONGEST_NAME = 1024 };

static const char *address_space(cl_uint qualifier) {
    return qualifier == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global"
           : qualifier == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local"
           : qualifier == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
                                                         : "private";
}

static const char *access_of(cl_uint qualifier) {
    return qualifier == CL_KERNEL_ARG_ACCESS_WRITE_ONLY   ? "write_only"
           : qualifier == CL_KERNEL_ARG_ACCESS_READ_WRITE ? "read_write"
                                                          : "read_only";
}

static cl_int describe_parameter(cl_kernel kernel, cl_uint index, vcl_text *description) {
    char name[LONGEST_NAME] = "", type[LONGEST_NAME] = "";
    cl_uint space = 0, access = 0;
    cl_ulong qualifiers = 0;
    const struct {
        cl_uint property;
        size_t bytes;
        void *value;
    } facts[] = {
        {CL_KERNEL_ARG_NAME, sizeof name - 1, name},
        {CL_KERNEL_ARG_TYPE_NAME, sizeof type - 1, type},
        {CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space},
        {CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access},
        {CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers},
    };
    cl_int error = CL_SUCCESS;
    for (size_t i = 0; i < sizeof facts / sizeof *facts && error == CL_SUCCESS; i++)
        error = vcl_cl.GetKernelArgInfo(kernel, index, facts[i].property, facts[i].bytes,
                                        facts[i].value, NULL);
    vcl_text_append(description, "\t%s\t%s\t%s\t%s\t%s\n", name, type, address_space(space),
                    access_of(access), qualifiers & CL_KERNEL_ARG_TYPE_CONST ? "const" : "");
    return error;
}

static cl_int describe_kernel(cl_kernel kernel, vcl_text *description) {
    char name[LONGEST_NAME] = "";
    cl_uint count = 0;
    cl_int error =
        vcl_cl.GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    if (error == CL_SUCCESS)
        error = vcl_cl.GetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    vcl_text_append(description, "%s\n", name);
    for (cl_uint i = 0; i < count && error == CL_SUCCESS; i++)
        error = describe_parameter(kernel, i, description);
    return error;
}

vcl_status vcl_cl_custom_describe(vcl_cl_program *program, vcl_text *description) {
    vcl_cl_device *device = vcl_cl_program_device(program);
    VCL_TRY(vcl_cl_context_open(device));
    cl_program built = vcl_cl_program_handle(program);
    cl_uint count = 0;
    cl_int error = vcl_cl.CreateKernelsInProgram(built, 0, NULL, &count);
    cl_kernel *kernels = vcl_alloc_zeroed((count + 1) * sizeof(cl_kernel));
    if (!kernels)
        return VCL_MEMORY_ERROR;
    if (error == CL_SUCCESS && count > 0)
        error = vcl_cl.CreateKernelsInProgram(built, count, kernels, NULL);
    for (cl_uint i = 0; i < count && kernels[i]; i++) {
        error = error == CL_SUCCESS ? describe_kernel(kernels[i], description) : error;
        vcl_cl.ReleaseKernel(kernels[i]);
    }
    free((void *)kernels);
    VCL_TRY(vcl_cl_check(device, error, "tell the parameters of a kernel"));
    return vcl_text_status(description);
}
