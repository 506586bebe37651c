/* Uniforms. Each step has a cursor in its stream, which an item moves on from point to point. */
#include "backends/opencl/generated/writer.h"

void vcl_cl_write_cursors(const vcl_cl_writer *w) {
    for (int i = 0; i < w->task->step_count; i++) {
        const uint16_t *args = w->task->steps[i].args;
        if (w->task->steps[i].kind == VCL_STEP_UNIFORM)
            PUT(w,
                "pcg64_cursor cursor%d = {{{p.scalar%d, p.scalar%d}, p.scalar%d}, "
                "{p.scalar%d, p.scalar%d}, 0};\n",
                i, args[0], args[1], args[2], args[0], args[1]);
    }
}

/* Adjacent lanes are made whether or not they exist. Those that do not then repeat the same lanes
 * as a load's would. */
void vcl_cl_write_draw(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_cl_form *form = w->form;
    const vcl_step *step = &w->task->steps[number];
    vcl_cl_lanes lanes = form->accesses[step->slot].lanes;
    int count = lanes == VCL_CL_LANES_SAME ? 1 : scope.width;
    bool are_adjacent = count > 1 && lanes != VCL_CL_LANES_STRIDED;
    int run = are_adjacent ? form->run : 1;
    PUT(w, "%s drawn%d[%d];\n", vcl_cl_type(step->dtype, 1), number, count);
    for (int lane = 0; lane < count; lane += run) {
        if (lane == run) /* The next point may lie between the lanes. */
            PUT(w, "pcg64_cursor ahead%d = cursor%d;\n", number, number);
        PUT(w, "draw_%s(drawn%d + %d, %d, &%s%d, m%d, %s);\n", vcl_dtypes[step->dtype].name, number,
            lane, run, lane ? "ahead" : "cursor", number, step->slot,
            vcl_cl_element_of(w, step->slot, lane, !are_adjacent).text);
    }
    if (are_adjacent && !w->is_whole) {
        PUT(w, "if (!(%s)) {\n", vcl_cl_all_lanes_exist(form).text);
        for (int lane = 1; lane < count; lane++)
            PUT(w, "if (left <= %d) drawn%d[%d] = drawn%d[%d];\n", vcl_cl_lane_offset(form, lane),
                number, lane, number, form->whole_runs ? lane % run : 0);
        PUT(w, "}\n");
    }
    const char *type = vcl_cl_type(step->dtype, scope.width);
    PUT(w, "const %s %c%d = (%s)(", type, scope.letter, number, type);
    for (int lane = 0; lane < count; lane++)
        PUT(w, "drawn%d[%d]%s", number, lane, lane + 1 < count ? ", " : ");\n");
}
