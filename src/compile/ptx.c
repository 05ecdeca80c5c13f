/* PTX has no `const`, so a table is told from state by what becomes of its address.

   A name, of a register or a variable, is exposed if it is an operand of anything but a load, a
   comparison or plain arithmetic: of a store, an atomic or a call, say, or of an initializer.
   Arithmetic passes exposure from its result back to its operands. A variable that ends up exposed
   counts as written. The order of instructions is ignored, and what is not understood exposes its
   names, so a mistake can only add edges. */
#include "compile/ptx.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "compile/ptx_words.h"
#include "compile/serialize.h"

typedef struct Flow {
  uint64_t result, operand;
} Flow;

typedef struct Reader {
  Word word;
  uint64_t routine; /* counts them, since each has registers of its own */
  Map exposed;
  VECTOR(Flow) flows;
  PtxGlobals *globals;
} Reader;

static void advance(Reader *r) { r->word = word_after(r->word); }

static bool in_statement(const Reader *r) { return *r->word.at && *r->word.at != ';'; }

static uint64_t key_of(Word name, uint64_t routine) {
  const char *lane = memchr(name.at, '.', name.size);
  size_t size = lane ? (size_t)(lane - name.at) : name.size;
  return (digest_of(name.at, size).low + 2 * routine) | 1;
}

static uint64_t current_key(const Reader *r) {
  return key_of(r->word, starts_with(r->word.at, "%r") ? r->routine : 0);
}

static Status expose(Reader *r, uint64_t key) { return map_set(&r->exposed, key, r); }

static Status read_instruction(Reader *r) {
  bool harmless = word_has_stem(r->word, "ld ldu prefetch prefetchu setp isspacep ");
  bool computes = word_has_stem(r->word, "mov cvta cvt add sub mad selp and or ");
  advance(r);
  uint64_t result = computes && word_is_name(r->word) ? current_key(r) : 0;
  for (; in_statement(r); advance(r)) {
    if (harmless || !word_is_name(r->word)) continue;
    TRY(result ? VECTOR_PUSH(r->flows, (Flow){result, current_key(r)}) : expose(r, current_key(r)));
  }
  return OK;
}

/* Takes `.u32` or `.v4` into the size of an element. */
static size_t element_size(Word directive, size_t size) {
  if (directive.size < 3 || !isdigit((unsigned char)directive.at[2])) return size;
  size_t number = strtoul(directive.at + 2, NULL, 10);
  return size * (directive.at[1] == 'v' ? number : number / 8);
}

static Status declare(Reader *r, size_t size) {
  TRY(VECTOR_PUSH(*r->globals, (PtxGlobal){.size = size}));
  PtxGlobal *global = &r->globals->at[r->globals->count - 1];
  if (!(global->symbol = mem_copy(r->word.at, r->word.size))) return FAILED;
  for (const char *at = r->word.at + r->word.size; *(at = ptx_skip_blanks(at)) == '[';) {
    char *end;
    global->size *= strtoul(at + 1, &end, 0);
    at = end + (*end == ']');
  }
  return OK;
}

/* What follows `.global` or `.const`. Only the first kind is listed. */
static Status read_declaration(Reader *r) {
  bool listed = word_is(r->word, ".global"), in_value = false;
  size_t size = 1;
  for (ptrdiff_t depth = 0; advance(r), in_statement(r);) {
    char c = *r->word.at;
    depth += (c == '{') - (c == '}');
    if (c == '=' || (c == ',' && !depth)) in_value = c == '=';
    else if (c == '.') size = element_size(r->word, size);
    else if (word_is_name(r->word) && in_value) TRY(expose(r, current_key(r)));
    else if (word_is_name(r->word) && listed) TRY(declare(r, size));
  }
  return OK;
}

static void skip_to(Reader *r, const char *stops) {
  while (!strchr(stops, *r->word.at)) advance(r);
}

/* Reads from the current word to the last that belongs with it. */
static Status read_part(Reader *r) {
  if (word_is(r->word, ".global") || word_is(r->word, ".const")) return read_declaration(r);
  if (word_is(r->word, ".entry") || word_is(r->word, ".func")) {
    r->routine++;
    skip_to(r, "{;");
  } else if (word_is(r->word, ".target")) {
    r->word.size = strcspn(r->word.at, "\n");
  } else if (word_is(r->word, ".section")) { /* for debuggers */
    skip_to(r, "}");
  } else if (word_is(r->word, "@")) { /* a predicate */
    do advance(r);
    while (word_is(r->word, "!"));
  } else if (word_is_name(r->word) && *ptx_skip_blanks(r->word.at + r->word.size) != ':') {
    return read_instruction(r);
  }
  return OK;
}

/* Most results are used further down, so going backwards takes few rounds. */
static Status spread_exposure(Reader *r) {
  for (bool spread = true; spread;) {
    spread = false;
    for (size_t i = r->flows.count; i--;) {
      Flow flow = r->flows.at[i];
      if (!map_get(&r->exposed, flow.result) || map_get(&r->exposed, flow.operand)) continue;
      TRY(expose(r, flow.operand));
      spread = true;
    }
  }
  return OK;
}

static Status read_all(Reader *r) {
  for (advance(r); *r->word.at; advance(r)) TRY(read_part(r));
  TRY(spread_exposure(r));
  for (size_t i = 0; i < r->globals->count; i++) {
    PtxGlobal *global = &r->globals->at[i];
    Word name = {global->symbol, strlen(global->symbol)};
    global->written = map_get(&r->exposed, key_of(name, 0)) != NULL;
  }
  return OK;
}

Status ptx_globals(const char *ptx, PtxGlobals *globals) {
  Reader r = {{ptx, 0}, .globals = globals};
  Status status = read_all(&r);
  map_free(&r.exposed);
  mem_free(r.flows.at);
  return status;
}

void ptx_globals_free(PtxGlobals *globals) {
  for (size_t i = 0; i < globals->count; i++) mem_free(globals->at[i].symbol);
  mem_free(globals->at);
  *globals = (PtxGlobals){0};
}
