// What the generated source of a map or reduce builds on. It comes before the user's formulas.
#include <float.h>
#include <math.h>
#include <stdint.h>

#define GG_INLINE __device__ __forceinline__

template <class To, class From> GG_INLINE To gg_cast_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A 16-bit float that computes as a float, and rounds at each assignment.
template <class Format> struct gg_narrow {
  unsigned short bits;
  GG_INLINE operator float() const { return Format::decode(bits); }
  GG_INLINE gg_narrow &operator=(float x) { return bits = Format::encode(x), *this; }
  template <class T> GG_INLINE gg_narrow &operator+=(T x) { return *this = +*this + x; }
  template <class T> GG_INLINE gg_narrow &operator-=(T x) { return *this = +*this - x; }
  template <class T> GG_INLINE gg_narrow &operator*=(T x) { return *this = +*this * x; }
  template <class T> GG_INLINE gg_narrow &operator/=(T x) { return *this = +*this / x; }
  GG_INLINE gg_narrow &operator++() { return *this += 1; }
  GG_INLINE gg_narrow &operator--() { return *this -= 1; }
  GG_INLINE float operator++(int) {
    float old = *this;
    return ++*this, old;
  }
  GG_INLINE float operator--(int) {
    float old = *this;
    return --*this, old;
  }
};

struct gg_ieee {
#ifdef __CUDACC_RTC__
  static GG_INLINE float decode(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
  static GG_INLINE unsigned short encode(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
  }
#else
  // A float with the same exponent and fraction bits is 2^112 times too small.
  static GG_INLINE float decode(unsigned short bits) {
    unsigned size = (bits & 0x7fffu) << 13;
    float x = size >= 0x0f800000 ? gg_cast_bits<float>(size | 0x7f800000)
                                 : gg_cast_bits<float>(size) * 0x1p112f;
    return bits & 0x8000 ? -x : x;
  }
  static GG_INLINE unsigned short encode(float x) {
    unsigned sign = gg_cast_bits<unsigned>(x) >> 16 & 0x8000;
    float size = fabsf(x);
    if (x != x) return 0x7fff;
    if (size >= 65520) return sign | 0x7c00;
    // Adding 0.5 leaves a subnormal rounded, in the last bits.
    if (size < 0x1p-14f) return sign | (gg_cast_bits<unsigned>(size + 0.5f) & 0x7ff);
    unsigned bits = gg_cast_bits<unsigned>(size) - (112 << 23);
    return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
  }
#endif
};

struct gg_brain {
  static GG_INLINE float decode(unsigned short bits) {
    return gg_cast_bits<float>((unsigned)bits << 16);
  }
  static GG_INLINE unsigned short encode(float x) {
    unsigned bits = gg_cast_bits<unsigned>(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

typedef gg_narrow<gg_ieee> gg_float16;
typedef gg_narrow<gg_brain> gg_bfloat16;

template <class T> __device__ T &gg_any();

// Hides a result from the optimiser, as a trip through memory would: what it folds at compile time
// can round otherwise than the math library does.
template <class T> GG_INLINE void gg_settle(T &x) {}
#ifdef __CUDACC_RTC__
GG_INLINE void gg_settle(float &x) { asm("" : "+f"(x)); }
GG_INLINE void gg_settle(double &x) { asm("" : "+d"(x)); }
#else
GG_INLINE void gg_settle(float &x) {
  volatile float stored = x;
  x = stored;
}
GG_INLINE void gg_settle(double &x) {
  volatile double stored = x;
  x = stored;
}
#endif

// N neighbouring elements, which move in words of up to 16 bytes.
template <int Bytes> struct gg_word { typedef uint4 type; };
template <> struct gg_word<8> { typedef unsigned long long type; };
template <> struct gg_word<4> { typedef unsigned type; };
template <> struct gg_word<2> { typedef unsigned short type; };
template <> struct gg_word<1> { typedef unsigned char type; };

template <class T, int N> struct gg_pack {
  typedef typename gg_word<sizeof(T) * N>::type word;
  enum { words = sizeof(T) * N / sizeof(word) };
  alignas(word) T at[N];
  GG_INLINE void load(const T *from) {
#pragma unroll
    for (int w = 0; w < words; w++) {
      word loaded = ((const word *)from)[w];
      memcpy((word *)at + w, &loaded, sizeof loaded);
    }
  }
  GG_INLINE void store(T *to) const {
#pragma unroll
    for (int w = 0; w < words; w++) {
      word stored;
      memcpy(&stored, (const word *)at + w, sizeof stored);
      ((word *)to)[w] = stored;
    }
  }
};

struct gg_job {
  unsigned long long conditional;
  long long length, tiles, aligned;
  void *scratch; // null unless the blocks join
};

template <bool, class Yes, class No> struct gg_if { typedef Yes type; };
template <class Yes, class No> struct gg_if<false, Yes, No> { typedef No type; };

enum { gg_sum, gg_prod, gg_min, gg_max, gg_argmin, gg_argmax };

// The running result of a reduce over values of type T. As in NumPy, a NaN is both the least and
// the greatest value.
template <int Kind, class T, class Out> struct gg_reduction {
  static constexpr bool reduces = true, indexes = Kind >= gg_argmin;
  static constexpr bool least = Kind == gg_min || Kind == gg_argmin;
  static constexpr bool whole = T(0.5) == 0, is_signed = T(-1) < 0;
  static constexpr bool wide = sizeof(T) == 8 || sizeof(Out) == 8;
  typedef typename gg_if<whole, unsigned long long, typename gg_if<wide, double, float>::type>::type
      sum_type;
  typedef typename gg_if<Kind <= gg_prod, sum_type, T>::type type;

  type value;
  long long index;

  GG_INLINE void clear() {
    index = INT64_MAX;
    if constexpr (Kind <= gg_prod) value = Kind == gg_prod;
    else if constexpr (!whole) value = least ? INFINITY : -INFINITY;
    else value = T(~0ull >> (64 - 8 * sizeof(T) + is_signed)) ^ (least ? T(0) : ~T(0));
  }

  GG_INLINE void add(type x, long long i) {
    if constexpr (Kind == gg_sum) {
      value += x;
    } else if constexpr (Kind == gg_prod) {
      value *= x;
    } else {
      bool ties = x == value || (x != x && value != value);
      if (ties ? indexes && i < index : x != x || (least ? x < value : x > value))
        value = x, index = i;
    }
  }

  GG_INLINE auto result() const {
    if constexpr (indexes) return index;
    else if constexpr (whole && is_signed) return (long long)value;
    else return value;
  }
};

struct gg_no_reduction {
  static constexpr bool reduces = false;
  GG_INLINE void clear() {}
};
