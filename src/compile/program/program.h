/* What a compiler takes, and what it gives: machine code, and what is known about that code. */
#ifndef GG_COMPILE_PROGRAM_PROGRAM_H
#define GG_COMPILE_PROGRAM_PROGRAM_H

#include "base/dtype.h"
#include "base/text.h"

/* One of the user's headers, under a path by which an #include found it. */
typedef struct Header {
  char *path;
  size_t first; /* the place in its list of the first path to the same file, which has the text */
  Text text;
} Header;

typedef VECTOR(Header) Headers;

Status headers_add(Headers *headers, const char *path, size_t first, const char *text, size_t size);
Status headers_copy(const Headers *from, Headers *to);
void headers_free(Headers *headers);

/* Everything that decides what a compilation gives. It borrows all that it points to. */
typedef struct Source {
  const char *text;
  size_t size;
  const char *file;         /* what diagnostics call it */
  const char *copy;         /* a file with the text, for debuggers; program_build sets it */
  Strings defines;          /* "N=4" */
  Strings include;          /* folders */
  Strings options;          /* as NVRTC spells them */
  Strings names;            /* kernels wanted by name, such as instances of templates */
  const char *declarations; /* of the kernels, if the text is PTX or a cubin: see prebuilt.h */
  /* Its includes find `headers`, and no file of the user's. So it is all here, and code that a
     saved graph has for it can serve: see compile/store.h. */
  bool sealed;
  Headers headers;
} Source;

typedef enum ParameterKind {
  PARAMETER_SCALAR, /* a number, bool or enum */
  PARAMETER_VECTOR, /* float4 and the like */
  PARAMETER_STRUCT, /* anything else passed by value */
  PARAMETER_POINTER,
  PARAMETER_ARRAY /* only within a struct */
} ParameterKind;

/* What tells a struct from another of the same size. Both parts are 0 for other types. */
typedef struct Fields {
  uint64_t types; /* a digest of its fields' types, in order */
  char *names;    /* "n scale range.lo range.hi ", as far as the scan found them */
} Fields;

/* A parameter, or a field or an element within one. */
typedef struct Parameter {
  char *name; /* "arg1", "arg2", ... where the source gives none */
  char *type; /* as C spells it: "const float *" */
  ParameterKind kind;
  DType dtype;   /* of the value or pointee, or of its lanes; DT_NONE for void, structs, pointers */
  uint8_t lanes; /* 4 for float4 and for a pointer to it; otherwise 1 */
  bool is_char;  /* points to plain char, which stands for either 8-bit dtype */
  bool to_pointers;      /* points to pointers, as `float **` does */
  bool read_only;        /* points to const */
  uint32_t target_align; /* what a pointer's value must be a multiple of */
  uint32_t offset, size; /* its place among the packed arguments, or in its struct */
  Fields fields;         /* of the value or pointee */
  /* A struct's fields, by offset; or the one type of what an array or a `T **` holds. */
  VECTOR(struct Parameter) members;
  bool is_opaque; /* a struct with fields that reflection cannot reach, and so no members */
} Parameter;

void parameter_free_members(Parameter *parameter);

/* How many fields, elements or lanes it has. */
size_t parameter_part_count(const Parameter *parameter);

/* Borrows one of those, or an element of what a `T **` points to. False if there is none. */
bool parameter_part(const Parameter *parameter, size_t k, Parameter *out);

/* Whether a table that was given for one means the same for the other, in which its parts are
   found by their places. A field may have been renamed, but not to the name that another had. */
bool members_match(const Parameter *a, const Parameter *b);

/* What a kernel's code may call, where that bears on how it is launched. */
typedef enum KernelUse {
  USES_FETCH = 1,    /* tex1Dfetch */
  USES_1D = 2,       /* tex1D */
  USES_2D = 4,       /* tex2D */
  USES_GRID_SYNC = 8 /* known only on the CPU */
} KernelUse;

typedef struct Signature {
  char *name;   /* "ns::blur"; for one of Source.names, exactly that string */
  char *symbol; /* what the back end finds it by */
  VECTOR(Parameter) parameters;
  uint32_t size; /* of the packed arguments: each at its own alignment, no padding after the last */
  /* Each thread first waits for the kernels before it, and no load can be moved above that wait. */
  bool pdl_safe;
  uint8_t uses; /* bits of KernelUse */
} Signature;

/* A __device__ or __constant__ variable, or other memory of the code's own that it may write. */
typedef struct Variable {
  char *name; /* "ns::table" */
  char *symbol;
  size_t size;
  DType dtype;   /* of its innermost elements; DT_UINT8 where no dtype fits */
  bool constant; /* kernels cannot write it */
  bool is_const; /* its type says so */
  bool hidden;   /* only the compiled code shows it, as with a function's static; it has no type */
  Fields fields;
} Variable;

/* A kernel that was left out, since it or something that it needs does not compile. */
typedef struct Refusal {
  char *name;
  char *why; /* the diagnostics */
} Refusal;

typedef VECTOR(Refusal) Refusals;

/* Owns all that it points to. */
typedef struct Program {
  Text image;                /* what the back end loads */
  Text ptx;                  /* empty on the CPU */
  Text log;                  /* warnings */
  VECTOR(Signature) kernels; /* in source order, then Source.names not among those */
  VECTOR(Variable) variables;
  Headers headers; /* the user's, as the source included them; program_build lists them */
  Refusals refused;
} Program;

enum { SOURCE_LIMIT = 16 << 20, ARGUMENTS_LIMIT = 32764 };

/* The ways to read a source, in the order in which they are tried: see compile/build.c. */
typedef enum Rules { USUAL_RULES, WITHOUT_GNUC, AS_NVCC, AS_NVCC_WITH_LONG, RULES_COUNT } Rules;

/* What one source has had to do without, over the attempts to compile it. */
typedef struct Failures {
  Strings rounds;   /* the diagnostics of each attempt, in the form of source/diagnostic.h */
  Refusals refused; /* the kernels that those have cost */
  Text absent;      /* notes on the headers that were not found */
  bool reported;    /* the latest failure's message has all that matters of these */
  Rules rules;      /* by which all these attempts read it */
  unsigned untried; /* a bit for each of the rules that could do better */
  bool has_kernel;
  bool needs_gnuc; /* without that macro, a struct might lose its layout unnoticed */
} Failures;

/* `target` is a back end's own word for a kind of device, such as "sm_90". */
typedef struct Compiler {
  /* Appends what tells this compiler from other versions and installs, without loading it. */
  Status (*identify)(const char *target, Text *identity);
  /* Fills a zeroed program. If the code is at fault, it adds a round to `failures`, and can
     then be called again to do without that code. */
  Status (*compile)(const char *target, const Source *source, Failures *failures, Program *program);
} Compiler;

void program_free(Program *program);
const Signature *program_find_kernel(const Program *program, const char *name); /* or null */
/* Fails with the kernel's diagnostics if the program was compiled without it. */
Status program_check_refused(const Program *program, const char *name);
void refusals_free(Refusals *refusals);
void failures_free(Failures *failures);

/* Whether arguments packed for one kernel suit the other; the parameters' names do not count. */
bool signature_matches(const Signature *a, const Signature *b);

/* Whether bytes that were laid out for one struct mean the same in the other. A field may have been
   renamed, but not to the name that another had. */
bool fields_match(const Fields *a, const Fields *b);

#endif
