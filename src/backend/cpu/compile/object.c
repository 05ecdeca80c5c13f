#include "backend/cpu/compile/object.h"

#include <string.h>

#include "kernels/cpu/abi.h"

/* One for each section. */
typedef struct Visit {
  const Elf64_Shdr *relocations;
  size_t by;     /* the walk that last reached it */
  size_t next;   /* the section that the walk reached after it */
  bool exported; /* it is a variable that reflection found */
} Visit;

Status object_open(Object *object, const Text *file) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->data;
  if (file->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 ||
      header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > file->size)
    return fail("the C++ compiler did not make a 64-bit ELF object");
  if (header->e_shnum == 0) return fail("the module has too many functions and variables");
  Elf64_Shdr *sections = (Elf64_Shdr *)(file->data + header->e_shoff);
  *object = (Object){.bytes = file->data,
                     .sections = sections,
                     .section_count = header->e_shnum,
                     .section_names = file->data + sections[header->e_shstrndx].sh_offset,
                     .visits = mem_array(header->e_shnum, sizeof(Visit))};
  if (!object->visits) return FAILED;
  for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
    if (section->sh_type == SHT_RELA) object->visits[section->sh_info].relocations = section;
    if (section->sh_type != SHT_SYMTAB) continue;
    object->symbols = (const Elf64_Sym *)(file->data + section->sh_offset);
    object->symbol_count = section->sh_size / sizeof(Elf64_Sym);
    object->symbol_names = file->data + sections[section->sh_link].sh_offset;
  }
  return OK;
}

void object_close(Object *object) { mem_free(object->visits); }

bool object_is_dynamic_shared(const Object *object, size_t index) {
  const Elf64_Sym *symbol = &object->symbols[index];
  return symbol->st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_TLS;
}

/* Links every section that relocations reach from `first` into a list through Visit.next, and
   returns its head, `first`. */
static size_t walk_from(Object *object, size_t first) {
  Visit *visits = object->visits;
  size_t walk = ++object->walks, last = first;
  visits[first].by = walk;
  visits[first].next = 0;
  for (size_t at = first; at; at = visits[at].next) {
    const Elf64_Shdr *table = visits[at].relocations;
    if (!table) continue;
    const Elf64_Rela *relocations = (const Elf64_Rela *)(object->bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *relocations; i++) {
      size_t target = object->symbols[ELF64_R_SYM(relocations[i].r_info)].st_shndx;
      if (!target || target >= object->section_count || visits[target].by == walk) continue;
      visits[target].by = walk;
      visits[target].next = 0;
      last = visits[last].next = target;
    }
  }
  return first;
}

bool object_is_ours(const char *name) {
  return strstr(name, "__gg_") || strstr(name, "_ZGV") || strstr(name, "__tls_guard");
}

bool object_initializers_need_thread(Object *object) {
  for (size_t i = 0; i < object->section_count; i++) {
    if (object->sections[i].sh_type != SHT_INIT_ARRAY) continue;
    for (size_t at = walk_from(object, i); at; at = object->visits[at].next)
      if (object->sections[at].sh_flags & SHF_TLS) return true;
  }
  return false;
}

void object_space_variables(Object *object) {
  for (size_t i = 0; i < object->section_count; i++)
    if (object->sections[i].sh_type == SHT_NOBITS) object->sections[i].sh_size += GG_RED_ZONE;
}

size_t object_measure_kernel(Object *object, size_t index, uint8_t *uses) {
  const Elf64_Sym *symbol = &object->symbols[index];
  size_t shared = 0, max_threads = GG_BLOCK_THREADS;
  for (size_t at = walk_from(object, symbol->st_shndx); at; at = object->visits[at].next) {
    const Elf64_Shdr *section = &object->sections[at];
    const char *name = object->section_names + section->sh_name;
    if (section->sh_flags & SHF_TLS && !object_is_ours(name)) shared += section->sh_size;
    if (section->sh_type == SHT_NOBITS && strstr(name, "__gg_bound") &&
        section->sh_size < max_threads)
      max_threads = section->sh_size;
    if (section->sh_type == SHT_NOBITS && strstr(name, "__gg_uses")) *uses |= section->sh_size;
  }
  GgUsage usage = {(unsigned)shared, (unsigned)max_threads};
  memcpy(object->bytes + object->sections[symbol->st_shndx].sh_offset + symbol->st_value, &usage,
         sizeof usage);
  return shared;
}

/* By its name, since unlocking changes its flags. */
static bool is_writable(const Object *object, size_t section) {
  const char *name = object->section_names + object->sections[section].sh_name;
  return !starts_with(name, ".data.rel.ro.") &&
         (starts_with(name, ".data") || starts_with(name, ".bss"));
}

bool object_is_hidden_state(const Object *object, size_t index) {
  const Elf64_Sym *symbol = &object->symbols[index];
  const char *name = object_symbol(object, index);
  if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx >= object->section_count ||
      object_is_ours(name) || strstr(name, "N4__gg") || starts_with(name, ".L"))
    return false;
  const Visit *visit = &object->visits[symbol->st_shndx];
  return visit->by && !visit->exported && is_writable(object, symbol->st_shndx);
}

bool object_unlock_variable(Object *object, size_t index) {
  size_t first = walk_from(object, object->symbols[index].st_shndx);
  size_t variable = object->visits[first].next;
  object->visits[variable].exported = true;
  for (size_t at = first; at; at = object->visits[at].next)
    if (!(object->sections[at].sh_flags & (SHF_EXECINSTR | SHF_MERGE)))
      object->sections[at].sh_flags |= SHF_WRITE;
  return is_writable(object, variable);
}
