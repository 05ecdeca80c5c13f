/* Each operand of the asm statement, and each register that it declares, becomes a variable with 64
   bits and no type, as in PTX. An instruction becomes a block that reads its sources as the type in
   its name, and assigns the expression that kernels/cpu/ptx.txt has for it. So

     asm("min.s32 %0, %1, 7;" : "=r"(x) : "r"(y))

   sets $1 from y, runs { int $a = $1, $b = 7; $0 = $a < $b ? $a : $b; }, and sets x from $0.
   The C++ compiler does the rest. */
#include "backend/cpu/compile/inline_ptx.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/embedded.h"
#include "compile/source/headers.h"
#include "compile/source/token.h"

enum { MOST_OPERANDS = 6, LONGEST = 128 };

static const char NAME[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:";

/* They choose a cache, a scope, or a precision that the CPU's is at least as good as. */
static const char IGNORED[] = "approx full ftz rn sync aligned uni global nc ca cg cs lu cv wb wt "
                              "weak cta gpu sys gl L1* L2 L2::[0-9]* L2::evict* v2 v4";

typedef struct Type {
  const char *name, *in_c;
  int bits;
} Type;

/* The first serves an instruction that names none. */
static const Type types[] = {{"u32", "unsigned", 32},
                             {"u8", "unsigned char", 8},
                             {"u16", "unsigned short", 16},
                             {"u64", "unsigned long long", 64},
                             {"b32", "unsigned", 32},
                             {"b8", "unsigned char", 8},
                             {"b16", "unsigned short", 16},
                             {"b64", "unsigned long long", 64},
                             {"s32", "int", 32},
                             {"s8", "signed char", 8},
                             {"s16", "short", 16},
                             {"s64", "long long", 64},
                             {"f32", "float", 32},
                             {"f64", "double", 64},
                             {"pred", "bool", 1}};

typedef struct Word {
  char text[LONGEST];
} Word;

typedef struct Instruction {
  Word stem;                    /* its name, without the types and what is ignored */
  char kinds[4];                /* the first letters of its types */
  const Type *result, *source;  /* the first of those, and the last */
  Word operands[MOST_OPERANDS]; /* in C++, with a vector's lanes one after another */
  size_t count, vector, lanes;  /* where the vector starts, and its length or 0 */
} Instruction;

typedef struct Translator {
  const char *at; /* in the PTX */
  Text *out;
  Strings registers;
  size_t operands; /* of the asm statement */
  char carry;      /* the first letter of the instruction that set it, or 0 */
} Translator;

/* --- Reading PTX. False always means that it needs a GPU. --- */

static bool take(Translator *t, char c) {
  while (isspace((unsigned char)*t->at) || starts_with(t->at, "//"))
    t->at = *t->at == '/' ? strchrnul(t->at, '\n') : t->at + 1;
  if (*t->at != c) return false;
  t->at += c != '\0';
  return true;
}

static bool take_word(Translator *t, Word *word) {
  if (take(t, '\0')) return false;
  size_t size = strspn(t->at, NAME);
  snprintf(word->text, LONGEST, "%.*s", (int)size, t->at);
  t->at += size;
  return size > 0 && size < LONGEST / 2;
}

/* A row of ptx.txt has names, kinds, a count of sources, and then the expression, which this gives.
   One that starts with = goes to a further operand, the first. */
static const char *find_row(const char *stem, const char *kinds, size_t operands) {
  for (const char *at = embedded_find("kernels/cpu/ptx.txt"); (at = strchr(at, '\n'));) {
    char names[LONGEST], row_kinds[16], sources;
    int size = 0;
    if (!isgraph((unsigned char)*++at) || *at == '#') continue;
    sscanf(at, "%127s %15s %c %n", names, row_kinds, &sources, &size);
    for (char *comma; (comma = strchr(names, ','));) *comma = ' ';
    if (name_matches(stem, names) && name_matches(*kinds ? kinds : "-", row_kinds) &&
        operands == (size_t)(sources - '0') + (at[size] == '='))
      return at + size;
  }
  return NULL;
}

PRINTF_LIKE(2) static bool spell(Word *word, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(word->text, LONGEST, format, arguments);
  va_end(arguments);
  return size < LONGEST;
}

static bool read_value(Translator *t, Word *value) {
  const char *sign = take(t, '-') ? "-" : take(t, '!') ? "!" : "";
  bool has_percent = take(t, '%');
  if (has_percent) take(t, '%');
  Word word, special;
  if (!take_word(t, &word)) return false;
  const char *name = word.text, *row;
  if (isdigit((unsigned char)*name) && has_percent)
    return !name[strspn(name, "0123456789")] && strtoul(name, NULL, 10) < t->operands &&
           spell(value, "%s$%s", sign, name);
  if (name_matches(name, "0[fFdD]*"))
    return !*sign && spell(value, "__ptx::__number<$T>(__ptx::__typed<%s>(0x%sull))",
                           strchr("fF", name[1]) ? "float" : "double", name + 2);
  if (isdigit((unsigned char)*name)) return spell(value, "__ptx::__number<$T>(%s%s)", sign, name);
  for (size_t i = 0; i < t->registers.count; i++)
    if (strcmp(t->registers.at[i], name) == 0) return spell(value, "%s$_%s", sign, name);
  return spell(&special, "%%%s", name) && (row = find_row(special.text, "", 0)) &&
         spell(value, "__ptx::__raw(%.*s)", (int)strcspn(row, "\n"), row);
}

static bool read_address(Translator *t, Word *address) {
  Word base, offset = {"0"};
  if (!read_value(t, &base) || *base.text != '$') return false;
  bool is_offset = take(t, '+'), back = take(t, '-');
  bool is_operand = is_offset && take(t, '%');
  if ((is_offset || back) && !(take_word(t, &offset) && isdigit((unsigned char)*offset.text)))
    return false;
  return take(t, ']') && spell(address, "(%s %c %s%s)", base.text, back ? '-' : '+',
                               is_operand ? "$" : "", offset.text);
}

static bool read_operands(Translator *t, Instruction *in) {
  if (take(t, ';')) return true;
  bool in_vector = false;
  do {
    if (in->count == MOST_OPERANDS) return false;
    if (!in->lanes && take(t, '{')) in_vector = true, in->vector = in->count;
    Word *operand = &in->operands[in->count++];
    if (!(take(t, '[') ? read_address(t, operand) : read_value(t, operand))) return false;
    in->lanes += in_vector;
    if (in_vector && take(t, '}')) in_vector = false;
  } while (take(t, ','));
  return !in_vector && take(t, ';');
}

static bool read_name(Word *name, Instruction *in) {
  size_t count = 0;
  for (char *rest = name->text, *part; (part = strsep(&rest, "."));) {
    const Type *type = types;
    while (type < types + COUNT_OF(types) && strcmp(type->name, part) != 0) type++;
    if (type < types + COUNT_OF(types)) {
      if (count == sizeof in->kinds - 1) return false;
      if (!count) in->result = type;
      in->kinds[count++] = *(in->source = type)->name;
    } else if (part == name->text || !name_matches(part, IGNORED)) {
      Word stem = in->stem;
      spell(&in->stem, "%s%s%s", stem.text, *stem.text ? "." : "", part);
    }
  }
  return true;
}

/* --- Writing C++ --- */

static bool put_row(Translator *t, const Instruction *in, const Word *operands, size_t count) {
  const char *row = find_row(in->stem.text, in->kinds, count);
  if (!row) return false;
  bool assigns = *row == '=';
  text_put(t->out, "{");
  for (size_t i = assigns; i < count; i++)
    text_format(t->out, "unsigned long long $%1$c = %3$s; $T $%2$c = __ptx::__typed<$T>($%1$c);",
                (int)('A' + i - assigns), (int)('a' + i - assigns), operands[i].text);
  if (assigns) text_format(t->out, "%s = __ptx::__raw", operands[0].text);
  text_format(t->out, "(%.*s);}", (int)strcspn(row + assigns, "\n"), row + assigns);
  return true;
}

/* A load or a store of each lane in turn. */
static bool put_lanes(Translator *t, const Instruction *in) {
  bool loads = in->vector == 0;
  text_format(t->out, "unsigned long long $at = %s;", in->operands[loads ? in->lanes : 0].text);
  for (size_t i = 0; i < in->lanes; i++) {
    Word pair[2];
    pair[!loads] = in->operands[in->vector + i];
    spell(&pair[loads], "$at + %zu * sizeof($T)", i);
    if (!put_row(t, in, pair, 2)) return false;
  }
  return true;
}

/* A `mov` that splits a register into lanes, or joins them. */
static void put_parts(Translator *t, const Instruction *in) {
  bool splits = in->vector == 0;
  size_t bits = (size_t)in->source->bits / in->lanes;
  text_format(t->out, "unsigned long long $all = %s;", splits ? in->operands[in->lanes].text : "0");
  for (size_t i = 0; i < in->lanes; i++) {
    const char *lane = in->operands[in->vector + i].text;
    if (splits) text_format(t->out, "%s = $all >> %zu;", lane, i * bits);
    else text_format(t->out, "$all |= (%s & ~0ull >> %zu) << %zu;", lane, 64 - bits, i * bits);
  }
  if (!splits) text_format(t->out, "%s = $all;", in->operands[0].text);
}

static bool put_instruction(Translator *t, Word *name) {
  Instruction in = {.result = types, .source = types};
  if (!read_name(name, &in) || !read_operands(t, &in)) return false;
  /* A carry that an earlier asm statement left is gone, and a borrow is no carry. */
  if (name_matches(in.stem.text, "addc* subc* madc*") && t->carry != *in.stem.text) return false;
  if (name_matches(in.stem.text, "*.cc")) t->carry = *in.stem.text;
  text_format(t->out, "{typedef %s $R; typedef %s $T;", in.result->in_c, in.source->in_c);
  if (in.lanes && in.count != in.lanes + 1) return false;
  if (!in.lanes) {
    if (!put_row(t, &in, in.operands, in.count)) return false;
  } else if (name_matches(in.stem.text, "mov") && *in.kinds == 'b') put_parts(t, &in);
  else if (!name_matches(in.stem.text, "ld* st*") || !put_lanes(t, &in)) return false;
  text_put(t->out, "}");
  return true;
}

static bool put_registers(Translator *t, const Word *directive) {
  Word word;
  if (strcmp(directive->text, ".reg") == 0 && !take_word(t, &word)) return false; /* the type */
  do {
    while (take(t, '%')) continue;
    if (!take_word(t, &word) || strpbrk(word.text, ".:")) return false;
    t->out->failed |= strings_add(&t->registers, word.text, strlen(word.text)) != OK;
    text_format(t->out, "unsigned long long $_%s = 0;", word.text);
  } while (take(t, ','));
  return take(t, ';');
}

static bool put_code(Translator *t) {
  long depth = 0;
  while (!take(t, '\0')) {
    Word word;
    if (take(t, ';')) continue;
    if (take(t, '{')) text_put(t->out, "{"), depth++;
    else if (depth && take(t, '}')) text_put(t->out, "}"), depth--;
    else if (take(t, '@')) {
      if (!read_value(t, &word) || !strchr(word.text, '$') || strchr(word.text, '(')) return false;
      text_format(t->out, "if (%s) ", word.text);
    } else if (!take_word(t, &word)) return false;
    else if (starts_with(word.text, ".reg") ? !put_registers(t, &word) : !put_instruction(t, &word))
      return false;
  }
  return depth == 0;
}

/* --- The asm statement --- */

static size_t read_strings(const Tokens *tokens, Text *code) {
  size_t i = 1;
  for (Token t; (t = token_at(tokens, i)).kind == TOKEN_LITERAL && *t.at == '"'; i++)
    for (const char *c = t.at + 1; c + 1 < t.at + t.size; c++)
      text_add(code, *c != '\\' ? c : *++c == 'n' ? "\n" : *c == 't' ? " " : "?", 1);
  return i;
}

/* `constraint` is as in "=r"(x). What stores an output is appended to `after`. */
static bool put_operand(Translator *t, const Tokens *tokens, size_t constraint, Text *after) {
  Token quoted = token_at(tokens, constraint), open = token_at(tokens, constraint + 1);
  const char *end = token_at(tokens, open.last).at + 1;
  if (open.kind != '(' || quoted.size < 3 || quoted.size > 4) return false;
  char mode = quoted.at[1], class = quoted.at[quoted.size - 2];
  if (!strchr("hrlfdn0123456789", class)) return false;
  size_t n = t->operands++;
  const char *cast = class == 'f' ? "(float)" : class == 'd' ? "(double)" : "";
  int size = (int)(end - open.at);
  if (mode == '=' || mode == '+') {
    text_format(t->out, "auto &$out%zu = %.*s; unsigned long long $%zu = ", n, size, open.at, n);
    text_format(t->out, mode == '+' ? "__ptx::__raw($out%zu);" : "0;", n);
    text_format(after, "__ptx::__assign($out%1$zu, $%1$zu);", n);
    return true;
  }
  if (!isdigit((unsigned char)class)) text_format(t->out, "unsigned long long $%zu", n);
  else if ((size_t)(class - '0') < n) text_format(t->out, "auto &$%zu = $%c; $%zu", n, class, n);
  else return false;
  text_format(t->out, " = __ptx::__raw(%s%.*s);", cast, size, open.at);
  return true;
}

static bool put_statement(Translator *t, const Tokens *tokens, Text *code, Text *after) {
  text_put(t->out, "do {bool $carry = false;");
  int section = 0; /* outputs, inputs, and then clobbers, which mean nothing here */
  for (size_t i = read_strings(tokens, code); section < 3 && i + 1 < tokens->code.count; i++) {
    int kind = token_at(tokens, i).kind;
    section += kind == ':' ? 1 : kind == TOKEN_SCOPE ? 2 : 0;
    if (kind == ':' || kind == TOKEN_SCOPE || kind == ',') continue;
    if (!section || kind != TOKEN_LITERAL || !put_operand(t, tokens, i, after)) return false;
    i = token_at(tokens, i + 1).last;
  }
  t->at = text_string(code);
  if (!put_code(t)) return false;
  text_format(t->out, "%s} while (0)", text_string(after));
  return true;
}

Status inline_ptx_translate(const char *group, Text *statement) {
  Tokens tokens = {0};
  Text out = {0}, code = {0}, after = {0};
  Translator t = {.out = &out};
  Status status = tokens_read((Lexer){group, strchr(group, '\0'), true}, &tokens);
  bool translated = status == OK && put_statement(&t, &tokens, &code, &after);
  out.failed |= code.failed || after.failed;
  if (status == OK) status = text_status(&out);
  if (status == OK && translated) text_put(statement, out.data);
  tokens_free(&tokens);
  strings_free(&t.registers);
  text_free(&out);
  text_free(&code);
  text_free(&after);
  return status == OK ? text_status(statement) : status;
}
