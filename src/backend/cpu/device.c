#include "backend/cpu/device.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backend/cpu/worker.h"

void cpu_release(CpuDevice *device) {
  if (!refs_drop(&device->refs)) return;
  pthread_cond_destroy(&device->woken);
  pthread_cond_destroy(&device->progressed);
  pthread_cond_destroy(&device->synced);
  pthread_mutex_destroy(&device->lock);
  mem_free(device->heap.at);
  mem_free(device);
}

Status cpu_status(CpuDevice *device) {
  if (!device->faulted) return OK;
  workers_halt(device);
  return fail_as(FAULTED, "%s", device->fault);
}

void cpu_fault(CpuDevice *device, const char *format, ...) {
  pthread_mutex_lock(&device->lock);
  if (!device->faulted) {
    va_list values;
    va_start(values, format);
    vsnprintf(device->fault, sizeof device->fault, format, values);
    va_end(values);
    device->faulted = true;
    pthread_cond_broadcast(&device->progressed);
    pthread_cond_broadcast(&device->synced);
  }
  pthread_mutex_unlock(&device->lock);
}

void cpu_flush_output(CpuDevice *device) {
  if (!device->output_size) return;
  fwrite(device->output, 1, device->output_size, stdout);
  fflush(stdout);
  device->output_size = 0;
}

void cpu_print(CpuDevice *device, const char *text, size_t size) {
  pthread_mutex_lock(&device->lock);
  if (size > OUTPUT_SIZE - device->output_size) cpu_flush_output(device);
  memcpy(device->output + device->output_size, text, size);
  device->output_size += size;
  pthread_mutex_unlock(&device->lock);
}
