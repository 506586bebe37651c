/* The instruction of a fused product. */
#include "backends/host/frame.h"
#include "backends/host/sparse/product.h"

void vcl_frame_sparse(const vcl_frame *frame, const vcl_instruction *product) {
    const vcl_task *task = frame->program->task;
    const vcl_step *step = &task->steps[product->step];
    vcl_sparse_tables tables =
        vcl_sparse_tables_of(task, frame->program->memory, step->slot,
                             task->scalars[task->steps[step->args[2]].slot].i64);
    vcl_lines out = vcl_frame_lines(frame, product->out);
    vcl_plane starts = vcl_frame_plane(frame, product->args[0]);
    vcl_plane ends = vcl_frame_plane(frame, product->args[1]);
    vcl_plane columns = vcl_frame_plane(frame, product->args[2]);
    bool is_down = vcl_frame_value(frame, product->out)->spread == VCL_VARIES_DOWN;
    vcl_sparse_line line = {
        .row_step = (is_down ? starts.pitch : starts.step) != 0,
        .column_step = (is_down ? columns.pitch : columns.step) != 0,
        .count = is_down ? out.count : out.width,
    };
    /* The compiler gives only the first of a run of columns. */
    bool is_run = !is_down && !line.row_step && !line.column_step;
    for (int64_t i = 0; i < (is_down ? 1 : out.count); i++) {
        line.out = (char *)out.start + i * out.pitch;
        line.starts = starts.start + i * starts.pitch;
        line.ends = ends.start + i * ends.pitch;
        line.columns = (const int64_t *)(columns.start + i * columns.pitch);
        (is_run ? tables.loops->across : tables.loops->any)(&tables, &line);
    }
}
