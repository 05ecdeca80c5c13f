/* How C code reports failure: it returns a Status and leaves a message for the calling thread. */
#ifndef GG_BASE_ERROR_H
#define GG_BASE_ERROR_H

typedef enum Status {
  OK,
  FAILED,      /* refused; nothing has changed */
  EXHAUSTED,   /* device memory ran out; a retry may work once garbage is collected */
  FAULTED,     /* a kernel faulted and the device is lost for good */
  INTERRUPTED, /* the user gave up a wait */
  UNPATCHABLE  /* no error: an edit needs a new executable, and the message says why */
} Status;

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define TRY(call)                                                                                  \
  do {                                                                                             \
    Status status_ = (call);                                                                       \
    if (__builtin_expect(status_ != OK, 0)) return status_;                                        \
  } while (0)

/* States an invariant: something that only a bug in gpugraph can break, never a user's input. The
   specs' builds check it. The shipped library leaves it out, and so never aborts. */
#ifdef GG_ASSERTIONS
#undef NDEBUG /* which CMake sets for every optimised build */
#include <assert.h>
#define ASSERT(condition) assert(condition)
enum { ASSERTIONS = 1 };
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
enum { ASSERTIONS = 0 };
#endif

enum { ERROR_SIZE = 8192 }; /* longer messages are cut */

const char *error_message(void);

/* The arguments may include error_message() itself. Being cold, these move the code around them out
   of the way of a launch, whose cost is mostly that of fetching its instructions. */
__attribute__((cold)) PRINTF_LIKE(1) void error_set(const char *format, ...);
__attribute__((cold)) PRINTF_LIKE(1) void error_prefix(const char *format, ...);

/* Macros, so that compilers and analysers see which status comes back. */
#define fail(...) (error_set(__VA_ARGS__), FAILED)
#define fail_as(status, ...) (error_set(__VA_ARGS__), (status))

/* Puts "context: " before the message of a failure, and passes `status` on. */
#define error_within(status, ...)                                                                  \
  __extension__({                                                                                  \
    Status within_ = (status);                                                                     \
    if (within_ == FAILED) error_prefix(__VA_ARGS__);                                              \
    within_;                                                                                       \
  })

#endif
