#include "backends/host/host.h"

#include "backends/host/schedule.h"
#include "base/cpu.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "ir/kinds/kinds.h"

/* What one core does in a second, roughly: bytes moved to or from memory and within the caches, and
 * float64 additions. */
static const double MEMORY_SPEED = 12e9, CACHE_SPEED = 60e9, ADDITION_SPEED = 8e9;
/* The least work that pays for waking another thread, and for moving data to its caches. */
static const double SECONDS_PER_THREAD = 20e-6;
/* A task of fewer points is a tile or two, and is not even weighed. */
enum { FEW_POINTS = 1024 };
/* Memory stops getting faster at about this many threads. */
enum { THREADS_TO_FILL_MEMORY = 8 };

static int64_t cache_bytes;
static char name[128];

static void convert(vcl_dtype from, const void *element, vcl_dtype to, void *result) {
    vcl_host_cast_loop(from, to)(result, &element, 0, 1);
}

static vcl_device device = {
    .id = "host",
    .kind = VCL_DEVICE_CPU,
    .name = name,
    .extensions = "",
    .has_float64 = true,
    .shares_host_memory = true,
    .convert = convert,
};

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

static int count_threads(const vcl_task *task, int64_t bytes) {
    double seconds = (double)bytes / CACHE_SPEED + vcl_task_arithmetic(task) / ADDITION_SPEED;
    double worthwhile = seconds / SECONDS_PER_THREAD;
    int most = (int)vcl_min(task->threads, VCL_MAX_THREADS);
    return worthwhile < 1 ? 1 : worthwhile < most ? (int)worthwhile : most;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    bool is_small = vcl_task_points(task) < FEW_POINTS;
    int64_t bytes = is_small ? 0 : vcl_task_bytes(task);
    int threads = is_small ? 1 : count_threads(task, bytes);
    if (task->called == &vcl_nonzero_kind)
        return vcl_schedule_nonzero(task, memory, threads);

    vcl_value values[vcl_program_capacity(task)];
    vcl_instruction instructions[vcl_program_capacity(task)];
    vcl_program program;
    program.task = task;
    program.memory = memory;
    program.values = values;
    program.instructions = instructions;
    vcl_program_prepare(&program, bytes > cache_bytes);
    return vcl_schedule_program(&program, threads);
}

static vcl_worker worker = {.name = "simd", .device = &device, .supports = supports, .run = run};

void vcl_host_start(void) {
    vcl_loops_start();
    /* The last level is shared with other work, and a very large one with many other cores. */
    cache_bytes = vcl_min(vcl_cpu_cache_bytes(), INT64_C(64) << 20) / 2;
    vcl_cpu_name(name, sizeof name);
    device.driver = vcl_host_level_name(vcl_host_level());
    device.memory_bytes = device.largest_buffer_bytes = vcl_cpu_memory_bytes();
    int threads = (int)vcl_min(vcl_threads_limit(), vcl_cpu_count());
    double memory_speed = MEMORY_SPEED * (double)vcl_min(threads, THREADS_TO_FILL_MEMORY);
    device.speeds = (vcl_device_speeds){
        .launch_seconds = 3e-7,
        .bytes_per_second = memory_speed,
        .transfer_bytes_per_second = memory_speed,
        .additions32 = 2 * ADDITION_SPEED * threads,
        .additions64 = ADDITION_SPEED * threads,
    };
}

vcl_device *vcl_host_device(void) {
    return &device;
}

vcl_worker *vcl_host_worker(void) {
    return &worker;
}
