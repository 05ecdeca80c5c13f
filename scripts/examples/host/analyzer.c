/* analyzer SCRIPT [FRAMES]: a spectrum analyzer whose processing is a Lua script.

   The application owns the frame loop, the device memory and the stream. The script builds a graph,
   which is replayed from C on each frame, and is loaded again whenever it changes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <gpugraph.h>
#include <lauxlib.h>
#include <lualib.h>

#include "fft.h"

enum { SAMPLES = 1024, BINS = SAMPLES / 2 + 1, COLUMNS = 64, SCRIPT_LIMIT = 1 << 16 };

static void die(const char *why) {
  fprintf(stderr, "analyzer: %s\n", why);
  exit(1);
}

static void must(gg_status status) {
  if (status != GG_OK) die(gg_last_error());
}

/* --- The application's own use of the device: the CUDA runtime, or plain memory --- */

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>

static void must_cuda(cudaError_t error) {
  if (error != cudaSuccess) die(cudaGetErrorString(error));
}
#define CUDA(call) must_cuda(call)
#else
#define CUDA(call) die("built without CUDA and cuFFT: set GPUGRAPH_DEVICE=cpu")
#endif

static bool on_gpu;
static void *own_stream;

static void open_device(const char *name) {
  on_gpu = strncmp(name, "cuda:", 5) == 0;
  if (!on_gpu) return;
  CUDA(cudaSetDevice((int)strtol(name + 5, NULL, 10)));
  CUDA(cudaStreamCreateWithFlags((cudaStream_t *)&own_stream, cudaStreamNonBlocking));
}

static void *allocate(size_t bytes) {
  void *memory = NULL;
  if (on_gpu) CUDA(cudaMalloc(&memory, bytes));
  else if (!(memory = malloc(bytes))) die("out of memory");
  return memory;
}

static void deallocate(void *memory) {
  if (on_gpu) CUDA(cudaFree(memory));
  else free(memory);
}

static void copy(void *to, const void *from, size_t bytes) {
  if (on_gpu) CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own_stream));
  else memcpy(to, from, bytes);
}

/* --- What it shares with gpugraph --- */

typedef struct Signal {
  float *memory;
  size_t bytes;
  gg_buffer *buffer;
} Signal;

typedef struct Analyzer {
  lua_State *L;
  gg_stream *stream;
  Signal samples, levels;
  gg_graph *graph;
  const char *path;
  char script[SCRIPT_LIMIT]; /* as last tried */
} Analyzer;

static Signal lend(gg_context *context, int64_t count) {
  Signal signal = {.bytes = (size_t)count * sizeof(float)};
  signal.memory = allocate(signal.bytes);
  gg_buffer_info info = {.address = signal.memory, .dtype = "float32", .rank = 1, .shape = &count};
  must(gg_buffer_wrap(context, &info, deallocate, signal.memory, &signal.buffer));
  return signal;
}

static void upload(const Signal *signal, gg_stream *stream, const float *from) {
  must(gg_buffer_begin_access(signal->buffer, stream, GG_WRITE));
  copy(signal->memory, from, signal->bytes);
  must(gg_buffer_end_access(signal->buffer, stream, GG_WRITE));
}

static void download(const Signal *signal, gg_stream *stream, float *to) {
  must(gg_buffer_begin_access(signal->buffer, stream, GG_READ));
  copy(to, signal->memory, signal->bytes);
  must(gg_buffer_end_access(signal->buffer, stream, GG_READ));
  must(gg_stream_sync(stream));
}

/* --- The script --- */

/* Runs protected, and replaces the graph only once the new one is known to be good. */
static int run_script(lua_State *L) {
  Analyzer *analyzer = lua_touserdata(L, 1);
  const char *name = lua_pushfstring(L, "@%s", analyzer->path);
  if (luaL_loadbufferx(L, analyzer->script, strlen(analyzer->script), name, "t")) lua_error(L);
  lua_newtable(L);
  gg_lua_pushbuffer(L, analyzer->samples.buffer);
  lua_setfield(L, -2, "samples");
  gg_lua_pushbuffer(L, analyzer->levels.buffer);
  lua_setfield(L, -2, "levels");
  lua_pushcfunction(L, fft);
  lua_setfield(L, -2, "fft");
  lua_call(L, 1, 1);

  gg_graph *graph = gg_lua_tograph(L, -1);
  if (!graph || gg_graph_set_number(graph, "gain", 0.5) || gg_graph_instantiate(graph)) {
    gg_graph_release(graph);
    return luaL_error(L, "%s: %s", analyzer->path, gg_last_error());
  }
  gg_graph_release(analyzer->graph);
  analyzer->graph = graph;
  return 0;
}

/* An editor may leave the file missing or empty for a moment, which counts as no change. */
static bool script_changed(Analyzer *analyzer) {
  static char text[SCRIPT_LIMIT];
  FILE *file = fopen(analyzer->path, "r");
  if (!file) return false;
  size_t size = fread(text, 1, sizeof text, file);
  fclose(file);
  if (size == sizeof text) die("the script is too long");
  text[size] = '\0';
  if (size == 0 || strcmp(text, analyzer->script) == 0) return false;
  memcpy(analyzer->script, text, size + 1);
  return true;
}

static void reload(Analyzer *analyzer) {
  lua_State *L = analyzer->L;
  lua_pushcfunction(L, run_script);
  lua_pushlightuserdata(L, analyzer);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK)
    fprintf(stderr, "analyzer: %s%s\n", analyzer->graph ? "keeping the old graph: " : "",
            luaL_tolstring(L, -1, NULL));
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
}

/* --- Frames --- */

/* A tone that rises from frame to frame, over a quieter hum. */
static void record_sound(long frame, float *samples) {
  double tone = (double)(100 + 8 * (frame % 50)), hum = 20;
  for (int i = 0; i < SAMPLES; i++)
    samples[i] =
        (float)(sin(2 * M_PI * tone * i / SAMPLES) + sin(2 * M_PI * hum * i / SAMPLES) / 4);
}

static void draw(const float *levels) {
  static const char shades[] = " .:-=+*#%@";
  char line[COLUMNS + 1] = "";
  int peak = 0, width = BINS / COLUMNS;
  for (int column = 0; column < COLUMNS; column++) {
    float level = 0;
    for (int i = column * width; i < (column + 1) * width; i++) {
      level = fmaxf(level, levels[i]);
      if (levels[i] > levels[peak]) peak = i;
    }
    line[column] = shades[lroundf(9 * fminf(level, 1))];
  }
  printf("|%s| peak %.2f in bin %d\n", line, levels[peak], peak);
}

static void run_frames(Analyzer *analyzer, long frames) {
  float samples[SAMPLES], levels[BINS] = {0};
  upload(&analyzer->levels, analyzer->stream, levels);
  for (long frame = 0; frame != frames; frame++) {
    if (script_changed(analyzer)) reload(analyzer);
    if (!analyzer->graph) die("cannot start without a script that works");
    record_sound(frame, samples);
    upload(&analyzer->samples, analyzer->stream, samples);
    must(gg_graph_set_number(analyzer->graph, "gain", 1 - pow(0.5, (double)frame + 1)));
    must(gg_graph_replay(analyzer->graph, analyzer->stream));
    download(&analyzer->levels, analyzer->stream, levels);
    draw(levels);
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 30}, NULL);
  }
}

int main(int argc, char **argv) {
  static Analyzer analyzer;
  char *end = "";
  long frames = argc == 3 ? strtol(argv[2], &end, 10) : -1;
  if (argc < 2 || argc > 3 || *end) die("usage: analyzer SCRIPT [FRAMES]");
  analyzer.path = argv[1];
  if (!(analyzer.L = luaL_newstate())) die("out of memory");
  luaL_openlibs(analyzer.L);
  luaL_requiref(analyzer.L, "gpugraph", luaopen_gpugraph, 0);
  lua_pop(analyzer.L, 1);

  gg_context *context = gg_lua_context(analyzer.L);
  const char *device;
  must(gg_context_device(context, &device));
  open_device(device);
  must(gg_stream_wrap(context, device, own_stream, &analyzer.stream));
  analyzer.samples = lend(context, SAMPLES);
  analyzer.levels = lend(context, BINS);

  run_frames(&analyzer, frames);

  lua_close(analyzer.L);
  gg_graph_release(analyzer.graph);
  gg_buffer_release(analyzer.samples.buffer);
  gg_buffer_release(analyzer.levels.buffer);
  gg_stream_release(analyzer.stream);
  if (on_gpu) CUDA(cudaStreamDestroy(own_stream));
  return 0;
}
