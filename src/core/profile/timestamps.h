/* A device's record of time. Each stamp is a tiny launch that reads the device's clock and charges
   the time since the stamp before it to a numbered account. All times are in nanoseconds. */
#ifndef GG_CORE_PROFILE_TIMESTAMPS_H
#define GG_CORE_PROFILE_TIMESTAMPS_H

#include "core/task/op.h"

enum { NO_ACCOUNT = -1, LEDGER_ROOM = 1 << 15 };

/* These three are as kernels/stamp.cu writes them. */
typedef struct LedgerHead {
  uint64_t clock, charges, stamps;
} LedgerHead;

typedef struct Charge {
  uint64_t account, start, end;
} Charge;

typedef struct Tally {
  uint64_t count, time;
} Tally;

typedef struct Ledger {
  Value memory;    /* the head, the first LEDGER_ROOM charges, and a tally for each account */
  double overhead; /* from one stamp to the next, with nothing between them */
  double cost;     /* of a stamp: that, and its bookkeeping, which is never charged */
  uint64_t skew;   /* added to the device's clock, it gives roughly the host's */
} Ledger;

uint64_t host_nanoseconds(void);

/* Measures the overhead and the skew, and so waits for the stream. Starts with empty accounts. */
Status ledger_open(Ledger *ledger, Stream *stream, size_t accounts);
void ledger_close(Ledger *ledger);

static inline Device *ledger_device(const Ledger *ledger) {
  return buffer_device(&ledger->memory.buffer);
}

/* Borrows from the ledger. Its stamps all write it, and so run in order. */
Op ledger_stamp(Ledger *ledger, int64_t account);

/* These wait for the stamps that are queued. */
Status ledger_head(const Ledger *ledger, LedgerHead *head);
Status ledger_charges(const Ledger *ledger, Charge *charges, size_t count);
Status ledger_tallies(const Ledger *ledger, Tally *tallies, size_t count);

/* Empties the head and the list of charges, and keeps the tallies. */
Status ledger_turn_page(const Ledger *ledger, Stream *current);

#endif
