#include "core/task/access_list.h"

#include <stdio.h>

#include "backend/checking.h"
#include "core/device/index_fault.h"

static AllowedRange allowed_range(const Access *access, const Op *op) {
  const Storage *storage = access->storage;
  AllowedRange range = {(uintptr_t)storage->address + access->lo, access->hi - access->lo,
                        access->write};
  bool is_value = op && access->value >= 0 && (size_t)access->value < op->count;
  const char *name = is_value ? op_value_name(op, (size_t)access->value) : NULL;
  const char *list = !is_value || !op->type->lists_buffers ? ""
                     : access->write                       ? " in writes="
                                                           : " in reads=";
  if (name) snprintf(range.name, sizeof range.name, "parameter '%.64s'", name);
  else if (storage->name) snprintf(range.name, sizeof range.name, "'%.64s'%s", storage->name, list);
  else snprintf(range.name, sizeof range.name, "a buffer%s", list);
  return range;
}

static void allow_own(Text *text, const void *address, size_t bytes, bool write) {
  AllowedRange range = {(uintptr_t)address, bytes, write, "gpugraph's own memory"};
  if (address) text_add(text, &range, sizeof range);
}

Status task_add_access_list(Task *task, const Device *device, const Op *op) {
  if (task->work.kind != WORK_LAUNCH) return OK;
  Text *text = &task->with_access_list;
  text_free(text);
  text_add(text, task->arguments, round_up(task->work.arguments_size, ACCESS_LIST_ALIGNMENT));
  for (size_t i = 0; i < task->accesses.count; i++) {
    if (task->accesses.at[i].storage->is_code) continue;
    AllowedRange range = allowed_range(&task->accesses.at[i], op);
    text_add(text, &range, sizeof range);
  }
  /* Loops and gathers use these without declaring them, which would order each against the rest. */
  allow_own(text, device->stop, sizeof *device->stop, false);
  allow_own(text, device->index_claim, sizeof *device->index_claim, true);
  allow_own(text, device->index_fault, sizeof *device->index_fault, true);
  TRY(text_status(text));
  task->work.arguments = text_string(text);
  task->work.arguments_size = (uint32_t)text->size;
  return OK;
}
