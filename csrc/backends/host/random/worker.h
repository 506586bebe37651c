/* The host's worker for the kind of ir/kinds/random.h. */
#pragma once

void vcl_host_register_random(void);
