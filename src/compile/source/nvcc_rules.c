/* Under nvcc no kernel can call a function that lacks __device__, unless it is constexpr. Yet a
   kernel may share a word, such as `size` or `sqrt`, with thousands of lines of such functions.

   They cannot simply go: in a source that nvcc would refuse, a call could then slip to another
   overload. So each keeps its declaration, and a call that means it fails to link. Its body goes,
   and so does all that only the body mentions. The declaration goes too if it takes a class that
   nothing else needs, since no call could then have an argument for it. */
#include "compile/source/nvcc_rules.h"

void nvcc_rules_weigh(const Pruner *p, Failures *failures) {
  bool matter = p->has_host_code || unit_mentions(p->unit, "cub::") ||
                unit_mentions(p->unit, "using namespace std") || unit_designates(p->unit);
  for (size_t i = 0; i < p->pieces.count; i++) {
    unsigned flags = p->pieces.at[i].flags;
    failures->has_kernel |= flags & KERNEL;
    matter |= !p->pieces.at[i].tokens && flags & KERNEL && flags & HOST;
  }
  if (matter) failures->untried |= 1 << AS_NVCC;
  if (unit_mentions(p->unit, "int64_t") || unit_mentions(p->unit, "intptr_t"))
    failures->untried |= 1 << AS_NVCC_WITH_LONG;
}

/* A kernel's prototype that has fallen behind its definition would be an overload. */
static bool is_needless_prototype(const Pruner *p, const Piece *piece) {
  if (piece->d.kind != DECLARES_FUNCTION || !(piece->flags & KERNEL) || piece->d.has_body ||
      piece->is_member)
    return false;
  for (size_t i = piece->d.start; i < piece->d.end; i++)
    if (token_at(piece->tokens, i).kind == '=') return false;
  return name_find(p, token_at(piece->tokens, piece->d.name))->is_defined_kernel;
}

/* A function may have its __device__ from another declaration. */
static bool is_hosts(const Pruner *p, const Piece *piece) {
  return p->has_host_code && is_plain_function(piece) && !(piece->flags & CONSTEXPR) &&
         (piece->is_member || (piece->is_implicit && !function_qualifier(piece).kind) ||
          !name_find(p, token_at(piece->tokens, piece->d.name))->for_device);
}

/* A destructor or a copy constructor that only the host has, and that is only declared. The CPU
   would call it to pass an argument, where a GPU copies the bytes. */
static bool is_hosts_copying(const Pruner *p, const Piece *piece) {
  if (!is_hosts(p, piece) || !piece->is_member || !piece->is_implicit || piece->d.has_body)
    return false;
  const Tokens *tokens = piece->tokens;
  const Name *class = name_find(p, token_at(tokens, piece->d.name));
  size_t i = piece->d.name + 2 + token_is(token_at(tokens, piece->d.name + 2), "const");
  bool destroys = token_at(tokens, piece->d.start).kind == '~'; /* so it is not virtual */
  bool copies = name_find(p, token_at(tokens, i)) == class && token_at(tokens, i + 1).kind == '&';
  return (destroys || copies) && token_at(tokens, piece->d.end - 3).kind != '=' &&
         !class->is_defined_outside;
}

static Status leave_to_host(Pruner *p, size_t index) {
  Piece *piece = &p->pieces.at[index];
  piece->is_hosts = true;
  /* An empty constructor is needed by a __shared__ or __device__ variable. */
  if (piece->d.has_body && function_body(piece) + 2 < piece->d.end) piece->fate = BODILESS;
  for (size_t i = 0; (i = function_next_type(piece, i));) {
    Name *type = name_find(p, token_at(piece->tokens, i));
    if (type && type->is_class) return piece_await(p, index, type, AN_ARGUMENT);
  }
  return OK;
}

/* A macro may write a kernel together with the functions that launch it. */
static Status prune_macro(Pruner *p, const Piece *macro, Tokens *tokens) {
  TRY(tokens_read(macro->macro, tokens));
  Piece piece = {.tokens = tokens, .file = macro->file};
  for (size_t i; (i = outline_skip(tokens, piece.d.end)) < tokens->code.count;) {
    TRY(outline_read(tokens, i, tokens->code.count, &piece.d, &p->declared));
    unsigned flags = 0;
    for (; i < piece.d.end; i++)
      flags |=
          token_flags(p, token_at(tokens, i - 1), token_at(tokens, i), token_at(tokens, i + 1));
    if (piece.d.kind != DECLARES_FUNCTION || piece.d.name == piece.d.start || flags & DEVICE)
      continue;
    if (piece_is_instance(&piece) || (piece.d.has_body && flags & HOST))
      piece_blank(p, &piece, piece.d.start);
    else if (piece.d.has_body && !(flags & CONSTEXPR) && !function_qualifier(&piece).kind)
      *piece_blank(p, &piece, function_body(&piece)) = ';';
  }
  return OK;
}

static Status prune_macros(Pruner *p) {
  Status status = OK;
  for (size_t i = 0; status == OK && i < p->pieces.count && !p->pieces.at[i].tokens; i++) {
    const Piece *macro = &p->pieces.at[i];
    if (!(macro->flags & KERNEL) || !(macro->flags & HOST) || macro->file == SIZE_MAX) continue;
    Tokens tokens = {0};
    status = prune_macro(p, macro, &tokens);
    tokens_free(&tokens);
  }
  return status;
}

Status nvcc_rules_apply(Pruner *p) {
  for (size_t i = 0; i < p->pieces.count; i++) {
    Piece *piece = &p->pieces.at[i];
    if (!piece->tokens) continue;
    if (piece->flags & INSTANCE || piece_is_instance(piece) || is_needless_prototype(p, piece) ||
        is_hosts_copying(p, piece))
      piece->unmet |= NEEDLESS;
    else if (is_hosts(p, piece)) TRY(leave_to_host(p, i));
  }
  return prune_macros(p);
}
