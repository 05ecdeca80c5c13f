#include "lua/state/declare.h"

#include <string.h>

#include "compile/source/token.h"
#include "lua/state/args.h"

/* A declaration, worked out once. Counts and places are the stack's, so they include an object. */
typedef struct Gate {
  Declaration declared;
  const Class *class;
  int required, most;
  int dtype; /* which option that is, or -1 */
} Gate;

static Gate make_gate(const Class *class, const Declaration *declared) {
  Gate gate = {*declared, class, class != NULL, class != NULL, -1};
  for (const char *next = declared->parameters; *next; next += strspn(next, ", ")) {
    next += strcspn(next, ",");
    gate.most++;
    if (next[-1] != '?') gate.required = gate.most;
  }
  if (strstr(declared->parameters, "...")) gate.required = gate.most = INT_MAX;
  for (int i = 0; i < declared->option_count; i++)
    if (strcmp(declared->options[i], "dtype") == 0) gate.dtype = i;
  return gate;
}

static _Noreturn void refuse_call(lua_State *L, const Gate *gate, const char *complaint) {
  const Declaration *declared = &gate->declared;
  const char *owner = gate->class ? strchr(gate->class->name, '.') + 1 : "gpu";
  refuse(L, "%s%s%s(%s): %s%s%s", owner, gate->class ? ":" : ".", declared->name,
         declared->parameters, complaint, declared->hint ? ": " : "",
         declared->hint ? declared->hint : "");
}

bool drop_trailing_node(lua_State *L) {
  if (lua_gettop(L) == 0 || !object_test(L, state_of(L), -1, CLASS_NODE)) return false;
  lua_pop(L, 1);
  return true;
}

static bool is_type_word(Token word) {
  for (DType t = 0; t < DT_NONE; t++)
    if (token_is(word, dtypes[t].name) || token_is(word, dtypes[t].c_name)) return true;
  return token_among(word, "signed unsigned char long half complex _Complex const uint");
}

bool is_sentence(const char *text) {
  Lexer lexer = {text, strchr(text, '\0'), true};
  if (!strchr(text, ' ')) return false;
  for (Token word; (word = lexer_next(&lexer)).kind != TOKEN_END;)
    if (word.kind != TOKEN_LITERAL && !is_type_word(word)) return true;
  return false;
}

/* A sentence, after a value, where no string can go. */
static bool is_assert_message(lua_State *L, const Gate *gate, int index) {
  int last_value = gate->most - (gate->declared.options && gate->dtype < 0);
  bool has_parameter = last_value > (gate->class != NULL);
  return has_parameter && index == last_value + 1 && lua_toboolean(L, index - 1) &&
         is_sentence(lua_tostring(L, index));
}

static bool is_unmeant(lua_State *L, const Gate *gate, int index) {
  switch (lua_type(L, index)) {
    case LUA_TNIL: return true;
    case LUA_TSTRING: return is_assert_message(L, gate, index);
    case LUA_TUSERDATA: return object_test(L, state_of(L), index, CLASS_NODE);
    default: return false;
  }
}

/* Returns how many arguments are left. */
static int trim(lua_State *L, const Gate *gate, int given) {
  for (; given > gate->required && is_unmeant(L, gate, given); given--) lua_pop(L, 1);
  if (given > gate->most)
    refuse_call(L, gate,
                lua_pushfstring(L, "too many arguments, got %d", given - (gate->class != NULL)));
  return given;
}

static void spread_options(lua_State *L, const Gate *gate, int given) {
  int place = gate->most, type = given > gate->required ? lua_type(L, given) : LUA_TNONE;
  if (given < place) {
    lua_settop(L, place);
    if (type == LUA_TTABLE) lua_rotate(L, given, -1);
  } else if (type != LUA_TTABLE && (type != LUA_TSTRING || gate->dtype < 0)) {
    refuse_call(L, gate,
                lua_pushfstring(L, "options must be a %stable, got %s",
                                gate->dtype < 0 ? "" : "dtype or a ", type_name(L, place)));
  }
  push_options(L, type == LUA_TTABLE ? place : 0, gate->declared.options,
               gate->declared.option_count);
  if (given == place && type == LUA_TSTRING) lua_copy(L, place, place + 1 + gate->dtype);
}

static const Gate *own_gate(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(2)); }

static void pass(lua_State *L, const Gate *gate) {
  int given = lua_gettop(L);
  if (given > gate->required) given = trim(L, gate, given);
  if (gate->declared.options) spread_options(L, gate, given);
}

void admit(lua_State *L) { pass(L, own_gate(L)); }

const void *declared_data(lua_State *L) { return own_gate(L)->declared.data; }

/* The function runs in this call's own frame, so that it can yield and Lua's errors name it. */
static int enter(lua_State *L) {
  const Gate *gate = own_gate(L);
  pass(L, gate);
  return gate->declared.call(L);
}

void declare(lua_State *L, const Class *class, const Declaration *list) {
  for (; list && list->name; list++) {
    lua_pushlightuserdata(L, (void *)class);
    *(Gate *)lua_newuserdatauv(L, sizeof(Gate), 0) = make_gate(class, list);
    lua_pushcclosure(L, list->hot ? list->call : enter, 2);
    lua_setfield(L, -2, list->name);
  }
}
