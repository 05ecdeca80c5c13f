/* Loading the user's code. These push the chunk, or raise the syntax error, with a hint if a
   kernel's x[idx[i]] has ended a long string. */
#ifndef GG_CLI_CHUNKS_H
#define GG_CLI_CHUNKS_H

#include <lua.h>

void load_snippet(lua_State *L, const char *code);
void load_script(lua_State *L, const char *path); /* a null path is standard input */

#endif
