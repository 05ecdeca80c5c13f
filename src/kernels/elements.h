// What the generated source of a map or reduce builds on. It comes after convert.h.
#include <float.h>
#include <math.h>
#include <stdint.h>

#define GG_INLINE __device__ __forceinline__

template <class To, class From> GG_INLINE To gg_cast_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <bool, class Yes, class No> struct gg_if { typedef Yes type; };
template <class Yes, class No> struct gg_if<false, Yes, No> { typedef No type; };

template <class T, class = int> constexpr bool gg_is_whole = false;
template <class T> constexpr bool gg_is_whole<T, decltype(int(T() % 1))> = true;

// The float through which a number narrows to 16 bits.
template <class T> GG_INLINE float gg_odd(T x) {
  if constexpr (!gg_is_whole<T>) return sizeof x == 4 ? x : gg_odd_of_double(x);
  else if constexpr (T(-1) < 0) return gg_odd_of_signed(x);
  else return gg_odd_of_unsigned(x);
}

// A 16-bit float that computes as a float, and rounds at each assignment. The defaults keep
// out what arithmetic.h passes to its own operators.
template <class Format> struct gg_narrow {
  unsigned short bits;
  GG_INLINE operator float() const { return Format::decode(bits); }
  template <class T> GG_INLINE gg_narrow &operator=(T x) {
    return bits = Format::encode(sizeof x <= 2 ? float(x) : gg_odd(+x)), *this;
  }
  template <class T, class = decltype(+T())> GG_INLINE gg_narrow &operator+=(T x) {
    return *this = +*this + x;
  }
  template <class T, class = decltype(+T())> GG_INLINE gg_narrow &operator-=(T x) {
    return *this = +*this - x;
  }
  template <class T, class = decltype(+T())> GG_INLINE gg_narrow &operator*=(T x) {
    return *this = +*this * x;
  }
  template <class T, class = decltype(+T())> GG_INLINE gg_narrow &operator/=(T x) {
    return *this = +*this / x;
  }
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
  static GG_INLINE float decode(unsigned short bits) { return gg_float_of_float16(bits); }
  static GG_INLINE unsigned short encode(float x) { return gg_float16_of_float(x); }
};

struct gg_brain {
  static GG_INLINE float decode(unsigned short bits) { return gg_float_of_bfloat16(bits); }
  static GG_INLINE unsigned short encode(float x) { return gg_bfloat16_of_float(x); }
};

typedef gg_narrow<gg_ieee> gg_float16;
typedef gg_narrow<gg_brain> gg_bfloat16;

template <class T> __device__ T &gg_any();

// Hides a result from the optimiser, as a trip through memory would: what it folds at compile time
// can round otherwise than the math library does. The move is spelt out, since NVRTC 13.0 can lose
// the one that an empty asm with a "+" operand implies, when it copies the asm into two branches.
template <class T> GG_INLINE void gg_settle(T &x) {}
#ifdef __CUDACC_RTC__
GG_INLINE void gg_settle(float &x) { asm("mov.f32 %0, %1;" : "=f"(x) : "f"(x)); }
GG_INLINE void gg_settle(double &x) { asm("mov.f64 %0, %1;" : "=d"(x) : "d"(x)); }
GG_INLINE void gg_hide(int &x) { asm("mov.s32 %0, %1;" : "=r"(x) : "r"(x)); }
#else
GG_INLINE void gg_hide(int &x) {}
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

// Where this is unused it is pruned, which would leave a #pragma behind to draw a warning.
template <class T, int N> struct gg_pack {
  typedef typename gg_word<sizeof(T) * N>::type word;
  enum { words = sizeof(T) * N / sizeof(word) };
  alignas(word) T at[N];
  GG_INLINE void load(const T *from) {
    _Pragma("unroll") for (int w = 0; w < words; w++) {
      word loaded = ((const word *)from)[w];
      memcpy((word *)at + w, &loaded, sizeof loaded);
    }
  }
  GG_INLINE void store(T *to) const {
    _Pragma("unroll") for (int w = 0; w < words; w++) {
      word stored;
      memcpy(&stored, (const word *)at + w, sizeof stored);
      ((word *)to)[w] = stored;
    }
  }
};

enum { gg_sum, gg_prod, gg_min, gg_max, gg_argmin, gg_argmax };

// The running result of a reduce over values of type T. As in NumPy, a NaN is both the least and
// the greatest value.
template <int Kind, class T, class Out> struct gg_reduction {
  static constexpr bool reduces = true, indexes = Kind >= gg_argmin;
  static constexpr bool least = Kind == gg_min || Kind == gg_argmin;
  static constexpr bool whole = gg_is_whole<T>, is_signed = T(-1) < 0;
  // Integers wrap only on their way to an integer. A sum of narrow ones has room in 64 bits.
  static constexpr bool wraps = whole && (gg_is_whole<Out> || (Kind == gg_sum && sizeof(T) < 8));
  static constexpr bool wide = whole || sizeof(T) == 8 || sizeof(Out) >= 8;
  typedef typename gg_if<wraps, unsigned long long, typename gg_if<wide, double, float>::type>::type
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
    else if constexpr (wraps && is_signed) return (long long)value;
    else return value;
  }
};

struct gg_no_reduction {
  static constexpr bool reduces = false;
  GG_INLINE void clear() {}
};
