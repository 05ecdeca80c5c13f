/* jansson, loaded on first use. Where GG_LIBJANSSON is not defined there is only json_start.

   Its allocator is the whole process's, and a host may use it too, so we leave it alone, and its
   blocks are not counted. Its header's macros and inline functions that call into it, such as
   json_decref and json_object_foreach, would need it linked: jansson.delete frees a root. */
#ifndef GG_CORE_FILE_JSON_H
#define GG_CORE_FILE_JSON_H

#include "base/dependency.h"

/* As dependency_load. */
Status json_start(const char *user);

#ifdef GG_LIBJANSSON
#include <jansson.h>

#define JANSSON_FUNCTIONS(X)                                                                       \
  X(json_, array_get)                                                                              \
  X(json_, array_size)                                                                             \
  X(json_, delete)                                                                                 \
  X(json_, dump_callback)                                                                          \
  X(json_, integer_value)                                                                          \
  X(json_, loadb)                                                                                  \
  X(json_, object_get)                                                                             \
  X(json_, object_iter)                                                                            \
  X(json_, object_iter_key)                                                                        \
  X(json_, object_iter_next)                                                                       \
  X(json_, object_iter_value)                                                                      \
  X(json_, string)                                                                                 \
  X(json_, string_length)                                                                          \
  X(json_, string_value)

typedef ENTRY_POINTS(JANSSON_FUNCTIONS) Jansson;
extern Jansson jansson;
#endif

#endif
