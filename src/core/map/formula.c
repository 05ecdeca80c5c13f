#include "core/map/formula.h"

#include <ctype.h>
#include <string.h>

#include "core/map/truth.h"
#include "core/map/wrapping.h"

const char *const reduction_names[NO_REDUCTION] = {"sum", "prod", "min", "max", "argmin", "argmax"};

enum { PARENTHESES_LIMIT = 32 };

typedef struct Parser {
  Formula *formula;
  Syntax syntax;
  size_t next;
  int depth;
} Parser;

static Token token_of(const Parser *p, size_t i) { return token_at(&p->syntax.tokens, i); }
static int kind_at(const Parser *p, size_t i) { return token_of(p, i).kind; }
static size_t token_count(const Parser *p) { return p->syntax.tokens.code.count; }

/* How many characters the first of `symbols` that stands at `i` has, or 0. */
static size_t spells_any(const Parser *p, size_t i, const char *const *symbols) {
  for (; *symbols; symbols++)
    if (syntax_spells(&p->syntax, i, *symbols)) return strlen(*symbols);
  return 0;
}

static const char *const steps[] = {"++", "--", NULL};

static bool is_assigned(const Parser *p, size_t i) {
  static const char *const assignments[] = {
      "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--", NULL};
  if (spells_any(p, i + 1, assignments) && !syntax_spells(&p->syntax, i + 1, "==")) return true;
  bool argument = kind_at(p, i - 2) == '(' || kind_at(p, i - 2) == ',';
  return spells_any(p, i - 2, steps) || (kind_at(p, i - 1) == '&' && argument);
}

static size_t operand_at(const Parser *p, size_t i) {
  size_t found = 0;
  while (found < p->formula->count && !token_is(token_of(p, i), p->formula->names[found])) found++;
  return found;
}

static bool is_operand(const Parser *p, size_t i) {
  return kind_at(p, i) == TOKEN_WORD && operand_at(p, i) < p->formula->count;
}

static Status add_operand(Formula *formula, Token word, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!token_is(word, names[i])) continue;
    if (is_reserved_word(word))
      return fail("'%s' is a reserved word in CUDA C, and cannot name an operand", names[i]);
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
    for (size_t i = 0; i < token_count(p) && open >= 0; i++)
      open += (kind_at(p, i) == pair[0]) - (kind_at(p, i) == pair[1]);
    if (open) return fail("a '%c' has no partner", pair[open < 0]);
  }
  return OK;
}

static bool is_offered(Token word, const char *const *names, size_t count) {
  while (count > 0 && !token_is(word, names[count - 1])) count--;
  return count > 0;
}

static bool is_mentioned(const Parser *p, Token word) {
  uint64_t key = token_key(word);
  for (size_t i = 0; i < token_count(p); i++)
    if (token_of(p, i).size == word.size && token_key(token_of(p, i)) == key) return true;
  return false;
}

/* Such as "halve" or "Scaled", and unlike "N", "BLOCK" or "tile_size". */
static bool is_english(Token word) {
  return token_among(word, "TODO FIXME NOTE") ||
         (word.size > 1 && strspn(word.at + 1, "abcdefghijklmnopqrstuvwxyz") == word.size - 1);
}

/* Whether the word is called, is part of a.b, or follows an operator that is no hyphen. */
static bool is_used_as_name(Token before, Token word, Token next) {
  if (next.kind == '(' || (next.kind == '.' && isalpha((unsigned char)next.at[1]))) return true;
  bool attached = before.at + before.size == word.at;
  if (before.kind == '.') return attached;
  if (before.kind == '-') return !attached;
  if (before.kind == '(') return isalnum((unsigned char)before.at[-1]);
  return before.kind != TOKEN_END && before.kind < TOKEN_WORD && strchr("+*/%^", before.kind);
}

/* Whether a comment could be the rest of an expression, up to a comment of Lua's: values and
   operators take turns in it, and its words could be names. Prose fails on one or the other. */
static bool reads_as_code(const Parser *p, Lexer comment, const char *const *names, size_t count) {
  bool after_value = false;
  Token before = {""}, token = lexer_next(&comment), next;
  for (; token.kind != TOKEN_END && token.kind != ';' && !starts_with(token.at, "--");
       token = next) {
    next = lexer_next(&comment);
    bool value = token.kind == TOKEN_WORD || token.kind == TOKEN_LITERAL;
    if (value && after_value) return false;
    if (token.kind == TOKEN_WORD && is_english(token) && !is_used_as_name(before, token, next) &&
        !is_offered(token, names, count) && !is_mentioned(p, token))
      return false;
    after_value = value || token.kind == ')' || token.kind == ']';
    if (value || before.kind != TOKEN_END) before = token; /* a bullet is no operator */
  }
  return after_value;
}

/* Lua's x // 2 would silently be x. */
static Status check_comments(const Parser *p, const char *const *names, size_t count) {
  for (size_t i = 0; i < token_count(p); i++) {
    const char *after = token_of(p, i).at + token_of(p, i).size;
    after += strspn(after, " \t");
    if (!syntax_ends_value(&p->syntax, i) || strncmp(after, "//", 2) != 0) continue;
    if (reads_as_code(p, (Lexer){after + 2, after + strcspn(after, "\n"), true}, names, count))
      return fail("'//' starts a comment in CUDA C: divide with '/' or floor(a / b), or write this "
                  "comment as /* ... */");
  }
  return OK;
}

static Status check_expression(const Parser *p) {
  for (size_t i = 0; i < token_count(p); i = token_of(p, i).last + 1)
    if (kind_at(p, i) == ';' || token_among(token_of(p, i), "if for while do switch return"))
      return fail("a reduce takes one expression, and no statements or ';'");
  return OK;
}

/* Whether the pointer from token `first` to `last` is moved, or has a subscript other than 0. */
static bool is_offset(const Parser *p, size_t first, size_t last) {
  while (kind_at(p, first - 1) == '(' && kind_at(p, last + 1) == ')' &&
         !syntax_ends_value(&p->syntax, first - 2))
    first--, last++;
  int before = kind_at(p, first - 1), after = kind_at(p, last + 1);
  if (after == '[') return !syntax_spells(&p->syntax, last + 1, "[0]");
  if (before == '*' || before == ')') return false; /* its element, or a cast to smaller parts */
  return before == '+' || after == '+' || after == '-';
}

/* An operand is a copy of one element, so it has no neighbours. */
static Status check_addresses(const Parser *p) {
  for (size_t i = 1; i < token_count(p); i++) {
    if (kind_at(p, i - 1) != '&' || kind_at(p, i - 2) == '&' || !is_operand(p, i) ||
        syntax_ends_value(&p->syntax, i - 2) || kind_at(p, i + 1) == '[')
      continue;
    bool offset = is_offset(p, i - 1, i);
    Token pointer = token_of(p, i - 3);
    if (kind_at(p, i - 2) == '=' && pointer.kind == TOKEN_WORD)
      for (size_t j = i; j < token_count(p) && !offset; j++)
        offset = token_of(p, j).size == pointer.size &&
                 memcmp(token_of(p, j).at, pointer.at, pointer.size) == 0 && is_offset(p, j, j);
    if (offset)
      return fail("'%s' is one element, and its address leads to no others: pass a slice of the "
                  "buffer as another operand",
                  p->formula->names[operand_at(p, i)]);
  }
  return OK;
}

/* The token by which the change to the operand at `i` has happened. */
static size_t change_end(const Parser *p, size_t i) {
  if (spells_any(p, i + 1, steps) || spells_any(p, i - 2, steps) || kind_at(p, i - 1) == '&')
    return i;
  while (i < token_count(p) && (kind_at(p, i) >= TOKEN_WORD || !strchr(";,)]}", kind_at(p, i))))
    i = token_of(p, i).last + 1;
  return i;
}

/* In a loop or a lambda, what is written first may run last. */
static void find_order(const Parser *p) {
  Formula *formula = p->formula;
  bool in_order = true;
  for (size_t i = 0; i < formula->count; i++) formula->first_change[i] = SIZE_MAX;
  for (size_t i = 0; i < token_count(p); i++) {
    in_order &=
        !token_among(token_of(p, i), "for while goto") && !syntax_spells(&p->syntax, i, "[&");
    if (!is_operand(p, i) || syntax_is_member(&p->syntax, i)) continue;
    size_t operand = operand_at(p, i), *first = &formula->first_change[operand];
    formula->last_use[operand] = i;
    if (*first == SIZE_MAX && is_assigned(p, i)) *first = change_end(p, i);
  }
  for (size_t i = 0; !in_order && i < formula->count; i++) formula->last_use[i] = SIZE_MAX;
}

/* Whether the operand's first mention, at `i`, starts a plain assignment that does not read it. */
static bool is_overwritten(const Parser *p, size_t i) {
  if ((i > 0 && kind_at(p, i - 1) != ';') || kind_at(p, i + 1) != '=' ||
      syntax_spells(&p->syntax, i + 1, "=="))
    return false;
  for (size_t j = i + 1; j < token_count(p) && kind_at(p, j) != ';'; j++)
    if (kind_at(p, j) == '{' || operand_at(p, j) == operand_at(p, i)) return false;
  return true;
}

static void find_kinds_of_use(const Parser *p) {
  Formula *formula = p->formula;
  bool certain = true, seen[OPERAND_LIMIT] = {0}; /* nothing so far can skip what follows */
  for (size_t i = 0; i < token_count(p); i++) {
    certain &=
        kind_at(p, i) != '{' && !token_among(token_of(p, i), "for if return goto while switch");
    if (!is_operand(p, i) || syntax_is_member(&p->syntax, i)) continue;
    size_t operand = operand_at(p, i);
    formula->subscripted[operand] |= kind_at(p, i + 1) == '[';
    if (!seen[operand]) formula->overwritten[operand] = certain && is_overwritten(p, i);
    seen[operand] = true;
  }
}

static Status find_operands(Parser *p, const char *const *names, size_t count) {
  Formula *formula = p->formula;
  bool assigns = formula->reduction != NO_REDUCTION;
  Token stranger = {0};
  for (size_t i = 0; i < token_count(p); i++) {
    Token token = token_of(p, i);
    int before = kind_at(p, i - 1);
    if (token.kind != TOKEN_WORD || syntax_is_member(&p->syntax, i)) continue;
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
  if ((*at != '.' && *at != 'e') || at - token.at > 8) return false;
  if (*at == '.') at += 1 + strspn(at + 1, digits);
  if (*at == 'e') {
    at += 1 + (at[1] == '-' || at[1] == '+');
    size_t exponent = strspn(at, digits);
    if (exponent == 0 || exponent > 2 || (exponent == 2 && *at > '2')) return false;
    at += exponent;
  }
  return at + (*at == 'f') == end;
}

static bool expression(Parser *p);

static bool term(Parser *p) {
  while (!spells_any(p, p->next, steps) && (take(p, '-') || take(p, '+'))) continue;
  if (take(p, '(')) return expression(p) && take(p, ')');
  size_t i = p->next++;
  Token token = token_of(p, i);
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
    size = spells_any(p, p->next, logic);
    p->formula->arithmetic &= !size;
    if (!size) size = spells_any(p, p->next, arithmetic);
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
  TRY(syntax_read(formula->text, &p->syntax));
  if (p->syntax.tokens.directives.count) return fail("it cannot have preprocessor lines");
  TRY(check_comments(p, names, count));
  TRY(check_brackets(p));
  if (formula->reduction != NO_REDUCTION) TRY(check_expression(p));
  TRY(find_operands(p, names, count));
  TRY(check_addresses(p));
  find_order(p);
  find_kinds_of_use(p);
  formula->arithmetic = true;
  if (formula->reduction != NO_REDUCTION) formula->simple = expression(p);
  else
    while ((formula->simple = statement(p)) && p->next < token_count(p)) continue;
  formula->simple &= p->next == token_count(p);
  formula->arithmetic &= formula->simple;
  formula->truth = formula->reduction != NO_REDUCTION && syntax_is_truth(&p->syntax);
  formula->bare = token_count(p) == 1 && formula->count == 1;
  return write_wrapping(&p->syntax, formula);
}

static void formula_free(Formula *formula) {
  if (!formula) return;
  for (size_t i = 0; i < formula->count; i++) mem_free(formula->names[i]);
  text_free(&formula->wrapping);
  mem_free(formula);
}

Status formula_error(Status status, const Formula *formula) {
  if (status == OK) return OK;
  const char *kind = formula->reduction == NO_REDUCTION ? "map" : "reduce";
  if (formula->name) return error_within(status, "%s", formula->name);
  return error_within(status, "%s \"%.200s\"", kind, formula->text);
}

static Status formula_new(Context *context, uint64_t key, const char *text, Reduction reduction,
                          const char *const *names, size_t count, Formula **out) {
  size_t size = strlen(text);
  if (size > FORMULA_LIMIT) return fail("a formula has at most %d bytes", FORMULA_LIMIT);
  Parser parser = {mem_alloc(sizeof(Formula) + size + 1)};
  Formula *formula = parser.formula;
  if (!formula) return FAILED;
  formula->key = key;
  formula->number_dtype = DT_NONE;
  formula->reduction = reduction;
  memcpy(formula->text, text, size + 1);
  Status status = formula_error(parse(&parser, names, count), formula);
  syntax_free(&parser.syntax);
  if (status == OK) status = map_set(&context->formulas, key, formula);
  if (status == OK) *out = formula;
  else formula_free(formula);
  return status;
}

Status formula_find(Context *context, const char *text, Reduction reduction,
                    const char *const *names, size_t count, const Formula **out) {
  uint64_t offered = 0;
  for (size_t i = 0; i < count; i++) offered += key_of_string(names[i]);
  uint64_t key = key_mix(key_mix(key_of_string(text), reduction), offered);
  Formula *formula = map_get(&context->formulas, key);
  if (!formula) TRY(formula_new(context, key, text, reduction, names, count, &formula));
  *out = formula;
  return OK;
}

/* Halves compute as floats. */
static DType arithmetic_dtype(DType dtype) {
  return dtype == DT_FLOAT16 || dtype == DT_BFLOAT16 ? DT_FLOAT32 : dtype;
}

static Status new_own(Context *context, uint64_t key, const char *name, const char *text,
                      Reduction reduction, DType number_dtype, const Formula **out) {
  static const char *const names[] = {"x", "y", "w", "z"};
  Formula *formula;
  TRY(formula_new(context, key, text, reduction, names, COUNT_OF(names), &formula));
  formula->name = name;
  formula->number_dtype = number_dtype;
  formula->simple = true;
  *out = formula;
  return OK;
}

Status formula_own(Context *context, const char *name, const char *text, Reduction reduction,
                   DType dtype, const Formula **out) {
  uint64_t key =
      key_mix(key_mix(key_of_pointer(name), key_of_pointer(text)), reduction << 8 | dtype);
  if ((*out = map_get(&context->formulas, key))) return OK;
  Text typed = {0};
  for (const char *c = text; *c; c++)
    if (*c == '@') text_put(&typed, type_name_in_kernel(arithmetic_dtype(dtype)));
    else if (*c == '$') text_put(&typed, type_name_in_kernel(dtype));
    else text_add(&typed, c, 1);
  Status status = text_status(&typed);
  if (status == OK)
    status = new_own(context, key, name, text_string(&typed), reduction,
                     strchr(text, '@') ? arithmetic_dtype(dtype) : dtype, out);
  text_free(&typed);
  return status;
}

Status formula_as_saved(Context *context, const char *name, const char *text, Reduction reduction,
                        DType number_dtype, const Formula **out) {
  uint64_t key =
      key_mix(key_mix(key_of_string(name), key_of_string(text)), reduction << 8 | number_dtype);
  if ((*out = map_get(&context->formulas, key))) return OK;
  TRY(context_intern(context, name, &name));
  return new_own(context, key, name, text, reduction, number_dtype, out);
}

void formulas_release(Context *context) {
  for (size_t i = 0; i < context->formulas.capacity; i++)
    formula_free(context->formulas.slots[i].value);
  map_free(&context->formulas);
}
