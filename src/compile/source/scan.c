/* The scan lists the kernels and device variables that a source defines, so that reflection knows
   what to ask the compiler about. It also gives what the compiler's answers lack: the names of
   parameters and fields, and where each kernel's body starts.

   It is not a parser. It walks the declarations at namespace scope, steps over each pair of
   brackets in one move, and gathers specifiers such as __global__ and `template`. In a declaration
   with __global__, the last word that is followed by parentheses names the kernel. One with
   __device__ or __constant__ that is not a function declares variables. Macros are read first,
   since one may stand for a specifier or hold a whole kernel.

   It may be wrong about unusual code. Types never come from here, and the compilers drop a name
   that turns out to be no kernel or variable. */
#include "compile/source/scan.h"

#include <string.h>

#include "compile/source/token.h"

enum { DEEPEST = 32, LONGEST_SCOPE = 1024, LONGEST_FIELDS = 16384, MOST_MEMBERS = 4096 };

/* What a declaration's words say about it. */
enum { GLOBAL = 1, DEVICE = 2, CONSTANT = 4, SHARED = 8, TEMPLATE = 16, EXTERN = 32, ALIAS = 64 };
enum { C_LINKAGE = 128 };

typedef struct Scanner {
  Scan *scan;
  const Tokens *tokens;
  Text scope; /* "outer::inner::" */
  bool in_macro, in_c;
} Scanner;

static Token at(const Scanner *s, size_t i) { return token_at(s->tokens, i); }

static unsigned specifiers_of(const Scan *scan, Token word) {
  if (word.kind != TOKEN_WORD) return 0;
  if (token_is(word, "__global__")) return GLOBAL;
  if (token_is(word, "__device__") || token_is(word, "__managed__")) return DEVICE;
  if (token_is(word, "__constant__")) return CONSTANT;
  if (token_is(word, "__shared__")) return SHARED;
  if (token_is(word, "template")) return TEMPLATE;
  if (token_is(word, "extern")) return EXTERN;
  if (token_is(word, "typedef") || token_is(word, "using")) return ALIAS;
  return (unsigned)(uintptr_t)map_get(&scan->specifiers, token_key(word));
}

static void declared_free(Declared *declared) {
  mem_free(declared->name);
  strings_free(&declared->parameters);
}

/* The name that one parameter, or one variable, declares between `i` and `end`; else `end`. */
static size_t declarator_name(const Scanner *s, size_t i, size_t end) {
  size_t name = end;
  bool typed = false;
  for (size_t none = end; i < end; i++) {
    Token t = at(s, i);
    int next = at(s, i + 1).kind;
    if (t.kind == '=') break;
    if (t.kind == '<') i = tokens_close_angle(s->tokens, i);
    else if (t.kind == '(' && (next == '*' || next == '&')) name = none, end = t.last;
    else if (t.kind != TOKEN_WORD) typed |= t.kind == '{', i = t.last;
    else if (token_is_attribute(t) && next == '(') {
      typed |= token_among(t, "decltype __typeof__");
      i = at(s, i + 1).last;
    } else if (token_among(t, "void bool char short int long float double signed unsigned")) {
      typed = true;
      name = none;
    } else if (next != TOKEN_SCOPE && !specifiers_of(s->scan, t) &&
               !token_among(t, "const volatile restrict __restrict __restrict__ __grid_constant__ "
                               "struct class union enum typename static inline constexpr")) {
      if (typed) name = i;
      typed = true;
    }
  }
  return name;
}

/* The next comma outside brackets and template arguments, or `end`. */
static size_t next_comma(const Scanner *s, size_t i, size_t end) {
  for (bool in_value = false; i < end && at(s, i).kind != ','; i = at(s, i).last + 1) {
    in_value |= at(s, i).kind == '=';
    if (at(s, i).kind != '<') continue;
    /* In a value, '<' may be a comparison; looking for its end each time would not be linear. */
    size_t close = i + 1;
    if (!in_value) close = tokens_close_angle(s->tokens, i);
    else
      while (close < end && close < i + DEEPEST && at(s, close).kind != '>' &&
             at(s, close).kind != '=')
        close++;
    if (!in_value || at(s, close).kind == '>') i = close;
  }
  return i < end ? i : end;
}

static bool may_be_struct(const Scanner *s, size_t i, size_t end) {
  for (size_t j = i; j < end; j++)
    if (at(s, j).kind == '<') break;
    else if (at(s, j).kind == '*') return false;
  while (token_among(at(s, i), "const __grid_constant__")) i++;
  /* gpugraph packs its own structs, and to list their fields would slow each compile by a third. */
  if (at(s, i).size > 3 && starts_with(at(s, i).at, "gg_")) return false;
  return !token_among(at(s, i), "bool char short int long float double signed unsigned size_t "
                                "int32_t uint32_t int64_t uint64_t");
}

static Status read_parameters(const Scanner *s, size_t open, Strings *names) {
  size_t end = at(s, open).last;
  if (end == open + 2 && token_is(at(s, open + 1), "void")) return OK;
  for (size_t i = open + 1, comma; i < end; i = comma + 1) {
    comma = next_comma(s, i, end);
    s->scan->takes_struct |= may_be_struct(s, i, comma);
    size_t name = declarator_name(s, i, comma);
    Text text = {0};
    if (name < comma) token_put(&text, at(s, name));
    Status status = text_status(&text);
    if (status == OK) status = strings_add(names, text_string(&text), text.size);
    text_free(&text);
    TRY(status);
  }
  return OK;
}

/* `open` is where a kernel's parameters are, and 0 for a variable. */
static Status declare(Scanner *s, size_t name, size_t open, unsigned specifiers) {
  Text text = {0};
  text_put(&text, text_string(&s->scope));
  size_t first = name;
  while (at(s, first - 1).kind == TOKEN_SCOPE && at(s, first - 2).kind == TOKEN_WORD) first -= 2;
  for (size_t i = first; i <= name; i++) token_put(&text, at(s, i));
  Declared d = {text.data, .is_template = specifiers & TEMPLATE, .in_macro = s->in_macro,
                .is_c = s->in_c || specifiers & C_LINKAGE, .constant = specifiers & CONSTANT};
  Status status = text_status(&text);
  if (status == OK && open) status = read_parameters(s, open, &d.parameters);
  if (status == OK)
    status = open ? VECTOR_PUSH(s->scan->kernels, d) : VECTOR_PUSH(s->scan->variables, d);
  if (status != OK) declared_free(&d);
  return status;
}

static Status define_kernel(Scanner *s, size_t name, size_t open, unsigned specifiers,
                            Token brace) {
  TRY(declare(s, name, open, specifiers));
  s->scan->kernels.at[s->scan->kernels.count - 1].body = (uintptr_t)(brace.at + brace.size);
  return OK;
}

static Status declare_variables(Scanner *s, size_t i, size_t end, unsigned specifiers) {
  if (!(specifiers & (DEVICE | CONSTANT)) || specifiers & (GLOBAL | SHARED | TEMPLATE | ALIAS))
    return OK;
  for (size_t start = i, comma; i < end; i = comma + 1) {
    comma = next_comma(s, i, end);
    size_t name = i;
    if (i == start) name = declarator_name(s, i, comma);
    else
      while (name < comma && at(s, name).kind != TOKEN_WORD) name++;
    if (name < comma) TRY(declare(s, name, 0, specifiers));
  }
  return OK;
}

/* Reads the declaration at `*position`, and moves past it. */
static Status scan_declaration(Scanner *s, size_t *position) {
  size_t start = *position, i = start, name = 0, open = 0, word = SIZE_MAX;
  unsigned specifiers = 0;
  bool valued = false, function = false;
  for (;; i++) {
    Token t = at(s, i);
    if (t.kind == TOKEN_END || t.kind == ';' || t.kind == '}') break;
    if (t.kind == '{' && (function || (!valued && specifiers & GLOBAL))) break;
    /* What came before was a macro that needs no semicolon. */
    if (function && (token_among(t, "namespace template") ||
                     (!open && specifiers_of(s->scan, t) & (GLOBAL | DEVICE | CONSTANT)))) {
      *position = i;
      return open ? declare(s, name, open, specifiers) : OK;
    }
    if (i > start && token_is(t, "namespace") && !(specifiers & ALIAS)) return *position = i, OK;
    unsigned found = specifiers_of(s->scan, t);
    specifiers |= found;
    if (t.kind == TOKEN_LITERAL && specifiers & EXTERN) specifiers ^= EXTERN | C_LINKAGE;
    function |= token_is(t, "operator");
    valued |= t.kind == '=' && !function;
    if (t.kind == '(' && word != SIZE_MAX && !valued && at(s, i + 1).kind != '*' &&
        (at(s, i + 1).kind != TOKEN_LITERAL || at(s, t.last + 1).kind != ';')) {
      function = true;
      /* The last wins, since a macro for launch bounds may come first. */
      if (specifiers & GLOBAL) name = word, open = i;
    }
    if (t.kind == '<' && !valued && !function) {
      i = tokens_close_angle(s->tokens, i);
      continue;
    }
    word = t.kind == TOKEN_WORD && !found && !token_is_attribute(t) ? i : SIZE_MAX;
    i = t.last;
  }
  int ending = at(s, i).kind;
  *position = ending == '}' ? i : at(s, i).last + 1;
  if (open) return ending == '{' ? define_kernel(s, name, open, specifiers, at(s, i)) : OK;
  return function || (specifiers & EXTERN && !valued) ? OK
                                                      : declare_variables(s, start, i, specifiers);
}

/* If a namespace or an extern "C" block opens at `i`, enters it and gives its brace; else 0. */
static size_t enter_block(Scanner *s, size_t i) {
  if (token_is(at(s, i), "extern") && at(s, i + 1).kind == TOKEN_LITERAL)
    return at(s, i + 2).kind == '{' ? i + 2 : 0;
  if (!token_is(at(s, i), "namespace")) return 0;
  size_t brace = i + 1;
  while (at(s, brace).kind == TOKEN_WORD || at(s, brace).kind == TOKEN_SCOPE) brace++;
  if (at(s, brace).kind != '{') return 0;
  for (size_t j = i + 1; j < brace; j++) token_put(&s->scope, at(s, j));
  if (brace > i + 1) text_put(&s->scope, "::");
  return brace;
}

static Status scan_block(Scanner *s, size_t i, size_t end, int depth) {
  if (depth > DEEPEST || s->scope.size > LONGEST_SCOPE)
    return fail("namespaces nest more than %d deep, or have over %d characters in all", DEEPEST,
                LONGEST_SCOPE);
  while (i < end) {
    size_t outer = s->scope.size, brace = enter_block(s, i);
    TRY(text_status(&s->scope));
    if (brace) {
      bool in_c = s->in_c;
      s->in_c |= at(s, brace - 1).kind == TOKEN_LITERAL;
      TRY(scan_block(s, brace + 1, at(s, brace).last, depth + 1));
      s->in_c = in_c;
      if (s->scope.data) s->scope.data[s->scope.size = outer] = '\0';
      i = at(s, brace).last + 1;
    } else if (token_is(at(s, i), "namespace")) {
      while (at(s, i).kind == TOKEN_WORD || at(s, i).kind == TOKEN_SCOPE) i++;
    } else if (at(s, i).kind == '}') i++;
    else TRY(scan_declaration(s, &i));
  }
  return OK;
}

/* A declaration without its value or its name, unless a struct defined in it goes by that name. */
static void put_type(const Scanner *s, size_t i, size_t end, size_t name, Text *type) {
  for (; i < end && at(s, i).kind != '='; i++) {
    if (at(s, i).kind == '{') i = at(s, i).last;
    else if (i != name || at(s, i - 1).kind == '}') token_put(type, at(s, i));
    text_put(type, " ");
  }
}

/* Adds what one statement of a struct declares. All its names share the first one's type. */
static Status add_members(const Scanner *s, size_t i, size_t end, Record *record) {
  if (token_among(at(s, i), "static typedef using friend template static_assert")) return OK;
  Text type = {0}, name = {0};
  Status status = OK;
  for (size_t start = i, comma; status == OK && i < end; i = comma + 1) {
    comma = next_comma(s, i, end);
    size_t word = i == start ? declarator_name(s, i, comma) : i;
    while (word < comma && at(s, word).kind != TOKEN_WORD) word++;
    if (word >= comma || at(s, word + 1).kind == '(') break;
    put_type(s, i, comma, word, &type);
    text_free(&name);
    token_put(&name, at(s, word));
    status = name.failed ? text_status(&name) : text_status(&type);
    if (status == OK) status = strings_add(&record->types, text_string(&type), type.size);
    if (status == OK) status = strings_add(&record->members, name.data, name.size);
  }
  text_free(&type);
  text_free(&name);
  return status;
}

static Status note_member(Scan *scan, Token word, bool has_width) {
  if (word.kind != TOKEN_WORD) return OK;
  uintptr_t place = (uintptr_t)map_get(&scan->member_places, token_key(word));
  if (place) return scan->members.at[place - 1].has_width |= has_width, OK;
  bool is_reserved = word.size > 1 && word.at[0] == '_' &&
                     (word.at[1] == '_' || (word.at[1] >= 'A' && word.at[1] <= 'Z'));
  if (is_reserved || scan->members.count == MOST_MEMBERS || token_is_keyword(word)) return OK;
  if (memchr(word.at, '$', word.size)) return OK; /* host code may have one, but NVRTC takes none */
  Text name = {0};
  token_put(&name, word);
  if (text_status(&name) != OK ||
      VECTOR_PUSH(scan->members, (Member){name.data, has_width}) != OK) {
    text_free(&name);
    return FAILED;
  }
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return map_set(&scan->member_places, token_key(word), (void *)scan->members.count);
}

/* Errs towards too many. Parentheses may hold a macro's arguments, and braces in a macro's own
   text may be a struct's. */
static Status note_members(const Scanner *s, size_t i, size_t end) {
  for (; i < end; i++) {
    Token t = at(s, i), next = at(s, i + 1), after = at(s, t.last + 1);
    bool is_function = t.kind == '(' && (after.kind == '{' || token_among(after, "const noexcept"));
    if (is_function || (t.kind == '{' && !s->in_macro)) i = t.last;
    else if ((next.kind && next.kind < TOKEN_WORD && strchr(";,[={:)", next.kind)) ||
             token_is_attribute(next))
      TRY(note_member(s->scan, t, next.kind == ':'));
  }
  return OK;
}

/* Those of the toolkit's own structs, such as cudaPitchedPtr, which the scan never sees. */
static Status note_toolkit_members(Scan *scan) {
  static const char names[] = "x y z width height depth ptr pitch xsize ysize first second";
  Lexer lexer = {names, names + sizeof names - 1};
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) TRY(note_member(scan, t, false));
  return OK;
}

static Status read_record(const Scanner *s, Token name, size_t brace) {
  TRY(note_members(s, brace + 1, at(s, brace).last));
  TRY(VECTOR_PUSH(s->scan->records, (Record){token_key(name)}));
  Record *record = &s->scan->records.at[s->scan->records.count - 1];
  bool function = false;
  for (size_t i = brace + 1, start = i; i < at(s, brace).last; i = at(s, i).last + 1) {
    Token t = at(s, i);
    function |= t.kind == '(';
    if (t.kind == ';') TRY(add_members(s, start, i, record));
    if (t.kind == ';' || (t.kind == '{' && function) ||
        (t.kind == ':' && token_among(at(s, i - 1), "public protected private")))
      start = t.last + 1, function = false;
  }
  return OK;
}

/* A struct with no name of its own goes by the word after it, as in a typedef. */
static Status scan_records(const Scanner *s) {
  for (size_t i = 0; i < s->tokens->code.count; i++) {
    if (!token_among(at(s, i), "struct class union")) continue;
    size_t name = i + 1;
    while (at(s, name).kind == TOKEN_WORD && at(s, name + 1).kind == '(')
      name = at(s, name + 1).last + 1; /* an alignment */
    size_t brace = name + (at(s, name).kind == TOKEN_WORD);
    brace += token_is(at(s, brace), "final");
    if (at(s, brace).kind == ':')
      while (brace < name + DEEPEST && at(s, brace).kind != '{' && at(s, brace).kind != ';')
        brace++;
    if (at(s, brace).kind != '{') continue;
    TRY(read_record(s, at(s, name < brace ? name : at(s, brace).last + 1), brace));
  }
  return OK;
}

/* A macro either stands for specifiers, as in `#define KERNEL __global__`, or may hold whole
   declarations. */
static Status scan_macro(Scan *scan, Token name, Lexer body) {
  unsigned specifiers = 0;
  bool whole = false, has_statements = false;
  Lexer l = body;
  for (Token t; (t = lexer_next(&l)).kind != TOKEN_END;) {
    specifiers |= specifiers_of(scan, t) & (GLOBAL | DEVICE | CONSTANT | SHARED);
    whole |= t.kind == '{' || t.kind == ';' || t.kind == '[' || t.kind == '=';
    has_statements |= t.kind == ';';
  }
  if (!specifiers && !has_statements) return OK;
  Tokens tokens = {0};
  Scanner s = {scan, &tokens, .in_macro = true};
  Status status = tokens_read(body, &tokens);
  if (status == OK && has_statements) status = note_members(&s, 0, tokens.code.count);
  if (status == OK && specifiers) status = scan_block(&s, 0, tokens.code.count, 0);
  tokens_free(&tokens);
  text_free(&s.scope);
  if (status != OK || whole) return status;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return map_set(&scan->specifiers, token_key(name), (void *)(uintptr_t)specifiers);
}

Status scan_text(const char *text, size_t size, Scan *scan) {
  Tokens tokens = {0};
  Scanner s = {scan, &tokens};
  Status status = tokens_read((Lexer){text, text + size}, &tokens);
  for (size_t i = 0; status == OK && i < tokens.directives.count; i++) {
    Token name;
    Lexer body;
    if (directive_defines(tokens.directives.at[i], &name, &body))
      status = scan_macro(scan, name, body);
  }
  if (status == OK) status = scan_block(&s, 0, tokens.code.count, 0);
  if (status == OK) status = note_toolkit_members(scan);
  if (status == OK) status = scan_records(&s);
  tokens_free(&tokens);
  text_free(&s.scope);
  return status;
}

/* The source comes last, after the macros that it may use. */
Status scan_unit(const Unit *unit, Scan *scan) {
  for (size_t i = 1; i <= unit->files.count; i++) {
    const Text *text = &unit->files.at[i % unit->files.count].text;
    TRY(scan_text(text->data, text->size, scan));
  }
  return OK;
}

/* The way down to a nested field. */
typedef struct Path {
  const struct Path *outer;
  const Record *record;
  const char *member;
} Path;

static bool passes_through(const Path *path, const Record *record) {
  return path && (path->record == record || passes_through(path->outer, record));
}

static void put_path(const Path *path, Text *names) {
  if (path->outer) put_path(path->outer, names);
  text_format(names, "%s%s", path->outer ? "." : "", path->member);
}

static void list_fields(const Scan *scan, const char *type, const Path *outer, Text *names,
                        Text *types) {
  Lexer lexer = {type, type + strlen(type)};
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    uint64_t key = token_key(t);
    for (size_t r = 0; t.kind == TOKEN_WORD && r < scan->records.count; r++) {
      const Record *record = &scan->records.at[r];
      if (record->name != key || passes_through(outer, record)) continue;
      for (size_t i = 0; i < record->members.count; i++) {
        if (names->failed || names->size > LONGEST_FIELDS) return;
        Path path = {outer, record, record->members.at[i]};
        put_path(&path, names);
        text_put(names, " ");
        text_format(types, "%s;", record->types.at[i]);
        list_fields(scan, record->types.at[i], &path, names, types);
      }
    }
  }
}

void scan_fields(const Scan *scan, const char *type, Text *names, Text *types) {
  list_fields(scan, type, NULL, names, types);
}

void scan_free(Scan *scan) {
  for (size_t i = 0; i < scan->kernels.count; i++) declared_free(&scan->kernels.at[i]);
  for (size_t i = 0; i < scan->variables.count; i++) declared_free(&scan->variables.at[i]);
  for (size_t i = 0; i < scan->records.count; i++) {
    strings_free(&scan->records.at[i].members);
    strings_free(&scan->records.at[i].types);
  }
  for (size_t i = 0; i < scan->members.count; i++) mem_free(scan->members.at[i].name);
  mem_free(scan->members.at);
  map_free(&scan->member_places);
  mem_free(scan->records.at);
  mem_free(scan->kernels.at);
  mem_free(scan->variables.at);
  map_free(&scan->specifiers);
  *scan = (Scan){0};
}
