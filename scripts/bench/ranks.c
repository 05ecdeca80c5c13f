/* The MPI calls of scripts/examples/ranks.lua, from C: ranks N ITERATIONS SOLVES MODE.
   Rank 0 prints the time of the median solve, and a result. fresh/ranks.lua is its twin.

   The mode "plain" uses MPI_Init, and calls that do not block. "threads" starts MPI as gpugraph
   must, which makes Open MPI take locks. "blocking" uses MPI_Init, and calls that cannot be given
   up. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int n, blocks;

static void exchange(const double *send, int to, double *receive, int from) {
  int count = n * (int)sizeof(double);
  if (blocks) {
    MPI_Sendrecv(send, count, MPI_BYTE, to, 0, receive, count, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return;
  }
  MPI_Request requests[2];
  MPI_Irecv(receive, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(send, count, MPI_BYTE, to, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void add_up(double *x) {
  if (blocks) {
    MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  if (argc < 5) return 2;
  int iterations = (int)strtol(argv[2], NULL, 10), solves = (int)strtol(argv[3], NULL, 10);
  n = (int)strtol(argv[1], NULL, 10);
  blocks = strcmp(argv[4], "blocking") == 0;
  int rank, size, level;
  if (strcmp(argv[4], "threads") == 0) MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  else MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  size_t row = (size_t)n;
  double *rows = calloc(4 * row + (size_t)solves, sizeof(double)), *times = rows + 4 * row;
  double pq = 0, rr = 0;
  if (!rows) return 1;
  for (size_t i = row; i < 3 * row; i++) rows[i] = rank + 1;
  for (int solve = 0; solve < solves; solve++) {
    pq = rr = 1;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < iterations; i++) {
      exchange(rows + row, above, rows + 3 * row, below);
      exchange(rows + 2 * row, below, rows, above);
      add_up(&pq);
      add_up(&rr);
    }
    times[solve] = MPI_Wtime() - start;
  }
  qsort(times, (size_t)solves, sizeof *times, by_value);
  if (rank == 0) printf("%.17g %.17g\n", times[solves / 2], pq + rr * rows[3 * row]);
  free(rows);
  return MPI_Finalize();
}
