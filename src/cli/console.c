#include "console.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>

#include "editor.h"
#include "gpugraph.h"
#include "signals.h"

typedef struct Console {
  bool opened;
  Editor *editor;
} Console;

/* Null for plain input. A script that opens no REPL leaves the terminal alone. */
static Editor *own_editor(lua_State *L) {
  Console *console = lua_touserdata(L, lua_upvalueindex(1));
  if (console->opened) return console->editor;
  console->opened = true;
  console->editor = editor_open();
  /* So that poll tells whether a line has arrived. */
  if (!console->editor) setvbuf(stdin, NULL, _IONBF, 0);
  return console->editor;
}

/* Pushes nil at the end of the input, and after Ctrl-C. */
static void read_plainly(lua_State *L, const char *prompt) {
  fputs(prompt, isatty(STDOUT_FILENO) ? stdout : stderr);
  fflush(stdout);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  int c = EOF;
  while (!signals_pressed() && (c = getchar()) != EOF && c != '\n') luaL_addchar(&line, (char)c);
  clearerr(stdin);
  luaL_pushresult(&line);
  if (signals_pressed() || (c == EOF && lua_rawlen(L, -1) == 0)) lua_pushnil(L);
}

static void read_edited(lua_State *L, Editor *editor, const char *prompt) {
  const char *line = editor_read(editor, prompt, L, 2);
  size_t length = line ? strlen(line) : 0;
  if (line) lua_pushlstring(L, line, length - (length > 0 && line[length - 1] == '\n'));
  else lua_pushnil(L);
}

static int read_line(lua_State *L) {
  const char *prompt = luaL_optstring(L, 1, "");
  Editor *editor = own_editor(L);
  if (*prompt) signals_calm();
  if (editor) read_edited(L, editor, prompt);
  else read_plainly(L, prompt);
  if (!lua_isnil(L, -1) || !signals_pressed()) return 1;
  /* Giving up a line that is half typed should not cut a computation short. */
  if (editor && editor_line_is_empty(editor) && strcmp(prompt, "> ") == 0) signals_stop_loops();
  if (*prompt) puts(editor ? "^C" : "");
  lua_pushboolean(L, false);
  return 1;
}

static int peek(lua_State *L) {
  Editor *editor = own_editor(L);
  int c = EOF;
  if (editor) c = editor_peek(editor);
  else if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0) c = ungetc(getchar(), stdin);
  if (c != EOF) lua_pushlstring(L, &(char){(char)c}, 1);
  return c != EOF;
}

static int remember(lua_State *L) {
  if (own_editor(L)) editor_remember(own_editor(L), luaL_checkstring(L, 1));
  return 0;
}

static int calm(lua_State *L) {
  bool pressed = signals_calm();
  if (pressed && own_editor(L)) editor_discard(own_editor(L));
  lua_pushboolean(L, pressed);
  return 1;
}

static int close_console(lua_State *L) {
  Console *console = lua_touserdata(L, 1);
  editor_close(console->editor);
  console->editor = NULL;
  return 0;
}

void console_install(lua_State *L, bool persistent) {
  static const luaL_Reg functions[] = {
      {"read", read_line}, {"peek", peek}, {"remember", remember}, {"calm", calm}, {NULL, NULL}};
  luaL_newlibtable(L, functions);
  *(Console *)lua_newuserdatauv(L, sizeof(Console), 0) = (Console){0};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_console);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  luaL_setfuncs(L, functions, 1);
  lua_pushboolean(L, persistent);
  lua_setfield(L, -2, "persistent");
  lua_setfield(L, LUA_REGISTRYINDEX, GG_CONSOLE);
}
