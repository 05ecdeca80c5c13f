/* gpugraph's C interface. */
#ifndef GPUGRAPH_H
#define GPUGRAPH_H

#define GG_VERSION "0.1.0"
#define GG_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

/* Pushes the module's table: pass it to luaL_requiref. It sets no global and starts no driver. */
GG_API int luaopen_gpugraph(struct lua_State *L);

/* Interrupting, as for Ctrl-C. An interrupter belongs to one Lua state, and may outlive it. */
typedef struct gg_interrupter gg_interrupter;
GG_API gg_interrupter *gg_lua_interrupter(struct lua_State *L); /* the caller releases it */
GG_API void gg_interrupter_release(gg_interrupter *interrupter);

/* Ends the while_ loops that are running or queued, and makes the current wait, or else the next,
   fail with "interrupted". Safe in a signal handler, and from any thread. */
GG_API void gg_interrupt(gg_interrupter *interrupter);

/* Withdraws an interrupt that no wait has reported yet. Returns 1 if there was one. As safe. */
GG_API int gg_interrupt_take(gg_interrupter *interrupter);

#ifdef __cplusplus
}
#endif

#endif
