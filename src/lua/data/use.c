/* gpu.use: the current stream of a coroutine, and with it the current device. */
#include "lua/data/data.h"

static Stream *check_target(lua_State *L) {
  if (object_test(L, state_of(L), 1, CLASS_STREAM))
    return ((StreamObject *)object_check(L, 1, &stream_class))->stream;
  return check_device(L, 1)->stream;
}

static void set_stream(lua_State *L, Frame *frame) {
  Stream *stream = check_target(L);
  stream_retain(stream);
  stream_release(frame->stream);
  frame->stream = stream;
  if (!frame->list) frame_activate(L, frame);
}

static int finish_use(lua_State *L, int status, lua_KContext frame_index) {
  return lua_gettop(L) - (int)frame_index;
}

static int use(lua_State *L) {
  check_target(L);
  if (lua_isnoneornil(L, 2)) {
    set_stream(L, lasting_frame(L));
    return 0;
  }
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_settop(L, 2);
  set_stream(L, push_frame(L, 0));
  lua_pushvalue(L, 2);
  lua_callk(L, 0, LUA_MULTRET, 3, finish_use);
  return finish_use(L, LUA_OK, 3);
}

static const Declaration functions[] = {{"use", use, "target, fn?"}, {NULL}};

const Binding use_binding = {functions};
