/* Stacks that take turns on one thread. */
#ifndef GG_BACKEND_CPU_FIBER_H
#define GG_BACKEND_CPU_FIBER_H

#include <stddef.h>

#if defined(__x86_64__) && !defined(GG_PORTABLE_FIBERS)
#define FIBERS_IN_ASSEMBLY
typedef struct Fiber {
  void *stack_pointer;
} Fiber;
#else
#include <ucontext.h>
typedef ucontext_t Fiber;
#endif

/* The first switch to `fiber` calls `body`, which must never return. */
void fiber_init(Fiber *fiber, char *stack, size_t size, void (*body)(void));
void fiber_switch(Fiber *from, Fiber *to);

/* Starts to fetch what a switch to `fiber` will read first. */
static inline void fiber_prefetch(const Fiber *fiber) {
#ifdef FIBERS_IN_ASSEMBLY
  for (int offset = 0; offset < 256; offset += 64)
    __builtin_prefetch((const char *)fiber->stack_pointer + offset);
#endif
}

#endif
