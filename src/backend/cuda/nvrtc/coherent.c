/* `const __restrict__` and __ldg give ld.global.nc, which promises that nothing writes the memory
   while the kernel runs. From sm_70 on it goes through the same cache as an ordinary load. What it
   gains is that the assembler may move it above stores and barriers, so that loads are in flight
   together. So we drop the `.nc` only if each such load of the function loses nothing by it:

   - No store or barrier leads to it. The assembler does not move loads into or out of a loop, so
     only those since the last start or end of a loop count.
   - Or only stores in the same straight run of code do. We then move it above those ourselves,
     as its promise allows, along with the arithmetic for its address.

   A loop in which threads meet is left rolled in the PTX, for the assembler to unroll. The stores
   and barriers of one pass then lead to the loads of the next. */
#include "backend/cuda/nvrtc/coherent.h"

#include "backend/cuda/nvrtc/tables.h"

/* Each value that is loaded early holds a register for longer. */
enum { MOST_MOVED_VALUES = 16 };

enum {
  LOADS = 1,    /* incoherently */
  STORES = 2,   /* to what may be global memory */
  ORDERS = 4,   /* a barrier, a fence, or an access that other threads synchronize by */
  MEETS = 8,    /* other threads of its warp or block */
  ENDS_RUN = 16 /* nothing may move across it */
};

/* What is known of one statement. */
typedef struct Note {
  unsigned traits;
  bool starts_loop, blocked; /* of a label; the second if a store or barrier leads to a jump here */
  bool moves;                /* up to the first store of its run */
} Note;

typedef struct Rewrite {
  Statements statements;
  Note *notes;
  Map pointers;      /* into tables */
  Map labels;        /* to their notes */
  Map named, set;    /* the registers of the statements that move, in one run */
  const char *given; /* the end of what `text` stands for */
  Text text;
  bool costs;
} Rewrite;

static bool is_label(const Statement *statement) { return statement->text.end[-1] == ':'; }

/* A scope is judged by all of its words, so a name that looks like an opcode only makes us wary. */
static unsigned traits_of(const Statement *statement, const Map *pointers) {
  unsigned traits = loads_data_incoherently(statement, pointers) ? LOADS : 0;
  if (is_label(statement)) return ENDS_RUN;
  PtxText rest = statement->text;
  for (Word word; ptx_take_name(&rest, &word);) {
    if (word_has_stem(word, "bra brx ret exit trap call griddepcontrol ")) traits |= ENDS_RUN;
    if (!word_contains(word, ".")) continue;
    if (word_contains(word, ".sync")) traits |= MEETS;
    if (word_has_stem(word, "bar barrier mbarrier membar fence cp ") ||
        word_contains(word, ".volatile") || word_contains(word, ".acq") ||
        word_contains(word, ".rel"))
      traits |= ORDERS | ENDS_RUN;
    else if (word_has_stem(word, "st atom red ") || starts_with(word.at, "wmma.store"))
      if (!word_contains(word, ".shared") && !word_contains(word, ".local") &&
          !word_contains(word, ".param"))
        traits |= STORES;
  }
  return traits;
}

/* The note of the label that a statement jumps to, if it does and we know of that label. */
static Note *target_of(const Rewrite *r, const Statement *statement) {
  PtxText results = statement->results;
  Word label;
  return word_has_stem(statement->opcode, "bra ") && ptx_take_name(&results, &label)
             ? map_get(&r->labels, word_key(label))
             : NULL;
}

static bool may_be_unrolled_to_gain(const Note *first, const Note *last) {
  unsigned traits = 0;
  while (first <= last) traits |= first++->traits;
  return traits & LOADS && traits & MEETS && traits & (STORES | ORDERS);
}

static Status take_notes(Rewrite *r) {
  for (size_t i = 0; i < r->statements.count; i++) {
    const Statement *statement = &r->statements.at[i];
    PtxText text = statement->text;
    Word name;
    r->notes[i].traits = traits_of(statement, &r->pointers);
    if (is_label(statement) && ptx_take_name(&text, &name))
      TRY(map_set(&r->labels, word_key(name), &r->notes[i]));
    Note *start = target_of(r, statement);
    if (!start) continue;
    start->starts_loop = true;
    r->costs |= may_be_unrolled_to_gain(start, &r->notes[i]);
  }
  return OK;
}

static void find_blocked_loads(Rewrite *r) {
  bool blocked = false, stored = false; /* by an earlier run, and in this one */
  for (size_t i = 0; i < r->statements.count; i++) {
    const Statement *statement = &r->statements.at[i];
    Note *note = &r->notes[i], *target = target_of(r, statement);
    stored |= (note->traits & STORES) != 0;
    if (note->traits & ENDS_RUN) {
      blocked = !note->starts_loop && (blocked || stored || note->blocked || note->traits & ORDERS);
      stored = false;
    }
    r->costs |= blocked && note->traits & LOADS;
    if (target) target->blocked |= blocked;
    bool leaves = *statement->text.at != '@' && word_has_stem(statement->opcode, "bra ret exit ");
    if (leaves || (target && target < note)) blocked = false;
  }
}

static bool has_any(PtxText text, const Map *registers) {
  for (Word word; ptx_take_name(&text, &word);)
    if (map_get(registers, word_key(word))) return true;
  return false;
}

static Status add_all(PtxText text, Map *registers) {
  for (Word word; ptx_take_name(&text, &word);) TRY(map_set(registers, word_key(word), registers));
  return OK;
}

static size_t count_words(PtxText text) {
  size_t count = 0;
  for (Word word; ptx_take_name(&text, &word);) count++;
  return count;
}

/* Whether it does nothing but set its results, from its operands or from unchanging memory. */
static bool can_move(const Statement *statement, const Note *note) {
  Word opcode = statement->opcode;
  if (word_has_stem(opcode, "ld ")) return note->traits == LOADS || word_contains(opcode, ".param");
  return !word_contains(opcode, ".cc") &&
         word_has_stem(opcode,
                       "mov cvt cvta add sub mul mad div rem neg min max and or xor not shl "
                       "shr bfe bfi prmt setp selp ");
}

/* Marks the loads, and whatever one that moves could not pass for the registers that they share. */
static Status choose_moves(Rewrite *r, size_t first, size_t end) {
  size_t values = 0;
  map_free(&r->named);
  map_free(&r->set);
  for (size_t i = end; i-- > first;) {
    const Statement *statement = &r->statements.at[i];
    Note *note = &r->notes[i];
    note->moves = note->traits & LOADS || has_any(statement->results, &r->named) ||
                  has_any(statement->text, &r->set);
    if (!note->moves) continue;
    if (note->traits & LOADS) values += count_words(statement->results);
    r->costs |= !can_move(statement, note) || values > MOST_MOVED_VALUES;
    TRY(add_all(statement->results, &r->set));
    Word opcode = statement->opcode;
    TRY(add_all((PtxText){statement->text.at, opcode.at}, &r->named)); /* a predicate */
    TRY(add_all((PtxText){opcode.at + opcode.size, statement->text.end}, &r->named));
  }
  return OK;
}

static void copy_up_to(Rewrite *r, const char *end) {
  text_add(&r->text, r->given, (size_t)(end - r->given));
  r->given = end;
}

static void put_statement(Rewrite *r, size_t i) {
  PtxText rest = r->statements.at[i].text;
  for (const char *mark; r->notes[i].traits & LOADS && (mark = ptx_find(rest, ".nc."));) {
    text_add(&r->text, rest.at, (size_t)(mark - rest.at));
    rest.at = mark + strlen(".nc");
  }
  text_add(&r->text, rest.at, (size_t)(rest.end - rest.at));
}

/* Puts the statements that move above the store at `first`, and gives the end of its run. */
static Status put_moved(Rewrite *r, size_t first, size_t *end) {
  for (*end = first; *end < r->statements.count && !(r->notes[*end].traits & ENDS_RUN);) ++*end;
  TRY(choose_moves(r, first, *end));
  for (size_t i = first; i < *end; i++) {
    if (!r->notes[i].moves) continue;
    put_statement(r, i);
    text_put(&r->text, "\n\t");
  }
  return OK;
}

static Status rewrite(Rewrite *r, const PtxFunction *function) {
  TRY(ptx_read_statements(function, &r->statements));
  TRY(tables_find(&r->statements, &r->pointers));
  if (!(r->notes = mem_array(r->statements.count + 1, sizeof(Note)))) return FAILED;
  TRY(take_notes(r));
  find_blocked_loads(r);
  for (size_t i = 0, run_end = 0; !r->costs && i < r->statements.count; i++) {
    copy_up_to(r, r->statements.at[i].text.at);
    if (i >= run_end && r->notes[i].traits & STORES) TRY(put_moved(r, i, &run_end));
    if (!r->notes[i].moves) put_statement(r, i);
    r->given = r->statements.at[i].text.end;
  }
  copy_up_to(r, function->body.end);
  return text_status(&r->text);
}

Status coherent_rewrite(const PtxFunction *function, Text *out) {
  Rewrite r = {.given = function->body.at};
  PtxText body = function->body;
  Status status = OK;
  if (ptx_find(body, ".nc")) {
    status = rewrite(&r, function);
    if (status == OK && !r.costs) body = (PtxText){r.text.data, r.text.data + r.text.size};
  }
  text_add(out, body.at, (size_t)(body.end - body.at));
  text_free(&r.text);
  map_free(&r.set);
  map_free(&r.named);
  map_free(&r.labels);
  map_free(&r.pointers);
  mem_free(r.notes);
  mem_free(r.statements.at);
  return status;
}
