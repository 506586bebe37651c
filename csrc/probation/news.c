#include "probation/news.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static _Thread_local int subject;

void vcl_news_concern(int position) {
    subject = position;
}

/* In one write, and on a line of its own whatever a driver has printed. Standard input is the
 * socket too, and the stream that a driver is least likely to redirect. */
void vcl_news_tell(vcl_cl_news news, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *end = strchr(text, '\n'); end; end = strchr(end, '\n'))
        *end = ' ';
    dprintf(STDIN_FILENO, "\n" VCL_CL_REPORT_MARK "%d %c %s\n", subject, news, text);
}
