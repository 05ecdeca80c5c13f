#include "core/profile/profile.h"

#include "core/graph/restore.h"
#include "core/ops/conditional.h"

static Status open_accounts(Profiler *profiler, const Body *body, int32_t parent) {
  for (Node *node = body->first; node; node = node->next) {
    int32_t own = (int32_t)profiler->accounts.count;
    TRY(VECTOR_PUSH(profiler->accounts, (Account){node, OWN_ACCOUNT, parent}));
    for (uint32_t i = 0; i < node->body_count; i++) {
      if (!node->inner) TRY(VECTOR_PUSH(profiler->accounts, (Account){node, (int32_t)i, own}));
      TRY(open_accounts(profiler, &node->bodies[i], own));
    }
  }
  return OK;
}

Status profiler_start(Profiler *profiler, Graph *graph) {
  profiler->graph = graph;
  return open_accounts(profiler, &graph->body, NO_ACCOUNT);
}

/* What goes through the copy, in the order of the accounts. */
typedef struct Stamper {
  Profiler *profiler;
  Stream *current;
  Map restored; /* storages, by id */
  int64_t next_account;
} Stamper;

/* Where in a body the next stamp goes. */
typedef struct Cursor {
  Graph *graph;
  Node *parent;
  Body *body;
  Node *last;           /* what the next node or stamp must wait for, or null */
  const Device *timing; /* the device of `last`, if that is a stamp */
} Cursor;

static Status find_ledger(Stamper *stamper, Device *device, Ledger **out) {
  Profiler *profiler = stamper->profiler;
  for (size_t i = 0; i < profiler->ledgers.count; i++)
    if (ledger_device(*out = &profiler->ledgers.at[i]) == device) return OK;
  TRY(VECTOR_RESERVE(profiler->ledgers, profiler->ledgers.count + 1));
  *out = &profiler->ledgers.at[profiler->ledgers.count];
  TRY(ledger_open(*out, stream_on(device, stamper->current), profiler->accounts.count));
  profiler->ledgers.count++;
  return OK;
}

static Status follow(Cursor *cursor, Node *node) {
  if (cursor->last) TRY(node_follow(node, cursor->last));
  cursor->last = node;
  cursor->timing = NULL;
  return OK;
}

/* Moves the last node of a body to just before `next`, unless that is null. */
static void move_before(Node *node, Node *next) {
  if (!next) return;
  Body *body = node->body;
  body->last = node->previous;
  body->last->next = NULL;
  node->previous = next->previous;
  node->next = next;
  *(next->previous ? &next->previous->next : &body->first) = node;
  next->previous = node;
}

static Status add_stamp(Stamper *stamper, Cursor *cursor, Device *device, int64_t account,
                        Node *next) {
  Ledger *ledger;
  TRY(find_ledger(stamper, device, &ledger));
  Op op = ledger_stamp(ledger, account);
  Node *stamp;
  TRY(node_append(cursor->graph, cursor->parent, cursor->body, &op, "?", &stamp));
  move_before(stamp, next);
  TRY(follow(cursor, stamp));
  cursor->timing = device;
  return OK;
}

/* Where the node does work of its own, or null if it does none. */
static Device *working_device(const Stamper *stamper, const Node *node) {
  if (node->disabled || node->inner || node->op.type == &host_op) return NULL;
  if (node->op.type != &birth_op) return node->op.device;
  const Storage *storage = map_get(&stamper->restored, (uint64_t)node->op.tag);
  return storage ? storage->device : NULL;
}

static Status stamp_body(Stamper *stamper, Cursor cursor);

static Status stamp_node(Stamper *stamper, Cursor *cursor, Node *node) {
  int64_t account = stamper->next_account++;
  Device *device = working_device(stamper, node);
  if (node->op.type == &host_op)
    TRY(map_set(&stamper->profiler->steps, node->id, &stamper->profiler->accounts.at[account]));
  if (device && cursor->timing != device) TRY(add_stamp(stamper, cursor, device, NO_ACCOUNT, node));
  if (device || node->op.type != &birth_op) TRY(follow(cursor, node));
  for (uint32_t i = 0; i < node->body_count; i++)
    TRY(stamp_body(stamper,
                   (Cursor){node->inner ? node->inner : node->graph, node, &node->bodies[i]}));
  return device ? add_stamp(stamper, cursor, device, account, node->next) : OK;
}

static Status stamp_body(Stamper *stamper, Cursor cursor) {
  Node *node = cursor.body->first;
  if (cursor.parent && !cursor.parent->inner)
    TRY(add_stamp(stamper, &cursor, cursor.parent->op.device, stamper->next_account++, node));
  for (Node *next; node; node = next) {
    next = node->next;
    TRY(stamp_node(stamper, &cursor, node));
  }
  return OK;
}

static Status copy_with_stamps(Profiler *profiler, Stream *current) {
  graph_free(profiler->copy);
  profiler->copy = NULL;
  map_free(&profiler->steps);
  Graph *copy;
  TRY(graph_copy(profiler->graph, &copy));
  copy->plain = true; /* so that every stamp costs the same, whatever its neighbours are */
  Stamper stamper = {profiler, current};
  Status status = births_find_written(copy->body.first, &stamper.restored);
  if (status == OK) status = stamp_body(&stamper, (Cursor){copy, NULL, &copy->body});
  map_free(&stamper.restored);
  if (status == OK) profiler->copy = copy;
  else graph_free(copy);
  profiler->edits = profiler->graph->edits;
  return status;
}

static Status keep_span(Profiler *profiler, Charge charge, const Device *device) {
  profiler->spans_cut |= profiler->spans.count == SPAN_LIMIT;
  if (profiler->spans_cut) return OK;
  return VECTOR_PUSH(profiler->spans, (Span){charge, device, profiler->replays});
}

static Status end_step(Profiler *profiler) {
  Account *account = profiler->step;
  Charge charge = {(uint64_t)(account - profiler->accounts.at), profiler->step_start,
                   host_nanoseconds()};
  account->count++;
  account->time += (double)(charge.end - charge.start);
  profiler->step = NULL;
  return keep_span(profiler, charge, NULL);
}

static Status keep_charges(Profiler *profiler, const Ledger *ledger, size_t count) {
  if (count == 0 || profiler->spans_cut) return OK;
  Charge *charges = mem_array(count, sizeof *charges);
  Status status = charges ? ledger_charges(ledger, charges, count) : FAILED;
  for (size_t i = 0; i < count && status == OK; i++) {
    charges[i].start += ledger->skew;
    charges[i].end += ledger->skew;
    status = keep_span(profiler, charges[i], ledger_device(ledger));
  }
  mem_free(charges);
  return status;
}

static Status end_replay(Profiler *profiler, Stream *current) {
  for (size_t i = 0; i < profiler->ledgers.count; i++) {
    const Ledger *ledger = &profiler->ledgers.at[i];
    LedgerHead head;
    TRY(ledger_head(ledger, &head));
    TRY(keep_charges(profiler, ledger, head.charges < LEDGER_ROOM ? head.charges : LEDGER_ROOM));
    profiler->spans_cut |= head.charges > LEDGER_ROOM;
    profiler->stamps += head.stamps;
    TRY(ledger_turn_page(ledger, current));
  }
  profiler->replay = (Replay){0};
  profiler->replays++;
  profiler->graph->replays++;
  return OK;
}

Status profiler_advance(Profiler *profiler, Stream *current, Node **step) {
  if (profiler->step) TRY(end_step(profiler));
  /* A Lua step may have edited the graph. A replay goes on in a new copy as in a new plan. */
  if (!profiler->copy || profiler->edits != profiler->graph->edits)
    TRY(copy_with_stamps(profiler, current));
  TRY(replay_advance(profiler->copy, current, &profiler->replay, step));
  /* Not to be tried again after EXHAUSTED, since the graph has run. */
  if (!*step) {
    Status status = end_replay(profiler, current);
    return status == EXHAUSTED ? FAILED : status;
  }
  profiler->step = map_get(&profiler->steps, (*step)->id);
  *step = profiler->step->node;
  profiler->step_start = host_nanoseconds();
  return OK;
}

Status profiler_finish(Profiler *profiler) {
  size_t count = profiler->accounts.count;
  Tally *tallies = mem_array(count, sizeof *tallies);
  Status status = tallies ? OK : FAILED;
  for (size_t i = 0; i < profiler->ledgers.count && status == OK; i++) {
    const Ledger *ledger = &profiler->ledgers.at[i];
    status = ledger_tallies(ledger, tallies, count);
    for (size_t j = 0; j < count && status == OK; j++) {
      Account *account = &profiler->accounts.at[j];
      account->count += tallies[j].count;
      account->time += (double)tallies[j].time - (double)tallies[j].count * ledger->overhead;
    }
  }
  mem_free(tallies);
  return status;
}

void profiler_free(Profiler *profiler) {
  graph_free(profiler->copy);
  for (size_t i = 0; i < profiler->ledgers.count; i++) ledger_close(&profiler->ledgers.at[i]);
  mem_free(profiler->ledgers.at);
  mem_free(profiler->accounts.at);
  mem_free(profiler->spans.at);
  map_free(&profiler->steps);
  *profiler = (Profiler){0};
}
