/* Sanitizers need not be told of a switch: fibers stay on one thread, and their calls balance. */
#include "backend/cpu/fiber.h"

#ifdef FIBERS_IN_ASSEMBLY

/* swapcontext makes a system call for the signal mask, and takes fifteen times as long. */
__asm__(".pushsection .text\n"
        ".globl fiber_switch; .hidden fiber_switch; .type fiber_switch, @function\n"
        "fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
        ".popsection");

void fiber_init(Fiber *fiber, char *stack, size_t size, void (*body)(void)) {
  struct Frame {
    void *registers[6];
    void (*resume)(void);
    void *caller;
  } *frame = (struct Frame *)(stack + size) - 1;
  *frame = (struct Frame){.resume = body};
  fiber->stack_pointer = frame;
}

#else

void fiber_switch(Fiber *from, Fiber *to) { swapcontext(from, to); }

void fiber_init(Fiber *fiber, char *stack, size_t size, void (*body)(void)) {
  getcontext(fiber);
  fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  fiber->uc_link = NULL;
  makecontext(fiber, body, 0);
}

#endif
