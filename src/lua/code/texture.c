/* gpu.texture. It is only a buffer and options: a launch makes the device's object. */
#include <string.h>

#include "lua/code/arguments.h"

enum { FILTER, ADDRESS, NORMALIZED, AS_FLOAT, CHANNELS };

static const char *const options[] = {"filter", "address", "normalized", "as_float", "channels"};
static const char *const filters[] = {"point", "linear"};
static const char *const address_modes[] = {[ADDRESS_WRAP] = "wrap",
                                            [ADDRESS_CLAMP] = "clamp",
                                            [ADDRESS_MIRROR] = "mirror",
                                            [ADDRESS_BORDER] = "border"};

static const TextureObject *self(lua_State *L) { return object_check(L, 1, &texture_class); }

static bool is_linear(lua_State *L, int index) {
  const char *name = optional_text(L, index, "'filter'");
  if (!name || strcmp(name, filters[0]) == 0 || strcmp(name, "nearest") == 0) return false;
  if (strcmp(name, filters[1]) == 0) return true;
  refuse(L, "'filter' must be 'point' or 'linear', got '%s'", name);
}

static uint8_t check_address_mode(lua_State *L, int index) {
  const char *name = check_text(L, index, "'address'");
  for (size_t mode = 0; mode < COUNT_OF(address_modes); mode++)
    if (strcmp(name, address_modes[mode]) == 0) return (uint8_t)mode;
  refuse(L, "'address' must be 'clamp', 'border', 'wrap' or 'mirror', got '%s'", name);
}

/* One mode, or {x, y}. */
static void read_address(lua_State *L, int index, uint8_t modes[2]) {
  if (!lua_istable(L, index)) {
    modes[0] = modes[1] = lua_isnil(L, index) ? ADDRESS_CLAMP : check_address_mode(L, index);
    return;
  }
  if (check_list(L, index, "'address'") != 2) refuse(L, "'address' is one mode, or a list of two");
  for (int axis = 0; axis < 2; axis++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, axis + 1);
    modes[axis] = check_address_mode(L, -1);
  }
}

static bool optional_flag(lua_State *L, int index, const char *what) {
  return !lua_isnil(L, index) && check_boolean(L, index, what);
}

static TextureOptions read_options(lua_State *L, int first) {
  TextureOptions read = {{.linear = is_linear(L, first + FILTER),
                          .normalized = optional_flag(L, first + NORMALIZED, "'normalized'"),
                          .as_float = optional_flag(L, first + AS_FLOAT, "'as_float'")}};
  read_address(L, first + ADDRESS, read.sampling.address);
  if (lua_isnil(L, first + CHANNELS)) return read;
  int64_t channels = check_whole(L, first + CHANNELS, "'channels'");
  if (!is_channel_count(channels)) refuse(L, "'channels' must be 1, 2 or 4");
  read.channels = (int)channels;
  return read;
}

static int new_texture(lua_State *L) {
  enum { BUFFER = 1, OPTIONS, FIRST_OPTION };
  TextureObject *texture = object_new(L, &texture_class);
  const Value *buffer = check_buffer(L, BUFFER);
  texture->options = read_options(L, FIRST_OPTION);
  check(L, texture_check(buffer->buffer.layout, texture->options));
  value_copy(buffer, &texture->buffer);
  return 1;
}

/* --- Fields --- */

static int get_buffer(lua_State *L) {
  Value *buffer = new_buffer(L);
  value_copy(&self(L)->buffer, buffer);
  return 1;
}

static int get_options(lua_State *L) {
  TextureOptions own = self(L)->options;
  const uint8_t *modes = own.sampling.address;
  lua_newtable(L);
  set_string(L, options[FILTER], filters[own.sampling.linear]);
  if (modes[0] == modes[1]) {
    set_string(L, options[ADDRESS], address_modes[modes[0]]);
  } else {
    lua_createtable(L, 2, 0);
    for (int axis = 0; axis < 2; axis++) {
      lua_pushstring(L, address_modes[modes[axis]]);
      lua_rawseti(L, -2, axis + 1);
    }
    lua_setfield(L, -2, options[ADDRESS]);
  }
  lua_pushboolean(L, own.sampling.normalized);
  lua_setfield(L, -2, options[NORMALIZED]);
  lua_pushboolean(L, own.sampling.as_float);
  lua_setfield(L, -2, options[AS_FLOAT]);
  if (own.channels) set_integer(L, options[CHANNELS], (size_t)own.channels);
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &texture_class)) return 1;
  const TextureObject *texture = self(L);
  const Buffer *buffer = &texture->buffer.buffer;
  lua_pushfstring(L, "%s texture of %s on %s", filters[texture->options.sampling.linear],
                  layout_text(buffer->layout).text, buffer_device(buffer)->name);
  return 1;
}

static void close_texture(lua_State *L, void *object) {
  value_clear(&((TextureObject *)object)->buffer);
}

const Class texture_class = {
    CLASS_TEXTURE,
    "gpugraph.Texture",
    "texture",
    sizeof(TextureObject),
    .close = close_texture,
    .getters = (const luaL_Reg[]){{"buffer", get_buffer}, {"options", get_options}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

static const Declaration functions[] = {
    {"texture", new_texture, "buffer, options?", WITH_OPTIONS(options)}, {NULL}};

const Binding texture_binding = {functions, {&texture_class}};
