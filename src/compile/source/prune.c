/* Pruning lets an ordinary .cu file, with its main() and its host libraries, go through a compiler
   that accepts only device code. It is a mark and sweep over declarations:

   1. Cut each file into pieces: macros, declarations, and the members of classes. Flag a piece
      DEVICE if it has __global__, __device__ or the like, and HOST if it has a launch, a call of a
      host library or the like. A macro passes its flags on to the pieces that use it.
   2. Give each piece the conditions under which it is kept. Device code outside classes has none.
      Most other pieces need a kept piece to mention their name, and a member also needs its class.
      The data of a class is needed only if the class is mentioned other than as a scope.
      Host functions, their callers and host variables get a condition that is never met.
   3. Mark. Start from the pieces with no conditions, and the names in Source.names and
      Source.defines. Each word of a kept piece meets the condition of the pieces that it names, and
      a piece with none left goes on the worklist in its turn.
   4. Sweep. Overwrite the other declarations with spaces, so that diagnostics keep their lines and
      columns. Directives always stay.
   5. If the compiler has rejected an earlier result, aside.c takes out what it blamed. The marking
      is then strict as well: a __device__ function is kept only if it is mentioned, and what is in
      a namespace only if that is, which rules out whole libraries that share a word with a kernel.

   When a source is read by nvcc's rules, the marking is strict from the start, and nvcc_rules.c
   adds to the conditions.

   Nothing is preprocessed or type-checked, since the host's headers may not even be installed. So a
   word stands for every declaration of that name, in any scope and any branch of an #if. If device
   code does need something that was ruled out as host code, the compiler reports an unknown name,
   and unit_explain adds the note that is recorded here. */
#include "compile/source/prune.h"

#include <string.h>

#include "compile/source/aside.h"
#include "compile/source/conditions.h"
#include "compile/source/nvcc_rules.h"

enum { DEEPEST = 16, MOST_NOTES = 64, MOST_PASTES = 256 };

/* Adds a condition to the newest piece, which is met once `word` is reached. */
static Status add_condition(Pruner *p, Token word, unsigned reason) {
  Name *name;
  TRY(name_intern(p, word, &name));
  return piece_await(p, p->pieces.count - 1, name, reason);
}

/* Follows the braces outside declarations, and those that macros stand for. */
static void nest(const Pruner *p, Nesting *nesting, Token before, Token t) {
  const Name *macro = name_find(p, t);
  if (!nesting->depth && token_is(before, "namespace") && t.kind == TOKEN_WORD) nesting->space = t;
  else if (!nesting->depth && macro && macro->nesting.depth) nesting->space = macro->nesting.space;
  long step = macro ? macro->nesting.depth : (t.kind == '{') - (t.kind == '}');
  nesting->depth += step;
  if (step && !nesting->depth) nesting->space = (Token){0};
}

/* What a token in a macro's text shows of the declarations that it writes. */
static unsigned writes(const Pruner *p, long depth, Token before, Token t, Token after) {
  const Name *used = name_find(p, t);
  unsigned flags = used ? used->flags & (STATEMENT | INSTANCE | DEFINES | ASSERTS) : 0;
  if (t.kind == '{' || t.kind == '=') flags |= DEFINES;
  bool leads = before.kind == TOKEN_END || before.kind == ';' || token_is(before, "extern");
  if (leads && token_is(t, "template") && after.kind != '<') flags |= INSTANCE;
  if (token_is(t, "static_assert")) flags |= ASSERTS;
  return depth ? flags & ~(unsigned)ASSERTS : flags;
}

static Status add_macro(Pruner *p, size_t file, Token word, Lexer body, bool is_new) {
  Piece piece = {.macro_name = word, .macro = body, .file = file, .after = p->pieces.count + 1};
  Token before = {""}, t = lexer_next(&body);
  Nesting nesting = {0};
  while (t.kind != TOKEN_END) {
    Token after = lexer_next(&body);
    piece.flags |= token_flags(p, before, t, after) | writes(p, nesting.depth, before, t, after);
    nest(p, &nesting, before, t);
    if (after.kind == TOKEN_END && (t.kind == '{' || t.kind == '}' || t.kind == ';'))
      piece.flags |= STATEMENT;
    before = t, t = after;
  }
  TRY(VECTOR_PUSH(p->pieces, piece));
  TRY(add_condition(p, word, ITS_NAME));
  name_find(p, word)->flags |= piece.flags;
  name_find(p, word)->definitions += is_new;
  if (nesting.depth) name_find(p, word)->nesting = nesting;
  return OK;
}

/* The files are read twice, so that a macro gets the flags of those that are defined after it. */
static Status add_macros(Pruner *p, const Strings *defines) {
  for (size_t i = 0; i < defines->count; i++) {
    Lexer body = {defines->at[i], strchr(defines->at[i], '\0'), true};
    Token name = lexer_next(&body);
    if (name.kind == TOKEN_WORD) TRY(add_macro(p, SIZE_MAX, name, body, true));
  }
  for (int pass = 0; pass < 2; pass++)
    for (size_t file = p->unit->files.count; file-- > 0;)
      for (size_t i = 0; i < p->tokens[file].directives.count; i++) {
        Token name;
        Lexer body;
        if (directive_defines(p->tokens[file].directives.at[i], &name, &body))
          TRY(add_macro(p, file, name, body, pass == 0));
      }
  return OK;
}

/* These are called without being named. */
static bool is_implicit(const Piece *piece, Token class_name) {
  Token word = token_at(piece->tokens, piece->d.name);
  return token_is(word, "operator") || token_key(word) == token_key(class_name) ||
         (piece->is_member && token_among(word, "begin end"));
}

static bool is_root(const Pruner *p, const Piece *piece) {
  bool is_helper = piece->d.kind == DECLARES_FUNCTION && !(piece->flags & KERNEL);
  return piece->flags & DEVICE &&
         !(p->strict && is_helper && !piece->is_member && !p->unit->files.at[piece->file].whole);
}

/* What is in a namespace is of no use until something names that, or is kept inside it. */
static Status await_namespace(Pruner *p, Piece *piece, Nesting *nesting) {
  Token first = token_at(piece->tokens, piece->d.start);
  const Name *macro = name_find(p, first);
  piece->is_edge = macro && macro->nesting.depth && piece->d.kind == DECLARES_UNKNOWN;
  if (piece->is_edge) nest(p, nesting, (Token){""}, first);
  if (piece->is_edge || !p->strict || !nesting->space.kind) return OK;
  piece->space = nesting->space;
  return is_root(p, piece) ? OK : add_condition(p, piece->space, ITS_SPACE);
}

static Status add_function(Pruner *p, Piece *piece, Token class_name) {
  Token word = token_at(piece->tokens, piece->d.name);
  size_t first = piece->d.name - (token_at(piece->tokens, piece->d.name - 1).kind == '~');
  Token owner = token_at(piece->tokens, first - 2);
  piece->is_implicit = is_implicit(piece, class_name);
  if (is_root(p, piece)) return OK;
  if ((piece->flags & (DEVICE | HOST)) == HOST) piece->unmet |= NEVER;
  if (token_at(piece->tokens, first - 1).kind == TOKEN_SCOPE && owner.kind == TOKEN_WORD)
    TRY(add_condition(p, owner, ITS_OWNER));
  return piece->is_implicit ? OK : add_condition(p, word, ITS_NAME);
}

static Status set_conditions(Pruner *p, Piece *piece, Token class_name) {
  DeclarationKind kind = piece->d.kind;
  if (kind == DECLARES_FUNCTION) return add_function(p, piece, class_name);
  if (piece->is_member) {
    if (kind == DECLARES_VARIABLE && piece->d.is_static) piece->unmet |= NEVER;
    return OK;
  }
  if (piece->flags & DEVICE) return OK;
  if (kind == DECLARES_VARIABLE || (kind != DECLARES_TYPE && piece->flags & HOST))
    piece->unmet |= NEVER;
  if (kind == DECLARES_UNKNOWN) return OK;
  for (size_t i = 0; i < p->declared.count; i++)
    TRY(add_condition(p, token_at(piece->tokens, p->declared.at[i]), ITS_NAME));
  return OK;
}

/* Whether a member is of use only in an object: its data, constructors and operators. */
static bool is_part(const Piece *member) {
  DeclarationKind kind = member->d.kind;
  if (member->flags & DEVICE || member->d.is_static) return false;
  if (kind == DECLARES_FUNCTION) return member->is_implicit;
  return kind == DECLARES_VARIABLE || kind == DECLARES_CONSTANT;
}

static Status note_data(Pruner *p, const Piece *part) {
  Declaration d;
  TRY(outline_read(part->tokens, part->d.start, part->d.end, &d, &p->declared));
  for (size_t i = 0; d.kind != DECLARES_FUNCTION && i < p->declared.count; i++) {
    Name *name;
    TRY(name_intern(p, token_at(part->tokens, p->declared.at[i]), &name));
    name->is_datum = true;
  }
  return OK;
}

/* Lets the class at `index` go without its parts, whose types may be the host's, while it serves
   only as a scope. They go all together or not at all, so no object gets a wrong layout. */
static Status hold_parts(Pruner *p, size_t index, size_t head) {
  Piece *class = &p->pieces.at[index];
  Token word = token_at(class->tokens, head);
  Name *name;
  TRY(name_intern(p, word, &name));
  class->head = head;
  for (size_t i = index + 1; i < p->pieces.count; i++) p->pieces.at[i].within = name;
  for (size_t i = index + 1; i < p->pieces.count; i = p->pieces.at[i].after) {
    Piece *member = &p->pieces.at[i];
    member->uses_parts = !member->d.is_static && member->d.kind != DECLARES_TYPE;
    if (!is_part(member)) continue;
    member->unmet |= AN_OBJECT;
    TRY(note_data(p, member));
    TRY(VECTOR_PUSH(name->parts, i));
  }
  return OK;
}

static Status read_declaration(Pruner *p, Piece *piece, size_t i, size_t limit) {
  const Tokens *tokens = piece->tokens;
  const Name *macro = name_find(p, token_at(tokens, i));
  Token next = token_at(tokens, i + 1);
  if (macro && macro->flags & STATEMENT)
    piece->d = (Declaration){.start = i, .end = next.kind == '(' ? next.last + 1 : i + 1};
  else TRY(outline_read(tokens, i, limit, &piece->d, &p->declared));
  /* `CHECK(x);` and `PACK(struct S { ... });` look like prototypes, which nothing would mention. */
  if (macro && macro->definitions && piece->d.kind == DECLARES_FUNCTION && piece->d.name == i &&
      !piece->d.has_body) {
    if (p->as_nvcc || macro->flags & ASSERTS) {
      piece->d = (Declaration){.start = i, .end = piece->d.end};
    } else if (token_among(token_at(tokens, i + 2), "struct class union") &&
               token_at(tokens, i + 4).kind == '{') {
      piece->d = (Declaration){.start = i, .end = piece->d.end, .kind = DECLARES_TYPE};
      p->declared.at[0] = i + 3;
    }
  }
  /* What comes before a macro that opens or closes a namespace is one that needs no semicolon. */
  for (size_t j = i + 1; j < piece->d.end; j = token_at(tokens, j).last + 1) {
    const Name *edge = name_find(p, token_at(tokens, j));
    if (edge && (edge->nesting.space.kind || edge->nesting.depth < 0))
      piece->d = (Declaration){.start = i, .end = j};
  }
  /* The compiler must get to see a misspelt __global__. */
  if (!macro && token_is(next, "void") && token_at(tokens, i).kind == TOKEN_WORD &&
      !token_among(token_at(tokens, i),
                   "static inline extern constexpr virtual friend typedef template const volatile "
                   "__host__ __forceinline__ __noinline__ __inline__ __inline"))
    piece->flags |= DEVICE;
  if (p->unit->files.at[piece->file].whole) piece->flags |= DEVICE;
  for (; i < piece->d.end; i++) {
    if (i && i == piece->d.members) i = token_at(tokens, i).last;
    unsigned flags =
        token_flags(p, token_at(tokens, i - 1), token_at(tokens, i), token_at(tokens, i + 1));
    piece->flags |= i < piece->d.name ? flags : flags & ~(unsigned)CONSTEXPR;
  }
  if (macro && piece->d.kind == DECLARES_UNKNOWN &&
      (macro->flags & (INSTANCE | DEFINES)) == INSTANCE)
    piece->flags |= INSTANCE;
  return OK;
}

static Status add_pieces(Pruner *p, size_t file, size_t i, size_t limit, int depth,
                         Token class_name) {
  const Tokens *tokens = &p->tokens[file];
  size_t owner = p->pieces.count - 1;
  Nesting nesting = {0};
  for (size_t start; (start = outline_skip(tokens, i)) < limit;) {
    for (; i < start; i++) {
      bool is_inline = token_is(token_at(tokens, i - 2), "inline"); /* so nothing need name it */
      nest(p, &nesting, is_inline ? (Token){""} : token_at(tokens, i - 1), token_at(tokens, i));
    }
    Piece piece = {.tokens = tokens, .file = file, .owner = owner, .is_member = depth > 0};
    piece.unmet = depth > 0 ? ITS_OWNER : 0;
    TRY(read_declaration(p, &piece, i, limit));
    if (depth == DEEPEST) piece.d.members = 0;
    size_t index = p->pieces.count, members = piece.d.members;
    TRY(VECTOR_PUSH(p->pieces, piece));
    TRY(set_conditions(p, &p->pieces.at[index], class_name));
    TRY(await_namespace(p, &p->pieces.at[index], &nesting));
    size_t head = p->declared.count ? p->declared.at[0] : SIZE_MAX;
    p->pieces.at[index].first_name = head;
    /* With other names, or in files that we cannot read, objects could be made unseen. */
    bool holds = depth == 0 && piece.d.kind == DECLARES_TYPE && p->declared.count == 1 &&
                 head < members && !(piece.flags & DEVICE) && !p->unit->open_ended;
    if (members)
      TRY(add_pieces(p, file, members + 1, token_at(tokens, members).last, depth + 1,
                     token_at(tokens, head)));
    if (holds && members) TRY(hold_parts(p, index, head));
    p->pieces.at[index].after = p->pieces.count;
    i = piece.d.end;
  }
  return OK;
}

static bool only_for_host(const Name *name) { return name && name->for_host && !name->usable; }

static bool needs_host(const Pruner *p, const Piece *piece) {
  if (!piece->d.has_body)
    return !piece->is_member && only_for_host(name_find(p, token_at(piece->tokens, piece->d.name)));
  for (size_t i = piece->d.name + 1; i < piece->d.end; i++)
    if (token_at(piece->tokens, i + 1).kind == '(' &&
        only_for_host(name_find(p, token_at(piece->tokens, i))))
      return true;
  return false;
}

static Status count_definitions(Pruner *p) {
  for (size_t i = 0; i < p->pieces.count; i++) {
    const Piece *piece = &p->pieces.at[i];
    Name *name;
    if (piece->d.members && piece->first_name != SIZE_MAX) {
      TRY(name_intern(p, token_at(piece->tokens, piece->first_name), &name));
      name->is_class = true;
    }
    if (piece->d.kind != DECLARES_FUNCTION) continue;
    TRY(name_intern(p, token_at(piece->tokens, piece->d.name), &name));
    p->has_host_code |= piece->unmet & NEVER;
    name->is_defined_kernel |=
        piece->flags & KERNEL && piece->d.has_body && !function_qualifier(piece).kind;
    name->is_defined_outside |= !piece->is_member && !(piece->unmet & NEVER);
    name->is_function = true;
    name->for_device |= piece->flags & DEVICE;
    if (piece->unmet & NEVER) name->for_host = true;
    else name->usable += piece->d.has_body || piece->flags & DEVICE;
  }
  return OK;
}

/* A function that calls a host function is host code too. Callees are mostly defined before their
   callers, so a few passes are enough. */
static void spread_host_calls(Pruner *p) {
  for (int pass = 0; pass < 3; pass++)
    for (size_t i = 0; i < p->pieces.count; i++) {
      Piece *piece = &p->pieces.at[i];
      if (!is_plain_function(piece) || piece->unmet & NEVER || !needs_host(p, piece)) continue;
      Name *name = name_find(p, token_at(piece->tokens, piece->d.name));
      piece->unmet |= NEVER;
      name->for_host = true;
      name->usable -= piece->d.has_body;
    }
}

static Status satisfy(Pruner *p, size_t index, unsigned reason) {
  Piece *piece = &p->pieces.at[index];
  piece->unmet &= ~reason;
  if (piece->unmet || piece->kept) return OK;
  piece->kept = true;
  return VECTOR_PUSH(p->worklist, index);
}

static Status reach(Pruner *p, Name *name) {
  if (!name || name->reached) return OK;
  name->reached = true;
  for (size_t i = 0; i < name->dependents.count; i++)
    TRY(satisfy(p, name->dependents.at[i].piece, name->dependents.at[i].reason));
  return OK;
}

/* After a dot, a word can mean only members. */
static Status reach_members(Pruner *p, Name *name) {
  if (name->selected) return OK;
  name->selected = true;
  for (size_t i = 0; i < name->dependents.count; i++) {
    Dependent dependent = name->dependents.at[i];
    const Piece *piece = &p->pieces.at[dependent.piece];
    if (dependent.reason == ITS_NAME && (piece->is_member || (piece->d.kind == DECLARES_FUNCTION &&
                                                              function_qualifier(piece).kind)))
      TRY(satisfy(p, dependent.piece, ITS_NAME));
  }
  return OK;
}

/* Notes that an object of the class with this name may exist. */
static Status reach_parts(Pruner *p, Name *name) {
  while (name && name->parts.count) TRY(satisfy(p, name->parts.at[--name->parts.count], AN_OBJECT));
  return OK;
}

static Status reach_text(Pruner *p, Lexer lexer) {
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    TRY(reach(p, name_find(p, t)));
    TRY(reach_parts(p, name_find(p, t)));
  }
  return OK;
}

/* Meets the names that start with `left`, or end with `right`. */
static Status reach_pasted(Pruner *p, Token left, Token right) {
  for (size_t i = 0; i < p->pieces.count; i++) {
    const Piece *piece = &p->pieces.at[i];
    if (!piece->tokens || !(piece->unmet & ITS_NAME)) continue;
    bool is_function = piece->d.kind == DECLARES_FUNCTION;
    Token name = token_at(piece->tokens, is_function ? piece->d.name : piece->first_name);
    if ((name.size > left.size && !memcmp(name.at, left.at, left.size)) ||
        (name.size > right.size && !memcmp(name.at + name.size - right.size, right.at, right.size)))
      TRY(satisfy(p, i, ITS_NAME));
  }
  return OK;
}

/* Only strict marking gives a piece its `space`. Its name must have no other declaration, which
   would take its place unnoticed. */
static bool is_of_library(const Pruner *p, const Piece *piece) {
  const Name *name = name_find(p, token_at(piece->tokens, piece->first_name));
  return piece->space.kind && piece->file && !(piece->flags & DEVICE) && name &&
         name->dependents.count == 1;
}

/* A macro that pastes tokens can form any name. So the first one reached counts as a mention of
   every declaration but host code, classes, and functions that are not flagged DEVICE. The last two
   are often the host's, so a word beside the ## must be part of their name. The same goes
   for what a library's header has in its namespace. */
static Status follow_macro(Pruner *p, const Piece *macro) {
  if (macro->flags & PASTES && !p->pasted) {
    p->pasted = true;
    for (size_t i = 0; i < p->pieces.count; i++) {
      const Piece *piece = &p->pieces.at[i];
      if (piece->tokens && !piece->d.members && !is_plain_function(piece) &&
          !(piece->flags & HOST) && !is_of_library(p, piece))
        TRY(satisfy(p, i, ITS_NAME));
      TRY(satisfy(p, i, AN_OBJECT));
    }
  }
  Lexer lexer = macro->macro;
  for (Token left = {""}, t; (t = lexer_next(&lexer)).kind != TOKEN_END; left = t)
    if (t.kind == TOKEN_PASTE && left.kind == TOKEN_WORD && p->pastes++ < MOST_PASTES)
      TRY(reach_pasted(p, left, t = lexer_next(&lexer)));
  return reach_text(p, macro->macro);
}

/* Whether the word at `i` only opens a class's definition, or is the `S` of `S::x` or `S<T>::x`
   where `x` is no datum, and is not being defined. */
static bool needs_no_object(const Pruner *p, const Piece *piece, size_t i) {
  const Tokens *tokens = piece->tokens;
  if (i && i == piece->head) return true;
  if (token_at(tokens, i + 1).kind == '<') i = tokens_close_angle(tokens, i + 1);
  Token member = token_at(tokens, i + 2);
  const Name *name = name_find(p, member);
  return token_at(tokens, i + 1).kind == TOKEN_SCOPE && member.kind == TOKEN_WORD &&
         !(name && name->is_datum) && i + 2 != piece->d.name;
}

/* Reaches the names that a kept piece mentions, and tells its members that their class is kept. */
static Status follow(Pruner *p, size_t index) {
  const Piece *piece = &p->pieces.at[index];
  if (!piece->tokens) return follow_macro(p, piece);
  /* To open a namespace is not to use it. */
  if (p->strict && piece->is_edge && !(piece->flags & DEVICE)) return OK;
  TRY(reach(p, name_find(p, piece->space)));
  if (piece->uses_parts) TRY(reach_parts(p, piece->within));
  size_t end = piece->fate == BODILESS ? function_body(piece) : piece->d.end;
  for (size_t i = piece->d.start; i < end; i++) {
    if (i && i == piece->d.members) i = token_at(piece->tokens, i).last;
    Name *name = name_find(p, token_at(piece->tokens, i));
    if (!name) continue;
    if (p->as_nvcc && token_at(piece->tokens, i - 1).kind == '.' && !name->definitions &&
        token_at(piece->tokens, i + 1).kind != TOKEN_SCOPE) {
      TRY(reach_members(p, name));
      continue;
    }
    if (name->parts.count && !needs_no_object(p, piece, i)) TRY(reach_parts(p, name));
    if (name->is_datum) TRY(reach_parts(p, piece->within));
    /* A local that shares a host function's name must not bring that function in. */
    if (name->is_function && declares_local(piece->tokens, i)) name->local_in = index + 1;
    bool called = token_at(piece->tokens, i + 1).kind == '(';
    bool own = piece->d.kind == DECLARES_FUNCTION && i == piece->d.name && !name->flags &&
               token_at(piece->tokens, i - 1).kind != TOKEN_SCOPE;
    if (!own && (called || name->local_in != index + 1)) TRY(reach(p, name));
    for (size_t w = 0; !name->reached && w < name->dependents.count && w < DEEPEST; w++)
      if (!is_plain_function(&p->pieces.at[name->dependents.at[w].piece]))
        TRY(satisfy(p, name->dependents.at[w].piece, name->dependents.at[w].reason));
  }
  for (size_t member = index + 1; member < piece->after; member = p->pieces.at[member].after)
    TRY(satisfy(p, member, ITS_OWNER));
  return OK;
}

static Status reach_strings(Pruner *p, const Strings *strings) {
  for (size_t i = 0; i < strings->count; i++)
    TRY(reach_text(p, (Lexer){strings->at[i], strchr(strings->at[i], '\0'), true}));
  return OK;
}

static Status note_skipped(Unit *unit, const Piece *piece, Token word) {
  const UnitFile *file = &unit->files.at[piece->file];
  long line = unit_line_number(file, word.at);
  TRY(strings_add(&unit->skipped, word.at, word.size));
  return strings_format(&unit->skipped, "%s:%ld: note: %.*s was skipped as host code; %s",
                        file->path, line, (int)word.size, word.at,
                        piece->d.kind == DECLARES_FUNCTION
                            ? "kernels can call only functions that run on the device"
                            : "make it a parameter, a constant, or a __device__ variable");
}

static Status blank(Pruner *p, const Piece *piece) {
  if ((piece->unmet & ~AN_OBJECT) == NEVER && piece->d.kind != DECLARES_UNKNOWN &&
      p->unit->skipped.count / 2 < MOST_NOTES) {
    Declaration d;
    TRY(outline_read(piece->tokens, piece->d.start, piece->d.end, &d, &p->declared));
    for (size_t i = 0; i < p->declared.count && i < DEEPEST; i++)
      TRY(note_skipped(p->unit, piece, token_at(piece->tokens, p->declared.at[i])));
  }
  piece_blank(p, piece, piece->d.start);
  return OK;
}

static Status prune(Pruner *p, const Source *source, Failures *failures) {
  for (size_t i = 0; i < p->unit->files.count; i++) {
    const Text *text = &p->unit->files.at[i].text;
    TRY(tokens_read((Lexer){text->data, text->data + text->size}, &p->tokens[i]));
  }
  TRY(add_macros(p, &source->defines));
  for (size_t i = 0; i < p->unit->files.count; i++)
    TRY(add_pieces(p, i, 0, p->tokens[i].code.count, 0, (Token){""}));
  TRY(count_definitions(p));
  p->has_host_code |= p->unit->host_headers.count > 0;
  nvcc_rules_weigh(p, failures);
  spread_host_calls(p);
  if (p->as_nvcc) TRY(nvcc_rules_apply(p));

  for (size_t i = 0; i < p->pieces.count; i++) TRY(satisfy(p, i, 0));
  TRY(reach_strings(p, &source->names));
  TRY(reach_strings(p, &source->defines));
  while (p->worklist.count) TRY(follow(p, p->worklist.at[--p->worklist.count]));

  for (size_t i = 0; i < p->pieces.count;) {
    const Piece *piece = &p->pieces.at[i];
    if (!piece->kept && piece->tokens) TRY(blank(p, piece));
    i = piece->kept ? i + 1 : piece->after;
  }
  TRY(conditions_note(p, &failures->absent));
  return p->strict ? set_aside(p, source, failures) : OK;
}

/* A header included with <> is exempt from pruning only if some such header tests __CUDACC_RTC__,
   which shows that the library hides its own host code from NVRTC. */
static void choose_whole_libraries(Unit *unit) {
  bool aware = false;
  for (size_t i = 0; i < unit->files.count; i++)
    aware |= unit->files.at[i].whole && strstr(unit->files.at[i].text.data, "__CUDACC_RTC__");
  for (size_t i = 0; i < unit->files.count; i++) unit->files.at[i].whole &= aware;
}

Status prune_host_code(const Source *source, Failures *failures, Unit *unit) {
  choose_whole_libraries(unit);
  text_free(&failures->absent);
  text_put(&failures->absent, text_string(&unit->log));
  Pruner p = {unit, mem_array(unit->files.count, sizeof(Tokens)),
              .strict = failures->rounds.count > 0 || failures->rules >= AS_NVCC,
              .as_nvcc = failures->rules >= AS_NVCC};
  if (!p.tokens) return FAILED;
  Status status = prune(&p, source, failures);
  for (size_t i = 0; i < p.names.capacity; i++) {
    Name *name = p.names.slots[i].value;
    if (!name) continue;
    mem_free(name->dependents.at);
    mem_free(name->parts.at);
    mem_free(name);
  }
  for (size_t i = 0; i < unit->files.count; i++) tokens_free(&p.tokens[i]);
  map_free(&p.names);
  mem_free(p.tokens);
  mem_free(p.pieces.at);
  mem_free(p.worklist.at);
  mem_free(p.declared.at);
  return status;
}
