/* The body of a cache entry, which a checksum would hide from the fuzzer. One that is accepted
   keeps its parameters within their kernel's arguments, and survives being written again. */
#include "compile/serialize.h"

#include "fuzz.h"

static void check_round_trip(const Program *program) {
  Digest key = {1, 2};
  Text first = {0}, second = {0};
  Program again = {0};
  assert(serialize_program(key, program, &first) == OK);
  assert(deserialize_program(key, first.data, first.size, &again) == OK);
  assert(serialize_program(key, &again, &second) == OK);
  assert(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
  program_free(&again);
  text_free(&first);
  text_free(&second);
}

Status fuzz(const char *bytes, size_t size) {
  Program program = {0};
  assert(deserialize_program((Digest){0}, bytes, size, &program) != OK);
  TRY(deserialize_body(bytes, size, &program));
  for (size_t i = 0; i < program.kernels.count; i++) {
    const Signature *kernel = &program.kernels.at[i];
    assert(kernel->size <= ARGUMENTS_LIMIT);
    for (size_t k = 0; k < kernel->parameters.count; k++)
      assert((uint64_t)kernel->parameters.at[k].offset + kernel->parameters.at[k].size <=
             kernel->size);
  }
  check_round_trip(&program);
  program_free(&program);
  return OK;
}
