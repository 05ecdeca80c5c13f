/* A graph as records, from its devices on, and back. */
#ifndef GG_CORE_SAVED_DESCRIPTION_H
#define GG_CORE_SAVED_DESCRIPTION_H

#include "core/saved/inventory.h"
#include "core/saved/records.h"

Status description_write(Pen pen, Graph *graph, const Inventory *inventory);

/* Where a description is to be loaded. */
typedef struct Destination {
  Device *device; /* for the graph's own */
  /* Finds any other, by its number in the file and the name that it had. */
  Status (*find_device)(Device *own, size_t number, const char *name, void *data, Device **out);
  void *data;
  Container *container; /* or null, to leave the contents out */
} Destination;

/* Reads from the current record to the last, and records each node as a script would. */
Status description_read(Records *records, const Destination *destination, Graph **out);

/* Likewise, and appends a listing for people. It checks only what it shows. */
Status description_list(Records *records, Text *text);

#endif
