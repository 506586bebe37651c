/* Writes a long chain as C. The system's compiler spills registers well, and has AVX-512. */
#include "backends/host/assembler/listing.h"
#include "base/text.h"

static const char *type_of(vcl_dtype dtype) {
    return dtype == VCL_BOOL ? "unsigned char" : dtype == VCL_FLOAT32 ? "float" : "double";
}

static vcl_dtype real_of(const vcl_chain *chain) {
    return chain->size == 4 ? VCL_FLOAT32 : VCL_FLOAT64;
}

bool vcl_chain_has_source(const vcl_chain *chain) {
    for (const vcl_link *link = chain->links; link < chain->links + chain->count; link++)
        if ((link->from != VCL_BOOL && link->from != real_of(chain)) ||
            (link->to != VCL_BOOL && link->to != real_of(chain)))
            return false;
    return true;
}

static vcl_dtype argument_type(const vcl_link *link, int position) {
    return link->op == VCL_OP_WHERE && position == 0 ? VCL_BOOL : link->from;
}

static void declare_operand(vcl_text *out, const vcl_chain *chain, int operand, vcl_dtype dtype,
                            uint64_t *declared) {
    if (operand >= VCL_FIRST_LINK || *declared >> operand & 1U)
        return;
    *declared |= UINT64_C(1) << operand;
    const char *type = type_of(dtype);
    vcl_text_append(out,
                    chain->uniform >> operand & 1U ? "const %s p%d = *(%s *)operands[%d];\n"
                                                   : "%s *const p%d = (%s *)operands[%d];\n",
                    type, operand, type, operand);
}

static void write_link(vcl_text *out, const vcl_chain *chain, int number) {
    const vcl_link *link = &chain->links[number];
    vcl_text_append(out, "%s v%d; {", type_of(link->to), number);
    for (int k = 0; k < link->arity; k++) {
        int arg = link->args[k];
        vcl_text_append(out, " const %s %c = ", type_of(argument_type(link, k)), 'a' + k);
        if (arg >= VCL_FIRST_LINK)
            vcl_text_append(out, "v%d;", arg - VCL_FIRST_LINK);
        else
            vcl_text_append(out, chain->uniform >> arg & 1U ? "p%d;" : "p%d[i];", arg);
    }
    vcl_text_append(out, " typedef %s T; v%d = %s; }\n", type_of(link->from), number,
                    link->op == VCL_LINK_CAST ? "a" : vcl_op_expression(link->op, link->from));
    if (link->target != VCL_NO_OPERAND)
        vcl_text_append(out, "p%d[i] = v%d;\n", link->target, number);
}

void vcl_chain_write_source(const vcl_chain *chain, vcl_text *out) {
    vcl_text_append(out,
                    "#define K(n) ((T)(n))\n#define MATH(name) __builtin_##name%s\n"
                    "void entry(char *const *operands, long count) {\n",
                    chain->size == 4 ? "##f" : "");
    uint64_t declared = 0;
    for (const vcl_link *link = chain->links; link < chain->links + chain->count; link++) {
        for (int k = 0; k < link->arity; k++)
            declare_operand(out, chain, link->args[k], argument_type(link, k), &declared);
        declare_operand(out, chain, link->target, link->to, &declared);
    }
    vcl_text_append(out, "#ifdef __clang__\n#pragma clang loop vectorize(assume_safety)\n#else\n"
                         "#pragma GCC ivdep\n#endif\nfor (long i = 0; i < count; i++) {\n");
    for (int i = 0; i < chain->count; i++)
        write_link(out, chain, i);
    vcl_text_append(out, "}\n}\n");
}
