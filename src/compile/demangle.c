#include "compile/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char *(*cxa_demangle)(const char *mangled, char *buffer, size_t *size, int *status);

static void load_demangler(void) {
  void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
  if (!library) library = dlopen("libc++abi.so.1", RTLD_LAZY);
  if (library) *(void **)&cxa_demangle = dlsym(library, "__cxa_demangle");
}

/* The first of `stops` outside brackets, or else the end of the string. */
static const char *find_outside(const char *at, const char *stops) {
  for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at++)
    depth += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
  return at;
}

/* "float const* restrict*" becomes "const float *restrict *". */
static Status add_type(Strings *types, const char *start, const char *end) {
  const char *marks = find_outside(start, "*&,)"), *base_end = marks;
  const char *declarator = memmem(start, (size_t)(marks - start), " (*", 3);
  if (declarator && !memchr(start, '<', (size_t)(declarator - start))) {
    base_end = declarator;
    marks = declarator + 1;
  }
  static const char *const qualifiers[] = {" volatile", " const"};
  bool has[2] = {false, false};
  for (size_t q = 0; q < 2; q++) {
    size_t size = strlen(qualifiers[q]);
    has[q] = (size_t)(base_end - start) > size && !memcmp(base_end - size, qualifiers[q], size);
    if (has[q]) base_end -= size;
  }
  return strings_format(types, "%s%s%.*s%s%.*s", has[1] ? "const " : "", has[0] ? "volatile " : "",
                        (int)(base_end - start), start, marks < end ? " " : "", (int)(end - marks),
                        marks);
}

static void erase(char *text, const char *noise) {
  size_t size = strlen(noise);
  while ((text = strstr(text, noise))) memmove(text, text + size, strlen(text + size) + 1);
}

/* For free(); NULL if it cannot be read. */
static char *demangle(const char *mangled) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_demangler);
  int failure;
  char *plain = cxa_demangle ? cxa_demangle(mangled, NULL, NULL, &failure) : NULL;
  if (plain) erase(plain, "(anonymous namespace)::");
  if (plain) erase(plain, "__4::"); /* the version of cuda::std */
  return plain;
}

void demangle_kernel(const char *symbol, Text *text) {
  char *plain = starts_with(symbol, "_Z") ? demangle(symbol) : NULL;
  for (char *at = plain; at && (at = strstr(at, "long long"));)
    memmove(at, at + strlen("long "), strlen(at + strlen("long ")) + 1);
  text_put(text, plain ? plain : symbol);
  free(plain);
}

void demangle_variable(const char *symbol, Text *name) {
  char *plain = starts_with(symbol, "_Z") ? demangle(symbol) : NULL;
  /* NVRTC puts what is static in a namespace whose name depends on the source. */
  for (char *at = plain, *end; at && (at = strstr(at, "_INTERNAL")) && (end = strstr(at, "::"));)
    memmove(at, end + 2, strlen(end + 2) + 1);
  text_put(name, plain && *plain ? plain : symbol);
  /* Namesakes in one function differ by a last number, which demangling drops. */
  const char *number = strrchr(symbol, '_');
  if (plain && number[1] && !number[1 + strspn(number + 1, "0123456789")]) text_put(name, number);
  free(plain);
}

Status demangle_parameters(const char *mangled, Strings *types) {
  char *plain = demangle(mangled);
  const char *at = plain ? strstr(plain, "void (") : NULL;
  Status status = OK;
  if (at) at += strlen("void (");
  while (status == OK && at && *at && *at != ')') {
    const char *end = find_outside(at, ",)");
    status = add_type(types, at, end);
    at = end + strspn(end, ", ");
  }
  free(plain);
  return status;
}

bool demangle_name(const char *symbol, Text *name) {
  if (!starts_with(symbol, "_Z")) return text_put(name, symbol), true;
  bool nested = symbol[2] == 'N';
  const char *at = symbol + 2 + nested, *separator = "";
  do {
    char *word;
    size_t size = strtoul(at + (*at == 'L'), &word, 10);
    if (size == 0 || strnlen(word, size) < size) return false;
    if (!starts_with(word, "_GLOBAL__N") && !starts_with(word, "_INTERNAL")) {
      text_format(name, "%s%.*s", separator, (int)size, word);
      separator = "::";
    }
    at = word + size;
  } while (nested && *at != 'E');
  return *at != 'I';
}
