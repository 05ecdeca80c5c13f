/* What the resident solver's kernel and its launch agree on. */
#ifndef BENCH_RESIDENT_H
#define BENCH_RESIDENT_H

/* A block has a thread for each block's partial sum, and RESIDENT_HALO cells of the two rows
   around its own cells for each thread. */
enum { RESIDENT_THREADS = 512, RESIDENT_HALO = 4 };

#endif
