/* A launch's arguments as Lua gives them, tables and textures included. */
#ifndef GG_LUA_CODE_ARGUMENTS_H
#define GG_LUA_CODE_ARGUMENTS_H

#include "lua/code/code.h"

extern const Class texture_class;

typedef struct TextureObject {
  Object object;
  Value buffer;
  TextureOptions options;
} TextureObject;

/* The arguments of a call, or those of a node with some changed. */
typedef struct Arguments {
  const Launcher *launcher;
  int index;     /* on the stack: the first of a call's, or an edit's table of changes */
  const Op *old; /* what is edited. A change's key is 1 + the index of the value that it replaces */
  const Value *extras;
  Device *device; /* reading sets this to that of the first buffer, if there is one */
} Arguments;

/* Gives the number of values of the op, and stores them if there is room for just so many. They
   borrow from Lua, and from `old`. It runs no finalizer, so a caller first counts, then makes room,
   and then fetches its pointers and reads again. */
size_t arguments_read(lua_State *L, Arguments *arguments, Value *values, size_t room);

/* Replaces a string that is given for the kernel's parameter `i` by a buffer, if that is a
   `const char *`. A null device is the current one. */
void convert_string(lua_State *L, int index, const Kernel *kernel, size_t i, Device *device);

#endif
