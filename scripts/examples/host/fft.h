#ifndef FFT_H
#define FFT_H

#include <lua.h>

/* fft(from, to): n float32 samples into n / 2 + 1 complex64 bins. In a graph, it is a node. */
int fft(lua_State *L);

#endif
