/* What the two files of the MPI module share. */
#ifndef GG_MPI_JOB_H
#define GG_MPI_JOB_H

#include <mpi.h>

#include "backend/collective.h"

/* Prepares for collectives_begin, on a communicator of the module's own. */
void collectives_open(MPI_Comm communicator, CombineFunction *combine);

/* These take requests that are null, with room for two for each rank, and give MPI's error code. */

/* Starts one, and tells how many of the requests to wait for. After that, collectives_end. */
int collectives_begin(const Collective *collective, MPI_Request *requests, int *count);
void collectives_end(void);

/* Starts to send `own` to each other rank, as a sendrecv would. Request i receives rank i's. */
int collectives_meet(const char *own, char *all, int bytes, MPI_Request *requests);

#endif
