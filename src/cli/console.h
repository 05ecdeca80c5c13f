/* Standard input as the REPL reads it: through the line editor at a terminal, or else plainly. */
#ifndef GG_CLI_CONSOLE_H
#define GG_CLI_CONSOLE_H

#include <stdbool.h>

#include <lua.h>

/* Hands it to gpu.repl. With `persistent`, Ctrl-C does not end a session on a pipe. May raise. */
void console_install(lua_State *L, bool persistent);

#endif
