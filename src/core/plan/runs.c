/* Finds the runs of users' launches that can be strands of one kernel.

   A merged kernel starts when all its steps could, and what follows any of them follows all. Among
   quick steps that loses less than a launch. But slow steps merge only where nothing could run
   beside them. Otherwise they would hold up others, and a GPU spreads a few long kernels over its
   multiprocessors less evenly than many short ones. */
#include "core/ops/launch.h"
#include "core/plan/lone.h"
#include "core/plan/merging.h"

/* A step with more threads is slow too. */
enum { QUICK_THREADS = 1 << 16 };

/* Of the steps of a run. */
typedef struct Bulk {
  uint32_t blocks, threads; /* the most */
  bool is_quick, is_alone, is_even;
} Bulk;

/* A long graph is mostly the same few launches again and again. So two that cannot be neighbours
   are remembered by a digest, and are not even read the next time. */
typedef struct Mismatch {
  uint64_t key;
  const char *refusal;
} Mismatch;

enum { MISMATCHES = 256 };

typedef struct Runs {
  Merge *run; /* being grown, from the slot `first` on */
  int32_t first;
  Bulk bulk;
  bool follows_launch;
  Step step;         /* the next */
  uint64_t last_key; /* of the slot before */
  bool last_is_unread;
  Mismatch mismatches[MISMATCHES];
  bool is_alone[]; /* for each slot */
} Runs;

static Status runs_new(Merger *m) {
  if (!(m->runs = mem_alloc(sizeof(Runs) + (size_t)m->count))) return FAILED;
  TRY(find_lone_nodes(m->nodes, (size_t)m->count, m->runs->is_alone));
  return merge_new(m->merged->stage->device, &m->runs->run);
}

void runs_free(Runs *runs) {
  if (!runs) return;
  merge_free(runs->run);
  step_clear(&runs->step);
  mem_free(runs);
}

/* A loop's test must come two launches after a first kernel of its body. So a run that may be one
   is followed by an idle kernel, and must be longer to gain anything. */
static Status end_run(Merger *m) {
  Runs *r = m->runs;
  if (!r || r->run->steps.count == 0) return OK;
  int32_t steps = (int32_t)r->run->steps.count, parent = m->nodes[r->first].parent;
  Part part = {r->run, r->first, r->first + steps,
               .keeps_depth = parent != NO_EXEC_NODE && m->slots[parent].kind == WORK_WHILE &&
                              !r->follows_launch};
  if (steps < 2 + part.keeps_depth) {
    FOR_STEPS(step, r->run) step_clear(step);
    r->run->steps.count = 0;
    return OK;
  }
  TRY(VECTOR_PUSH(m->merged->parts, part));
  r->run = NULL;
  return merge_new(m->merged->stage->device, &r->run);
}

/* Widens the run for the step. Each block of a large grid must have work for all of its threads. */
static const char *refuse_bulk(Runs *r, int32_t i) {
  Bulk *bulk = &r->bulk;
  uint32_t blocks = (uint32_t)volume_of(r->step.launch.grid), threads = step_threads(&r->step);
  if (i == r->first) *bulk = (Bulk){blocks, threads, true, true, true};
  bulk->is_even &= blocks == bulk->blocks && threads == bulk->threads;
  if (bulk->blocks < blocks) bulk->blocks = blocks;
  if (bulk->threads < threads) bulk->threads = threads;
  bool is_small = (uint64_t)bulk->blocks * bulk->threads <= QUICK_THREADS;
  bulk->is_quick &= is_small && step_is_quick(&r->step);
  bulk->is_alone &= r->is_alone[i];
  if (i == r->first || bulk->is_quick) return NULL;
  if (!bulk->is_alone) return "it or its neighbour may be slow, and other work can run beside them";
  return is_small || bulk->is_even ? NULL : "its grid is large, and not that of its neighbour";
}

/* Why a slot does not join the run. */
typedef struct Verdict {
  const char *refusal;
  bool is_lasting; /* it would be the same anywhere after the same launch */
} Verdict;

static Status admit(Merger *m, int32_t i, Verdict *verdict) {
  Runs *r = m->runs;
  if (r->run->steps.count == 0) r->first = i, r->follows_launch = false;
  if ((verdict->refusal = refuse_bulk(r, i))) return OK;
  verdict->is_lasting = r->run->steps.count == 1;
  TRY(strands_admit(r->run, &r->step, &verdict->refusal));
  const ExecNode *node = &m->nodes[i];
  for (uint32_t e = 0; !verdict->refusal && e < node->after_count; e++)
    r->follows_launch |= node->after[e] < r->first && m->slots[node->after[e]].kind == WORK_LAUNCH;
  return OK;
}

/* A slot that cannot join the run may still start the next. */
static Status read_slot(Merger *m, int32_t i, Verdict *verdict) {
  Step *step = &m->runs->step;
  if ((verdict->refusal = slot_refusal(&m->slots[i]))) return end_run(m);
  TRY(slot_read_step(m->plan, &m->slots[i], NULL, step));
  if (step->refusal) {
    *verdict = (Verdict){step->refusal, true};
    return end_run(m);
  }
  TRY(admit(m, i, verdict));
  if (!verdict->refusal) return OK;
  TRY(end_run(m));
  return admit(m, i, &(Verdict){0});
}

static uint64_t launch_key(const ExecNode *node) {
  const Work *work = &node->work;
  uint64_t key = key_mix(key_of_pointer(work->launch.function), node->disabled);
  key = key_mix(key, volume_of(work->launch.grid) << 11 | volume_of(work->launch.block));
  for (size_t at = 0; at < work->arguments_size; at += 4) {
    uint32_t word; /* the arguments are padded */
    memcpy(&word, (const char *)work->arguments + at, sizeof word);
    key = key_mix(key, word);
  }
  return key;
}

static Status take_launch(Merger *m, int32_t i, bool has_neighbour) {
  Runs *r = m->runs;
  uint64_t key = launch_key(&m->nodes[i]), pair = key_mix(has_neighbour ? r->last_key : 0, key);
  Mismatch *mismatch = &r->mismatches[pair / 2 % MISMATCHES];
  bool was_unread = has_neighbour && r->last_is_unread;
  r->last_key = key;
  if ((r->last_is_unread = mismatch->key == pair)) {
    TRY(end_run(m));
    return merger_note(m, i, NULL, mismatch->refusal);
  }
  Verdict verdict = {0};
  if (was_unread) TRY(read_slot(m, i - 1, &(Verdict){0}));
  TRY(read_slot(m, i, &verdict));
  if (!verdict.refusal) return OK;
  if (verdict.is_lasting) *mismatch = (Mismatch){pair, verdict.refusal};
  return merger_note(m, i, NULL, verdict.refusal);
}

static bool is_candidate(const Merger *m, int32_t i) {
  const Slot *slot = &m->slots[i];
  return slot->role == ROLE_WORK && op_launcher(&slot->node->op) &&
         !graph_is_unoptimized(slot->node->graph);
}

static bool follows_neighbour(const Merger *m, int32_t i) {
  return i > 0 && i < m->count && is_candidate(m, i) && is_candidate(m, i - 1) &&
         m->nodes[i].parent == m->nodes[i - 1].parent && m->nodes[i].body == m->nodes[i - 1].body;
}

Status runs_take(Merger *m, int32_t slot) {
  if (follows_neighbour(m, slot)) return take_launch(m, slot, true);
  TRY(end_run(m));
  if (!follows_neighbour(m, slot + 1)) return OK;
  if (!m->runs) TRY(runs_new(m));
  return take_launch(m, slot, false);
}
