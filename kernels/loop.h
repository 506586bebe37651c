/* What a compiled loop and the core that runs it say to each other. Both include this. */
#ifndef VCL_LOOP_H
#define VCL_LOOP_H

typedef union {
    long integer;
    double real;
    void *pointer;
} vcl_word;

enum { VCL_LOOP_MOST_AXES = 6 };

/* The memory of an array: one of the program's, or a temporary of the loop's own. */
typedef struct vcl_block {
    char *data;
    long capacity, references; /* In bytes; and the variables that view it. */
    struct vcl_block *next;    /* The others of the expression that made it. */
    void *object;              /* Its ndarray, which a temporary gets when the loop ends. */
    int dtype;                 /* Of a temporary: NumPy's number for it. */
    long shape[VCL_LOOP_MOST_AXES + 1]; /* Of a temporary: the number of axes, and their lengths. */
} vcl_block;

/* An array is passed as these words, then its shape, and then its strides in elements. */
enum { VCL_ARRAY_BLOCK, VCL_ARRAY_DATA, VCL_ARRAY_FLAGS, VCL_ARRAY_SHAPE };
/* The bits above these flags tell apart the expressions that make views. */
enum { VCL_ARRAY_IS_WHOLE = 1, VCL_ARRAY_IS_WRITABLE = 2 };

typedef enum {
    VCL_LOOP_GOES_ON, /* It is at its head, with iterations left. */
    VCL_LOOP_ENDED,
    VCL_LOOP_BROKE,
    VCL_LOOP_RETURNED, /* Only Python does that. */
    VCL_LOOP_STOPPED,  /* Python has to go on from the statement of `check`. */
    VCL_LOOP_RAISED,
} vcl_loop_status;

typedef enum { VCL_LOOP_UNIFORM, VCL_LOOP_NORMAL, VCL_LOOP_EXPONENTIAL } vcl_distribution;

typedef struct vcl_loop_run vcl_loop_run;

struct vcl_loop_run {
    long position, end; /* Iterations: the first that has not begun, and the limit. */
    int check;
    unsigned fault; /* The vcl_faults, if they are why it stopped. */
    int is_stale;   /* A poll has found that an input was rebound. */
    const vcl_word *inputs;
    vcl_word *outputs;          /* For each variable, its type's number or 0, and then its value. */
    vcl_block **blocks;         /* For each expression that makes an array. */
    const unsigned char *quiet; /* For each check, the faults that need no further warning. */

    /* For a result that is not finite: whether the processor's flags show a fault to warn of. */
    int (*has_faulted)(vcl_loop_run *run, int check);
    /* GOES_ON, RAISED, or STOPPED to ask for a return at the next head. */
    vcl_loop_status (*poll)(vcl_loop_run *run);
    /* NULL if there is no memory. */
    vcl_block *(*add_block)(vcl_loop_run *run, int expression, long bytes);
    /* To the input `list`, a scalar with that number for its type. False after an exception. */
    int (*append)(vcl_loop_run *run, int list, int type, const vcl_word value[2]);

    /* From the loop's one generator: a standard number, or an integer from 0 to `most`. */
    double (*draw_real)(vcl_loop_run *run, vcl_distribution distribution);
    unsigned long (*draw_integer)(vcl_loop_run *run, unsigned long most);
    int has_drawn; /* Since the place from which Python would go on. The loop clears it. */
};

#endif
