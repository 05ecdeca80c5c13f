// What the rows of ptx.txt need. It is put after the prelude of a source that has an asm statement.
namespace __ptx {
using namespace __gg;

typedef unsigned long long __register;

// A register with these bits. An integer's sign is extended.
template <class _T> inline __register __raw(_T value) { return (__register)value; }
inline __register __raw(float value) { return __bits<unsigned>(value); }
inline __register __raw(double value) { return __bits<__register>(value); }

template <class _T> inline _T __typed(__register bits) { return (_T)bits; }
template <> inline float __typed(__register bits) { return __bits<float>(unsigned(bits)); }
template <> inline double __typed(__register bits) { return __bits<double>(bits); }

template <class _T> inline void __assign(_T &to, __register bits) {
  to = __typed<typename __bare<_T>::__type>(bits);
}

// An integer keeps all of its bits, since it may be for a source that is wider than _T.
template <class _T, class _N> inline __register __number(_N n) {
  return _T(0.5) == 0.5 ? __raw(_T(n)) : __raw(n);
}

template <class _T> inline _T __acquire(_T *from) {
  _T value;
  __atomic_load(from, &value, __ATOMIC_ACQUIRE);
  return value;
}

template <class _T> constexpr bool __has_sign = _T(-1) < 0;
template <class _T> constexpr __register __all_bits = ~0ull >> (64 - 8 * sizeof(_T));

template <class _T> inline _T __high(_T a, _T b) {
  return _T((unsigned __int128)(__int128)a * (unsigned __int128)(__int128)b >> 8 * sizeof a);
}

template <class _T> inline _T __add(_T a, _T b, bool carry, bool *out = nullptr) {
  __int128 sum = __int128(a & __all_bits<_T>) + (b & __all_bits<_T>) + carry;
  if (out) *out = sum >> 8 * sizeof a;
  return _T(sum);
}
template <class _T> inline _T __subtract(_T a, _T b, bool borrow, bool *out = nullptr) {
  __int128 rest = __int128(a & __all_bits<_T>) - (b & __all_bits<_T>) - borrow;
  if (out) *out = rest < 0;
  return _T(rest);
}

template <class _R> inline _R __clamped(__int128 x) {
  __int128 most = __all_bits<_R> >> __has_sign<_R>, least = __has_sign<_R> ? -most - 1 : 0;
  return _R(x < least ? least : x > most ? most : x);
}

// Past the top of `a` come copies of its sign.
template <class _T> inline _T __extract(_T a, unsigned start, unsigned length) {
  if (!length) return 0;
  __int128 rest = (__int128)a >> min(start, 64u), top = (__int128)1 << (min(length, 65u) - 1);
  return _T((rest & (top - 1)) + (__has_sign<_T> ? -(rest & top) : rest & top));
}

template <class _T> inline _T __insert(_T part, _T into, unsigned start, unsigned length) {
  if (start >= 64) return into;
  __register mask = __register(((__int128)1 << min(length, 64u)) - 1) << start;
  return _T((into & ~mask) | ((__register)part << start & mask));
}

// As __byte_perm, but the top bit of a selector asks for copies of the byte's sign.
inline unsigned __permute(unsigned a, unsigned b, unsigned selectors) {
  unsigned bytes = __byte_perm(a, b, selectors);
  for (int n = 0; n < 4; n++)
    if (selectors >> 4 * n & 8) bytes = (bytes & ~(255u << 8 * n)) | (bytes >> 8 * n >> 7 & 1) * 255 << 8 * n;
  return bytes;
}

inline unsigned __look_up(unsigned a, unsigned b, unsigned c, unsigned table) {
  unsigned result = 0;
  for (int n = 0; n < 8; n++)
    if (table >> n & 1) result |= (n & 4 ? a : ~a) & (n & 2 ? b : ~b) & (n & 1 ? c : ~c);
  return result;
}

// `bounds` has the bits that number a segment in its second byte, and the lane to stop at in its first.
inline unsigned __shuffle_within(unsigned mask, unsigned value, unsigned bounds, int source,
                                 bool up = false) {
  int segment = bounds >> 8 & 31, edge = (__lane() & segment) | (bounds & 31 & ~segment);
  return __shuffle(mask, value, source, up ? source >= edge : source <= edge);
}

} // namespace __ptx
