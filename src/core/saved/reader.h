/* What the files that read a description share. */
#ifndef GG_CORE_SAVED_READER_H
#define GG_CORE_SAVED_READER_H

#include "core/graph/record.h"
#include "core/saved/description.h"

/* It owns what it lists, but for the devices. */
typedef struct Reader {
  Records *records;
  const Destination *destination;
  Context *context;
  uint64_t lineage; /* of all its graphs */
  VECTOR(Device *) devices;
  VECTOR(Module *) modules;
  VECTOR(Storage *) storages;  /* null for a hidden variable that this code lacks */
  VECTOR(Layout *) layouts;    /* of the values of the current record */
  VECTOR(Storage *) read_only; /* those that are to be so, once they have their contents */
  int depth;
} Reader;

/* A graph that is being read, and its terms, which it owns. */
typedef struct Draught {
  Graph *graph;
  VECTOR(Expr *) terms;
} Draught;

Device *get_device(const Reader *r, Entry record);

/* A temporary is made in the scope's body. The scope is null before the graph. */
Status read_storage(Reader *r, const Scope *scope);
Status get_storage(const Reader *r, Entry entry, Storage **out);

Number get_number(Entry entry);

/* The value is borrowed, until the next record. With no draught, it may not follow a param. */
Status read_value(Reader *r, const Draught *draught, Entry entry, Value *out);
Status reader_next(Reader *r);

Status read_param(Reader *r, Draught *draught);
Status read_term(Reader *r, Draught *draught);

#endif
