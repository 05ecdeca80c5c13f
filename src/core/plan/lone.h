/* Exec nodes beside which nothing can run: each other node of the body leads to one or follows it.
 */
#ifndef GG_CORE_PLAN_LONE_H
#define GG_CORE_PLAN_LONE_H

#include "backend/backend.h"

Status find_lone_nodes(const ExecNode *nodes, size_t count, bool *is_alone);

#endif
