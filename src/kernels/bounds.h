// Indices that come from buffers. One that is out of range touches no memory, and is reported at
// the host's next wait: see core/device/index_fault.h.

// struct IndexFault. A null `origin` stands for no fault.
struct gg_fault {
  long long index, bound;
  const char *origin;
};

// struct IndexReport.
struct gg_report {
  unsigned *claim;
  gg_fault *fault;
};

// The fault is in host memory, which is slow for a GPU to reach. So threads race for a word on the
// device, and only the winner writes it.
__device__ inline void gg_send_fault(const gg_report &report, const gg_fault &fault) {
  if (!fault.origin || atomicExch(report.claim, 1)) return;
  report.fault->index = fault.index;
  report.fault->bound = fault.bound;
  __threadfence_system();
  *(const char *volatile *)&report.fault->origin = fault.origin;
}
