/* Errors, contexts and streams, and what all handles have in common. */
#include "api/handles.h"
#include "core/device/pool.h"

_Static_assert(GG_OK == (int)OK && GG_FAILED == (int)FAILED && GG_OUT_OF_MEMORY == (int)EXHAUSTED &&
                   GG_DEVICE_LOST == (int)FAULTED && GG_INTERRUPTED == (int)INTERRUPTED,
               "the two kinds of status must agree");

const char *gg_last_error(void) { return error_message(); }
const char *gg_version(void) { return GG_VERSION; }

void *handle_new(Context *context, size_t size) {
  Owner *owner = mem_alloc(size);
  if (!owner) return NULL;
  atomic_init(&owner->refs, 1);
  owner->context = context;
  context_retain(context);
  return owner;
}

void *handle_retain(void *handle) {
  if (handle) refs_add(&((Owner *)handle)->refs);
  return handle;
}

void handle_release(void *handle, void (*clear)(void *handle)) {
  Owner *owner = handle;
  if (!owner || !refs_drop(&owner->refs)) return;
  Context *context = owner->context;
  clear(handle);
  mem_free(handle);
  context_release(context);
}

Status handle_check(const void *handle, const Context *context, const char *noun) {
  if (!handle || ((const Owner *)handle)->context == context) return OK;
  return fail("the %s belongs to another Lua state or context", noun);
}

Status device_named(Context *context, const char *name, Device **out) {
  return name ? context_device(context, name, out) : context_default_device(context, out);
}

gg_status gg_context_new(gg_context **out) {
  REQUIRE(out);
  Context *context = context_new();
  if (context) *out = (gg_context *)context;
  return context ? GG_OK : GG_FAILED;
}

gg_context *gg_context_retain(gg_context *context) {
  if (context) context_retain(context_behind(context));
  return context;
}

void gg_context_release(gg_context *context) {
  if (context) context_release(context_behind(context));
}

static void retire_all(const Context *context) {
  for (size_t i = 0; i < context->devices.count; i++) pool_retire(context->devices.at[i]);
}

void gg_context_poll(gg_context *context) {
  if (context) retire_all(context_behind(context));
}

/* A lost device must not keep the others from finishing. */
static Status sync_all(Context *context) {
  Status status;
  while ((status = context_sync(context)) == FAULTED) continue;
  retire_all(context);
  for (size_t i = 0; i < context->devices.count && status == OK; i++)
    if (context->devices.at[i]->handle) status = device_usable(context->devices.at[i]);
  return status;
}

gg_status gg_context_sync(gg_context *context) {
  REQUIRE(context);
  return public_status(sync_all(context_behind(context)));
}

gg_status gg_context_device(gg_context *context, const char **name) {
  REQUIRE(context);
  REQUIRE(name);
  Device *device;
  Status status = device_named(context_behind(context), NULL, &device);
  if (status == OK) *name = device->name;
  return public_status(status);
}

Status stream_handle(Stream *stream, gg_stream **out) {
  gg_stream *handle = handle_new(stream->device->context, sizeof *handle);
  if (!handle) return FAILED;
  stream_retain(stream);
  handle->stream = stream;
  *out = handle;
  return OK;
}

static Status wrap(Context *context, const char *name, void *native, gg_stream **out) {
  Device *device;
  Stream *stream;
  TRY(device_named(context, name, &device));
  TRY(stream_wrap(device, native, &stream));
  Status status = stream_handle(stream, out);
  stream_release(stream);
  return status;
}

gg_status gg_stream_wrap(gg_context *context, const char *device, void *native, gg_stream **out) {
  REQUIRE(context);
  REQUIRE(out);
  return public_status(wrap(context_behind(context), device, native, out));
}

static void clear_stream(void *handle) { stream_release(((gg_stream *)handle)->stream); }

gg_stream *gg_stream_retain(gg_stream *stream) { return handle_retain(stream); }
void gg_stream_release(gg_stream *stream) { handle_release(stream, clear_stream); }

/* Whatever the host has queued counts as one more piece of work. */
static Status drain(Stream *stream) {
  TRY(stream_admit(stream));
  stream_advance(stream, NULL);
  TRY(stream_sync(stream));
  retire_all(stream->device->context);
  return OK;
}

gg_status gg_stream_sync(gg_stream *stream) {
  REQUIRE(stream);
  return public_status(drain(stream->stream));
}
