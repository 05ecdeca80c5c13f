// More of the host's classes that a struct may hold, with their sizes under GCC and nothing else.
// The names are common ones, so only a source that is read by nvcc's rules gets them.
#ifndef __GG_CONTAINERS_H
#define __GG_CONTAINERS_H

namespace std {
template <class, class, class = void> class map { void *__opaque[6]; };
template <class, class = void> class set { void *__opaque[6]; };
template <class> class unordered_set { void *__opaque[7]; };
template <class> class list { void *__opaque[3]; };
template <class> class deque { void *__opaque[10]; };
template <class> class function { void *__opaque[4]; };
} // namespace std

#endif
