#include "compile/source/pieces.h"

#include <ctype.h>

Name *name_find(const Pruner *p, Token word) {
  return word.kind == TOKEN_WORD ? map_get(&p->names, token_key(word)) : NULL;
}

Status name_intern(Pruner *p, Token word, Name **name) {
  if ((*name = map_get(&p->names, token_key(word)))) return OK;
  if ((*name = mem_alloc(sizeof **name)) && map_set(&p->names, token_key(word), *name) == OK)
    return OK;
  mem_free(*name);
  return FAILED;
}

static bool has_prefix(Token word, const char *prefix) {
  size_t size = strlen(prefix);
  return word.size > size && !memcmp(word.at, prefix, size) &&
         isupper((unsigned char)word.at[size]);
}

static bool calls_host(Token word) {
  static const char *const libraries[] = {"cuda",     "cublas",   "cudnn", "cufft", "curand",
                                          "cusolver", "cusparse", "nccl",  "nvtx",  "checkCuda"};
  for (size_t i = 0; *word.at != '_' && i < COUNT_OF(libraries); i++)
    if (has_prefix(word, libraries[i])) return true;
  return token_among(word, "fprintf fopen fread fwrite sprintf snprintf puts perror exit rand "
                           "srand calloc realloc gettimeofday clock_gettime");
}

unsigned token_flags(const Pruner *p, Token before, Token t, Token after) {
  if (t.kind == TOKEN_LAUNCH) return token_is(before, "operator") ? 0 : HOST;
  if (t.kind != TOKEN_WORD) return t.kind == TOKEN_PASTE ? PASTES : 0;
  if (token_is(t, "__global__")) return DEVICE | KERNEL;
  if (token_among(t, "__device__ __constant__ __managed__ __shared__ threadIdx blockIdx"))
    return DEVICE;
  if (token_is(t, "constexpr")) return CONSTEXPR;
  if (before.kind == '.' || before.kind == TOKEN_ARROW) return 0;
  if (token_among(t, "__host__ throw try cout cerr endl ostream istream ifstream ofstream "
                     "stringstream ostringstream chrono mt19937 unique_ptr shared_ptr "
                     "device_vector host_vector") ||
      (token_among(t, "vector string map") && (before.kind == TOKEN_SCOPE || after.kind == '<')) ||
      (after.kind == '(' && calls_host(t)))
    return HOST;
  const Name *name = name_find(p, t);
  return name ? name->flags & (DEVICE | KERNEL | HOST | CONSTEXPR) : 0;
}

bool declares_local(const Tokens *tokens, size_t i) {
  Token before = token_at(tokens, i - 1);
  int after = token_at(tokens, i + 1).kind;
  return (before.kind == '*' || (before.kind == TOKEN_WORD && !token_is(before, "return"))) &&
         (after == ',' || after == ')' || after == '=' || after == ';' || after == '[');
}

Token function_qualifier(const Piece *function) {
  const Tokens *tokens = function->tokens;
  size_t i = function->d.name - 1 - (token_at(tokens, function->d.name - 1).kind == '~');
  if (token_at(tokens, i).kind != TOKEN_SCOPE) return (Token){""};
  for (long depth = 0; --i > function->d.start;) {
    depth += (token_at(tokens, i).kind == '>') - (token_at(tokens, i).kind == '<');
    if (!depth && token_at(tokens, i).kind != '<') break;
  }
  return token_at(tokens, i);
}

size_t function_body(const Piece *function) {
  size_t i = function->d.name;
  for (Token t; i < function->d.end && (t = token_at(function->tokens, i)).kind != '{';
       i = t.last + 1)
    if (t.kind == ':') break;
  return i;
}

size_t function_next_type(const Piece *function, size_t i) {
  const Tokens *tokens = function->tokens;
  size_t open = function->d.name + 1;
  while (open < function->d.end && token_at(tokens, open).kind != '(') open++;
  enum { LONGEST = 512 }; /* since the search is quadratic */
  if (token_at(tokens, open).last > function->d.name + LONGEST) return 0;
  for (i = (i > open ? i : open) + 1; i < token_at(tokens, open).last; i++) {
    Token t = token_at(tokens, i);
    size_t last = token_at(tokens, i + 1).kind == '<' ? tokens_close_angle(tokens, i + 1) : i;
    size_t end = last; /* of this parameter, or where its default starts */
    while (end < token_at(tokens, open).last && !strchr(",=", *token_at(tokens, end).at))
      end = token_at(tokens, end).last + 1;
    if (token_at(tokens, end).kind == '=') return 0;
    if (t.kind == TOKEN_WORD && token_at(tokens, last + 1).kind != TOKEN_SCOPE &&
        !declares_local(tokens, i))
      return i;
    i = t.kind == '<' ? tokens_close_angle(tokens, i) : t.last;
  }
  return 0;
}

Status piece_await(Pruner *p, size_t index, Name *name, unsigned reason) {
  p->pieces.at[index].unmet |= reason;
  return VECTOR_PUSH(name->dependents, (Dependent){index, reason});
}

bool is_plain_function(const Piece *piece) {
  return piece->d.kind == DECLARES_FUNCTION && !(piece->flags & DEVICE);
}

bool piece_is_instance(const Piece *piece) {
  size_t i = piece->d.start + token_is(token_at(piece->tokens, piece->d.start), "extern");
  return token_is(token_at(piece->tokens, i), "template") &&
         token_at(piece->tokens, i + 1).kind != '<';
}

char *piece_blank(const Pruner *p, const Piece *piece, size_t first) {
  char *text = p->unit->files.at[piece->file].text.data;
  for (size_t i = first; i < piece->d.end; i++) {
    Token t = token_at(piece->tokens, i);
    for (char *c = text + (t.at - text); c < t.at + t.size; c++)
      if (*c != '\n' && (*c != '\\' || c[1] != '\n')) *c = ' '; /* a macro's lines stay joined */
  }
  return text + (token_at(piece->tokens, first).at - text);
}
