/* The userdata types, and what one Lua state knows of them.

   Any Lua call that allocates may raise, and may run a finalizer that closes anything. So a binding
   makes its userdata first, empty, and only then looks at its arguments and calls the core. */
#ifndef GG_LUA_STATE_OBJECT_H
#define GG_LUA_STATE_OBJECT_H

#include <lauxlib.h>
#include <lua.h>

#include "core/device/context.h"
#include "lua/state/declare.h"

typedef enum ClassId {
  CLASS_DEVICE,
  CLASS_STREAM,
  CLASS_EVENT,
  CLASS_BUFFER,
  CLASS_PARAM,
  CLASS_NULL,
  CLASS_MODULE,
  CLASS_KERNEL,
  CLASS_LAUNCHER,
  CLASS_TEXTURE,
  CLASS_GRAPH,
  CLASS_NODE,
  CLASS_GENERATOR,
  CLASS_SPARSE,
  CLASS_WORLD,
  CLASS_PROFILER,
  CLASS_FRAME,
  CLASS_TEXT,
  CLASS_INPUT,
  CLASS_COUNT
} ClassId;

typedef struct Class {
  ClassId id;
  const char *name, *noun; /* "gpugraph.Buffer", "buffer" */
  size_t size;
  int user_values;
  /* Copes with a half-built object. With it come :close(), __close and __gc. */
  void (*close)(lua_State *L, void *object);
  const Declaration *methods;
  const luaL_Reg *getters, *setters, *metamethods;
  /* For other keys. They return -1 for one that they do not know either. */
  lua_CFunction index, newindex;
  const char *const *other_keys; /* for suggestions */
  size_t other_key_count;
} Class;

/* Methods and metamethods that a file adds to a class from a folder below it. */
typedef struct Extension {
  ClassId id;
  const Declaration *methods;
  const luaL_Reg *metamethods;
} Extension;

/* All that one file adds to the module. library.c has the list of these. Any part may be
   missing. */
typedef struct Binding {
  const Declaration *functions; /* of the module's table */
  const Class *classes[2];
  Extension extensions[2];
  void (*open)(lua_State *L); /* for anything else; the module's table is on top */
} Binding;

/* The start of every userdata whose class has `close`. */
typedef struct Object {
  struct Object *previous, *next; /* among the state's open objects; null once closed */
  const Class *class;             /* likewise */
  struct State *state;
} Object;

typedef struct State {
  Context *context; /* null once the state is closing */
  const void *metatables[CLASS_COUNT];
  const Class *classes[CLASS_COUNT];
  /* In the registry, where Lua finds an integer in a third of the time that a pointer takes. */
  int metatable_refs[CLASS_COUNT];
  int graphs_ref; /* their handles, weakly, by the address of the Graph */
  Object objects;
  struct Frame *uses, *modes; /* the open frames of gpu.use, and those that record or replay */
  size_t spare_proxies, objects_made;
  /* For gpu.load, whose folder is below that of graphs. */
  void (*push_loaded_graph)(lua_State *L, const char *path, struct Device *device);
} State;

/* Makes the state unless there is one. */
void state_open(lua_State *L);
State *state_of(lua_State *L);
Context *context_of(lua_State *L);

/* Pushes the table that the registry keeps under `key`, made with `mode` on first use. */
void push_registry_table(lua_State *L, const void *key, const char *mode);

void class_register(lua_State *L, const Class *class);
void class_extend(lua_State *L, const Extension *extension);
void push_class_members(lua_State *L, const Class *class); /* its methods and getters, by name */

static inline void push_metatable(lua_State *L, const State *state, const Class *class) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->metatable_refs[class->id]);
}

/* These push it, zeroed and open. */
void *object_new_in(lua_State *L, State *state, const Class *class);
static inline void *object_new(lua_State *L, const Class *class) {
  return object_new_in(L, state_of(L), class);
}

void close_object(lua_State *L, Object *object);
static inline bool object_is_open(const Object *object) { return object->next != NULL; }

/* Null for any other value. It may be closed. */
static inline void *object_test(lua_State *L, const State *state, int index, ClassId id) {
  void *object = lua_touserdata(L, index);
  if (!object || !lua_getmetatable(L, index)) return NULL;
  bool matches = lua_topointer(L, -1) == state->metatables[id];
  lua_pop(L, 1);
  return matches ? object : NULL;
}

/* Null unless the value is open, and of a class that has `close`. It takes half the calls into Lua.
   Closing erases the class before Lua frees the memory, so no other userdata inherits it. */
static inline void *object_if_open(lua_State *L, int index, const Class *class) {
  Object *object = lua_touserdata(L, index);
  bool fits = object && lua_rawlen(L, index) == class->size;
  return fits && object->class == class ? object : NULL;
}

void *object_check_any(lua_State *L, int index, const Class *class); /* open or closed */
void *object_check(lua_State *L, int index, const Class *class);

/* For a __tostring: pushes "closed <noun>" and returns true if the object at 1 is. */
bool push_if_closed(lua_State *L, const Class *class);

/* The innermost script on the stack, past C and the library's own Lua. False if there is none. */
bool find_caller(lua_State *L, lua_Debug *call);

/* Raise the core's message, at the script's line. */
_Noreturn void raise_error(lua_State *L);
static inline void check(lua_State *L, Status status) {
  if (status != OK) raise_error(L);
}
#define refuse(L, ...) (error_set(__VA_ARGS__), raise_error(L))

#endif
