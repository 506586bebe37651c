#include "probation/known_answers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "probation/news.h"

enum { ITEMS = 64, LARGEST_GROUP = 16 };

typedef enum { INTEGERS, FLOAT32, VECTORS, FUNCTIONS, LOCAL_MEMORY, FLOAT64, TOPIC_COUNT } topic;

static const char *const topic_names[TOPIC_COUNT] = {"integer arithmetic", "float32 arithmetic",
                                                     "vector arithmetic",  "exp and sqrt",
                                                     "local memory",       "float64 arithmetic"};

/* Item i turns its input into one answer for each topic, in the order above. One small kernel,
 * since building it is most of what probation costs. */
static const char source[] =
    "#pragma OPENCL FP_CONTRACT OFF\n"
    "#if HAS_FLOAT64\n"
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "#endif\n"
    "kernel void answer(global const ulong *inputs, global ulong *answers) {\n"
    "    local ulong shared[LARGEST_GROUP];\n"
    "    size_t i = get_global_id(0), item = get_local_id(0);\n"
    "    global ulong *out = answers + TOPIC_COUNT * i;\n"
    "    ulong n = inputs[i];\n"
    "    float x = (float)(uint)(n >> 44) * 0x1p-17f;\n"
    "    shared[item] = n;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[0] = n * n + (n >> 7) / (i + 1);\n"
    "    out[1] = as_uint(x * x - 0.1f);\n"
    "    float8 v = (float8)(0, 1, 2, 3, 4, 5, 6, 7) * x + 1;\n"
    "    out[2] = as_uint(v.s7) ^ as_uint(v.s2);\n"
    "    out[3] = as_uint(exp(x) + sqrt(x));\n"
    "    out[4] = shared[get_local_size(0) - 1 - item];\n"
    "#if HAS_FLOAT64\n"
    "    out[5] = as_ulong((double)x / 3 + 0.1);\n"
    "#endif\n"
    "}\n";

typedef struct {
    cl_device_id device;
    const char *name;
    bool has_float64;
    size_t group;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
    uint64_t inputs[ITEMS], answers[ITEMS][TOPIC_COUNT];
} exam;

static vcl_status check(const exam *test, cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return VCL_OK;
    return vcl_fail(VCL_DEVICE_ERROR, "could not %s on %s: %s (%d)", action, test->name,
                    vcl_cl_api_error_name(error), error);
}

static vcl_status open_device(exam *test, cl_platform_id platform) {
    vcl_news_tell(VCL_CL_NEWS_STEP, "opening %s", test->name);
    cl_ulong float64 = 0;
    vcl_cl.GetDeviceInfo(test->device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof float64, &float64, NULL);
    test->has_float64 = float64 != 0;
    cl_int error = CL_SUCCESS;
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    test->context = vcl_cl.CreateContext(properties, 1, &test->device, NULL, NULL, &error);
    VCL_TRY(check(test, error, "create a context"));
    test->queue = vcl_cl.CreateCommandQueue(test->context, test->device, 0, &error);
    return check(test, error, "create a queue");
}

static vcl_status build(exam *test, const char *salt) {
    vcl_news_tell(VCL_CL_NEWS_STEP, "building a kernel for %s", test->name);
    char text[sizeof source + 256];
    (void)snprintf(text, sizeof text,
                   "constant int salt = %.16s;\n#define HAS_FLOAT64 %d\n#define TOPIC_COUNT %d\n"
                   "#define LARGEST_GROUP %d\n%s",
                   salt, test->has_float64, TOPIC_COUNT, LARGEST_GROUP, source);
    cl_int error = CL_SUCCESS;
    cl_program program =
        vcl_cl.CreateProgramWithSource(test->context, 1, &(const char *){text}, NULL, &error);
    VCL_TRY(check(test, error, "create a program"));
    error = vcl_cl.BuildProgram(program, 1, &test->device, "-w", NULL, NULL);
    VCL_TRY(check(test, error, "build a kernel"));
    test->kernel = vcl_cl.CreateKernel(program, "answer", &error);
    VCL_TRY(check(test, error, "find a kernel"));
    size_t most = 1;
    vcl_cl.GetKernelWorkGroupInfo(test->kernel, test->device, CL_KERNEL_WORK_GROUP_SIZE,
                                  sizeof most, &most, NULL);
    for (test->group = LARGEST_GROUP; test->group > most && test->group > 1;)
        test->group /= 2;
    return VCL_OK;
}

static vcl_status pass_buffer(const exam *test, cl_uint argument, void *bytes, size_t size,
                              cl_mem *buffer) {
    cl_int error = CL_SUCCESS;
    *buffer = vcl_cl.CreateBuffer(test->context, CL_MEM_READ_WRITE, size, NULL, &error);
    VCL_TRY(check(test, error, "allocate a buffer"));
    error = vcl_cl.EnqueueWriteBuffer(test->queue, *buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL);
    VCL_TRY(check(test, error, "write a buffer"));
    error = vcl_cl.SetKernelArg(test->kernel, argument, sizeof(cl_mem), (const void *)buffer);
    return check(test, error, "set an argument");
}

static vcl_status run(exam *test) {
    vcl_news_tell(VCL_CL_NEWS_STEP, "running a kernel on %s", test->name);
    for (int i = 0; i < ITEMS; i++)
        test->inputs[i] = UINT64_C(0x9e3779b97f4a7c15) * (uint64_t)(i + 1);
    cl_mem inputs, answers;
    VCL_TRY(pass_buffer(test, 0, test->inputs, sizeof test->inputs, &inputs));
    VCL_TRY(pass_buffer(test, 1, test->answers, sizeof test->answers, &answers));
    cl_int error = vcl_cl.EnqueueNDRangeKernel(test->queue, test->kernel, 1, NULL, &(size_t){ITEMS},
                                               &test->group, 0, NULL, NULL);
    VCL_TRY(check(test, error, "launch a kernel"));
    VCL_TRY(check(test, vcl_cl.Finish(test->queue), "finish a kernel"));
    error = vcl_cl.EnqueueReadBuffer(test->queue, answers, CL_TRUE, 0, sizeof test->answers,
                                     test->answers, 0, NULL, NULL);
    return check(test, error, "read a buffer");
}

static uint64_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool is_right(const exam *test, size_t i, topic asked) {
    enum { MOST_ULPS = 8 };
    uint64_t n = test->inputs[i], given = test->answers[i][asked];
    float x = (float)(n >> 44) * 0x1p-17F;
    size_t item = i % test->group;
    switch (asked) {
    case INTEGERS: return given == n * n + (n >> 7) / (i + 1);
    case FLOAT32: return given == bits_of_float(x * x - 0.1F);
    case VECTORS: return given == (bits_of_float(7 * x + 1) ^ bits_of_float(2 * x + 1));
    case FUNCTIONS:
        return given + MOST_ULPS - bits_of_float(expf(x) + sqrtf(x)) <= UINT64_C(2) * MOST_ULPS;
    case LOCAL_MEMORY: return given == test->inputs[i - item + (test->group - 1 - item)];
    default: return given == (test->has_float64 ? bits_of_double((double)x / 3 + 0.1) : 0);
    }
}

vcl_cl_news vcl_known_answers_check(cl_platform_id platform, cl_device_id device, const char *name,
                                    const char *salt) {
    exam test = {.device = device, .name = name};
    if (open_device(&test, platform) != VCL_OK || build(&test, salt) != VCL_OK ||
        run(&test) != VCL_OK)
        return VCL_CL_NEWS_FAILED;
    for (topic asked = 0; asked < TOPIC_COUNT; asked++)
        for (size_t i = 0; i < ITEMS; i++)
            if (!is_right(&test, i, asked))
                return vcl_fail(VCL_CL_NEWS_WRONG, "gave a wrong answer in %s on %s",
                                topic_names[asked], name);
    return VCL_CL_NEWS_PASSED;
}
