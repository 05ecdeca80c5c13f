#include "core/saved/code.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/embedded.h"

/* --- Modules --- */

static void write_headers(Pen pen, const Headers *headers) {
  put_list(pen, "headers");
  for (size_t i = 0; i < headers->count; i++) {
    const Header *header = &headers->at[i];
    put_object(pen, NULL);
    put_string(pen, "path", header->path);
    if (header->first < i) put_integer(pen, "same_as", (int64_t)header->first);
    else put_bytes(pen, "text", header->text.data, header->text.size);
    end_object(pen);
  }
  end_list(pen);
}

static void write_attributes(Pen pen, const Module *module) {
  put_list(pen, "attributes");
  for (size_t i = 0; i < module->kernels.count; i++) {
    const Kernel *kernel = module->kernels.at[i];
    for (FunctionAttribute which = 0; which < ATTRIBUTE_COUNT; which++) {
      if (!(kernel->settings_made >> which & 1)) continue;
      put_object(pen, NULL);
      put_string(pen, "kernel", kernel->signature->name);
      put_string(pen, "name", attribute_names[which]);
      put_integer(pen, "value", kernel->settings[which]);
      end_object(pen);
    }
  }
  end_list(pen);
}

/* The headers are those that it was compiled with, whatever has become of their files. */
void write_module(Pen pen, const Module *module) {
  const Source *source = &module->source;
  record_begin(pen, "module");
  put_string(pen, "file", source->file);
  put_bytes(pen, "text", source->text, source->size);
  put_string(pen, "declarations", source->declarations);
  put_strings(pen, "defines", &source->defines);
  put_strings(pen, "include", &source->include);
  put_strings(pen, "options", &source->options);
  put_strings(pen, "names", &source->names);
  write_headers(pen,
                source->sealed ? &source->headers : &loaded_program(module->loaded.at)->headers);
  write_attributes(pen, module);
  record_end(pen);
}

static Status read_source(Entry record, Source *source) {
  source->sealed = true;
  source->file = get_string(entry_at(record, "file"));
  source->text = get_bytes(entry_at(record, "text"), &source->size);
  source->declarations = get_optional_string(entry_at(record, "declarations"));
  TRY(get_strings(entry_at(record, "defines"), &source->defines));
  TRY(get_strings(entry_at(record, "include"), &source->include));
  TRY(get_strings(entry_at(record, "options"), &source->options));
  TRY(get_strings(entry_at(record, "names"), &source->names));
  Entry headers = entry_at(record, "headers");
  for (size_t i = 0; i < entry_count(headers); i++) {
    Entry header = entry_item(headers, i), same = entry_at(header, "same_as");
    size_t size = 0;
    const char *text = same.json ? NULL : get_bytes(entry_at(header, "text"), &size);
    TRY(headers_add(&source->headers, get_string(entry_at(header, "path")),
                    same.json ? get_index(same, i) : i, text, size));
  }
  return record.records->status;
}

/* As when a kernel moves to another device, a setting holds wherever it is accepted. */
static Status read_attributes(Entry list, Module *module) {
  for (size_t i = 0; i < entry_count(list); i++) {
    Entry item = entry_item(list, i);
    const char *name = get_string(entry_at(item, "kernel"));
    size_t which =
        get_choice(entry_at(item, "name"), "kernel attribute", attribute_names, ATTRIBUTE_COUNT);
    int value = (int)get_integer(entry_at(item, "value"), INT32_MIN, INT32_MAX);
    Kernel *kernel;
    TRY(list.records->status);
    TRY(module_kernel(module, name, &kernel));
    kernel->settings[which] = value;
    kernel->settings_made |= 1u << which;
    kernel_release(kernel);
  }
  return list.records->status;
}

Status read_module(Entry record, Device *device, Module **out) {
  Source source = {0};
  Status status = read_source(record, &source);
  if (status == OK) status = module_new(device, &source, out);
  mem_free(source.defines.at);
  mem_free(source.include.at);
  mem_free(source.options.at);
  mem_free(source.names.at);
  headers_free(&source.headers);
  return status == OK ? read_attributes(entry_at(record, "attributes"), *out) : status;
}

/* --- Programs --- */

typedef struct Interface {
  char text[160];
} Interface;

/* What a target's code counts on of gpugraph. A cubin only keeps the promises in its signatures,
   so its number rises only if those come to mean more. The CPU's code calls into the back end. */
static Interface interface_of(Target target) {
  Interface interface = {"cuda 1"};
  struct utsname system = {0};
  if (target_architecture(target)) return interface;
  uname(&system);
  snprintf(interface.text, sizeof interface.text, "%.64s %.64s", system.machine,
           compile_layers_digest);
  return interface;
}

static const char *const parameter_kinds[] = {[PARAMETER_SCALAR] = "scalar",
                                              [PARAMETER_VECTOR] = "vector",
                                              [PARAMETER_STRUCT] = "struct",
                                              [PARAMETER_POINTER] = "pointer",
                                              [PARAMETER_ARRAY] = "array"};

static void write_type(Pen pen, DType dtype, const Fields *fields) {
  if (dtype != DT_NONE) put_string(pen, "dtype", dtypes[dtype].name);
  if (fields->types) put_hex(pen, "field_types", fields->types);
  put_string(pen, "field_names", fields->names);
}

static void write_parameter(Pen pen, const Parameter *parameter) {
  put_object(pen, NULL);
  put_string(pen, "name", parameter->name);
  put_string(pen, "type", parameter->type);
  put_string(pen, "kind", parameter_kinds[parameter->kind]);
  write_type(pen, parameter->dtype, &parameter->fields);
  put_integer(pen, "lanes", parameter->lanes);
  put_integer(pen, "align", parameter->target_align);
  put_integer(pen, "offset", parameter->offset);
  put_integer(pen, "size", parameter->size);
  put_flag(pen, "char", parameter->is_char);
  put_flag(pen, "to_pointers", parameter->to_pointers);
  put_flag(pen, "read_only", parameter->read_only);
  put_flag(pen, "opaque", parameter->is_opaque);
  if (parameter->members.count) {
    put_list(pen, "members");
    for (size_t i = 0; i < parameter->members.count; i++)
      write_parameter(pen, &parameter->members.at[i]);
    end_list(pen);
  }
  end_object(pen);
}

static void write_signature(Pen pen, const Signature *kernel) {
  put_object(pen, NULL);
  put_string(pen, "name", kernel->name);
  put_string(pen, "symbol", kernel->symbol);
  put_integer(pen, "size", kernel->size);
  put_flag(pen, "pdl_safe", kernel->pdl_safe);
  if (kernel->uses) put_integer(pen, "uses", kernel->uses);
  put_list(pen, "parameters");
  for (size_t i = 0; i < kernel->parameters.count; i++)
    write_parameter(pen, &kernel->parameters.at[i]);
  end_list(pen);
  end_object(pen);
}

static void write_variable(Pen pen, const Variable *variable) {
  put_object(pen, NULL);
  put_string(pen, "name", variable->name);
  put_string(pen, "symbol", variable->symbol);
  put_integer(pen, "size", (int64_t)variable->size);
  write_type(pen, variable->dtype, &variable->fields);
  put_flag(pen, "constant", variable->constant);
  put_flag(pen, "const", variable->is_const);
  put_flag(pen, "hidden", variable->hidden);
  end_object(pen);
}

static void write_program(Pen pen, const StoredProgram *stored) {
  const Program *outline = &stored->outline;
  record_begin(pen, "program");
  put_list(pen, "source");
  put_hex(pen, NULL, stored->source.low);
  put_hex(pen, NULL, stored->source.high);
  end_list(pen);
  put_extent(pen, "image", stored->image);
  put_extent(pen, "ptx", stored->ptx);
  put_list(pen, "kernels");
  for (size_t i = 0; i < outline->kernels.count; i++) write_signature(pen, &outline->kernels.at[i]);
  end_list(pen);
  put_list(pen, "variables");
  for (size_t i = 0; i < outline->variables.count; i++)
    write_variable(pen, &outline->variables.at[i]);
  end_list(pen);
  record_end(pen);
}

void write_programs(Pen pen, const Target *targets, size_t count, const Store *store) {
  for (const Target *target = targets; target < targets + count; target++) {
    record_begin(pen, "target");
    put_string(pen, "name", target->name);
    put_string(pen, "interface", interface_of(*target).text);
    record_end(pen);
    for (size_t i = 0; i < store->programs.count; i++)
      if (strcmp(store->programs.at[i].target.name, target->name) == 0)
        write_program(pen, &store->programs.at[i]);
  }
}

static Status copy_string(Entry entry, char **out) {
  return (*out = mem_string(get_string(entry))) ? entry.records->status : FAILED;
}

static Status read_type(Entry entry, DType *dtype, Fields *fields) {
  Entry named = entry_at(entry, "dtype"), types = entry_at(entry, "field_types");
  Entry names = entry_at(entry, "field_names");
  *dtype = named.json ? get_dtype(named) : DT_NONE;
  fields->types = types.json ? get_hex(types) : 0;
  return names.json ? copy_string(names, &fields->names) : entry.records->status;
}

static uint32_t get_count(Entry entry, const char *key) {
  return (uint32_t)get_integer(entry_at(entry, key), 0, UINT32_MAX);
}

/* The store checks how these fit together, when it gives the program out. */
static Status read_parameter(Entry entry, Parameter *parameter) {
  TRY(copy_string(entry_at(entry, "name"), &parameter->name));
  TRY(copy_string(entry_at(entry, "type"), &parameter->type));
  parameter->kind = get_choice(entry_at(entry, "kind"), "kind of parameter", parameter_kinds,
                               COUNT_OF(parameter_kinds));
  parameter->lanes = (uint8_t)get_count(entry, "lanes");
  parameter->target_align = get_count(entry, "align");
  parameter->offset = get_count(entry, "offset");
  parameter->size = get_count(entry, "size");
  parameter->is_char = get_flag(entry_at(entry, "char"));
  parameter->to_pointers = get_flag(entry_at(entry, "to_pointers"));
  parameter->read_only = get_flag(entry_at(entry, "read_only"));
  parameter->is_opaque = get_flag(entry_at(entry, "opaque"));
  Entry members = entry_at(entry, "members");
  for (size_t i = 0; i < entry_count(members); i++) {
    TRY(VECTOR_PUSH(parameter->members, (Parameter){0}));
    TRY(read_parameter(entry_item(members, i), &parameter->members.at[i]));
  }
  return read_type(entry, &parameter->dtype, &parameter->fields);
}

static Status read_signature(Entry entry, Signature *kernel) {
  TRY(copy_string(entry_at(entry, "name"), &kernel->name));
  TRY(copy_string(entry_at(entry, "symbol"), &kernel->symbol));
  kernel->size = get_count(entry, "size");
  kernel->pdl_safe = get_flag(entry_at(entry, "pdl_safe"));
  Entry uses = entry_at(entry, "uses"), list = entry_at(entry, "parameters");
  kernel->uses = uses.json ? (uint8_t)get_integer(uses, 0, UINT8_MAX) : 0;
  for (size_t i = 0; i < entry_count(list); i++) {
    TRY(VECTOR_PUSH(kernel->parameters, (Parameter){0}));
    TRY(read_parameter(entry_item(list, i), &kernel->parameters.at[i]));
  }
  return entry.records->status;
}

static Status read_variable(Entry entry, Variable *variable) {
  TRY(copy_string(entry_at(entry, "name"), &variable->name));
  TRY(copy_string(entry_at(entry, "symbol"), &variable->symbol));
  variable->size = get_index(entry_at(entry, "size"), PTRDIFF_MAX);
  variable->constant = get_flag(entry_at(entry, "constant"));
  variable->is_const = get_flag(entry_at(entry, "const"));
  variable->hidden = get_flag(entry_at(entry, "hidden"));
  return read_type(entry, &variable->dtype, &variable->fields);
}

static Status read_program(Entry record, Target target, Store *store) {
  Entry source = entry_at(record, "source");
  TRY(VECTOR_PUSH(store->programs,
                  (StoredProgram){{get_hex(entry_item(source, 0)), get_hex(entry_item(source, 1))},
                                  target,
                                  get_extent(entry_at(record, "image"), &store->code),
                                  get_extent(entry_at(record, "ptx"), &store->code)}));
  Program *outline = &store->programs.at[store->programs.count - 1].outline;
  Entry kernels = entry_at(record, "kernels"), variables = entry_at(record, "variables");
  for (size_t i = 0; i < entry_count(kernels); i++) {
    TRY(VECTOR_PUSH(outline->kernels, (Signature){0}));
    TRY(read_signature(entry_item(kernels, i), &outline->kernels.at[i]));
  }
  for (size_t i = 0; i < entry_count(variables); i++) {
    TRY(VECTOR_PUSH(outline->variables, (Variable){0}));
    TRY(read_variable(entry_item(variables, i), &outline->variables.at[i]));
  }
  return record.records->status;
}

Status read_programs(Records *records, Store *store, Targets *usable, Targets *stale) {
  while (record_is(records, "target")) {
    Entry record = record_entry(records);
    Target target;
    snprintf(target.name, sizeof target.name, "%s", get_string(entry_at(record, "name")));
    bool fits = strcmp(get_string(entry_at(record, "interface")), interface_of(target).text) == 0;
    TRY(VECTOR_PUSH(*(fits ? usable : stale), target));
    TRY(records_next(records));
    while (record_is(records, "program")) {
      if (fits) TRY(read_program(record_entry(records), target, store));
      TRY(records_next(records));
    }
  }
  return OK;
}

bool targets_have(const Targets *targets, Target target) {
  for (size_t i = 0; i < targets->count; i++)
    if (strcmp(targets->at[i].name, target.name) == 0) return true;
  return false;
}
