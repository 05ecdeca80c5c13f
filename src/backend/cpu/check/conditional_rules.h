/* The test mode refuses the shapes of conditional that race in CUDA, and that ExecNode rules out.
 */
#ifndef GG_BACKEND_CPU_CHECK_CONDITIONAL_RULES_H
#define GG_BACKEND_CPU_CHECK_CONDITIONAL_RULES_H

#include "backend/cpu/device.h"

Status cpu_check_conditional_rules(const ExecNode *exec_nodes, size_t count);

#endif
