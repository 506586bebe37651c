/* What the program tells pyvcl; see backends/opencl/drivers/report.h. */
#pragma once

#include "backends/opencl/drivers/report.h"

/* Makes the calling thread's news be about the library at this position. */
void vcl_news_concern(int position);
__attribute__((format(printf, 2, 3))) void vcl_news_tell(vcl_cl_news news, const char *format, ...);
