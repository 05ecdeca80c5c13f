// Like any <assert.h>, this follows NDEBUG each time that it is included.
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) __GG_ASSERT(#__VA_ARGS__, __VA_ARGS__)
#endif
