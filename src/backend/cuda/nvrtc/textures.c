#include "backend/cuda/nvrtc/textures.h"

#include "backend/cuda/nvrtc/ptx_function.h"

/* The last suffix of tex.1d.v4.f32.s32 is the type of the coordinates. */
static uint8_t uses_in(PtxText rest) {
  uint8_t uses = 0;
  for (Word word; (rest.at = ptx_find(rest, "tex.")) && ptx_take_name(&rest, &word);) {
    if (word_contains(word, ".2d.")) uses |= USES_2D;
    else if (word_contains(word, ".1d."))
      uses |= starts_with(word.at + word.size - 4, ".s32") ? USES_FETCH : USES_1D;
  }
  return uses;
}

/* A kernel that makes a call is taken to call every device function. */
void textures_note_uses(Program *program) {
  const char *ptx = text_string(&program->ptx);
  if (!strstr(ptx, "tex.")) return;
  uint8_t of_callees = 0;
  for (PtxFunction function = {.body.end = ptx}; ptx_next_function(&function);)
    if (!function.symbol) of_callees |= uses_in(function.body);
  for (PtxFunction entry = {.body.end = ptx}; ptx_next_function(&entry);)
    for (size_t i = 0; i < program->kernels.count; i++)
      if (ptx_is_entry(&entry, program->kernels.at[i].symbol))
        program->kernels.at[i].uses =
            uses_in(entry.body) | (ptx_find(entry.body, "call") ? of_callees : 0);
}
