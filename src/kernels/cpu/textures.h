// Textures. The back end does the sampling: see src/backend/cpu/texture.c.
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace __gg {

// As on a GPU, a texel is four words, and each lane of the result is the low bytes of one.
template <class _T, unsigned __how> inline _T __texel(cudaTextureObject_t texture, GgSample at) {
  constexpr __word kind = __element<_T>::__value & 255, bytes = __element<_T>::__value >> 8 & 255;
  static_assert(kind == 'f' ? bytes == 4 : bytes && bytes <= 4,
                "a texture gives floats or integers of up to 32 bits, or vectors of those");
  __uses<__how>();
  at.how = __how;
  at.as_float = kind == 'f';
  __gg_block->sample(__gg_block, texture, &at);
  char lanes[sizeof(_T)];
  for (size_t i = 0; i < sizeof(_T) / bytes; i++)
    __builtin_memcpy(lanes + i * bytes, &at.texel[i], bytes);
  return __load<_T>(lanes);
}

} // namespace __gg

// Each function also has a form that stores its result.
#define __GG_STORING(name)                                                                         \
  template <class _T, class... _A>                                                                 \
  inline void name(_T *result, cudaTextureObject_t texture, _A... rest) {                          \
    *result = name<_T>(texture, rest...);                                                          \
  }

template <class _T> inline _T tex1Dfetch(cudaTextureObject_t texture, int x) {
  return __gg::__texel<_T, GG_USES_FETCH>(texture, {0, 0, x});
}
template <class _T> inline _T tex1D(cudaTextureObject_t texture, float x) {
  return __gg::__texel<_T, GG_USES_1D>(texture, {x});
}
template <class _T> inline _T tex2D(cudaTextureObject_t texture, float x, float y) {
  return __gg::__texel<_T, GG_USES_2D>(texture, {x, y});
}
template <class _T> inline _T tex2D(cudaTextureObject_t texture, float x, float y, bool *resident) {
  return *resident = true, tex2D<_T>(texture, x, y);
}

// A buffer has one level of detail.
template <class _T> inline _T tex1DLod(cudaTextureObject_t texture, float x, float) {
  return tex1D<_T>(texture, x);
}
template <class _T> inline _T tex1DGrad(cudaTextureObject_t texture, float x, float, float) {
  return tex1D<_T>(texture, x);
}
template <class _T> inline _T tex2DLod(cudaTextureObject_t texture, float x, float y, float) {
  return tex2D<_T>(texture, x, y);
}
template <class _T>
inline _T tex2DGrad(cudaTextureObject_t texture, float x, float y, float2, float2) {
  return tex2D<_T>(texture, x, y);
}
__GG_STORING(tex1Dfetch) __GG_STORING(tex1D) __GG_STORING(tex1DLod) __GG_STORING(tex1DGrad)
__GG_STORING(tex2D) __GG_STORING(tex2DLod) __GG_STORING(tex2DGrad)

// The rest need a CUDA array, which only a host can make. They compile, so that a file's other
// kernels load, and fault if they are reached.
#define __GG_NO_ARRAY(name) __gg::__fault(#name " needs a CUDA array, and so a GPU")
#define __GG_READS_ARRAY(name)                                                                     \
  template <class _T, class... _A> inline _T name(cudaTextureObject_t, _A...) {                    \
    __GG_NO_ARRAY(name);                                                                           \
  }                                                                                                \
  __GG_STORING(name)
#define __GG_TEXTURE(name)                                                                         \
  __GG_READS_ARRAY(name) __GG_READS_ARRAY(name##Lod) __GG_READS_ARRAY(name##Grad)
#define __GG_SURFACE(name)                                                                         \
  __GG_READS_ARRAY(name##read)                                                                     \
  template <class _T, class... _A> inline void name##write(_T, cudaSurfaceObject_t, _A...) {       \
    __GG_NO_ARRAY(name##write);                                                                    \
  }
__GG_READS_ARRAY(tex2Dgather)
__GG_TEXTURE(tex3D) __GG_TEXTURE(tex1DLayered) __GG_TEXTURE(tex2DLayered)
__GG_TEXTURE(texCubemap) __GG_TEXTURE(texCubemapLayered)
__GG_SURFACE(surf1D) __GG_SURFACE(surf2D) __GG_SURFACE(surf3D) __GG_SURFACE(surf1DLayered)
__GG_SURFACE(surf2DLayered) __GG_SURFACE(surfCubemap) __GG_SURFACE(surfCubemapLayered)
