#include "core/ops/launch_options.h"

#include <string.h>

#include "base/suggest.h"

enum { CLUSTER_LIMIT = 1024 };

static Value size_at(const Sizes *sizes, int axis) {
  return axis < sizes->rank ? sizes->at[axis] : value_number(number_integer(1));
}

static Status set_cluster(const Sizes *sizes, Dim3 *cluster) {
  uint32_t n[3];
  for (int axis = 0; axis < 3; axis++) {
    Value size = size_at(sizes, axis);
    if (size.expr || size.number.integer < 1 || size.number.integer > CLUSTER_LIMIT)
      return fail("the sizes of a cluster must be plain numbers from 1 to %d", CLUSTER_LIMIT);
    n[axis] = (uint32_t)size.number.integer;
  }
  *cluster = (Dim3){n[0], n[1], n[2]};
  return OK;
}

/* Overwrites whichever of `sizes` the options give. */
static Status apply_sizes(const LaunchOptions *options, Config *config, Value sizes[SIZE_COUNT]) {
  if (options->threads.rank && options->grid.rank)
    return fail("a launch takes 'threads' or 'grid', not both");
  const Sizes *extent = options->threads.rank ? &options->threads : &options->grid;
  if (extent->rank) {
    config->in_threads = extent == &options->threads;
    config->rank = (uint8_t)extent->rank;
    for (int axis = 0; axis < 3; axis++) sizes[SIZE_EXTENT + axis] = size_at(extent, axis);
  }
  if (!config->rank) return fail("a launch needs 'threads' or 'grid'");
  if (options->block.rank) {
    config->has_block = true;
    for (int axis = 0; axis < 3; axis++) sizes[SIZE_BLOCK + axis] = size_at(&options->block, axis);
  }
  if (options->shared.rank) sizes[SIZE_SHARED] = options->shared.at[0];
  return options->cluster.rank ? set_cluster(&options->cluster, &config->cluster) : OK;
}

static Status add_extra(ConfiguredKernel *configured, const Value *value) {
  TRY(VECTOR_RESERVE(configured->extras, configured->extras.count + 1));
  return value_copy(value, &configured->extras.at[configured->extras.count++]);
}

/* Plain sizes go into the config, and those that follow params among the extras. */
static Status store_sizes(ConfiguredKernel *configured, const Value sizes[SIZE_COUNT]) {
  Config *config = &configured->launcher->config;
  config->follows = 0;
  for (int i = 0; i < SIZE_COUNT; i++) {
    config->sizes[i] = sizes[i].expr ? 0 : sizes[i].number.integer;
    if (!sizes[i].expr) continue;
    config->follows |= 1 << i;
    TRY(add_extra(configured, &sizes[i]));
  }
  return OK;
}

static Status override(Launcher *launcher, const char *name, char access) {
  const Signature *signature = launcher->kernel->signature;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < signature->parameters.count; i++) {
    const Parameter *parameter = &signature->parameters.at[i];
    suggest_offer(&nearest, parameter->name);
    if (strcmp(parameter->name, name) != 0) continue;
    if (parameter->kind != PARAMETER_POINTER)
      return fail("parameter '%s' is not a pointer: list the buffers that it leads to", name);
    launcher->overrides[i] = access;
    return OK;
  }
  return fail_unknown(&nearest, "parameter");
}

/* A list replaces all that was declared with that access. Without one, the `*count` buffers at
   `kept` stay. */
static Status declare(ConfiguredKernel *configured, const Declared *list, char access,
                      const Value *kept, uint32_t *count) {
  Launcher *launcher = configured->launcher;
  if (!list->given) {
    for (uint32_t i = 0; i < *count; i++) TRY(add_extra(configured, &kept[i]));
    return OK;
  }
  for (size_t i = 0; i < launcher->kernel->signature->parameters.count; i++)
    if (launcher->overrides[i] == access) launcher->overrides[i] = 0;
  *count = 0;
  for (const Value *item = list->items; item < list->items + list->count; item++) {
    bool is_name = item->kind == VALUE_BYTES;
    TRY(is_name ? override(launcher, item->bytes.data, access) : add_extra(configured, item));
    *count += !is_name;
  }
  return OK;
}

Status kernel_configure(Kernel *kernel, const LaunchOptions *options, const Op *base,
                        ConfiguredKernel *out) {
  TRY(launcher_new(kernel, &out->launcher));
  Launcher *launcher = out->launcher;
  const Launcher *old = base ? op_launcher(base) : NULL;
  Config *config = &launcher->config;
  Value sizes[SIZE_COUNT];
  const Value *kept = sizes; /* the base's extras; without a base there are none to read */
  if (old) {
    *config = old->config;
    kept = base->values + base->count - config_extras(config);
    memcpy(launcher->overrides, old->overrides, kernel->signature->parameters.count);
  }
  for (int i = 0; i < SIZE_COUNT; i++)
    sizes[i] = config->follows >> i & 1 ? *kept++ : value_number(number_integer(config->sizes[i]));
  TRY(apply_sizes(options, config, sizes));
  TRY(store_sizes(out, sizes));
  if (options->has_cooperative) config->cooperative = options->cooperative;
  const Value *kept_writes = kept + config->reads;
  TRY(declare(out, &options->reads, 'r', kept, &config->reads));
  TRY(declare(out, &options->writes, 'w', kept_writes, &config->writes));
  ASSERT(out->extras.count == config_extras(config));
  const char *name = options->name || !old ? options->name : old->name;
  return !name || (launcher->name = mem_string(name)) ? OK : FAILED;
}

void configured_kernel_clear(ConfiguredKernel *configured) {
  launcher_release(configured->launcher);
  for (size_t i = 0; i < configured->extras.count; i++) value_clear(&configured->extras.at[i]);
  mem_free(configured->extras.at);
}

Status configured_kernel_check(const ConfiguredKernel *configured) {
  const Module *module = configured->launcher->kernel->module;
  Device *device = module->loaded.at->code->device;
  if (module->loaded.count > 1 || device_lost(device)) return OK;
  return launcher_check(configured->launcher, device, configured->extras.at);
}
