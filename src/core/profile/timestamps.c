#include "core/profile/timestamps.h"

#include <stdlib.h>
#include <time.h>

#include "core/code/builtin.h"
#include "core/plan/replay.h"

enum {
  CHARGES_AT = sizeof(LedgerHead),
  TALLIES_AT = CHARGES_AT + LEDGER_ROOM * sizeof(Charge),
  TRIALS = 9,
  TRIAL_STAMPS = 64 /* enough that a clock which ticks each microsecond will do */
};

uint64_t host_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static Status stamp_prepare(const Op *op, Task *task) {
  const Buffer *memory = &op->values[0].buffer;
  char *head = buffer_address(memory), *charges = head + CHARGES_AT, *tallies = head + TALLIES_AT;
  int32_t room = LEDGER_ROOM, account = (int32_t)op->tag;
  Kernel *kernel;
  TRY(task_use(task, memory, true, 0));
  TRY(builtin_kernel(op->device, "kernels/stamp.cu", "gg_stamp", &kernel));
  return builtin_launch(task, kernel, op->device, 1, 1,
                        (const void *[]){&head, &charges, &tallies, &room, &account});
}

static const char *stamp_value_name(const Op *op, size_t i) { return NULL; }

static const OpType stamp_op = {"stamp", stamp_prepare, stamp_value_name};

Op ledger_stamp(Ledger *ledger, int64_t account) {
  return (Op){&stamp_op, &ledger->memory, 1, .tag = account, .device = ledger_device(ledger)};
}

Status ledger_head(const Ledger *ledger, LedgerHead *head) {
  return buffer_read(&ledger->memory.buffer, 0, head, sizeof *head);
}

Status ledger_charges(const Ledger *ledger, Charge *charges, size_t count) {
  return buffer_read(&ledger->memory.buffer, CHARGES_AT, charges, count * sizeof *charges);
}

Status ledger_tallies(const Ledger *ledger, Tally *tallies, size_t count) {
  return buffer_read(&ledger->memory.buffer, TALLIES_AT, tallies, count * sizeof *tallies);
}

Status ledger_turn_page(const Ledger *ledger, Stream *current) {
  return buffer_write(&ledger->memory.buffer, 0, &(LedgerHead){0}, sizeof(LedgerHead), current);
}

static Status erase(Ledger *ledger, Stream *stream) {
  Value values[] = {ledger->memory, value_number(number_integer(0))};
  return op_issue(&(Op){&fill_op, values, 2, .device = stream->device}, stream);
}

static int by_size(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double median(double trials[TRIALS]) {
  qsort(trials, TRIALS, sizeof *trials, by_size);
  return trials[TRIALS / 2];
}

/* Stamps cost less in a graph than on a stream, so `chain` is an empty graph to put them in. */
static Status measure_overhead(Ledger *ledger, Stream *stream, Graph *chain) {
  Node *node;
  chain->plain = true;
  for (int i = 0; i <= TRIAL_STAMPS; i++) {
    Op stamp = ledger_stamp(ledger, i == 0 ? NO_ACCOUNT : 0);
    TRY(node_append(chain, NULL, &chain->body, &stamp, "?", &node));
  }
  double overheads[TRIALS], costs[TRIALS];
  for (int i = 0; i < TRIALS; i++) {
    Tally tally;
    Charge charges[TRIAL_STAMPS];
    TRY(erase(ledger, stream));
    TRY(replay_advance(chain, stream, &(Replay){0}, &node));
    TRY(ledger_tallies(ledger, &tally, 1));
    TRY(ledger_charges(ledger, charges, TRIAL_STAMPS));
    overheads[i] = (double)tally.time / TRIAL_STAMPS;
    costs[i] = (double)(charges[TRIAL_STAMPS - 1].end - charges[0].end) / (TRIAL_STAMPS - 1);
  }
  ledger->overhead = median(overheads);
  ledger->cost = median(costs);
  return OK;
}

/* A stamp runs after it is issued, so the trial with the least delay is the nearest. */
static Status measure_skew(Ledger *ledger, Stream *stream) {
  Op stamp = ledger_stamp(ledger, NO_ACCOUNT);
  for (int i = 0; i < TRIALS; i++) {
    LedgerHead head;
    uint64_t issued = host_nanoseconds();
    TRY(op_issue(&stamp, stream));
    TRY(ledger_head(ledger, &head));
    uint64_t skew = issued - head.clock;
    if (i == 0 || (int64_t)(skew - ledger->skew) > 0) ledger->skew = skew;
  }
  return OK;
}

static Status calibrate(Ledger *ledger, Stream *stream) {
  Graph *chain;
  TRY(graph_new(stream->device->context, &chain));
  Status status = measure_overhead(ledger, stream, chain);
  graph_free(chain);
  if (status != OK) return status;
  TRY(measure_skew(ledger, stream));
  return erase(ledger, stream);
}

Status ledger_open(Ledger *ledger, Stream *stream, size_t accounts) {
  int64_t bytes = (int64_t)(TALLIES_AT + (accounts + 1) * sizeof(Tally));
  Buffer memory;
  TRY(buffer_new((Placement){stream->device, stream}, DT_UINT8, 1, &bytes, &memory));
  *ledger = (Ledger){value_buffer(memory)};
  Status status = calibrate(ledger, stream);
  if (status != OK) ledger_close(ledger);
  return status;
}

void ledger_close(Ledger *ledger) { value_clear(&ledger->memory); }
