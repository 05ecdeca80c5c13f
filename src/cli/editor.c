#include "editor.h"

#include <stdio.h>

#ifndef GG_LIBEDIT

Editor *editor_open(void) { return NULL; }
void editor_close(Editor *editor) {}
const char *editor_read(Editor *editor, const char *prompt, lua_State *L, int complete) {
  return NULL;
}
bool editor_line_is_empty(Editor *editor) { return true; }
int editor_peek(Editor *editor) { return EOF; }
void editor_discard(Editor *editor) {}
void editor_remember(Editor *editor, const char *input) {}

#else

#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include <lauxlib.h>

#include "signals.h"

enum { HISTORY_SIZE = 1000, TYPE_AHEAD = 1 << 16 };

struct Editor {
  EditLine *line;
  History *history;
  char history_path[PATH_MAX]; /* empty for none */
  locale_t locale;             /* only the editor's: Lua's patterns would follow a global one */
  const char *prompt;
  lua_State *L;
  int complete;
  /* A paste is taken whole, or the terminal would echo the rest while its first lines run. */
  char ahead[TYPE_AHEAD];
  size_t next, end;
  bool line_is_empty;
};

static Editor *editor_of(EditLine *line) {
  void *editor;
  el_get(line, EL_CLIENTDATA, &editor);
  return editor;
}

static char *get_prompt(EditLine *line) { return (char *)editor_of(line)->prompt; }

static volatile sig_atomic_t continued;
static void on_continue(int number) { continued = 1; }

/* Waits for input. False after Ctrl-C, which is let in only during the wait so as not to be
   missed. */
static bool await_input(Editor *editor) {
  struct termios raw;
  struct sigaction former;
  sigset_t blocked, usual;
  tcgetattr(STDIN_FILENO, &raw);
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_continue}, &former);
  struct pollfd input = {STDIN_FILENO, POLLIN};
  while (!signals_pressed() && ppoll(&input, 1, NULL, &usual) < 0 && errno == EINTR) {
    if (!continued) continue;
    continued = 0; /* after Ctrl-Z, the shell has left the terminal in its own mode */
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    el_set(editor->line, EL_REFRESH);
  }
  sigaction(SIGCONT, &former, NULL);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
  return !signals_pressed();
}

/* Takes in all that has arrived. */
static void drain(Editor *editor) {
  if (editor->next == editor->end) editor->next = editor->end = 0;
  while (editor->end < TYPE_AHEAD && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0) {
    ssize_t count = read(STDIN_FILENO, editor->ahead + editor->end, TYPE_AHEAD - editor->end);
    if (count <= 0) return;
    editor->end += (size_t)count;
  }
}

static int read_character(EditLine *line, wchar_t *character) {
  Editor *editor = editor_of(line);
  const LineInfoW *info = el_wline(line);
  editor->line_is_empty = info->lastchar == info->buffer;
  mbstate_t state = {0};
  for (;;) {
    if (editor->next == editor->end && !await_input(editor)) return -1;
    drain(editor);
    if (editor->next == editor->end) return 0;
    size_t used = mbrtowc(character, &editor->ahead[editor->next++], 1, &state);
    if (used <= 1) return 1;
    if (used == (size_t)-1) state = (mbstate_t){0};
  }
}

static int terminal_width(void) {
  struct winsize size;
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static const char *match_at(lua_State *L, int matches, size_t i) {
  lua_rawgeti(L, matches, (lua_Integer)i + 1);
  const char *match = lua_tostring(L, -1); /* which the list keeps */
  lua_pop(L, 1);
  return match;
}

static void list_matches(lua_State *L, int matches) {
  size_t count = lua_rawlen(L, matches), width = 0;
  for (size_t i = 0; i < count; i++) {
    size_t length = strlen(match_at(L, matches, i)) + 2;
    if (length > width) width = length;
  }
  size_t columns = width && (size_t)terminal_width() > width ? (size_t)terminal_width() / width : 1;
  for (size_t i = 0; i < count; i++)
    printf("%s%-*s", i % columns ? "" : "\n", (int)width, match_at(L, matches, i));
  putchar('\n');
}

static int insert_tab(EditLine *line) { return el_insertstr(line, "\t") ? CC_ERROR : CC_REFRESH; }

/* Returns what libedit is to do next. The arguments are the editor and the completing function. */
static int complete_protected(lua_State *L) {
  enum { MATCHES = 2, WORD };
  EditLine *line = ((Editor *)lua_touserdata(L, 1))->line;
  const LineInfo *info = el_line(line);
  lua_pushlstring(L, info->buffer, (size_t)(info->cursor - info->buffer));
  lua_call(L, 1, 2);
  int action = CC_ERROR;
  if (lua_isnil(L, MATCHES)) {
    action = insert_tab(line);
  } else if (lua_rawlen(L, MATCHES) > 0) {
    /* They are sorted, so what the first and the last share, all do. */
    size_t count = lua_rawlen(L, MATCHES), typed = lua_rawlen(L, WORD), shared = typed;
    const char *first = match_at(L, MATCHES, 0), *last = match_at(L, MATCHES, count - 1);
    while (first[shared] && first[shared] == last[shared]) shared++;
    if (shared > typed) el_insertstr(line, lua_pushlstring(L, first + typed, shared - typed));
    else if (count > 1) list_matches(L, MATCHES);
    action = shared == typed && count > 1 ? CC_REDISPLAY : CC_REFRESH;
  }
  lua_pushinteger(L, action);
  return 1;
}

/* A tab that indents, or that comes in a paste, is only a tab. */
static unsigned char on_tab(EditLine *line, int key) {
  Editor *editor = editor_of(line);
  const LineInfo *info = el_line(line);
  bool indents = strspn(info->buffer, " \t") >= (size_t)(info->cursor - info->buffer);
  if (indents || editor_peek(editor) != EOF) return insert_tab(line);
  lua_State *L = editor->L;
  lua_pushcfunction(L, complete_protected);
  lua_pushlightuserdata(L, editor);
  lua_pushvalue(L, editor->complete);
  signals_set_typing(false); /* a finalizer that this runs may wait for a loop */
  int action = lua_pcall(L, 2, 1, 0) == LUA_OK ? (int)lua_tointeger(L, -1) : CC_ERROR;
  signals_set_typing(true);
  lua_pop(L, 1);
  return action;
}

static void find_history(char path[PATH_MAX]) {
  const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
  bool has_state = state && state[0] == '/';
  if (!has_state && (!home || !*home)) return;
  if (snprintf(path, PATH_MAX, "%s%s/gpugraph/history", has_state ? state : home,
               has_state ? "" : "/.local/state") >= PATH_MAX)
    *path = '\0';
}

static History *load_history(const char *path) {
  HistEvent event;
  History *entries = history_init();
  if (!entries) return NULL;
  history(entries, &event, H_SETSIZE, HISTORY_SIZE);
  history(entries, &event, H_SETUNIQUE, 1);
  if (*path) history(entries, &event, H_LOAD, path);
  return entries;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
}

/* The file is read anew, so that sessions side by side add to it, and is replaced in one step. */
static void save_entry(char *path, const char *input) {
  HistEvent event;
  char draft[PATH_MAX + 16];
  History *entries = load_history(path);
  if (!entries) return;
  make_folders(path);
  snprintf(draft, sizeof draft, "%s.%d", path, (int)getpid());
  history(entries, &event, H_ENTER, input);
  if (history(entries, &event, H_SAVE, draft) < 0 || rename(draft, path) != 0) unlink(draft);
  history_end(entries);
}

void editor_remember(Editor *editor, const char *input) {
  HistEvent event;
  locale_t usual = uselocale(editor->locale);
  history(editor->history, &event, H_ENTER, input);
  if (*editor->history_path) save_entry(editor->history_path, input);
  uselocale(usual);
}

static void configure(Editor *editor) {
  EditLine *line = editor->line;
  el_set(line, EL_CLIENTDATA, editor);
  el_set(line, EL_EDITOR, "emacs");
  el_set(line, EL_PROMPT, get_prompt);
  el_set(line, EL_HIST, history, editor->history);
  el_wset(line, EL_GETCFN, read_character);
  el_set(line, EL_ADDFN, "complete", "Complete a name", on_tab);
  static const char *const keys[][2] = {{"^I", "complete"},
                                        {"^R", "em-inc-search-prev"},
                                        {"^W", "ed-delete-prev-word"},
                                        {"\033[3~", "ed-delete-next-char"},
                                        {"\033[1~", "ed-move-to-beg"},
                                        {"\033[4~", "ed-move-to-end"},
                                        {"\033[1;5C", "em-next-word"},
                                        {"\033[1;5D", "ed-prev-word"}};
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    el_set(line, EL_BIND, keys[i][0], keys[i][1], NULL);
  el_source(line, NULL); /* the user's ~/.editrc */
}

Editor *editor_open(void) {
  Editor *editor = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? calloc(1, sizeof *editor) : NULL;
  if (!editor) return NULL;
  editor->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  locale_t usual = uselocale(editor->locale);
  find_history(editor->history_path);
  editor->history = load_history(editor->history_path);
  editor->line = editor->history ? el_init("gpugraph", stdin, stdout, stderr) : NULL;
  if (editor->line) configure(editor);
  uselocale(usual);
  if (editor->line) return editor;
  editor_close(editor);
  return NULL;
}

void editor_close(Editor *editor) {
  if (!editor) return;
  if (editor->line) el_end(editor->line);
  if (editor->history) history_end(editor->history);
  if (editor->locale) freelocale(editor->locale);
  free(editor);
}

/* Called before the prompt shows. The terminal turns a Ctrl-D that was typed before raw mode into a
   NUL, which this turns back. */
static void enter_raw_mode(Editor *editor) {
  el_set(editor->line, EL_PREP_TERM, 1);
  drain(editor);
  for (size_t i = editor->next; i < editor->end; i++)
    if (!editor->ahead[i]) editor->ahead[i] = CTRL('D');
}

const char *editor_read(Editor *editor, const char *prompt, lua_State *L, int complete) {
  editor->prompt = prompt;
  editor->L = L;
  editor->complete = complete;
  int count;
  locale_t usual = uselocale(editor->locale);
  el_resize(editor->line);
  enter_raw_mode(editor);
  signals_set_typing(true);
  const char *text = el_gets(editor->line, &count);
  signals_set_typing(false);
  uselocale(usual);
  return signals_pressed() ? NULL : text;
}

bool editor_line_is_empty(Editor *editor) { return editor->line_is_empty; }

int editor_peek(Editor *editor) {
  return editor->next < editor->end ? (unsigned char)editor->ahead[editor->next] : EOF;
}

void editor_discard(Editor *editor) { editor->next = editor->end = 0; }

#endif
