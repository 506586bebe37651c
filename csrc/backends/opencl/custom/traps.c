#include "backends/opencl/custom/traps.h"

#ifdef __x86_64__

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>

#include "backends/opencl/drivers/dynamic.h"

typedef void (*handler)(int number, siginfo_t *cause, void *context);

/* PoCL links each kernel into a library of its own, with entry points named like this. */
static bool is_in_a_kernel(const void *code) {
    static const char PREFIX[] = "\0_pocl_kernel_";
    Dl_info unused;
    struct link_map *object;
    return dladdr1(code, &unused, (void **)&object, RTLD_DL_LINKMAP) &&
           memmem(vcl_dynamic_address(object, DT_STRTAB), vcl_dynamic_value(object, DT_STRSZ),
                  PREFIX, sizeof PREFIX - 1);
}

/* Of a div or idiv, which is prefixes, an opcode of F6 or F7, and one operand. 0 for any other. */
static int division_length(const uint8_t *code) {
    enum { OPERAND_SIZE = 0x66, REX = 0x40, IN_REGISTER = 3, HAS_SIB = 4, NO_BASE = 5 };
    int length = code[0] == OPERAND_SIZE;
    length += (code[length] & 0xF0) == REX;
    if ((code[length++] & 0xFE) != 0xF6)
        return 0;
    int mode = code[length] >> 6, base = code[length] & 7;
    length++;
    if (mode == IN_REGISTER)
        return length;
    if (base == HAS_SIB)
        base = code[length++] & 7;
    return length + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

static bool step_over(const siginfo_t *cause, ucontext_t *context) {
    if (cause->si_code != FPE_INTDIV || !is_in_a_kernel(cause->si_addr))
        return false;
    int length = division_length(cause->si_addr);
    context->uc_mcontext.gregs[REG_RIP] += length;
    return length > 0;
}

static void pass_on(const struct sigaction *program, siginfo_t *cause, void *context) {
    bool was_sent = cause->si_code <= 0;
    if (program->sa_handler == SIG_IGN && was_sent)
        return;
    if (program->sa_handler == SIG_DFL || program->sa_handler == SIG_IGN) {
        (void)signal(SIGFPE, SIG_DFL);
        if (was_sent) /* A fault comes again by itself. */
            (void)raise(SIGFPE);
    } else if (program->sa_flags & SA_SIGINFO) {
        program->sa_sigaction(SIGFPE, cause, context);
    } else {
        program->sa_handler(SIGFPE);
    }
}

/* A handler such as faulthandler's keeps the one that it replaced, to call it or put it back. So
 * each of the program's handlers gets a stand-in of its own, or the calls could go in a circle. */
enum { STAND_INS = 4 };
static struct sigaction replaced[STAND_INS];
static int replaced_count;

#define STAND_IN(name, index)                                                                      \
    static void name(int number, siginfo_t *cause, void *context) {                                \
        (void)number;                                                                              \
        if (!step_over(cause, context))                                                            \
            pass_on(&replaced[index], cause, context);                                             \
    }
STAND_IN(stand_in_0, 0)
STAND_IN(stand_in_1, 1)
STAND_IN(stand_in_2, 2)
STAND_IN(stand_in_3, 3)
static const handler stand_ins[STAND_INS] = {stand_in_0, stand_in_1, stand_in_2, stand_in_3};

static bool is_ours(const struct sigaction *action) {
    for (int i = 0; i < STAND_INS; i++)
        if (action->sa_sigaction == stand_ins[i])
            return true;
    return false;
}

static void stand_in_for(struct sigaction action) {
    int index = 0;
    while (index < replaced_count && replaced[index].sa_handler != action.sa_handler)
        index++;
    if (index == STAND_INS)
        return;
    if (index == replaced_count)
        replaced[replaced_count++] = action;
    action.sa_sigaction = stand_ins[index];
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGFPE, &action, NULL);
}

void vcl_cl_traps_guard(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct sigaction action;
    pthread_mutex_lock(&lock);
    /* A handler that resets itself would leave after the first division. */
    if (sigaction(SIGFPE, NULL, &action) == 0 && !is_ours(&action) &&
        !(action.sa_flags & SA_RESETHAND))
        stand_in_for(action);
    pthread_mutex_unlock(&lock);
}

#else

void vcl_cl_traps_guard(void) {
}

#endif
