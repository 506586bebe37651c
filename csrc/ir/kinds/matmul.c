#include "ir/kinds/kinds.h"

const vcl_kind vcl_matmul_kind = {.name = "matmul", .takes_epilogue = true};
