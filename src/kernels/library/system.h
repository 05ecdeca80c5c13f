// More of the host's types that a struct may hold, with their sizes under GCC on Linux. The names
// are common ones, so only a source that is read by nvcc's rules gets them.
#ifndef __GG_SYSTEM_H
#define __GG_SYSTEM_H

typedef long time_t, off_t;
typedef int pid_t;
typedef unsigned long pthread_t;
struct timeval { long tv_sec, tv_usec; };
struct timespec { long tv_sec, tv_nsec; };

#endif
