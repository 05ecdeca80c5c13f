// The kernel that a profile puts between nodes. It runs on one thread.
__device__ inline unsigned long long gg_nanoseconds() {
#ifdef __GPUGRAPH_CPU__
  return clock64();
#else
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
#endif
}

// Adds the interval since the last timestamp to a counter, unless that is negative. The pointers
// are the parts of a TimestampLog. The clock is read again at the end, to leave the bookkeeping out.
__global__ void gg_timestamp(unsigned long long *head, unsigned long long *intervals,
                             unsigned long long *totals, int room, int counter) {
  unsigned long long now = gg_nanoseconds(), since = head[0], count = head[1];
  head[2]++;
  if (counter >= 0) {
    totals[2 * counter]++;
    totals[2 * counter + 1] += now > since ? now - since : 0;
    head[1] = count + 1;
    if (count < room) {
      intervals[3 * count] = counter;
      intervals[3 * count + 1] = since;
      intervals[3 * count + 2] = now;
    }
  }
  head[0] = gg_nanoseconds();
}
