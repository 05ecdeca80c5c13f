#include "core/array/elementwise.h"

const Elementwise elementwise_functions[] = {{"add", 2, "z = (@)x + (@)y", "z = (@)x + (@)y"},
                                             {"subtract", 2, "z = (@)x - (@)y", "z = (@)x - (@)y"},
                                             {"multiply", 2, "z = (@)x * (@)y", "z = (@)x * (@)y"},
                                             {"divide", 2, "z = (@)x / (@)y"},
                                             {"rsqrt", 1, "z = 1 / sqrt((@)x)"},
                                             {"exp", 1, "z = exp((@)x)"},
                                             {NULL}};

Status array_apply(ArrayCall *call, const Elementwise *function, const Value *arguments,
                   Value *out) {
  Shape shape = {0};
  const Value *like = NULL;
  for (const Value *argument = arguments; argument < arguments + function->arity; argument++) {
    if (argument->kind != VALUE_BUFFER) continue;
    if (!shape_broadcast(&shape, layout_of(argument))) return fail("cannot broadcast");
    if (!like) like = argument;
  }
  DType dtype = layout_of(like)->dtype;
  TRY(array_new(call, array_device(like), dtype, &shape, false, out));
  return array_map(call, function->name, function->for_floats, dtype,
                   (Operands){out, &arguments[0], &arguments[1], &arguments[2]}, 0);
}
