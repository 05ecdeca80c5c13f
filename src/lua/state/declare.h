/* How the binding declares a function or a method, and what its callers are held to.

   A declaration names the parameters as LuaLS does: "first, last?" ends in an optional one, and
   "fn, ..." takes any number. A method's object is not listed. A call with more arguments is
   refused, except for what Lua programs pass without meaning to: nils, the node that an operation
   also returns while recording, and the message that `assert` returns beside its value.

   With `options`, the last parameter is a table of those, which may come early if it leaves out
   only optional parameters. Where one of them is "dtype", a string stands for that alone. The C
   function then finds a place on the stack for each parameter, followed by one for each option. */
#ifndef GG_LUA_STATE_DECLARE_H
#define GG_LUA_STATE_DECLARE_H

#include <lua.h>
#include <stdbool.h>

struct Class;

typedef struct Declaration {
  const char *name;
  lua_CFunction call;
  const char *parameters;
  const char *const *options;
  const char *hint; /* for a caller who gave too much */
  const void *data; /* for one C function that serves several names */
  int option_count;
  bool hot; /* it is called directly, and calls `admit` unless it knows its arguments at a glance */
} Declaration;

#define WITH_OPTIONS(names) .options = (names), .option_count = (int)COUNT_OF(names)

/* Adds a list that ends in {NULL}, or none, to the table on top. They are methods of `class`, or
   the module's functions if that is null. Each has the class as its first upvalue. */
void declare(lua_State *L, const struct Class *class, const Declaration *list);

/* Holds the running function's arguments to its declaration. */
void admit(lua_State *L);

/* The `data` of the running function. */
const void *declared_data(lua_State *L);

/* For a call that counts its own arguments: pops a node from the top, and says whether it did. */
bool drop_trailing_node(lua_State *L);

/* Whether a string could be the message of an assert: it has several words, which do not just name
   a type as "unsigned int" does. */
bool is_sentence(const char *text);

#endif
