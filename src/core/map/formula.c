#include "core/map/formula.h"

#include <string.h>

#include "compile/source/token.h"

const char *const reduction_names[NO_REDUCTION] = {"sum", "prod", "min", "max", "argmin", "argmax"};

enum { PARENTHESES_LIMIT = 32 };

typedef struct Parser {
  Formula *formula;
  Tokens tokens;
  size_t next;
  int depth;
} Parser;

static int kind_at(const Parser *p, size_t i) { return token_at(&p->tokens, i).kind; }

/* The lexer gives an operator's characters one by one. */
static bool spells(const Parser *p, size_t i, const char *symbol) {
  Token token = token_at(&p->tokens, i);
  return token.kind == symbol[0] && strncmp(token.at, symbol, strlen(symbol)) == 0;
}

/* How many characters the first of `symbols` that stands at `i` has, or 0. */
static size_t spells_any(const Parser *p, size_t i, const char *const *symbols) {
  for (; *symbols; symbols++)
    if (spells(p, i, *symbols)) return strlen(*symbols);
  return 0;
}

static const char *const steps[] = {"++", "--", NULL};

static bool is_assigned(const Parser *p, size_t i) {
  static const char *const assignments[] = {
      "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--", NULL};
  if (spells_any(p, i + 1, assignments) && !spells(p, i + 1, "==")) return true;
  bool argument = kind_at(p, i - 2) == '(' || kind_at(p, i - 2) == ',';
  return spells_any(p, i - 2, steps) || (kind_at(p, i - 1) == '&' && argument);
}

static size_t operand_at(const Parser *p, size_t i) {
  size_t found = 0;
  while (found < p->formula->count && !token_is(token_at(&p->tokens, i), p->formula->names[found]))
    found++;
  return found;
}

static bool is_operand(const Parser *p, size_t i) {
  return kind_at(p, i) == TOKEN_WORD && operand_at(p, i) < p->formula->count;
}

static Status add_operand(Formula *formula, Token word, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!token_is(word, names[i])) continue;
    if (formula->count == OPERAND_LIMIT) return fail("it has more than %d operands", OPERAND_LIMIT);
    if (!(formula->names[formula->count] = mem_string(names[i]))) return FAILED;
    formula->count++;
    break;
  }
  return OK;
}

/* Otherwise the compiler would report on the generated source around the formula. */
static Status check_brackets(const Parser *p) {
  for (const char *pair = "()[]{}"; *pair; pair += 2) {
    int open = 0;
    for (size_t i = 0; i < p->tokens.code.count && open >= 0; i++)
      open += (kind_at(p, i) == pair[0]) - (kind_at(p, i) == pair[1]);
    if (open) return fail("a '%c' has no partner", pair[open < 0]);
  }
  return OK;
}

static Status find_operands(Parser *p, const char *const *names, size_t count) {
  Formula *formula = p->formula;
  bool assigns = formula->reduction != NO_REDUCTION;
  Token stranger = {0};
  for (size_t i = 0; i < p->tokens.code.count; i++) {
    Token token = p->tokens.code.at[i];
    int before = kind_at(p, i - 1);
    if (token.kind != TOKEN_WORD || before == '.' || before == TOKEN_ARROW || before == TOKEN_SCOPE)
      continue;
    if (!is_operand(p, i)) TRY(add_operand(formula, token, names, count));
    if (formula->reduction != NO_REDUCTION || !is_assigned(p, i)) continue;
    if (is_operand(p, i)) assigns = formula->assigned[operand_at(p, i)] = true;
    else if (before != TOKEN_WORD) stranger = token;
  }
  if (assigns) return OK;
  if (!stranger.at) return fail("it assigns none of its operands, and so has no output");
  return fail("it has no output: '%.*s' is assigned, but is not an operand", (int)stranger.size,
              stranger.at);
}

/* What follows recognises everyday formulas. A graph need not compile those one by one to find
   mistakes as they are recorded, and so compiles only what it fuses them into. */

static bool take(Parser *p, int kind) {
  if (kind_at(p, p->next) != kind) return false;
  p->next++;
  return true;
}

static bool is_plain_literal(Token token, bool *whole) {
  static const char digits[] = "0123456789";
  const char *at = token.at + strspn(token.at, digits), *end = token.at + token.size;
  if ((*whole = at == end)) return token.size < 10 && (token.size == 1 || token.at[0] != '0');
  if (*at != '.' && *at != 'e') return false;
  if (*at == '.') at += 1 + strspn(at + 1, digits);
  if (*at == 'e') {
    at += 1 + (at[1] == '-' || at[1] == '+');
    size_t exponent = strspn(at, digits);
    if (exponent == 0 || exponent > 2) return false;
    at += exponent;
  }
  return at + (*at == 'f') == end;
}

static bool expression(Parser *p);

static bool term(Parser *p) {
  while (!spells_any(p, p->next, steps) && (take(p, '-') || take(p, '+'))) continue;
  if (take(p, '(')) return expression(p) && take(p, ')');
  size_t i = p->next++;
  Token token = token_at(&p->tokens, i);
  bool whole = false;
  if (is_operand(p, i)) return true;
  bool known = token.kind == TOKEN_LITERAL ? is_plain_literal(token, &whole) : token_is(token, "i");
  p->formula->arithmetic &= whole;
  if (known || token.kind != TOKEN_WORD) return known;
  if (token_among(token, "fminf fmaxf powf"))
    return take(p, '(') && expression(p) && take(p, ',') && expression(p) && take(p, ')');
  return token_among(token, "sqrtf rsqrtf fabsf expf logf sinf cosf tanhf floorf") &&
         take(p, '(') && expression(p) && take(p, ')');
}

static bool expression(Parser *p) {
  static const char *const arithmetic[] = {"+", "-", "*", "/", NULL};
  static const char *const logic[] = {"<=", ">=", "==", "!=", "&&", "||", "<", ">", NULL};
  if (++p->depth > PARENTHESES_LIMIT) return false;
  for (size_t size = 1; size; p->next += size) {
    if (!term(p) || spells_any(p, p->next, steps)) return false;
    if ((size = spells_any(p, p->next, logic))) p->formula->arithmetic = false;
    else size = spells_any(p, p->next, arithmetic);
  }
  p->depth--;
  return true;
}

static bool statement(Parser *p) {
  static const char *const assignments[] = {"=", "+=", "-=", "*=", "/=", NULL};
  size_t size = spells_any(p, p->next + 1, assignments);
  if (!is_operand(p, p->next) || !size) return false;
  p->next += 1 + size;
  return expression(p) && (take(p, ';') || kind_at(p, p->next) == TOKEN_END);
}

static Status parse(Parser *p, const char *const *names, size_t count) {
  Formula *formula = p->formula;
  for (size_t i = 0; i < count; i++)
    if (strcmp(names[i], "i") == 0)
      return fail("'i' is the flat index, and cannot name an operand");
  TRY(tokens_read((Lexer){formula->text, strchr(formula->text, '\0'), true}, &p->tokens));
  if (p->tokens.directives.count) return fail("it cannot have preprocessor lines");
  TRY(check_brackets(p));
  TRY(find_operands(p, names, count));
  formula->arithmetic = true;
  if (formula->reduction != NO_REDUCTION) formula->simple = expression(p);
  else
    while ((formula->simple = statement(p)) && p->next < p->tokens.code.count) continue;
  formula->simple &= p->next == p->tokens.code.count;
  formula->arithmetic &= formula->simple;
  formula->bare = p->tokens.code.count == 1 && formula->count == 1;
  return OK;
}

static void formula_free(Formula *formula) {
  for (size_t i = 0; formula && i < formula->count; i++) mem_free(formula->names[i]);
  mem_free(formula);
}

Status formula_error(Status status, const Formula *formula) {
  if (status == OK) return OK;
  const char *kind = formula->reduction == NO_REDUCTION ? "map" : "reduce";
  return error_within(status, "%s \"%.200s\"", kind, formula->text);
}

Status formula_find(Context *context, const char *text, Reduction reduction,
                    const char *const *names, size_t count, const Formula **out) {
  uint64_t offered = 0;
  for (size_t i = 0; i < count; i++) offered += key_of_string(names[i]);
  uint64_t key = key_mix(key_mix(key_of_string(text), reduction), offered);
  if ((*out = map_get(&context->formulas, key))) return OK;
  size_t size = strlen(text);
  if (size > FORMULA_LIMIT) return fail("a formula has at most %d bytes", FORMULA_LIMIT);
  Parser parser = {mem_alloc(sizeof(Formula) + size + 1)};
  Formula *formula = parser.formula;
  if (!formula) return FAILED;
  formula->key = key;
  formula->reduction = reduction;
  memcpy(formula->text, text, size + 1);
  Status status = formula_error(parse(&parser, names, count), formula);
  tokens_free(&parser.tokens);
  if (status == OK) status = map_set(&context->formulas, key, formula);
  if (status == OK) *out = formula;
  else formula_free(formula);
  return status;
}

void formulas_release(Context *context) {
  for (size_t i = 0; i < context->formulas.capacity; i++)
    formula_free(context->formulas.slots[i].value);
  map_free(&context->formulas);
}
