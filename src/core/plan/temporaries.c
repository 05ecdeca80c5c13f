/* The pass that gives temporaries their memory.

   One that only a single group mentions needs none. The others share slabs, much as variables share
   registers: a temporary takes a slab at its first item, and gives it back after its last. But
   items are not a straight line, and handing a slab from one branch to another would make the
   second wait for the first. So a slab is taken only if the item already waits, however indirectly,
   for all that used it last. Each item has a bit for each of the WINDOW items before it, to say
   which it waits for. Anything further back counts as finished. That is safe, like any choice made
   here, since the pass that finds edges sees the slabs themselves.

   That alone would give a network a slab for each layer's w:astype(...), which waits for nothing,
   and so could run at the very start. But nothing is gained by running a map long before its reader
   can. So a map that finds no slab leaves the choice to its first reader, which takes one whose
   users are at least two edges behind it. The map then still runs beside all that the reader waits
   for directly.

   A slab grows to its largest tenant, so memory is allocated only at the end. A conditional's
   bodies are packed first, and their slabs become tenants of the block around them, for that one
   item.

   A library's workspace is a tenant for one item too. But a thousand independent products would
   then have a thousand slabs. So once there are plenty that would do, a workspace takes the one
   that has been vacant longest, and waits for its users.

   A Lua step may edit the graph, and so end the plan. A temporary that outlasts a step therefore
   has memory of its own, which the graph keeps. */
#include "core/device/pool.h"
#include "core/plan/lower.h"

enum { WINDOW = 1024, WORDS = WINDOW / 64 };
enum { PLENTY_OF_SLABS = 64, PLENTY_OF_BYTES = 128 << 20 };

/* Bit d is for the item d places earlier. */
typedef struct Ancestors {
  uint64_t words[WORDS];
} Ancestors;

/* The plan's temporaries are the first tenants, then workspaces, and slabs follow as they are
   made. */
typedef struct Tenant {
  size_t bytes;
  Device *device;
  const Block *block;
  int32_t first, last; /* items of that block */
  int32_t users;       /* a list of those that use it; of a slab, its latest tenant's */
  int32_t slab;        /* or NOWHERE */
  bool seen;
  bool undecided;    /* its slab is for its first reader to choose */
  bool is_workspace; /* or a slab that has held nothing else */
} Tenant;

typedef struct User {
  int32_t item, next;
} User;

typedef VECTOR(int32_t) Numbers;

typedef struct Packer {
  Lowering *lowering;
  VECTOR(Tenant) tenants;
  VECTOR(User) users;
  size_t *first_slab; /* by block: where the slabs that it made start, and those of the next end */
  /* The rest is about the block being packed. */
  const Block *block;
  int32_t item, last_step;
  Numbers mentioned, vacant;
  Ancestors *ancestors; /* a ring */
  Ancestors remote;     /* those of the item's ancestors that are ancestors of another */
  Hazards hazards;
  Ranges ranges;
  bool failed;
} Packer;

/* --- Lifetimes --- */

static void note_mention(int32_t number, void *data) {
  Packer *p = data;
  p->failed |= VECTOR_PUSH(p->mentioned, number) != OK;
}

static Status list_mentions(Packer *p, const Item *item) {
  p->mentioned.count = 0;
  item_for_temporaries(p->lowering, item, note_mention, p);
  return p->failed ? FAILED : OK;
}

static Status note_block(Instance instance, void *data) {
  Packer *p = data;
  int defines = instance.node->op.defines;
  if (!defines) return OK;
  Tenant *tenant = &p->tenants.at[p->lowering->plan->bindings.at[instance.bindings + defines - 1]];
  if (!tenant->block) tenant->block = p->block; /* else it is a body's, which came first */
  return OK;
}

static Status find_lifetimes(Packer *p) {
  const Items *items = &p->block->items;
  for (size_t i = 0; i < items->count; i++)
    item_for_instances(p->lowering, &items->at[i], note_block, p);
  for (int32_t i = 0; (size_t)i < items->count; i++) {
    TRY(list_mentions(p, &items->at[i]));
    for (size_t m = 0; m < p->mentioned.count; m++) {
      Tenant *tenant = &p->tenants.at[p->mentioned.at[m]];
      if (tenant->block != p->block || (tenant->seen && tenant->last == i)) continue;
      if (!tenant->seen) tenant->first = i;
      tenant->seen = true;
      tenant->last = i;
      TRY(VECTOR_PUSH(p->users, (User){i, tenant->users}));
      tenant->users = (int32_t)p->users.count - 1;
    }
  }
  return OK;
}

/* --- Who waits for whom --- */

static void add_ancestors(Ancestors *to, const Ancestors *of_source, int distance) {
  int words = distance / 64, bits = distance % 64;
  for (int i = words; i < WORDS; i++) {
    to->words[i] |= of_source->words[i - words] << bits;
    if (bits && i > words) to->words[i] |= of_source->words[i - words - 1] >> (64 - bits);
  }
}

static Status find_ancestors(Packer *p, const Item *item) {
  p->ranges.count = 0;
  TRY(item_ranges(p->lowering, item, &p->ranges));
  for (size_t i = 0; i < p->ranges.count; i++) hazards_access(&p->hazards, &p->ranges.at[i], 0);
  item_add_constraints(p->lowering, item, &p->hazards);
  const Hazard *edges;
  size_t count;
  TRY(hazards_next(&p->hazards, false, &edges, &count));
  Ancestors *own = &p->ancestors[p->item % WINDOW];
  *own = p->remote = (Ancestors){0};
  for (size_t i = 0; i < count && p->item - edges[i].from < WINDOW; i++) {
    int distance = p->item - edges[i].from;
    add_ancestors(&p->remote, &p->ancestors[edges[i].from % WINDOW], distance);
    own->words[distance / 64] |= (uint64_t)1 << distance % 64;
  }
  for (int i = 0; i < WORDS; i++) own->words[i] |= p->remote.words[i];
  return OK;
}

static bool may_follow(const Packer *p, const Tenant *tenant, const Tenant *slab) {
  if (p->users.at[slab->users].item >= tenant->first) return false;
  const Ancestors *own = tenant->first < p->item ? &p->remote : &p->ancestors[p->item % WINDOW];
  for (int32_t u = slab->users; u != NOWHERE; u = p->users.at[u].next) {
    int32_t user = p->users.at[u].item, distance = p->item - user;
    if (distance >= WINDOW || user < p->last_step) return true; /* as are all before it */
    if (!(own->words[distance / 64] >> distance % 64 & 1)) return false;
  }
  return true;
}

/* --- Packing --- */

/* The smallest that is large enough, or else the largest. */
static bool fits_better(size_t a, size_t b, size_t wanted) {
  return a >= wanted && b >= wanted ? a < b : a > b;
}

/* The place of the slab that a workspace is to wait for, if there are plenty; else SIZE_MAX. */
static size_t longest_vacant(const Packer *p, const Tenant *workspace) {
  size_t place = 0, count = 0;
  int32_t earliest = INT32_MAX;
  for (size_t i = 0; i < p->vacant.count; i++) {
    const Tenant *slab = &p->tenants.at[p->vacant.at[i]];
    if (slab->device != workspace->device || slab->bytes < workspace->bytes) continue;
    count++;
    if (p->users.at[slab->users].item < earliest)
      earliest = p->users.at[slab->users].item, place = i;
  }
  return count >= PLENTY_OF_SLABS || count * workspace->bytes >= PLENTY_OF_BYTES ? place : SIZE_MAX;
}

static Status take_slab(Packer *p, int32_t number, bool may_put_off) {
  TRY(VECTOR_RESERVE(p->tenants, p->tenants.count + 1));
  Tenant *tenant = &p->tenants.at[number], *slab = NULL;
  size_t place = 0;
  for (size_t i = 0; i < p->vacant.count; i++) {
    Tenant *other = &p->tenants.at[p->vacant.at[i]];
    if (other->device != tenant->device ||
        (slab && !fits_better(other->bytes, slab->bytes, tenant->bytes)))
      continue;
    if (may_follow(p, tenant, other)) slab = other, place = i;
  }
  if (!slab && tenant->is_workspace && (place = longest_vacant(p, tenant)) != SIZE_MAX)
    slab = &p->tenants.at[p->vacant.at[place]];
  if ((tenant->undecided = !slab && may_put_off)) return OK;
  if (slab) p->vacant.at[place] = p->vacant.at[--p->vacant.count];
  else
    *(slab = &p->tenants.at[p->tenants.count++]) =
        (Tenant){.device = tenant->device, .slab = NOWHERE, .is_workspace = true};
  slab->is_workspace &= tenant->is_workspace;
  if (slab->bytes < tenant->bytes) slab->bytes = tenant->bytes;
  slab->users = tenant->users;
  tenant->slab = (int32_t)(slab - p->tenants.at);
  return OK;
}

/* Its last item counts too, which may be a conditional that reads it after a step. */
static bool outlasts_step(const Block *block, const Tenant *tenant) {
  for (int32_t i = tenant->first; i <= tenant->last; i++)
    if (block->items.at[i].has_step) return true;
  return false;
}

/* Temporaries are numbered alike in each plan of a graph, until a node comes or goes. */
static Status keep_in_graph(Plan *plan, int32_t number) {
  Temporary *temporary = &plan->temporaries.at[number];
  const Storage *stand_in = temporary->stand_in;
  Map *kept = &plan->graph->kept_temporaries;
  if ((temporary->memory = map_get(kept, (uint64_t)number + 1))) return OK;
  TRY(pool_alloc(stand_in->device, stand_in->bytes, false, stand_in->device->stream,
                 &temporary->memory));
  if (map_set(kept, (uint64_t)number + 1, temporary->memory) == OK) return OK;
  storage_release(temporary->memory);
  return FAILED;
}

static Status start_tenants(Packer *p, const Item *item, bool has_steps) {
  for (size_t m = 0; m < p->mentioned.count; m++) {
    int32_t number = p->mentioned.at[m];
    const Tenant *tenant = &p->tenants.at[number];
    if (tenant->block != p->block || tenant->slab != NOWHERE) continue;
    bool starts = tenant->first == p->item, from_map = starts && item->slot.role == ROLE_GROUP;
    if (!starts && !tenant->undecided) continue; /* the graph keeps it */
    if (from_map && tenant->last == p->item) continue;
    bool is_temporary = (size_t)number < p->lowering->plan->temporaries.count;
    TRY(has_steps && is_temporary && outlasts_step(p->block, tenant)
            ? keep_in_graph(p->lowering->plan, number)
            : take_slab(p, number, from_map));
  }
  return OK;
}

static Status end_tenants(Packer *p) {
  for (size_t m = 0; m < p->mentioned.count; m++) {
    Tenant *tenant = &p->tenants.at[p->mentioned.at[m]];
    if (tenant->block != p->block || tenant->last != p->item || tenant->slab == NOWHERE) continue;
    tenant->last = NOWHERE; /* it may be mentioned again */
    TRY(VECTOR_PUSH(p->vacant, tenant->slab));
  }
  return OK;
}

/* Makes it a tenant that only this item mentions. */
static Status adopt(Packer *p, size_t number) {
  TRY(VECTOR_PUSH(p->users, (User){p->item, NOWHERE}));
  Tenant *tenant = &p->tenants.at[number];
  *tenant = (Tenant){tenant->bytes, tenant->device,
                     p->block,      p->item,
                     p->item,       (int32_t)p->users.count - 1,
                     NOWHERE,       .is_workspace = tenant->is_workspace};
  return VECTOR_PUSH(p->mentioned, (int32_t)number);
}

/* Its workspace, or the slabs of its bodies. */
static Status adopt_own(Packer *p, const Item *item) {
  if (item->workspace != NOWHERE) return adopt(p, (size_t)item->workspace);
  if (item->body_count == 0) return OK;
  size_t end = p->first_slab[item->first_body - 1];
  for (size_t i = p->first_slab[item->first_body + item->body_count - 1]; i < end; i++)
    TRY(adopt(p, i));
  return OK;
}

static Status pack_block(Packer *p, const Block *block) {
  p->block = block;
  p->vacant.count = 0;
  p->last_step = 0;
  hazards_reset(&p->hazards);
  TRY(find_lifetimes(p));
  bool has_steps = outlasts_step(block, &(Tenant){.last = (int32_t)block->items.count - 1});
  for (p->item = 0; (size_t)p->item < block->items.count; p->item++) {
    const Item *item = &block->items.at[p->item];
    if (item->slot.role == ROLE_HOST_STEP) p->last_step = p->item;
    TRY(find_ancestors(p, item));
    TRY(list_mentions(p, item));
    TRY(adopt_own(p, item));
    TRY(start_tenants(p, item, has_steps));
    TRY(end_tenants(p));
  }
  return OK;
}

static Status add_workspaces(Packer *p, Items *items) {
  for (size_t i = 0; i < items->count; i++) {
    if (!item_calls_library(&items->at[i])) continue;
    const Node *node = items->at[i].slot.node;
    Task *task;
    TRY(node_error(op_prepare(&node->op, node->graph->context, &task), node));
    if (task->workspace_bytes == 0) continue;
    items->at[i].workspace = (int32_t)p->tenants.count;
    TRY(VECTOR_PUSH(p->tenants,
                    (Tenant){task->workspace_bytes, node->op.device, .is_workspace = true}));
  }
  return OK;
}

/* Null for a tenant with no slab. */
static Storage *memory_of(const Packer *p, int32_t number) {
  int32_t slab = p->tenants.at[number].slab;
  if (slab == NOWHERE) return NULL;
  while ((size_t)slab < p->first_slab[0]) slab = p->tenants.at[slab].slab;
  return p->lowering->plan->slabs.at[(size_t)slab - p->first_slab[0]];
}

static Status allocate(Packer *p) {
  Plan *plan = p->lowering->plan;
  size_t first = p->first_slab[0];
  if (p->tenants.count == 0) return OK;
  TRY(VECTOR_RESERVE(plan->slabs, p->tenants.count - first));
  for (const Tenant *slab = p->tenants.at + first; slab < p->tenants.at + p->tenants.count;
       slab++) {
    TRY(pool_alloc(slab->device, slab->bytes, false, slab->device->stream,
                   &plan->slabs.at[plan->slabs.count]));
    plan->slabs.count++;
  }
  for (size_t i = 0; i < plan->temporaries.count; i++) {
    Storage *memory = memory_of(p, (int32_t)i);
    if (memory) plan->temporaries.at[i].memory = memory;
  }
  for (size_t b = 0; b < p->lowering->blocks.count; b++) {
    Items *items = &p->lowering->blocks.at[b]->items;
    for (size_t i = 0; i < items->count; i++)
      if (items->at[i].workspace != NOWHERE)
        items->at[i].slot.scratch = memory_of(p, items->at[i].workspace);
  }
  return OK;
}

static Status pack(Packer *p) {
  const Lowering *lowering = p->lowering;
  const Plan *plan = lowering->plan;
  if (!(p->ancestors = mem_resize(NULL, WINDOW * sizeof(Ancestors))) ||
      !(p->first_slab = mem_array(lowering->blocks.count, sizeof(size_t))))
    return FAILED;
  for (size_t i = 0; i < plan->temporaries.count; i++) {
    const Storage *stand_in = plan->temporaries.at[i].stand_in;
    TRY(VECTOR_PUSH(p->tenants, (Tenant){stand_in->bytes, stand_in->device, .users = NOWHERE,
                                         .slab = NOWHERE}));
  }
  for (size_t i = 0; i < lowering->blocks.count; i++)
    TRY(add_workspaces(p, &lowering->blocks.at[i]->items));
  for (size_t i = lowering->blocks.count; i-- > 0;) {
    p->first_slab[i] = p->tenants.count;
    TRY(pack_block(p, lowering->blocks.at[i]));
  }
  return allocate(p);
}

Status pass_place_temporaries(Lowering *lowering) {
  if (lowering->plan->temporaries.count == 0 && !lowering->calls_library) return OK;
  Packer p = {lowering};
  Status status = pack(&p);
  mem_free(p.tenants.at);
  mem_free(p.users.at);
  mem_free(p.first_slab);
  mem_free(p.mentioned.at);
  mem_free(p.vacant.at);
  mem_free(p.ancestors);
  mem_free(p.ranges.at);
  hazards_free(&p.hazards);
  return status;
}
