/* gpu.graphed. lua/gpugraph/graphed.lua keeps the graphs and records them. The parts here are those
   that every call runs, and those that reach into a graph's params. */
#include "core/graph/params.h"
#include "lua/code/arguments.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"
#include "lua/state/refs.h"
#include "lua/state/scripts.h"

enum { NESTING_LIMIT = 16, LOCAL_ASSIGNMENTS = 16 };

/* --- Signatures --- */

typedef struct Signer {
  const State *state;
  Text *text;
  int values, identities; /* on the stack */
  lua_Integer count;
} Signer;

static void put(const Signer *s, char tag, int64_t word) {
  text_add(s->text, &tag, 1);
  text_add(s->text, &word, sizeof word);
}

/* An address could be used again once its object is collected, so each object gets a number. */
static void sign_identity(lua_State *L, const Signer *s, int index) {
  lua_pushvalue(L, index);
  if (lua_rawget(L, s->identities) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_pushinteger(L, (lua_Integer)context_id(s->state->context));
    lua_pushvalue(L, index);
    lua_pushvalue(L, -2);
    lua_rawset(L, s->identities);
  }
  put(s, 'o', lua_tointeger(L, -1));
  lua_pop(L, 1);
}

static void sign_plain(lua_State *L, const Signer *s, int index) {
  Value value;
  size_t size;
  if (to_plain_number(L, index, &value)) {
    put(s, value.number.kind == NUMBER_INTEGER ? 'i' : 'f', value.number.integer);
  } else if (lua_type(L, index) == LUA_TSTRING) {
    const char *string = lua_tolstring(L, index, &size);
    put(s, 's', (int64_t)size);
    text_add(s->text, string, size);
  } else if (lua_isnil(L, index) || lua_isboolean(L, index)) {
    put(s, lua_isnil(L, index) ? 'n' : 'b', lua_toboolean(L, index));
  } else {
    sign_identity(L, s, index);
  }
}

static void sign_value(lua_State *L, Signer *s, int index) {
  Value value = check_value(L, index, "an argument");
  if (value.kind == VALUE_NUMBER) {
    put(s, 'N', value.number.kind);
  } else {
    const Layout *layout = value.buffer.layout;
    put(s, 'B', layout->dtype << 8 | layout->rank);
    put(s, 'D', (int64_t)(intptr_t)buffer_device(&value.buffer));
    text_add(s->text, layout->shape, layout->rank * sizeof(int64_t));
    text_add(s->text, layout->strides, layout->rank * sizeof(int64_t));
  }
  lua_pushvalue(L, index);
  lua_rawseti(L, s->values, ++s->count);
}

/* Its buffer is the param. */
static void sign_texture(lua_State *L, Signer *s, int index) {
  Value *buffer = new_buffer(L);
  const TextureObject *texture = object_check(L, index, &texture_class);
  value_copy(&texture->buffer, buffer);
  put(s, 'T', texture_options_pack(texture->options));
  sign_value(L, s, lua_gettop(L));
  lua_pop(L, 1);
}

static bool is_value(lua_State *L, const State *state, int index) {
  return object_test(L, state, index, CLASS_BUFFER) || object_test(L, state, index, CLASS_PARAM);
}

/* A number in a table is most likely a size or an axis, which no param could stand for. */
static void sign(lua_State *L, Signer *s, int index, int depth) {
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER ? depth == 0 : is_value(L, s->state, index)) {
    sign_value(L, s, index);
  } else if (type == LUA_TUSERDATA && object_test(L, s->state, index, CLASS_TEXTURE)) {
    sign_texture(L, s, index);
  } else if (type != LUA_TTABLE) {
    sign_plain(L, s, index);
  } else {
    if (depth == NESTING_LIMIT)
      refuse(L, "the tables in an argument nest more than %d deep, or hold themselves", depth);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    put(s, '{', 0);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
      sign_plain(L, s, lua_gettop(L) - 1);
      sign(L, s, lua_gettop(L), depth + 1);
    }
    put(s, '}', 0);
    if (!lua_getmetatable(L, index)) lua_pushnil(L);
    sign_plain(L, s, lua_gettop(L));
    lua_pop(L, 1);
  }
}

/* signature(...) gives a string that is the same for calls that can share a graph, and a list of
   the values that are to be its params. While recording it gives nothing. */
static int signature(lua_State *L) {
  static const char identities_key = 0;
  int count = lua_gettop(L);
  if (scope_now(L).recording) return 0;
  push_registry_table(L, &identities_key, "k");
  lua_createtable(L, count + 1, 0);
  Signer s = {state_of(L), new_text(L), count + 2, count + 1};
  put(&s, 'D', (int64_t)(intptr_t)current_device(L));
  for (int i = 1; i <= count; i++) sign(L, &s, i, 0);
  settle_text(L);
  lua_pushvalue(L, s.values);
  return 2;
}

/* --- Params --- */

/* borrow(name, value) is gpu.param for a value that the graph may not keep. */
static int borrow(lua_State *L) {
  const char *name = check_text(L, 1, "the name of a param");
  bool is_buffer = object_test(L, state_of(L), 2, CLASS_BUFFER);
  ValueObject *object = object_new(L, state_of(L)->classes[is_buffer ? CLASS_BUFFER : CLASS_PARAM]);
  Scope scope = scope_now(L);
  scope_begin_nodes(L, state_of(L), &scope, 0);
  Value first = check_value(L, 2, name);
  if (!scope.recording || !scope.recording->graph) refuse(L, "the recording has ended");
  first.expr = NULL;
  check(L, value_param(name, &first, &object->value));
  object->value.expr->borrowed = true;
  check(L, params_borrow(scope.recording->graph, &object->value, scope.source));
  return 1;
}

enum { GRAPH = 1, VALUES };

/* seal(graph, params) ends a recording: neither the graph nor those handles keep their buffers. */
static int seal(lua_State *L) {
  Graph *graph = check_graph(L, GRAPH);
  params_give_back(graph);
  for (Node *node = graph->body.first; node; node = node->next) registry_update(L, node);
  for (int i = 1; lua_rawgeti(L, VALUES, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    ValueObject *handle = object_if_open(L, -1, &buffer_class);
    if (handle) check(L, value_refresh(&handle->value, &graph->by_name));
  }
  return 0;
}

static Param *next_borrowed(const Graph *graph, size_t *index) {
  while (*index < graph->params.count && !graph->params.at[*index]->borrowed) ++*index;
  return *index < graph->params.count ? graph->params.at[(*index)++] : NULL;
}

/* Appends a new buffer for each borrowed param that the arguments leave over. Returns the total. */
static size_t add_results(lua_State *L) {
  size_t given = lua_rawlen(L, VALUES), count = 0, index = 0;
  for (const Param *param; (param = next_borrowed(check_graph(L, GRAPH), &index));) {
    if (++count <= given) continue;
    const Buffer *like = &param->value.buffer;
    Shape shape = layout_shape(like->layout);
    push_empty(L, &(BufferOptions){like->layout->dtype, buffer_device(like)}, &shape);
    lua_rawseti(L, VALUES, (lua_Integer)count);
  }
  return count;
}

/* lend(graph, values) gives the graph's params the arguments, and new buffers for the results. The
   nodes get no registry references, since the list holds all of those until give_back. */
static int lend(lua_State *L) {
  size_t count = add_results(L), index = 0;
  Assignment local[LOCAL_ASSIGNMENTS], *assignments = local;
  if (count > LOCAL_ASSIGNMENTS) assignments = lua_newuserdatauv(L, count * sizeof *local, 0);
  Graph *graph = check_graph(L, GRAPH);
  Scope scope = scope_now(L);
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, VALUES, (lua_Integer)i + 1);
    Value value = check_value(L, -1, "an argument");
    assignments[i].param = next_borrowed(graph, &index);
    if (!assignments[i].param) refuse(L, "a finalizer changed the graph meanwhile");
    check(L, scope_resolve(&scope, &value, &assignments[i].value));
  }
  check(L, params_assign(graph, assignments, count));
  return 0;
}

static int give_back(lua_State *L) {
  const GraphObject *object = object_if_open(L, GRAPH, &graph_class);
  if (object) params_give_back(object->graph);
  return 0;
}

/* evaluate(graph, number) gives what a number that follows params is in that graph. */
static int evaluate(lua_State *L) {
  Value value = check_value(L, 2, "a result");
  check(L, value_resolve(&value, &check_graph(L, GRAPH)->by_name, &value));
  push_number(L, value.number);
  return 1;
}

/* is_followed(graph, param, numbers) says whether a node, or one of a list of numbers, follows a
   param of the graph. */
static int is_followed(lua_State *L) {
  enum { PARAM = 2, NUMBERS };
  const Expr *origin = check_value(L, PARAM, "an argument").expr;
  const Param *param = map_get(&check_graph(L, GRAPH)->by_name, origin->key);
  bool followed = param && param->first;
  for (int i = 1; !followed && lua_rawgeti(L, NUMBERS, i) != LUA_TNIL; i++, lua_pop(L, 1))
    followed = expr_follows(check_value(L, -1, "a result").expr, origin);
  lua_pushboolean(L, followed);
  return 1;
}

/* kind(value) is "buffer", "param", "node" or nothing. */
static int kind(lua_State *L) {
  static const ClassId ids[] = {CLASS_BUFFER, CLASS_PARAM, CLASS_NODE, CLASS_TEXTURE};
  const State *state = state_of(L);
  for (size_t i = 0; i < COUNT_OF(ids); i++)
    if (object_test(L, state, 1, ids[i])) return lua_pushstring(L, state->classes[ids[i]]->noun), 1;
  return 0;
}

static void provide(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"signature", signature}, {"borrow", borrow},           {"seal", seal},
      {"lend", lend},           {"give_back", give_back},     {"evaluate", evaluate},
      {"kind", kind},           {"is_followed", is_followed}, {NULL, NULL}};
  luaL_newlib(L, functions);
  script_provide(L, "calls");
}

static int graphed(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  return script_forward(L, "graphed", "wrap");
}

static const Declaration functions[] = {{"graphed", graphed, "fn"}, {NULL}};

const Binding graphed_binding = {functions, .open = provide};
