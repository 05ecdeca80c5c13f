/* KISS FFT in double precision, which only its C++ header has. */
#ifndef GG_BACKEND_CPU_LIBRARIES_KISS_H
#define GG_BACKEND_CPU_LIBRARIES_KISS_H

#include <stddef.h>

typedef struct Kiss Kiss;

/* For more than one point, and no prime factor above 5: with any other, a transform allocates and
   is not safe for threads. Null if memory runs out. */
Kiss *kiss_new(size_t points);
void kiss_free(Kiss *kiss);

/* The forward transform, between two arrays of pairs of doubles. */
void kiss_transform(const Kiss *kiss, const void *in, void *out);

#endif
