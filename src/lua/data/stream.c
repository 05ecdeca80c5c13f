/* Streams and events. */
#include "core/device/event.h"
#include "lua/data/data.h"
#include "lua/state/gc.h"

static const Class event_class;

typedef struct EventObject {
  Object object;
  Event event;
} EventObject;

static Stream *check_stream(lua_State *L, int index) {
  return ((StreamObject *)object_check(L, index, &stream_class))->stream;
}

static Event *check_event(lua_State *L, int index) {
  return &((EventObject *)object_check(L, index, &event_class))->event;
}

static void refuse_in_recording(lua_State *L, const char *what) {
  if (scope_now(L).recording)
    refuse(L, "%s cannot be recorded: a graph orders its nodes itself, or by node:after", what);
}

static int stream_sync_method(lua_State *L) {
  check(L, stream_sync(check_stream(L, 1)));
  return 0;
}

static int stream_wait(lua_State *L) {
  Stream *stream = check_stream(L, 1);
  const Event *event = check_event(L, 2);
  refuse_in_recording(L, "stream:wait");
  check(L, event_precede(event, stream));
  return 0;
}

static int stream_device(lua_State *L) {
  push_device(L, check_stream(L, 1)->device);
  return 1;
}

static int stream_tostring(lua_State *L) {
  if (!push_if_closed(L, &stream_class))
    lua_pushfstring(L, "stream on %s: %p", check_stream(L, 1)->device->name, lua_topointer(L, 1));
  return 1;
}

static void stream_close(lua_State *L, void *object) {
  stream_release(((StreamObject *)object)->stream);
}

const Class stream_class = {
    CLASS_STREAM,
    "gpugraph.Stream",
    "stream",
    sizeof(StreamObject),
    .close = stream_close,
    .methods = (const Declaration[]){{"sync", stream_sync_method, ""},
                                     {"wait", stream_wait, "event"},
                                     {NULL}},
    .getters = (const luaL_Reg[]){{"device", stream_device}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", stream_tostring}, {NULL, NULL}},
};

static int event_record_method(lua_State *L) {
  refuse_in_recording(L, "event:record");
  Stream *stream = lua_isnoneornil(L, 2) ? stream_on(current_device(L), scope_now(L).stream)
                                         : check_stream(L, 2);
  check(L, event_record(check_event(L, 1), stream));
  lua_settop(L, 1);
  return 1;
}

static int event_done_method(lua_State *L) {
  bool done;
  check(L, event_done(check_event(L, 1), &done));
  lua_pushboolean(L, done);
  return 1;
}

static int event_sync_method(lua_State *L) {
  check(L, event_sync(check_event(L, 1)));
  return 0;
}

static int event_seconds_since(lua_State *L) {
  double seconds;
  const Event *later = check_event(L, 1);
  check(L, event_seconds(check_event(L, 2), later, &seconds));
  lua_pushnumber(L, seconds);
  return 1;
}

static int event_tostring(lua_State *L) {
  if (!push_if_closed(L, &event_class)) lua_pushfstring(L, "event: %p", lua_topointer(L, 1));
  return 1;
}

static void event_close(lua_State *L, void *object) {
  event_clear(&((EventObject *)object)->event);
}

static const Class event_class = {
    CLASS_EVENT,
    "gpugraph.Event",
    "event",
    sizeof(EventObject),
    .close = event_close,
    .methods = (const Declaration[]){{"record", event_record_method, "stream?"},
                                     {"done", event_done_method, ""},
                                     {"sync", event_sync_method, ""},
                                     {"seconds_since", event_seconds_since, "earlier"},
                                     {NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", event_tostring}, {NULL, NULL}},
};

static int new_stream(lua_State *L) {
  Device *device = lua_isnoneornil(L, 1) ? current_device(L) : check_device(L, 1);
  gc_pace(L);
  StreamObject *object = object_new(L, &stream_class);
  CHECK_RETRYING(L, stream_new(device, &object->stream));
  return 1;
}

static int new_event(lua_State *L) {
  object_new(L, &event_class);
  return 1;
}

static const Declaration functions[] = {
    {"stream", new_stream, "device?"}, {"event", new_event, ""}, {NULL}};

const Binding stream_binding = {functions, {&stream_class, &event_class}};
