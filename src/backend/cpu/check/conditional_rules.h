/* The test mode refuses an executable that breaks the rules for conditionals in ExecNode. Those
   avoid races in CUDA, which running on the CPU would never show. */
#ifndef GG_BACKEND_CPU_CHECK_CONDITIONAL_RULES_H
#define GG_BACKEND_CPU_CHECK_CONDITIONAL_RULES_H

#include "backend/cpu/device.h"

Status cpu_check_conditional_rules(const ExecNode *exec_nodes, size_t count);

#endif
