#include "compile/prebuilt.h"

#include <elf.h>
#include <string.h>
#include <strings.h>

#include "compile/demangle.h"
#include "compile/source/token.h"
#include "compile/writable.h"

#define EXAMPLE "{signature = \"__global__ void scale(int n, float *x);\"}"

enum { CUDA_ENTRY = 0x10 }; /* in st_other */

bool source_is_prebuilt(const Source *source) {
  const char *suffix = source->file ? strrchr(source->file, '.') : NULL;
  return source->declarations ||
         (suffix && (strcasecmp(suffix, ".ptx") == 0 || strcasecmp(suffix, ".cubin") == 0));
}

static bool holds(const Text *image, size_t offset, size_t size) {
  return offset <= image->size && size <= image->size - offset;
}

static Elf64_Shdr section_at(const Text *image, const Elf64_Ehdr *header, size_t i) {
  Elf64_Shdr section = {0};
  if (i < header->e_shnum)
    memcpy(&section, image->data + header->e_shoff + i * sizeof section, sizeof section);
  return section;
}

/* The driver takes a cubin without its size, and would read past the end of a truncated one. */
static bool is_whole(const Text *image, const Elf64_Ehdr *header) {
  if (!holds(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
      !holds(image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
    return false;
  for (size_t i = 0; i < header->e_shnum; i++) {
    Elf64_Shdr section = section_at(image, header, i);
    bool stored = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC;
    if (stored && !holds(image, section.sh_offset, section.sh_size)) return false;
  }
  return true;
}

typedef Status Visitor(const char *name, const Elf64_Sym *symbol, const char *section, void *data);

static const char *string_at(const Text *image, Elf64_Shdr strings, size_t offset) {
  bool inside = strings.sh_type == SHT_STRTAB && offset < strings.sh_size;
  return inside ? image->data + strings.sh_offset + offset : "";
}

static Status visit_symbols(const Text *image, Visitor *visit, void *data) {
  Elf64_Ehdr header = {0};
  if (image->size >= sizeof header) memcpy(&header, image->data, sizeof header);
  if (header.e_machine != EM_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64)
    return fail("it is an ELF file, but not a cubin; nvcc makes one with -cubin");
  if (!is_whole(image, &header)) return fail("the cubin is cut short or damaged");
  Elf64_Shdr section_names = section_at(image, &header, header.e_shstrndx);
  for (size_t i = 0; i < header.e_shnum; i++) {
    Elf64_Shdr table = section_at(image, &header, i);
    Elf64_Shdr names = section_at(image, &header, table.sh_link);
    if (table.sh_type != SHT_SYMTAB) continue;
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= table.sh_size; at += sizeof symbol) {
      memcpy(&symbol, image->data + table.sh_offset + at, sizeof symbol);
      const char *name = string_at(image, names, symbol.st_name);
      size_t section = section_at(image, &header, symbol.st_shndx).sh_name;
      if (*name) TRY(visit(name, &symbol, string_at(image, section_names, section), data));
    }
  }
  return OK;
}

static Status list_entry(const char *name, const Elf64_Sym *symbol, const char *section,
                         void *entries) {
  if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !(symbol->st_other & CUDA_ENTRY)) return OK;
  return strings_add(entries, name, strlen(name));
}

/* A cubin does not say which of its variables are only read, so each may be written. */
static Status note_variable(const char *name, const Elf64_Sym *symbol, const char *section,
                            void *program) {
  if (!symbol->st_size || ELF64_ST_TYPE(symbol->st_info) == STT_SECTION ||
      !starts_with(section, ".nv.global"))
    return OK;
  return writable_note(program, name, symbol->st_size);
}

/* PTX has the comments, strings and names of C. */
static Status list_ptx(const Text *ptx, Strings *entries) {
  Lexer lexer = {ptx->data, ptx->data + ptx->size};
  bool versioned = false;
  for (Token t, last = {0}; (t = lexer_next(&lexer)).kind != TOKEN_END; last = t) {
    if (last.kind != '.') continue;
    versioned |= token_is(t, "version");
    if (!token_is(t, "entry")) continue;
    Token name = lexer_next(&lexer);
    TRY(strings_add(entries, name.at, name.size));
  }
  return versioned ? OK : fail("it is neither PTX nor a cubin");
}

static Status read_code(const Source *source, Text *image, Text *ptx, Strings *entries) {
  size_t mark = bom_size(source->text, source->size);
  text_add(image, source->text + mark, source->size - mark);
  TRY(text_status(image));
  if (strncmp(text_string(image), ELFMAG, SELFMAG) == 0)
    return visit_symbols(image, list_entry, entries);
  text_put(ptx, text_string(image));
  TRY(text_status(ptx));
  return ptx->size ? list_ptx(ptx, entries) : fail("it is neither PTX nor a cubin");
}

/* Gives each kernel an empty body, so that the compiler has something to reflect. */
static void define_kernels(const char *declarations, Text *text) {
  Lexer lexer = {declarations, declarations + strlen(declarations)};
  const char *copied = declarations;
  bool open = false;
  int depth = 0;
  for (Token t; (t = lexer_next(&lexer)).kind != TOKEN_END;) {
    depth += (t.kind == '(') - (t.kind == ')');
    if (open && t.kind == ';') {
      text_format(text, "%.*s {}", (int)(t.at - copied), copied);
      copied = t.at + 1;
    }
    if (t.kind == ';' || (t.kind == '{' && !depth)) open = false;
    else open |= token_is(t, "__global__");
  }
  text_format(text, "%s%s", copied, open ? "\n{}" : "");
}

static Status refuse(const Strings *entries, const char *why, const char *about) {
  Text list = {0};
  for (size_t i = 0; i < entries->count; i++) {
    text_put(&list, "\n  ");
    demangle_kernel(entries->at[i], &list);
  }
  error_set("%s%s; its kernels are:%s", why, about, list.size ? list.data : " none");
  text_free(&list);
  return FAILED;
}

/* An `extern "C"` entry has only a name. A mangled one must also have the declared types. */
static Status find_entry(const Strings *entries, Signature *kernel) {
  Text declared = {0}, found = {0};
  demangle_kernel(kernel->symbol, &declared);
  const char *symbol = NULL;
  for (size_t i = 0; i < entries->count && (!symbol || strcmp(symbol, kernel->symbol) != 0); i++) {
    text_free(&found);
    demangle_kernel(entries->at[i], &found);
    if (strcmp(text_string(&found), text_string(&declared)) == 0 ||
        strcmp(entries->at[i], kernel->name) == 0)
      symbol = entries->at[i];
    declared.failed |= found.failed;
  }
  Status status = text_status(&declared);
  if (status == OK && !symbol) status = refuse(entries, "it has no kernel ", declared.data);
  text_free(&declared);
  text_free(&found);
  if (status != OK) return status;
  mem_free(kernel->symbol);
  kernel->pdl_safe = false; /* that was proved of the empty body */
  return (kernel->symbol = mem_string(symbol)) ? OK : FAILED;
}

static Status reflect(const Compiler *compiler, const char *target, const Source *source,
                      const Strings *entries, Program *program) {
  if (!source->declarations)
    return refuse(entries, "compiled code needs its kernels declared, as in ", EXAMPLE);
  if (!strstr(source->declarations, "__global__"))
    return refuse(entries, "the signature needs a __global__ function, as in ", EXAMPLE);
  Text text = {0};
  define_kernels(source->declarations, &text);
  Source stubs = *source;
  stubs.text = text.data, stubs.size = text.size, stubs.file = "signature";
  Status status = text_status(&text);
  if (status == OK) status = program_build(compiler, target, &stubs, program);
  text_free(&text);
  for (size_t i = 0; status == OK && i < program->kernels.count; i++)
    status = find_entry(entries, &program->kernels.at[i]);
  return status;
}

static Status find_writable(Program *program) {
  if (!program->ptx.size) return visit_symbols(&program->image, note_variable, program);
  PtxGlobals globals = {0};
  Status status = ptx_globals(program->ptx.data, &globals);
  if (status == OK) status = writable_note_all(program, &globals);
  ptx_globals_free(&globals);
  return status;
}

Status prebuilt_build(const Compiler *compiler, const char *target, const Source *source,
                      Program *program) {
  Text image = {0}, ptx = {0};
  Strings entries = {0};
  *program = (Program){0};
  Status status = read_code(source, &image, &ptx, &entries);
  if (status == OK) status = reflect(compiler, target, source, &entries, program);
  strings_free(&entries);
  text_free(&program->image);
  text_free(&program->ptx);
  program->image = image;
  program->ptx = ptx;
  if (status == OK) status = find_writable(program);
  if (status != OK) program_free(program);
  return error_within(status, "%s", source->file);
}
