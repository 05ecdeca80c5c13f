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

// Charges the time since the last stamp to an account, unless that is negative. The pointers are
// the parts of a ledger. The clock is read again at the end, to leave the bookkeeping out.
__global__ void gg_stamp(unsigned long long *head, unsigned long long *log,
                         unsigned long long *tallies, int room, int account) {
  unsigned long long now = gg_nanoseconds(), since = head[0], charged = head[1];
  head[2]++;
  if (account >= 0) {
    tallies[2 * account]++;
    tallies[2 * account + 1] += now > since ? now - since : 0;
    head[1] = charged + 1;
    if (charged < room) {
      log[3 * charged] = account;
      log[3 * charged + 1] = since;
      log[3 * charged + 2] = now;
    }
  }
  head[0] = gg_nanoseconds();
}
