/* Arrays that a file has in column-major order, turned on the host a tile at a time. */
#include "core/file/disk.h"
#include "core/file/elements.h"
#include "core/file/upload.h"

/* A box within an array, small enough for the host to hold. The file has the first axis fastest,
 * and the buffer the last. */
typedef struct Tile {
  int rank;
  size_t shape[RANK_LIMIT];                             /* of the array */
  size_t step[RANK_LIMIT];                              /* the extent of a tile that no edge cuts */
  size_t origin[RANK_LIMIT], extent[RANK_LIMIT], count; /* of this one */
} Tile;

typedef enum Side { IN_FILE, IN_BUFFER } Side;

static int axis_at(const Tile *tile, Side side, int nth_fastest) {
  return side == IN_FILE ? nth_fastest : tile->rank - 1 - nth_fastest;
}

/* Widens the tiles along one side's fastest axes, to at most `limit` elements. */
static void tile_widen(Tile *tile, Side side, size_t limit) {
  for (int i = 0; i < tile->rank; i++) {
    int axis = axis_at(tile, side, i);
    size_t across = tile->count / tile->step[axis];
    tile->step[axis] = least(tile->shape[axis], limit / across);
    tile->count = across * tile->step[axis];
    if (tile->step[axis] < tile->shape[axis]) return;
  }
}

static void tile_measure(Tile *tile) {
  tile->count = 1;
  for (int i = 0; i < tile->rank; i++) {
    tile->extent[i] = least(tile->step[i], tile->shape[i] - tile->origin[i]);
    tile->count *= tile->extent[i];
  }
}

/* A short write to a device costs more than a short read, so the buffer gets the longer runs. */
static void tile_first(Tile *tile, const Contents *contents, const Layout *layout, size_t limit) {
  enum { FILE_RUN_BYTES = 1024 };
  *tile = (Tile){.count = 1};
  for (int i = 0; i < layout->rank; i++)
    if (layout->shape[i] > 1) tile->shape[tile->rank++] = (size_t)layout->shape[i];
  for (int i = 0; i < tile->rank; i++) tile->step[i] = 1;
  tile_widen(tile, IN_FILE, FILE_RUN_BYTES / dtypes[contents->dtype].size);
  tile_widen(tile, IN_BUFFER, limit);
  tile_measure(tile);
}

static bool tile_next(Tile *tile) {
  bool moved = false;
  for (int i = 0; i < tile->rank && !moved; i++) {
    moved = tile->origin[i] + tile->step[i] < tile->shape[i];
    tile->origin[i] = moved ? tile->origin[i] + tile->step[i] : 0;
  }
  tile_measure(tile);
  return moved;
}

/* How many of the tile's elements at a time are neighbours on that side. */
static size_t tile_run(const Tile *tile, Side side) {
  size_t run = 1;
  for (int i = 0; i < tile->rank; i++) {
    int axis = axis_at(tile, side, i);
    run *= tile->extent[axis];
    if (tile->extent[axis] < tile->shape[axis]) break;
  }
  return run;
}

/* Where in the array the tile's `nth` element lies, both counted in that side's order. */
static size_t tile_locate(const Tile *tile, Side side, size_t nth) {
  size_t place = 0, stride = 1;
  for (int i = 0; i < tile->rank; i++) {
    int axis = axis_at(tile, side, i);
    place += (tile->origin[axis] + nth % tile->extent[axis]) * stride;
    nth /= tile->extent[axis];
    stride *= tile->shape[axis];
  }
  return place;
}

/* Inlined for each constant size, which makes a plain move of the memcpy. */
static inline void gather(char *to, const char *from, size_t count, size_t stride, size_t size) {
  for (size_t i = 0; i < count; i++) memcpy(to + i * size, from + i * stride, size);
}

/* Copies the axes from `axis` on into row-major order, and returns the end of the copy. */
static char *transpose(const Tile *tile, int axis, char *to, const char *from, size_t stride,
                       size_t size) {
  size_t count = tile->extent[axis];
  if (axis < tile->rank - 1) {
    for (size_t i = 0; i < count; i++)
      to = transpose(tile, axis + 1, to, from + i * stride, stride * count, size);
    return to;
  }
  if (size == 1) gather(to, from, count, stride, 1);
  else if (size == 4) gather(to, from, count, stride, 4);
  else if (size == 8) gather(to, from, count, stride, 8);
  else gather(to, from, count, stride, size);
  return to + count * size;
}

static Status load_tile(const Upload *upload, const Tensor *tensor, const Tile *tile, char *piece,
                        char *turned) {
  const Contents *contents = &tensor->contents;
  const Buffer *buffer = &tensor->buffer;
  size_t from = dtypes[contents->dtype].size, to = dtypes[buffer->layout->dtype].size;
  for (size_t i = 0, run = tile_run(tile, IN_FILE); i < tile->count; i += run)
    TRY(disk_read(upload->descriptor, contents->offset + tile_locate(tile, IN_FILE, i) * from,
                  piece + i * from, run * from));
  TRY(elements_adapt(contents, buffer->layout->dtype, piece, tile->count));
  transpose(tile, 0, turned, piece, to, to);
  for (size_t i = 0, run = tile_run(tile, IN_BUFFER); i < tile->count; i += run)
    TRY(buffer_write(buffer, tile_locate(tile, IN_BUFFER, i) * to, turned + i * to, run * to,
                     upload->current));
  return progress_advance(upload->progress, tile->count * to);
}

bool contents_need_turning(const Contents *contents) {
  int long_axes = 0;
  for (int i = 0; contents->column_major && i < contents->rank; i++) {
    if (contents->shape[i] == 0) return false;
    long_axes += contents->shape[i] > 1;
  }
  return long_axes > 1;
}

Status upload_turning(const Upload *upload, const Tensor *tensor) {
  size_t room = element_room(&tensor->contents, tensor->buffer.layout->dtype);
  Tile tile;
  tile_first(&tile, &tensor->contents, tensor->buffer.layout, PIECE_BYTES / room);
  size_t size = tile.count * room;
  char *piece = mem_resize(NULL, 2 * size);
  if (!piece) return FAILED;
  Status status;
  do status = load_tile(upload, tensor, &tile, piece, piece + size);
  while (status == OK && tile_next(&tile));
  mem_free(piece);
  return status;
}
