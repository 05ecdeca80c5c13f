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

#ifdef __cplusplus
}
#endif

#endif
