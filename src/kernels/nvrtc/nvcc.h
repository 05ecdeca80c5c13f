// What nvcc has without any #include, and both of our compilers lack.
#define __NVGG__ 1 // for __NVCC__: see src/compile/source/implied.c

// A kernel that gpugraph starts early has waited already, in its first statement. These are
// templates so that the toolkit's own win, if a header brings them.
template <class = void> inline void cudaGridDependencySynchronize() {}
template <class = void> inline void cudaTriggerProgrammaticLaunchCompletion() {}
