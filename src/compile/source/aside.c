/* One declaration that does not compile must not stop the kernels that have no use for it. So after
   a failure the source is compiled again without it, for as many rounds as that takes.

   Each error blames the piece at its line. A blamed piece is removed and spoils the names that it
   declares; a piece that mentions a spoilt name is removed in its turn. That is what keeps the rest
   right: no call can slip to another overload, or from a specialization to its template. Each piece
   remembers the earliest error that led to it, which is what a refused kernel reports.

   A function with no __device__ is most likely the host's, and kept only because a kernel uses the
   same word. It loses just its body, and spoils nothing. If a kernel does call it, the next round
   fails to link and names it, and then it is removed like any other. A class, too, may lose just
   its body, so that what only points to it can stay. */
#include "compile/source/aside.h"

#include "compile/source/diagnostic.h"
#include "compile/source/scan.h"

enum { MOST_ROUNDS = 24, WARY_ROUNDS = 12 };

/* Ways to be spoilt. The first two matter after a `.` or a `->`, and the last spares pointers. */
enum { AS_METHOD = 1, AS_STATIC = 2, AS_INCOMPLETE = 4 };

typedef struct Aside {
  Pruner *pruner;
  Refusals *refused;
  VECTOR(Text) causes; /* a `cause` counts these from 1 */
  size_t earlier;      /* how many are from earlier rounds */
  size_t changes;
  bool first;     /* round */
  bool forbidden; /* by a static_assert */
  bool certain;   /* the linker has spoken, so even unmarked functions are the device's */
} Aside;

/* Keeps the earlier of two causes. */
static void lower(Aside *a, size_t *cause, size_t to) {
  if (*cause && *cause <= to) return;
  *cause = to;
  a->changes++;
}

static Status spoil(Aside *a, Token word, unsigned as, size_t cause) {
  Name *name;
  /* The outline may take the `void` of `typedef void (S::*f)();` for a name. */
  if (token_is_keyword(word) && !token_is(word, "operator")) return OK;
  TRY(name_intern(a->pruner, word, &name));
  name->spoilt_as |= as & (AS_METHOD | AS_STATIC);
  a->changes += !name->is_gone && as != AS_INCOMPLETE;
  name->is_gone |= as != AS_INCOMPLETE;
  lower(a, &name->cause, cause);
  return OK;
}

static bool has_word(const Piece *piece, const char *word) {
  for (size_t i = piece->d.start; i < piece->d.name; i++)
    if (token_is(token_at(piece->tokens, i), word)) return true;
  return false;
}

static bool is_specialization(const Piece *function) {
  return token_is(token_at(function->tokens, function->d.start), "template") &&
         token_at(function->tokens, function->d.start + 2).kind == '>';
}

/* What a word in a macro's text stands for in this use of it: an argument's first token, or the
   word itself. */
static Token substitute(const Piece *macro, const Piece *use, Token word) {
  Lexer parameters = {macro->macro_name.at + macro->macro_name.size, macro->macro.at, true};
  size_t i = use->d.start + 2; /* the argument for the parameter in hand */
  for (Token t; i < use->d.end && (t = lexer_next(&parameters)).kind != TOKEN_END;) {
    if (t.kind == TOKEN_WORD && token_key(t) == token_key(word)) return token_at(use->tokens, i);
    if (t.kind != ',') continue;
    while (i < use->d.end && token_at(use->tokens, i).kind != ',')
      i = token_at(use->tokens, i).last + 1;
    i++;
  }
  return word;
}

/* Spoils the functions and classes that a macro's text declares. A function's name is the last word
   before a `(`, and a class's follows its keyword. What is inside any brackets does not count. */
static Status spoil_declared(Aside *a, const Piece *macro, const Piece *use) {
  Lexer body = macro->macro;
  long depth = 0, angles = 0;
  for (Token word = {""}, t; (t = lexer_next(&body)).kind != TOKEN_END;) {
    if (!depth && !angles) {
      bool is_class = token_among(word, "struct class union");
      Token name = substitute(macro, use, is_class ? t : word);
      const Name *known = name_find(a->pruner, name);
      bool is_macro = known && known->definitions;
      if ((is_class || t.kind == '(') && name.kind == TOKEN_WORD && !is_macro &&
          !token_is_attribute(name) && !token_is_keyword(name))
        TRY(spoil(a, name, 0, use->cause));
      if (t.kind != '<') word = t;
    }
    if (!depth) angles += (t.kind == '<') - (t.kind == '>' && angles);
    depth += (t.kind == '(' || t.kind == '{') - (t.kind == ')' || t.kind == '}');
    if (t.kind == ';' || t.kind == '{') angles = 0; /* that was a comparison */
  }
  return OK;
}

/* What a macro declares cannot be seen where it is used, so its own text is looked at. */
static Status spoil_expansion(Aside *a, const Piece *use) {
  const Name *name = name_find(a->pruner, token_at(use->tokens, use->d.start));
  for (size_t i = 0; name && i < name->dependents.count; i++) {
    const Piece *macro = &a->pruner->pieces.at[name->dependents.at[i].piece];
    if (!macro->tokens) TRY(spoil_declared(a, macro, use));
  }
  return OK;
}

static Status condemn(Aside *a, Piece *piece, size_t cause, bool in_body);

static Status condemn_owner(Aside *a, const Piece *member) {
  return condemn(a, &a->pruner->pieces.at[member->owner], member->cause, false);
}

/* An operator has no name to spoil, so the classes and vectors that it takes stand for it. */
static Status spoil_operands(Aside *a, const Piece *piece) {
  for (size_t i = 0; (i = function_next_type(piece, i));) {
    Token type = token_at(piece->tokens, i);
    const Name *name = name_find(a->pruner, type);
    if ((name && name->is_class) || token_is_vector_type(type))
      TRY(spoil(a, type, 0, piece->cause));
  }
  return OK;
}

/* Whether the class that is named at `i` is incomplete, and that is enough there. */
static bool needs_no_body(const Tokens *tokens, size_t i, const Name *class) {
  bool is_tagged = token_among(token_at(tokens, i - 1), "struct class union");
  if (token_at(tokens, i + 1).kind == '<') i = tokens_close_angle(tokens, i + 1);
  i += token_is(token_at(tokens, i + 1), "const");
  int after = token_at(tokens, i + 1).kind;
  return !class->is_gone && (after == '*' || (is_tagged && after == ';'));
}

/* Whether it takes a class that has been left out. No call that remains can have meant it. */
static bool is_uncallable(const Pruner *p, const Piece *function) {
  for (size_t i = 0; (i = function_next_type(function, i));) {
    const Name *name = name_find(p, token_at(function->tokens, i));
    if (name && name->is_class && name->cause && !needs_no_body(function->tokens, i, name))
      return true;
  }
  return false;
}

static Status condemn_function(Aside *a, Piece *piece, bool in_body) {
  Token word = token_at(piece->tokens, piece->d.name), qualifier = function_qualifier(piece);
  /* Without a specialization, calls would go to its template, and no link would fail. */
  bool for_device =
      piece->flags & DEVICE || (a->certain && !piece->is_hosts) ||
      (is_specialization(piece) && (qualifier.kind || name_find(a->pruner, word)->for_device));
  bool implicit = piece->is_implicit || token_key(qualifier) == token_key(word);
  bool free_operator = implicit && !piece->is_member && !qualifier.kind; /* no name to spoil */
  /* To remove a constructor or a destructor would cost its class, even where none is called. */
  bool is_structor = implicit && piece->is_member && !token_among(word, "operator begin end") &&
                     !has_word(piece, "virtual") && !a->certain;
  if (in_body && (!for_device || free_operator || is_structor) && piece->fate != REMOVED)
    return piece->fate = BODILESS, OK;
  piece->fate = REMOVED;
  if (piece_is_instance(piece)) return OK; /* the template's other instances may be sound */
  /* Only where there is host code may a function with no __device__ be the host's. */
  bool may_be_hosts = !for_device && a->pruner->has_host_code;
  if (piece->is_member && (has_word(piece, "virtual") || (implicit && for_device) ||
                           (token_is(word, "operator") && !may_be_hosts)))
    return condemn_owner(a, piece);
  if (piece->is_hosts || (!(piece->flags & KERNEL) && is_uncallable(a->pruner, piece))) return OK;
  if (free_operator) return may_be_hosts || in_body ? OK : spoil_operands(a, piece);
  if (implicit) return for_device && qualifier.kind ? spoil(a, qualifier, 0, piece->cause) : OK;
  if (may_be_hosts && name_find(a->pruner, word)->for_device) return OK;
  return spoil(a, word, piece->is_member || qualifier.kind ? AS_METHOD : 0, piece->cause);
}

/* One with bases cannot, since a cast to a base would still compile, and be wrong. */
static bool can_be_incomplete(const Piece *class) {
  const Tokens *tokens = class->tokens;
  size_t i = class->first_name;
  if (!class->d.members || class->is_member || i > class->d.members) return false;
  if (token_at(tokens, i + 1).kind == '<') i = tokens_close_angle(tokens, i + 1);
  return i + 1 == class->d.members && token_at(tokens, i + 1).last + 2 == class->d.end;
}

static Status condemn(Aside *a, Piece *piece, size_t cause, bool in_body) {
  Pruner *p = a->pruner;
  if (piece->is_edge) return OK;
  lower(a, &piece->cause, cause);
  if (!piece->tokens) return spoil(a, piece->macro_name, 0, piece->cause);
  DeclarationKind kind = piece->d.kind;
  if (kind == DECLARES_FUNCTION) return condemn_function(a, piece, in_body);
  if (piece->fate != REMOVED && can_be_incomplete(piece)) {
    piece->fate = BODILESS;
    return spoil(a, token_at(piece->tokens, piece->first_name), AS_INCOMPLETE, piece->cause);
  }
  piece->fate = REMOVED;
  if (piece->is_member && kind != DECLARES_TYPE && !piece->d.is_static)
    return condemn_owner(a, piece); /* or its layout would change */
  if (kind == DECLARES_UNKNOWN) return spoil_expansion(a, piece);
  Declaration d;
  TRY(outline_read(piece->tokens, piece->d.start, piece->d.end, &d, &p->declared));
  for (size_t i = 0; i < p->declared.count; i++)
    TRY(spoil(a, token_at(piece->tokens, p->declared.at[i]), piece->is_member ? AS_STATIC : 0,
              piece->cause));
  return OK;
}

/* Whether the word at `i` is declared here, and so hides the spoilt name. `a * n;` is as likely a
   product, and to take that for a declaration would let `n` mean an outer one. */
static bool hides(const Piece *piece, size_t i, const Name *name, bool in_expression) {
  if (token_among(token_at(piece->tokens, i - 1), "typename class") &&
      token_at(piece->tokens, i + 1).kind == '>')
    return true; /* a template's last parameter */
  return declares_local(piece->tokens, i) &&
         (token_at(piece->tokens, i - 1).kind != '*' || !in_expression || name->is_function ||
          token_at(piece->tokens, i + 1).kind == '=');
}

/* Whether the nearest class around a piece that has a type or datum of this name still has it. */
static bool has_own(const Pruner *p, const Piece *piece, const Name *name) {
  bool found = false;
  for (; !found && piece->is_member; piece = &p->pieces.at[piece->owner])
    for (size_t i = piece->owner + 1; i < p->pieces.at[piece->owner].after;
         i = p->pieces.at[i].after) {
      const Piece *member = &p->pieces.at[i];
      if (member->d.kind == DECLARES_FUNCTION || member->d.kind == DECLARES_UNKNOWN) continue;
      if (name_find(p, token_at(member->tokens, member->first_name)) != name) continue;
      if (member->fate != STANDS || !member->kept) return false;
      found = true;
    }
  return found;
}

/* Whether the member at `i` can be the spoilt one. A method x() is not the x of threadIdx.x. */
static bool selects(const Tokens *tokens, size_t i, const Name *name) {
  if (token_at(tokens, i + 1).kind == '<') i = tokens_close_angle(tokens, i + 1);
  return name->spoilt_as & AS_STATIC || (name->spoilt_as && token_at(tokens, i + 1).kind == '(');
}

/* Condemns a piece for each spoilt name that it mentions. */
static Status check_mentions(Aside *a, Piece *piece) {
  Pruner *p = a->pruner;
  Lexer macro = piece->macro;
  for (Token t; !piece->tokens && (t = lexer_next(&macro)).kind != TOKEN_END;)
    if (name_find(p, t) && name_find(p, t)->cause)
      TRY(condemn(a, piece, name_find(p, t)->cause, false));
  size_t body = piece->d.has_body ? function_body(piece) : piece->d.end;
  bool valued = false; /* an initialiser or an array's size has begun */
  for (size_t i = piece->d.start; i < (piece->fate == BODILESS ? body : piece->d.end); i++) {
    if (i && i == piece->d.members) i = token_at(piece->tokens, i).last;
    int kind = token_at(piece->tokens, i).kind;
    valued |= piece->d.kind != DECLARES_FUNCTION && (kind == '=' || kind == '[' || kind == '{');
    Name *name = name_find(p, token_at(piece->tokens, i));
    /* A function that points to an incomplete class and has failed has most likely used it. */
    bool failed = piece->fate == REMOVED && piece->d.has_body;
    if (!name || !name->cause || (!failed && needs_no_body(piece->tokens, i, name))) continue;
    int before = token_at(piece->tokens, i - 1).kind, after = token_at(piece->tokens, i + 1).kind;
    if (hides(piece, i, name, valued || i >= body)) name->shadowed_in = piece;
    bool outer = after == '(' || after == '<' || before == TOKEN_SCOPE; /* so not the local */
    if ((before == '.' || before == TOKEN_ARROW) && !selects(piece->tokens, i, name)) continue;
    bool qualified = before == TOKEN_SCOPE || before == '.' || before == TOKEN_ARROW;
    if (!qualified && has_own(p, piece, name)) continue;
    if (outer || name->shadowed_in != piece) TRY(condemn(a, piece, name->cause, i >= body));
  }
  return OK;
}

/* Names are mostly declared before they are used, so this takes few passes. */
static Status spread(Aside *a) {
  const Pruner *p = a->pruner;
  for (size_t before = SIZE_MAX; before != a->changes;) {
    before = a->changes;
    for (size_t i = 0; i < p->pieces.count;) {
      Piece *piece = &p->pieces.at[i];
      if (piece->kept) TRY(check_mentions(a, piece));
      i = piece->kept && piece->fate == STANDS ? i + 1 : piece->after; /* members go with it */
    }
  }
  return OK;
}

static Status add_cause(Aside *a, const Diagnostic *error, size_t *cause) {
  if (*cause <= a->earlier) {
    TRY(VECTOR_PUSH(a->causes, (Text){0}));
    *cause = a->causes.count;
  }
  Text *text = &a->causes.at[*cause - 1];
  text_format(text, "%s%.*s", text->size ? "\n" : "", error->size, error->at);
  return text_status(text);
}

static bool overlaps(const Piece *piece, size_t file, const char *start, const char *end) {
  return piece->tokens && piece->file == file && token_at(piece->tokens, piece->d.start).at < end &&
         token_at(piece->tokens, piece->d.end - 1).at >= start;
}

/* Outside a class or a function, a false assertion is about the whole source. */
static bool is_assertion(const Pruner *p, const Piece *piece) {
  Token first = token_at(piece->tokens, piece->d.start);
  const Name *macro = name_find(p, first);
  return !piece->is_member && !piece->d.has_body &&
         (token_is(first, "static_assert") || (macro && macro->flags & ASSERTS));
}

/* Blames the innermost pieces from `first` up to `limit` that have a part in this line. */
static Status blame_line(Aside *a, size_t first, size_t limit, const Diagnostic *error, Line line,
                         bool *found) {
  Piece *pieces = a->pruner->pieces.at;
  for (size_t i = first; i < limit; i = pieces[i].after) {
    Piece *piece = &pieces[i];
    if (!overlaps(piece, line.file, line.start, line.end) || piece->is_edge) continue;
    *found |= a->first && !piece->kept; /* the strict marking has dropped it */
    if (!piece->kept) continue;
    if (piece->fate == REMOVED && piece->cause <= a->earlier) continue;
    if (diagnostic_misses_body(error)) piece->is_hosts = false;
    bool again = piece->fate == BODILESS && piece->cause <= a->earlier && !piece->is_hosts;
    if (again && piece->d.members) piece->fate = REMOVED;
    else a->certain |= again; /* its body is missed */
    a->forbidden |= is_assertion(a->pruner, piece) && diagnostic_is_assertion(error);
    /* On the line that opens a class, the fault may be the class's own. */
    bool in_member = false;
    if (piece->d.members && !again && token_at(piece->tokens, piece->d.members).at < line.start)
      TRY(blame_line(a, i + 1, piece->after, error, line, &in_member));
    *found = true;
    if (in_member) continue;
    bool in_body = piece->d.has_body && !piece->is_hosts &&
                   (!piece->cause || piece->cause > a->earlier) &&
                   token_at(piece->tokens, function_body(piece)).at < line.end;
    size_t cause = piece->cause;
    TRY(add_cause(a, error, &cause));
    TRY(condemn(a, piece, cause, in_body));
  }
  return OK;
}

/* A function that lost its body is missed because of the error in that body. */
static Status blame_name(Aside *a, const Diagnostic *error, bool *found) {
  Token word = diagnostic_subject(error);
  const Pruner *p = a->pruner;
  Name *name;
  if (word.kind != TOKEN_WORD) return OK;
  TRY(name_intern(a->pruner, word, &name));
  if (name->cause) return OK;
  size_t cause = 0;
  for (size_t i = 0; !cause && i < p->pieces.count; i++) {
    const Piece *piece = &p->pieces.at[i];
    if (piece->fate == BODILESS && piece->d.has_body &&
        name_find(p, token_at(piece->tokens, piece->d.name)) == name)
      cause = piece->cause;
  }
  if (!cause) TRY(add_cause(a, error, &cause));
  *found = a->certain = true;
  return spoil(a, word, AS_METHOD | AS_STATIC, cause);
}

/* An error in a template is the fault of the outermost code that instantiates it. */
static Status blame(Aside *a, const Diagnostic *error, bool *found) {
  const Pruner *p = a->pruner;
  size_t places = diagnostic_places(error);
  if (!places) return blame_name(a, error, found);
  for (Line line; !*found && places-- > 0;)
    if (diagnostic_line(error, places, p->unit, &line))
      TRY(blame_line(a, 0, p->pieces.count, error, line, found));
  return OK;
}

/* After an error of syntax a compiler may lose its place, and find fault with sound code. A wary
   round believes nothing beyond that error, at the cost of more rounds. */
static Status replay_round(Aside *a, const char *diagnostics, bool wary, bool *helps) {
  a->earlier = a->causes.count;
  a->certain = *helps = false;
  for (Diagnostic error = {diagnostics}; diagnostic_next_error(&error);) {
    bool found = false;
    TRY(blame(a, &error, &found));
    *helps |= found;
    if (wary && found && diagnostic_is_syntax(&error)) break;
  }
  return spread(a);
}

static bool has_kernel_left(const Pruner *p) {
  for (size_t i = 0; i < p->pieces.count; i++) {
    const Piece *piece = &p->pieces.at[i];
    if (piece->tokens && piece->flags & KERNEL && !piece->cause) return true;
  }
  return false;
}

static void put_cause(const Aside *a, size_t cause, Text *text) {
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): whatever has a cause has its text */
  diagnostics_put_first(a->causes.at[cause - 1].data, text);
  unit_explain(a->pruner->unit, text);
}

/* Leaves `why` empty if the work can go on. */
static Status decide(Aside *a, const Source *source, const Strings *rounds, Text *why) {
  bool helps = rounds->count <= MOST_ROUNDS;
  for (size_t i = 0; helps && i < rounds->count; i++) {
    a->first = i == 0;
    TRY(replay_round(a, rounds->at[i], a->pruner->as_nvcc && i < WARY_ROUNDS, &helps));
  }
  if (!helps || a->forbidden || !has_kernel_left(a->pruner)) {
    diagnostics_put_rounds(rounds, why);
    unit_explain(a->pruner->unit, why);
  }
  for (size_t i = 0; i < source->names.count; i++) {
    Lexer lexer = {source->names.at[i], strchr(source->names.at[i], '\0'), true};
    for (Token t; !why->size && (t = lexer_next(&lexer)).kind != TOKEN_END;) {
      const Name *name = name_find(a->pruner, t);
      if (name && name->cause) put_cause(a, name->cause, why);
    }
  }
  return text_status(why);
}

static Status refuse_kernel(const Aside *a, const char *name, size_t cause) {
  Refusals *refused = a->refused;
  for (size_t i = 0; i < refused->count; i++)
    if (strcmp(refused->at[i].name, name) == 0) return OK;
  TRY(VECTOR_PUSH(*refused, (Refusal){0}));
  Refusal *refusal = &refused->at[refused->count - 1];
  Text why = {0};
  put_cause(a, cause, &why);
  refusal->why = why.data;
  return (refusal->name = mem_string(name)) ? text_status(&why) : FAILED;
}

/* The scan knows the kernels' full names. */
static Status list_refused(const Aside *a, Scan *scan) {
  const Pruner *p = a->pruner;
  TRY(scan_unit(p->unit, scan));
  for (size_t i = 0; i < p->pieces.count; i++) {
    const Piece *piece = &p->pieces.at[i];
    if (piece->fate != REMOVED || !(piece->flags & KERNEL)) continue;
    uintptr_t start = (uintptr_t)token_at(piece->tokens, piece->d.start).at;
    uintptr_t last = (uintptr_t)token_at(piece->tokens, piece->d.end - 1).at;
    for (size_t k = 0; k < scan->kernels.count; k++) {
      const Declared *kernel = &scan->kernels.at[k];
      if (!kernel->is_template && start < kernel->body && kernel->body <= last)
        TRY(refuse_kernel(a, kernel->name, piece->cause));
    }
  }
  return OK;
}

static void blank_condemned(const Pruner *p) {
  for (size_t i = p->pieces.count; i-- > 0;) { /* members first, as their class may go too */
    const Piece *piece = &p->pieces.at[i];
    if (piece->fate == STANDS || !piece->kept) continue;
    /* Outside its class, a member cannot be only declared. */
    if (piece->fate == REMOVED || (!piece->d.members && function_qualifier(piece).kind))
      piece_blank(p, piece, piece->d.start);
    else *piece_blank(p, piece, piece->d.members ? piece->d.members : function_body(piece)) = ';';
  }
}

Status set_aside(Pruner *pruner, const Source *source, Failures *failures) {
  Aside a = {pruner, &failures->refused};
  Text why = {0};
  Scan scan = {0};
  Status status = decide(&a, source, &failures->rounds, &why);
  failures->reported = why.size > 0;
  if (status == OK) status = why.size ? fail("%s", why.data) : list_refused(&a, &scan);
  if (status == OK) blank_condemned(pruner);
  for (size_t i = 0; i < a.causes.count; i++) text_free(&a.causes.at[i]);
  mem_free(a.causes.at);
  text_free(&why);
  scan_free(&scan);
  return status;
}
