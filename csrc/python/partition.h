/* The host's worker for the kind `partition`. */
#pragma once

void vclpy_register_partition(void);
