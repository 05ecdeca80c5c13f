#include "backend/cpu/check/symbol_map.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/compile/object.h"
#include "kernels/cpu/abi.h"

static Status add_symbol(SymbolMap *symbols, const Elf64_Sym *symbol, const char *name) {
  SymbolRange variable = {symbol->st_value, symbol->st_size, name, object_is_ours(name)};
  if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
    return VECTOR_PUSH(symbols->variables, variable);
  if (ELF64_ST_TYPE(symbol->st_info) != STT_TLS) return OK;
  if (variable.offset + variable.size > symbols->shared_size)
    symbols->shared_size = variable.offset + variable.size;
  if (strcmp(name, "__gg_dynamic") == 0) symbols->dynamic_offset = variable.offset;
  /* Each `extern __shared__` array is another name for the dynamic memory. */
  if (!variable.size || variable.size == GG_MAX_SHARED || strstr(name, "__gg_red_zone")) return OK;
  return VECTOR_PUSH(symbols->shared, variable);
}

Status symbol_map_read(SymbolMap *symbols, const Text *image, void *library) {
  Dl_info loaded;
  void *finder = dlsym(library, "__gg_find_dynamic");
  if (!finder || !dladdr(finder, &loaded)) return fail("the kernels were not compiled for checks");
  *(void **)&symbols->find_dynamic = finder;
  symbols->base = (uintptr_t)loaded.dli_fbase;
  symbols->image = image;
  Object object;
  TRY(object_open(&object, image));
  for (size_t i = 0; i < object.section_count; i++) {
    const Elf64_Shdr *section = &object.sections[i];
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_flags & SHF_TLS) continue;
    if (section->sh_type == SHT_NOBITS)
      symbols->zeroed = (SymbolRange){section->sh_addr, section->sh_size};
    if (section->sh_addr + section->sh_size > symbols->size)
      symbols->size = section->sh_addr + section->sh_size;
  }
  Status status = OK;
  for (size_t i = 1; status == OK && i < object.symbol_count; i++)
    status = add_symbol(symbols, &object.symbols[i], object_symbol(&object, i));
  object_close(&object);
  return status;
}

void symbol_map_free(SymbolMap *symbols) {
  mem_free(symbols->variables.at);
  mem_free(symbols->shared.at);
}

const SymbolRange *symbol_ranges_find(const SymbolRanges *ranges, size_t offset, size_t size) {
  for (size_t i = 0; i < ranges->count; i++)
    if (lies_within(offset, size, ranges->at[i].offset, ranges->at[i].size)) return &ranges->at[i];
  return NULL;
}

/* A mangled name ends in the variable's own, after its length. Then may come the end of a
   namespace, a number that tells namesakes apart, or a suffix of the optimiser's. */
static bool ends_symbol(const char *rest) {
  rest += *rest == 'E';
  if (*rest == '_') rest += strspn(rest, "_0123456789");
  return !*rest || *rest == '.';
}

void symbol_range_name(const SymbolRange *variable, const char *kind, char *name, size_t size) {
  const char *start = variable->symbol;
  size_t length = strcspn(start, ".");
  for (const char *at = starts_with(start, "_Z") ? start : ""; *at; at++) {
    char *word;
    size_t claimed = isdigit((unsigned char)*at) ? strtoul(at, &word, 10) : 0;
    if (!claimed || claimed > strcspn(word, ".") || !ends_symbol(word + claimed)) continue;
    start = word, length = claimed;
    break;
  }
  snprintf(name, size, "%s'%.*s'", kind, (int)length, start);
}
