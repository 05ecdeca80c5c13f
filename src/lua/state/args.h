/* Reading arguments and options. Nothing here runs a finalizer unless it raises or says so. */
#ifndef GG_LUA_STATE_ARGS_H
#define GG_LUA_STATE_ARGS_H

#include "core/task/value.h"
#include "lua/state/object.h"

/* A buffer, a number param or a generator. */
typedef struct ValueObject {
  Object object;
  Value value;
} ValueObject;

void close_value(lua_State *L, void *object);

/* What a value is, for messages. */
const char *type_name(lua_State *L, int index);

int64_t check_whole(lua_State *L, int index, const char *what);
bool check_boolean(lua_State *L, int index, const char *what);
const char *check_text(lua_State *L, int index, const char *what); /* a string with no NUL in it */
const char *optional_text(lua_State *L, int index, const char *what); /* null for nil or none */
DType check_dtype(lua_State *L, int index);

void check_shape(lua_State *L, int index, Shape *shape);

/* Pushes the value of each of `count` options in turn, nil for one that is not given, and refuses
   any other. `index` may be 0 or hold nil for no options. Returns where the first is.
   A declared function has this done for it: see declare.h. */
int push_options(lua_State *L, int index, const char *const *names, int count);

/* The length of a table that must be a list with no other keys. */
size_t check_list(lua_State *L, int index, const char *what);

/* The same for a list that may be nil. A node at its end, as in {b:sum()}, is not counted. */
size_t optional_list(lua_State *L, int index, const char *what);

/* The commonest values, with the fewest calls into Lua. A number is written field by field, since
   copying a struct that has just been put together stalls the processor. */
static inline bool to_plain_number(lua_State *L, int index, Value *out) {
  bool integer = lua_isinteger(L, index);
  if (!integer && lua_type(L, index) != LUA_TNUMBER) return false;
  *out = (Value){VALUE_NUMBER};
  out->number.kind = integer ? NUMBER_INTEGER : NUMBER_FLOAT;
  if (integer) out->number.integer = lua_tointeger(L, index);
  else out->number.real = lua_tonumber(L, index);
  return true;
}

static inline bool to_plain_buffer(lua_State *L, const State *state, int index, Value *out) {
  const ValueObject *buffer = object_if_open(L, index, state->classes[CLASS_BUFFER]);
  if (buffer) *out = buffer->value;
  return buffer != NULL;
}

/* A number, a boolean or, as {re, im}, a complex number. */
bool to_number(lua_State *L, int index, Number *out);
void push_number(lua_State *L, Number number);

/* Borrows from a number, boolean, string, buffer, param or gpu.null. */
Status to_value(lua_State *L, const State *state, int index, Value *out);
Value check_value(lua_State *L, int index, const char *what);

/* Replaces the blank buffer on top of the stack by what `value` is now. May run finalizers, but
   only once it is done with `value`. */
void settle_value(lua_State *L, const Value *value);

/* Sets a field of the table on top. May run finalizers, as may the rest of this file. */
void set_integer(lua_State *L, const char *name, size_t n);
void set_string(lua_State *L, const char *name, const char *string);

/* A Text that the stack owns, and its replacement, on top, by a string. */
Text *new_text(lua_State *L);
int settle_text(lua_State *L);

/* Room for `count` values: `local` if they fit, or else a new userdata on the stack. */
enum { LOCAL_VALUES = 16 };
static inline Value *values_room(lua_State *L, Value local[LOCAL_VALUES], size_t count) {
  return count <= LOCAL_VALUES ? local : lua_newuserdatauv(L, count * sizeof(Value), 0);
}

#endif
