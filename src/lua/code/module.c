/* Compiling sources, and the modules that come of it. */
#include <stdlib.h>
#include <string.h>

#include "lua/code/code.h"
#include "lua/state/gc.h"
#include "lua/state/scripts.h"
#include "lua/state/snapshot.h"

static const Class module_class;

#define INLINE_SOURCE "source" /* what diagnostics call text that has no file */

typedef struct ModuleObject {
  Object object;
  Module *module;
} ModuleObject;

Module **new_module(lua_State *L) {
  return &((ModuleObject *)object_new(L, &module_class))->module;
}

static Module *self(lua_State *L) {
  return ((ModuleObject *)object_check(L, 1, &module_class))->module;
}

/* Diagnostics count the lines of the text. If that stands in the calling script, says where. */
static void check_compiled(lua_State *L, Status status, int text_index) {
  if (status == OK) return;
  lua_Debug call;
  if (text_index && find_caller(L, &call) && call.source[0] == '@') {
    lua_pushstring(L, error_message());
    int message = lua_gettop(L);
    push_script(L, "locate");
    lua_pushvalue(L, message);
    lua_pushvalue(L, text_index);
    lua_pushstring(L, call.source + 1);
    lua_call(L, 3, 1);
    error_set("%s", lua_tostring(L, -1));
  }
  raise_error(L);
}

/* The strings are in the table on top, which must stay on the stack with the array pushed here. */
static Strings push_strings(lua_State *L) {
  size_t count = lua_rawlen(L, -1);
  Strings strings = {lua_newuserdatauv(L, count * sizeof(char *), 0), count};
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    strings.at[i] = (char *)lua_tostring(L, -1);
  }
  return strings;
}

static Strings check_strings(lua_State *L, int index, const char *what) {
  size_t count = optional_list(L, index, what);
  lua_createtable(L, (int)count, 0);
  for (lua_Integer i = 1; (size_t)i <= count; i++) {
    lua_rawgeti(L, index, i);
    check_text(L, -1, "each of 'include' and 'options'");
    lua_rawseti(L, -2, i);
  }
  return push_strings(L);
}

static void push_define(lua_State *L) {
  const char *name = check_text(L, -2, "the name of a define");
  Number number;
  if (lua_type(L, -1) == LUA_TSTRING) {
    lua_pushfstring(L, "%s=%s", name, check_text(L, -1, "the value of a define"));
  } else if (lua_isboolean(L, -1)) {
    lua_pushfstring(L, "%s=%d", name, lua_toboolean(L, -1));
  } else if (!lua_istable(L, -1) && to_number(L, -1, &number)) {
    NumberText value = number_text(number);
    bool looks_whole = number.kind == NUMBER_FLOAT && !strpbrk(value.text, ".en");
    lua_pushfstring(L, "%s=%s%s", name, value.text, looks_whole ? ".0" : "");
  } else {
    refuse(L, "define '%s' must be a number, string or boolean, got %s", name, type_name(L, -1));
  }
}

static int alphabetical(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted, since the order of a table's keys differs between runs and would miss the cache. */
static Strings check_defines(lua_State *L, int index) {
  lua_newtable(L);
  if (!lua_isnil(L, index)) {
    if (!lua_istable(L, index)) refuse(L, "'defines' must be a table, got %s", type_name(L, index));
    open_snapshot(L, index);
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
      push_define(L);
      lua_rawseti(L, -4, ++count);
    }
  }
  Strings defines = push_strings(L);
  qsort(defines.at, defines.count, sizeof *defines.at, alphabetical);
  return defines;
}

/* A string, or a list of them. What is returned stays on the stack. */
static const char *check_declarations(lua_State *L, int index) {
  if (lua_isnil(L, index)) return NULL;
  if (!lua_istable(L, index)) return check_text(L, index, "'signature'");
  size_t count = check_list(L, index, "'signature'");
  lua_pushliteral(L, "");
  for (lua_Integer i = 1; (size_t)i <= count; i++) {
    lua_rawgeti(L, index, i);
    check_text(L, -1, "each part of 'signature'");
    lua_pushliteral(L, "\n;\n");
    lua_concat(L, 3);
  }
  return lua_tostring(L, -1);
}

static const char *const option_names[] = {"defines", "include", "options", "signature"};

/* Pushes the module. `text_index` is where the source's text is, or 0 for a file. The values of the
   options start at `first`. */
static Module *compile(lua_State *L, Source *source, int text_index, int first) {
  source->defines = check_defines(L, first);
  source->include = check_strings(L, first + 1, "'include'");
  source->options = check_strings(L, first + 2, "'options'");
  source->declarations = check_declarations(L, first + 3);
  gc_pace(L);
  Module **module = new_module(L);
  Status status = module_new(current_device(L), source, module);
  if (status == EXHAUSTED) {
    gc_reclaim(L);
    status = module_new(current_device(L), source, module);
  }
  check_compiled(L, status, text_index);
  return *module;
}

static Source check_source(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) luaL_typeerror(L, index, "string of CUDA C");
  Source source = {.file = INLINE_SOURCE};
  source.text = lua_tolstring(L, index, &source.size);
  return source;
}

static int module(lua_State *L) {
  Source source = check_source(L, 1);
  compile(L, &source, 1, 3);
  return 1;
}

static int module_file(lua_State *L) {
  compile(L, &(Source){.file = check_text(L, 1, "a path")}, 0, 3);
  return 1;
}

static int kernel(lua_State *L) {
  enum { SOURCE = 1, NAME, OPTIONS, FIRST_OPTION };
  Source source = check_source(L, SOURCE);
  char *name = (char *)optional_text(L, NAME, "the name of a kernel");
  source.names = (Strings){&name, name != NULL};
  Kernel **made = new_kernel(L);
  int result = lua_gettop(L);
  Status status = module_kernel(compile(L, &source, SOURCE, FIRST_OPTION), name, made);
  close_object(L, lua_touserdata(L, -1));
  check(L, status);
  lua_settop(L, result);
  return 1;
}

static const Declaration functions[] = {
    {"module", module, "source, options?", WITH_OPTIONS(option_names)},
    {"module_file", module_file, "path, options?", WITH_OPTIONS(option_names)},
    {"kernel", kernel, "source, name?, options?", WITH_OPTIONS(option_names)},
    {NULL}};

static int find_kernel(lua_State *L) {
  const char *name = optional_text(L, 2, "the name of a kernel");
  Kernel **made = new_kernel(L);
  check(L, module_kernel(self(L), name, made));
  return 1;
}

static int global(lua_State *L) {
  const char *name = check_text(L, 2, "the name of a global");
  Value *value = new_buffer(L);
  check(L, module_global(self(L), current_device(L), name, &value->buffer));
  value->kind = VALUE_BUFFER;
  return 1;
}

/* An edited source often comes straight from string.gsub, and so with a count after it. */
static int reload(lua_State *L) {
  luaL_argcheck(L, lua_isnone(L, 3) || lua_isinteger(L, 3), 3, "reload takes only a source");
  Module *reloaded = self(L);
  Source source = lua_isnoneornil(L, 2) ? (Source){0} : check_source(L, 2);
  check_compiled(L, module_reload(reloaded, source.text, source.size), source.text ? 2 : 0);
  lua_settop(L, 1);
  return 1;
}

static const Program *own_program(lua_State *L) { return loaded_program(self(L)->loaded.at); }

static int get_kernels(lua_State *L) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t i = 0; i < own_program(L)->kernels.count; i++) {
    lua_pushstring(L, own_program(L)->kernels.at[i].name);
    lua_rawseti(L, -2, ++count);
  }
  /* A script that asks for each kernel must meet the errors, rather than miss a kernel. */
  for (size_t i = 0; i < own_program(L)->refused.count; i++) {
    const char *name = own_program(L)->refused.at[i].name;
    if (program_find_kernel(own_program(L), name)) continue;
    lua_pushstring(L, name);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static int get_ptx(lua_State *L) {
  const Text *ptx;
  check(L, module_ptx(self(L), &ptx));
  lua_pushstring(L, text_string(ptx));
  return 1;
}

static int get_log(lua_State *L) {
  lua_pushstring(L, text_string(&own_program(L)->log));
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &module_class)) return 1;
  Text *text = new_text(L);
  const Program *program = own_program(L);
  text_format(text, "module%s%s (", self(L)->from_file ? " " : "",
              self(L)->from_file ? self(L)->source.file : "");
  for (size_t i = 0; i < program->kernels.count; i++)
    text_format(text, "%s%s", i ? ", " : "", program->kernels.at[i].name);
  text_put(text, ")");
  return settle_text(L);
}

static int equal(lua_State *L) {
  const ModuleObject *a = object_test(L, state_of(L), 1, CLASS_MODULE);
  const ModuleObject *b = object_test(L, state_of(L), 2, CLASS_MODULE);
  lua_pushboolean(L, a && b && a->module && a->module == b->module);
  return 1;
}

static void close_module(lua_State *L, void *closing) {
  ModuleObject *object = closing;
  module_release(object->module);
  object->module = NULL;
}

static const Class module_class = {
    CLASS_MODULE,
    "gpugraph.Module",
    "module",
    sizeof(ModuleObject),
    .close = close_module,
    .methods = (const Declaration[]){{"kernel", find_kernel, "name?"},
                                     {"global", global, "name"},
                                     {"reload", reload, "source?, count?"},
                                     {NULL}},
    .getters =
        (const luaL_Reg[]){
            {"kernels", get_kernels}, {"ptx", get_ptx}, {"log", get_log}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {"__eq", equal}, {NULL, NULL}},
};

const Binding module_binding = {functions, {&module_class}};
