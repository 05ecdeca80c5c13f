#include "backend/cuda/nvrtc/log.h"

#include <stdlib.h>
#include <string.h>

#include "compile/demangle.h"

static const char PROBES[] = "__nv_name_map", IN_PTX[] = "ptxas application ptx input, line ";

static bool line_has(const char *line, size_t size, const char *text) {
  return memmem(line, size, text, strlen(text)) != NULL;
}

/* Turns "file(12): error" into "file:12: error". */
static void put_heading(Text *out, const char *line, size_t size) {
  const char *close = memmem(line, size, "): ", 3), *open = close;
  while (open && open > line && open[-1] >= '0' && open[-1] <= '9') open--;
  if (open == close || open == line || open[-1] != '(') text_add(out, line, size);
  else
    text_format(out, "%.*s:%.*s%.*s", (int)(open - 1 - line), line, (int)(close - open), open,
                (int)(line + size - close - 1), close + 1);
}

static void put_demangled(Text *out, const char *symbol, size_t size) {
  char *mangled = mem_copy(symbol, size);
  if (mangled) demangle_kernel(mangled, out);
  else out->failed = true;
  mem_free(mangled);
}

/* Turns "ptxas fatal : Unresolved extern function '_Z1fi'" into "ptxas: error: ... 'f(int)'". */
static void put_assembler_error(Text *out, const char *line, size_t size) {
  const char *end = line + size, *rest = line + strcspn(line, ":") + 1;
  const char *symbol = memmem(rest, (size_t)(end - rest), " '", 2);
  text_put(out, "ptxas: error:");
  if (symbol) {
    symbol += 2;
    size_t length = strcspn(symbol, "'\n");
    text_add(out, rest, (size_t)(symbol - rest));
    put_demangled(out, symbol, length);
    rest = symbol + length;
  }
  text_add(out, rest, (size_t)(end - rest));
}

/* Turns "ptxas application ptx input, line 30; error : ..." into "ptxas: error: in 'f(int)': ...",
   since the user has never seen that line. */
static void put_ptx_error(Text *out, const char *line, size_t size, const char *ptx) {
  const char *symbol = "", *rest = line + strcspn(line, ":\n");
  for (long n = strtol(line + strlen(IN_PTX), NULL, 10); n > 0 && *ptx; n--) {
    size_t length = strcspn(ptx, "\n");
    const char *open = memrchr(ptx, '(', length);
    if (open && (line_has(ptx, length, ".entry ") || line_has(ptx, length, ".func ")))
      for (symbol = open; symbol > ptx && symbol[-1] != ' ';) symbol--;
    ptx += length + (ptx[length] == '\n');
  }
  text_put(out, "ptxas: error: in '");
  put_demangled(out, symbol, strcspn(symbol, "("));
  text_format(out, "'%.*s", (int)(line + size - rest), rest);
}

static bool is_boilerplate(const char *line, size_t size) {
  return line_has(line, size, " detected in the compilation of ") ||
         line_has(line, size, "Remark: The warnings can be suppressed") ||
         line_has(line, size, "Compilation terminated");
}

Status log_rename(Text *raw, const char *from, const char *to) {
  Text old = *raw;
  *raw = (Text){0};
  const char *rest = text_string(&old);
  for (const char *at; (at = strstr(rest, from)); rest = at + strlen(from))
    text_format(raw, "%.*s%s", (int)(at - rest), rest, to);
  text_put(raw, rest);
  text_free(&old);
  return text_status(raw);
}

/* A message is a heading at the margin and the indented lines below it. */
Status log_sort(const char *raw, const char *ptx, Log *log) {
  Text *to = &log->user;
  bool wanted = true;
  for (size_t size; *raw; raw += size + (raw[size] == '\n')) {
    size = strcspn(raw, "\n");
    if (size == 0 || is_boilerplate(raw, size)) continue;
    if (*raw != ' ') {
      bool is_error = line_has(raw, size, "error: ") || line_has(raw, size, "error #");
      bool ours = line_has(raw, size, PROBES) || line_has(raw, size, "gg_reflect.h(");
      wanted = !ours || is_error;
      if (!line_has(raw, size, ": note")) to = ours ? &log->probes : &log->user;
      log->has_errors |= is_error && !ours;
    }
    if (!wanted) continue;
    if (to->size) text_put(to, "\n");
    const char *place = line_has(raw, size, PROBES) ? memmem(raw, size, " at line ", 9) : NULL;
    if (starts_with(raw, "ptxas fatal   :") || starts_with(raw, "ptxas error   :"))
      put_assembler_error(to, raw, size);
    else if (starts_with(raw, IN_PTX) && !line_has(raw, size, "; warning"))
      put_ptx_error(to, raw, size, ptx);
    else if (*raw != ' ') put_heading(to, raw, size);
    else text_add(to, raw, place ? (size_t)(place - raw) : size);
  }
  TRY(text_status(&log->user));
  return text_status(&log->probes);
}

bool log_blames(const Log *log, const char *expression, Text *message) {
  const char *all = text_string(&log->probes);
  size_t size = strlen(expression);
  for (const char *at = all; (at = strstr(at, expression)); at++) {
    if (at == all || at[-1] != ' ' || (at[size] != '\n' && at[size] != '\0')) continue;
    while (at > all && !starts_with(at, "error")) at--;
    if (message) text_add(message, at, strcspn(at, "\n"));
    return true;
  }
  return false;
}

void log_free(Log *log) {
  text_free(&log->user);
  text_free(&log->probes);
  *log = (Log){0};
}
