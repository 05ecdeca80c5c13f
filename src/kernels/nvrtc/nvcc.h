// What nvcc has without any #include, and both of our compilers lack.

// For __NVCC__, __GNUC__ and their like: see src/compile/source/implied.c.
#define __NVGG__ 1
#define __GGUC__ 12
#define __GGUG__ 12
#define __GGUC_MINOR__ 2
#define __GGUC_PATCHLEVEL__ 0

// A kernel that gpugraph starts early has waited already, in its first statement. These are
// templates so that the toolkit's own win, if a header brings them.
template <class = void> inline void cudaGridDependencySynchronize() {}
template <class = void> inline void cudaTriggerProgrammaticLaunchCompletion() {}
