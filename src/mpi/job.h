/* What the two files of the MPI module share. */
#ifndef GG_MPI_JOB_H
#define GG_MPI_JOB_H

#include <mpi.h>

#include "backend/collective.h"

/* Prepares for collectives_begin, on a communicator of the module's own. */
void collectives_open(MPI_Comm communicator, CombineFunction *combine);

enum { MOST_REQUESTS = 2 };

/* Starts one, and gives MPI's error code. It leaves alone the requests that it has no use for. */
int collectives_begin(const Collective *collective, MPI_Request requests[MOST_REQUESTS]);

#endif
