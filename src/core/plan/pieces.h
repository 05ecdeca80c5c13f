#ifndef GG_CORE_PLAN_PIECES_H
#define GG_CORE_PLAN_PIECES_H

#include "backend/backend.h"

/* Sets ExecNode.piece and ExecNode.beside. */
Status cut_into_pieces(ExecNode *nodes, size_t count);

#endif
