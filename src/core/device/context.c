#include "core/device/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/checking.h"
#include "base/suggest.h"
#include "compile/cache.h"
#include "core/device/pool.h"
#include "core/device/world.h"

static const Backend *const backends[] = {&cuda_backend, &cpu_backend};

Status context_intern(Context *context, const char *text, const char **out) {
  uint64_t key = key_of_string(text);
  if ((*out = map_get(&context->places, key))) return OK;
  char *copy = mem_string(text);
  if (copy && map_set(&context->places, key, copy) == OK) return *out = copy, OK;
  mem_free(copy);
  return FAILED;
}

Status context_place(Context *context, const char *file, int line, const char **out) {
  uint64_t key = key_mix(key_of_string(file), (uint64_t)line);
  if ((*out = map_get(&context->places, key))) return OK;
  Text place = {0};
  text_format(&place, "%s:%d", file, line);
  Status status = text_status(&place);
  if (status == OK) status = map_set(&context->places, key, place.data);
  if (status == OK) *out = place.data;
  else text_free(&place);
  return status;
}

static Status find_device(Context *context, const Backend *backend, int ordinal, Device **out) {
  for (size_t i = 0; i < context->devices.count; i++) {
    *out = context->devices.at[i];
    if ((*out)->backend == backend && (*out)->ordinal == ordinal) return OK;
  }
  TRY(VECTOR_RESERVE(context->devices, context->devices.count + 1));
  *out = device_new(context, backend, ordinal);
  return *out ? VECTOR_PUSH(context->devices, *out) : FAILED;
}

static Status parse_name(const char *name, const Backend **backend, int *ordinal) {
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < COUNT_OF(backends); i++) {
    *backend = backends[i];
    suggest_offer(&nearest, backends[i]->name);
    size_t length = strlen(backends[i]->name);
    if (strncmp(name, backends[i]->name, length) != 0) continue;
    const char *rest = name + length;
    size_t digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;
    *ordinal = digits && digits < 6 ? (int)strtol(rest + 1, NULL, 10) : 0;
    if (!*rest || (digits && digits < 6 && !rest[1 + digits])) return OK;
  }
  return fail_unknown(&nearest, "device");
}

/* In check mode no kernel may run unchecked, so only the CPU has devices. */
static Status count_devices(const Backend *backend, int *count) {
  bool checks;
  TRY(check_mode(&checks));
  if (!checks || backend->findings) return backend->count(count);
  return fail("check mode runs kernels on the CPU; use \"cpu\", or leave out --check and "
              "GPUGRAPH_CHECK");
}

Status context_device(Context *context, const char *name, Device **out) {
  const Backend *backend;
  int ordinal, count = 0;
  TRY(parse_name(name, &backend, &ordinal));
  TRY(error_within(count_devices(backend, &count), "%s is unavailable", name));
  if (ordinal >= count)
    return fail("there is no device %s: the last is %s:%d", name, backend->name, count - 1);
  TRY(find_device(context, backend, ordinal, out));
  return device_open(*out);
}

Status context_default_device(Context *context, Device **out) {
  if (!context->default_device) {
    const char *name = getenv("GPUGRAPH_DEVICE");
    int count;
    bool checks;
    TRY(check_mode(&checks));
    if (name && *name) {
      TRY(error_within(context_device(context, name, out), "GPUGRAPH_DEVICE"));
    } else if (checks) {
      TRY(context_device(context, "cpu", out));
    } else if (cuda_backend.count(&count) == OK) {
      TRY(context_device(context, "cuda", out));
    } else {
      fprintf(stderr, "gpugraph: using cpu:0, since CUDA is unavailable: %s\n", error_message());
      TRY(context_device(context, "cpu", out));
    }
    context->default_device = *out;
  }
  *out = context->default_device;
  return OK;
}

static int listing_order(const void *a, const void *b) {
  const Device *x = *(Device *const *)a, *y = *(Device *const *)b;
  int kinds = x->backend->host_memory - y->backend->host_memory;
  return kinds ? kinds : x->ordinal - y->ordinal;
}

Status context_list_devices(Context *context) {
  for (size_t i = 0; i < COUNT_OF(backends); i++) {
    int count;
    Device *device;
    if (count_devices(backends[i], &count) != OK) continue;
    for (int n = 0; n < count; n++) TRY(find_device(context, backends[i], n, &device));
  }
  qsort(context->devices.at, context->devices.count, sizeof(Device *), listing_order);
  return OK;
}

Status context_sync(Context *context) {
  for (size_t i = 0; i < context->devices.count; i++) {
    Device *device = context->devices.at[i];
    if (device->handle && !device_lost(device)) TRY(device_sync(device));
  }
  return OK;
}

Status context_add_loan(Context *context) {
  context->loans++;
  Status status = world_settle(context->world);
  if (status != OK) context_drop_loan(context);
  return status;
}

Status context_check_interrupt(Context *context) {
  World *world = context->world;
  if (!interrupter_take(context->interrupter)) return world ? world_check(world) : OK;
  interrupter_stop_loops(context->interrupter); /* those that were launched since, too */
  error_set("interrupted");
  if (world) world_fail(world); /* what this rank now skips, the others would wait for */
  return fail_as(INTERRUPTED, "interrupted");
}

size_t context_held_bytes(const Context *context) {
  size_t bytes = 0;
  for (size_t i = 0; i < context->devices.count; i++) {
    const Device *device = context->devices.at[i];
    bytes +=
        device->pool.held + device->pool.overhead + (size_t)device->open_streams * STREAM_OVERHEAD;
  }
  return bytes;
}

void context_describe(Context *context, Text *text) {
  if (context_list_devices(context) != OK) text->failed = true;
  for (size_t i = 0; i < context->devices.count; i++) {
    Device *device = context->devices.at[i];
    const DeviceProperties *properties = &device->properties;
    if (device_open(device) != OK) text_format(text, "%s: %s\n", device->name, error_message());
    else
      text_format(text, "%s: %s, %.1f GiB\n", device->name, properties->model,
                  (double)properties->memory / (1 << 30));
  }
  for (size_t i = 0; i < COUNT_OF(backends); i++) backends[i]->describe(text);
  cache_describe(text);
}
