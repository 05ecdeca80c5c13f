/* The elementwise functions of the Python array API standard, and a few more. What their formulas
   call is in kernels/functions.h and kernels/complex.h. */
#include "core/array/elementwise.h"

#define CALL(f) "z = " #f "((@)x)"
#define CALL2(f) "z = " #f "((@)x, (@)y)"
#define INFIX(op) "z = (@)x " #op " (@)y"
#define EXACTLY(op) "z = gg_compare(x, y) " #op " 0"
#define SAME "z = x"

/* One formula for real and complex numbers. */
#define BOTH(formula) formula, formula

#define ANALYTIC(f) #f, 1, FLOATS, BOTH(CALL(f))
#define ORDER(op) 2, COMPARES | GIVES_BOOL, INFIX(op), .for_integers = EXACTLY(op)
#define EQUALITY(op) 2, COMPARES | GIVES_BOOL, BOTH(INFIX(op)), EXACTLY(op)

const Elementwise elementwise_functions[] = {
    {"add", 2, OPERATOR, BOTH(INFIX(+))},
    {"subtract", 2, OPERATOR | NEGATES, BOTH(INFIX(-))},
    {"multiply", 2, OPERATOR, BOTH(INFIX(*))},
    {"divide", 2, OPERATOR | DIVIDES, BOTH(INFIX(/))},
    {"pow", 2, OPERATOR | DIVIDES, BOTH(CALL2(pow))},
    {"floor_divide", 2, OPERATOR, "z = floor((@)x / (@)y)", .for_integers = CALL2(gg_quotient)},
    {"remainder", 2, OPERATOR, CALL2(gg_remainder)},
    {"negative", 1, NEGATES, BOTH("z = -((@)x)")},
    {"positive", 1, 0, BOTH(SAME)},
    {"square", 1, COUNTS, BOTH("z = (@)x * (@)x")},
    {"reciprocal", 1, DIVIDES, BOTH("z = 1 / (@)x")},
    {"abs", 1, GIVES_REAL, BOTH(CALL(abs))},
    {"sign", 1, 0, BOTH(CALL(gg_sign))},

    {"bitwise_and", 2, OPERATOR, .for_integers = INFIX(&)},
    {"bitwise_or", 2, OPERATOR, .for_integers = INFIX(|)},
    {"bitwise_xor", 2, OPERATOR, .for_integers = INFIX(^)},
    {"bitwise_invert", 1, 0, .for_integers = "z = ~x", .for_bool = "z = !x"},
    {"bitwise_left_shift", 2, OPERATOR | COUNTS, .for_integers = CALL2(gg_shift_left)},
    {"bitwise_right_shift", 2, OPERATOR | COUNTS, .for_integers = CALL2(gg_shift_right)},

    {"logical_and", 2, LOGICAL, INFIX(&)},
    {"logical_or", 2, LOGICAL, INFIX(|)},
    {"logical_xor", 2, LOGICAL, INFIX(^)},
    {"logical_not", 1, LOGICAL, "z = !(@)x"},

    {"less", ORDER(<)},
    {"less_equal", ORDER(<=)},
    {"greater", ORDER(>)},
    {"greater_equal", ORDER(>=)},
    {"equal", EQUALITY(==)},
    {"not_equal", EQUALITY(!=)},

    {"minimum", 2, 0, CALL2(gg_minimum)},
    {"maximum", 2, 0, CALL2(gg_maximum)},
    {"clip", 3, 0, "z = gg_minimum(gg_maximum((@)x, (@)y), (@)w)"},
    {"where", 3, SELECTS, BOTH("z = (bool)x ? (@)y : (@)w")},

    {"floor", 1, 0, CALL(floor), .for_integers = SAME},
    {"ceil", 1, 0, CALL(ceil), .for_integers = SAME},
    {"trunc", 1, 0, CALL(trunc), .for_integers = SAME},
    {"round", 1, 0, BOTH(CALL(rint)), SAME},

    {"isnan", 1, GIVES_BOOL, BOTH(CALL(isnan)), "z = x != x"},
    {"isinf", 1, GIVES_BOOL, BOTH(CALL(isinf)), "z = x != x"},
    {"isfinite", 1, GIVES_BOOL, BOTH(CALL(isfinite)), "z = x == x"},
    {"signbit", 1, GIVES_BOOL, CALL(signbit), .for_integers = "z = x < 0"},

    {"real", 1, GIVES_REAL, SAME, CALL(real)},
    {"imag", 1, GIVES_REAL, "z = ((void)x, 0)", CALL(imag)},
    {"conj", 1, 0, SAME, CALL(conj)},

    {ANALYTIC(sqrt)},
    {ANALYTIC(exp)},
    {ANALYTIC(expm1)},
    {ANALYTIC(log)},
    {ANALYTIC(log1p)},
    {ANALYTIC(log2)},
    {ANALYTIC(log10)},
    {ANALYTIC(sin)},
    {ANALYTIC(cos)},
    {ANALYTIC(tan)},
    {ANALYTIC(asin)},
    {ANALYTIC(acos)},
    {ANALYTIC(atan)},
    {ANALYTIC(sinh)},
    {ANALYTIC(cosh)},
    {ANALYTIC(tanh)},
    {ANALYTIC(asinh)},
    {ANALYTIC(acosh)},
    {ANALYTIC(atanh)},
    {"rsqrt", 1, FLOATS, BOTH("z = 1 / sqrt((@)x)")},
    {"erf", 1, FLOATS, CALL(erf)},
    {"atan2", 2, FLOATS, CALL2(atan2)},
    {"hypot", 2, FLOATS, CALL2(hypot)},
    {"copysign", 2, FLOATS, CALL2(copysign)},
    {"logaddexp", 2, FLOATS, CALL2(gg_log_add_exp)},
    {"nextafter", 2, FLOATS, "z = gg_next_after<$>(x, y)"},
    {NULL}};

const Elementwise *elementwise_named(const char *name) {
  const Elementwise *function = elementwise_functions;
  while (strcmp(function->name, name) != 0) function++;
  return function;
}
