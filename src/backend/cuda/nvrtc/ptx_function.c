#include "backend/cuda/nvrtc/ptx_function.h"

#include "base/map.h"

const char *ptx_find(PtxText text, const char *wanted) {
  return memmem(text.at, (size_t)(text.end - text.at), wanted, strlen(wanted));
}

static const char *next_header(const char *line) {
  for (const char *end; *line; line = end + (*end == '\n')) {
    end = line + strcspn(line, "\n");
    PtxText text = {line, end};
    if (*line == '.' && (ptx_find(text, ".entry ") || ptx_find(text, ".func "))) break;
  }
  return line;
}

bool ptx_next_function(PtxFunction *function) {
  const char *header = next_header(function->body.end), *line_end = header + strcspn(header, "\n");
  if (!*header) return false;
  const char *entry = ptx_find((PtxText){header, line_end}, ".entry ");
  const char *opening = header + strcspn(header, "{;"), *end = next_header(line_end);
  function->symbol = entry ? entry + strlen(".entry ") : NULL;
  function->body = (PtxText){*opening == '{' && opening < end ? opening + 1 : end, end};
  return true;
}

/* Takes the next word off the front of `rest`. */
static bool take_word(PtxText *rest, Word *word) {
  Word next = word_after((Word){rest->at, 0});
  bool inside = next.size > 0 && next.at + next.size <= rest->end;
  rest->at = inside ? next.at + next.size : rest->end;
  if (inside) *word = next;
  return inside;
}

bool ptx_take_name(PtxText *rest, Word *name) {
  for (Word word; take_word(rest, &word);) {
    if (!word_is_name(word)) continue;
    *name = word;
    return true;
  }
  return false;
}

/* The first `stop` that leaves no brace open, or else the end. */
static const char *find_outermost(PtxText rest, char stop) {
  int depth = 0;
  for (Word word; take_word(&rest, &word);) {
    depth += (*word.at == '{') - (*word.at == '}');
    if (depth <= 0 && *word.at == stop) return word.at;
  }
  return rest.end;
}

static Statement read_statement(Word first, const char *end) {
  const char *at = first.at, *last = word_after(first).at;
  bool is_label = last < end && *last == ':' && word_is_name(first);
  if (!is_label) last = find_outermost((PtxText){at, end}, *at == '{' ? '}' : ';');
  PtxText text = {at, last + (last < end)}, rest = text;
  Word opcode = {at, 0}, operand;
  if (is_label || *at == '{' || *at == '.') return (Statement){text, opcode, text};
  if (*at == '@') ptx_take_name(&rest, &opcode);
  ptx_take_name(&rest, &opcode);
  if (take_word(&rest, &operand)) {
    rest.at = operand.at;
    rest.end = *rest.at == '[' ? rest.at : find_outermost(rest, ',');
  }
  return (Statement){text, opcode, rest};
}

Status ptx_read_statements(const PtxFunction *function, Statements *statements) {
  PtxText rest = function->body;
  for (Word first; take_word(&rest, &first) && *first.at != '}';) {
    Statement statement = read_statement(first, rest.end);
    TRY(VECTOR_PUSH(*statements, statement));
    rest.at = statement.text.end;
  }
  return OK;
}

bool word_contains(Word word, const char *part) {
  return ptx_find((PtxText){word.at, word.at + word.size}, part) != NULL;
}

uint64_t word_key(Word word) {
  uint64_t key = 1;
  for (size_t i = 0; i < word.size && word.at[i] != '.'; i++)
    key = key_mix(key, (unsigned char)word.at[i]);
  return key;
}

bool ptx_is_entry(const PtxFunction *function, const char *symbol) {
  if (!function->symbol) return false;
  size_t size = strcspn(function->symbol, "( \n");
  return strncmp(symbol, function->symbol, size) == 0 && !symbol[size];
}
