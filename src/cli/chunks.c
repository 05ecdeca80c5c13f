#include "chunks.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <lauxlib.h>

/* Whether a [[ string ends while a bracket within it is open. The REPL has the same rule and hint,
   in lua/gpugraph/repl/hint.lua. */
static bool has_cut_string(const char *code) {
  for (const char *end; (code = strstr(code, "[[")) && (end = strstr(code, "]]")); code = end) {
    int open = 0;
    for (code += 2; code < end; code++) open += (*code == '[') - (*code == ']');
    if (open > 0) return true;
  }
  return false;
}

/* The message is on top. */
static void raise_syntax_error(lua_State *L, const char *code) {
  if (has_cut_string(code)) {
    lua_pushliteral(L,
                    "\n(the ]] of an index such as x[idx[i]] ends a [[ string: use [=[ and ]=])");
    lua_concat(L, 2);
  }
  lua_error(L);
}

static void load_text(lua_State *L, const char *code, size_t size, const char *name) {
  if (luaL_loadbuffer(L, code, size, name) != LUA_OK) raise_syntax_error(L, code);
}

void load_snippet(lua_State *L, const char *code) {
  load_text(L, code, strlen(code), "=(command line)");
}

/* The argument is a file, and the result is all that is left in it. */
static int read_all(lua_State *L) {
  FILE *file = lua_touserdata(L, 1);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (size_t size; (size = fread(luaL_prepbuffer(&text), 1, LUAL_BUFFERSIZE, file)) > 0;)
    luaL_addsize(&text, size);
  luaL_pushresult(&text);
  return 1;
}

/* A pipe can be read only once, so the text is kept for the hint. */
static void push_contents(lua_State *L, const char *path) {
  FILE *file = path ? fopen(path, "rb") : stdin;
  if (!file) luaL_error(L, "cannot open %s: %s", path, strerror(errno));
  lua_pushcfunction(L, read_all);
  lua_pushlightuserdata(L, file);
  int status = lua_pcall(L, 1, 1, 0), problem = ferror(file) ? errno : 0;
  if (path) fclose(file);
  if (status != LUA_OK) lua_error(L);
  if (problem) luaL_error(L, "cannot read %s: %s", path ? path : "stdin", strerror(problem));
}

/* Skips a byte order mark and a #! line, as lua does. The newline stays, to be counted, unless
   compiled code follows. */
static const char *skip_preamble(const char *code) {
  static const char mark[] = "\xEF\xBB\xBF";
  if (strncmp(code, mark, strlen(mark)) == 0) code += strlen(mark);
  if (*code != '#') return code;
  code += strcspn(code, "\n");
  return *code && code[1] == LUA_SIGNATURE[0] ? code + 1 : code;
}

void load_script(lua_State *L, const char *path) {
  push_contents(L, path);
  size_t size;
  const char *text = lua_tolstring(L, -1, &size), *code = skip_preamble(text);
  const char *name = path ? lua_pushfstring(L, "@%s", path) : lua_pushliteral(L, "=stdin");
  load_text(L, code, size - (size_t)(code - text), name);
  lua_replace(L, -3);
  lua_pop(L, 1);
}
