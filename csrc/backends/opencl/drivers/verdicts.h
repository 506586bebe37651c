/* The cache of findings, for one driver or for a company of them, given as a mask.
 *
 * A pass holds until a driver's file, the processor or the setting of the drivers changes. A crash,
 * a hang or a wrong answer holds for a minute, and four times as long after each repeat, up to a
 * day. Errors and missing devices come and go, and cost little to find again, so are not kept. */
#pragma once

#include <stdint.h>

#include "backends/opencl/drivers/driver.h"

/* Leaves `finding` alone unless one still holds. */
bool vcl_cl_verdicts_read(const vcl_cl_driver *drivers, uint32_t company, vcl_cl_finding *finding);
void vcl_cl_verdicts_write(const vcl_cl_driver *drivers, uint32_t company,
                           const vcl_cl_finding *finding);

/* PoCL runs `ld` for each new kernel, and aborts if there is none on PATH. */
bool vcl_cl_verdicts_see_linker(void);
