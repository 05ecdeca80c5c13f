/* Ctrl-C. The first raises "interrupted" once, in the wait or the Lua code that is running. The
   second raises it at every step, so that no pcall can hold it up. */
#ifndef GG_CLI_SIGNALS_H
#define GG_CLI_SIGNALS_H

#include <stdbool.h>

#include <lua.h>

/* Needs the standard libraries and the module open. May raise. */
void signals_open(lua_State *L);

/* Closes the state. If that waits for the device, Ctrl-C ends its loops, and so does `hurry` after
   a moment; a kernel that still runs then is abandoned, and the process exits with `status`.
   A run that failed after Ctrl-C ends here too, by that signal. */
void signals_close_state(lua_State *L, bool hurry, int status);

/* Ends the effect of any Ctrl-C, and says whether there was one. From the first call on there is a
   session to lose, so that Ctrl-C no longer ends the process however often it is pressed. */
bool signals_calm(void);
bool signals_pressed(void);

/* While a line is being typed, Ctrl-C is only noted. */
void signals_set_typing(bool typing);
void signals_stop_loops(void);

/* Has an interrupted script end with an exit status, and not by the signal. A launcher would take
   that for a crash, and kill the other ranks before they could report. */
void signals_prefer_exit(void);

#endif
