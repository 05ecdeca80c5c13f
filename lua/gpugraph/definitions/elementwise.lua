---@meta

---@class gpugraph
local gpu = {}

---Buffers broadcast. A number takes the dtype of the buffer beside it, if that is of its kind.
---@alias gpugraph.Operand gpugraph.Buffer|gpugraph.Param|gpugraph.Element

---@class gpugraph.Buffer
---@operator add(gpugraph.Operand): gpugraph.Buffer
---@operator sub(gpugraph.Operand): gpugraph.Buffer
---@operator mul(gpugraph.Operand): gpugraph.Buffer
---@operator div(gpugraph.Operand): gpugraph.Buffer
---@operator pow(gpugraph.Operand): gpugraph.Buffer
---@operator idiv(gpugraph.Operand): gpugraph.Buffer
---@operator mod(gpugraph.Operand): gpugraph.Buffer
---@operator band(gpugraph.Operand): gpugraph.Buffer
---@operator bor(gpugraph.Operand): gpugraph.Buffer
---@operator bxor(gpugraph.Operand): gpugraph.Buffer
---@operator shl(gpugraph.Operand): gpugraph.Buffer
---@operator shr(gpugraph.Operand): gpugraph.Buffer
---@operator unm: gpugraph.Buffer
---@operator bnot: gpugraph.Buffer
local Buffer = {}

---`x` where the condition is not zero, and `y` elsewhere. All three broadcast.
---```lua
---local x = gpu.buffer {-1.5, 0, 2.5}
---print(gpu.where(x:gt(0), x, 0))
---```
---@param condition gpugraph.Buffer|gpugraph.Param|boolean
---@param x gpugraph.Operand
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function gpu.where(condition, x, y, options) end

---Each element, brought within two bounds. Either may be nil.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:clip(-1, 1))
---```
---@param low? gpugraph.Operand
---@param high? gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:clip(low, high, options) end

---The same as `b + y`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:add(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:add(y, options) end

---The same as `b - y`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:subtract(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:subtract(y, options) end

---The same as `b * y`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:multiply(2))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:multiply(y, options) end

---The same as `b / y`. Integers give float64.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):divide(2))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:divide(y, options) end

---The same as `b ^ y`. Integers give float64.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:pow(2))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:pow(y, options) end

---The same as `b // y`. An integer divided by zero gives zero.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):floor_divide(5))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:floor_divide(y, options) end

---The same as `b % y`, which has the sign of `y`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):remainder(5))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:remainder(y, options) end

---The same as `-b`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:negative())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:negative(options) end

---A copy of each element.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:positive())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:positive(options) end

---Each element times itself.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:square())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:square(options) end

---1 over each element. Integers give float64.
---```lua
---print(gpu.buffer {1, 4, 100}:reciprocal())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:reciprocal(options) end

---The magnitude of each element, which is real.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:abs())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:abs(options) end

----1, 0 or 1 for each element, or a complex one over its magnitude.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:sign())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:sign(options) end

---The same as `b & y`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_and(4))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_and(y, options) end

---The same as `b | y`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_or(4))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_or(y, options) end

---The same as `b ~ y`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_xor(4))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_xor(y, options) end

---The same as `~b`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_invert())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_invert(options) end

---The same as `b << y`.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_left_shift(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_left_shift(y, options) end

---The same as `b >> y`, which keeps the sign.
---```lua
---print(gpu.buffer({3, 6, 12}, "int32"):bitwise_right_shift(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:bitwise_right_shift(y, options) end

---Where neither this nor `y` is zero.
---```lua
---print(gpu.buffer {0, 1, 2}:logical_and(true))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:logical_and(y, options) end

---Where this or `y` is not zero.
---```lua
---print(gpu.buffer {0, 1, 2}:logical_or(false))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:logical_or(y, options) end

---Where just one of this and `y` is zero.
---```lua
---print(gpu.buffer {0, 1, 2}:logical_xor(true))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:logical_xor(y, options) end

---Where the elements are zero.
---```lua
---print(gpu.buffer {0, 1, 2}:logical_not())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:logical_not(options) end

---Where the elements are less than `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:lt(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:lt(y, options) end

---Where the elements are at most `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:le(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:le(y, options) end

---Where the elements are greater than `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:gt(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:gt(y, options) end

---Where the elements are at least `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:ge(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:ge(y, options) end

---Where the elements are equal to `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:eq(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:eq(y, options) end

---Where the elements are not equal to `y`, as bools.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:ne(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:ne(y, options) end

---The same as `b:lt(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:less(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:less(y, options) end

---The same as `b:le(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:less_equal(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:less_equal(y, options) end

---The same as `b:gt(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:greater(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:greater(y, options) end

---The same as `b:ge(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:greater_equal(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:greater_equal(y, options) end

---The same as `b:eq(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:equal(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:equal(y, options) end

---The same as `b:ne(y)`.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:not_equal(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:not_equal(y, options) end

---The lesser of each element and `y`. A NaN wins.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:minimum(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:minimum(y, options) end

---The greater of each element and `y`. A NaN wins.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:maximum(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:maximum(y, options) end

---Each element rounded down.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:floor())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:floor(options) end

---Each element rounded up.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:ceil())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:ceil(options) end

---Each element rounded towards zero.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:trunc())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:trunc(options) end

---Each element rounded to the nearest whole number, and a half to the even one.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:round())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:round(options) end

---Where the elements are NaN.
---```lua
---print(gpu.buffer {1, 0 / 0, -1 / 0}:isnan())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:isnan(options) end

---Where the elements are infinite.
---```lua
---print(gpu.buffer {1, 0 / 0, -1 / 0}:isinf())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:isinf(options) end

---Where the elements are neither infinite nor NaN.
---```lua
---print(gpu.buffer {1, 0 / 0, -1 / 0}:isfinite())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:isfinite(options) end

---Where the sign bit is set, as it is for -0.0.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:signbit())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:signbit(options) end

---A copy of the real parts.
---```lua
---print(gpu.buffer {3, 4}:view "complex64":real())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:real(options) end

---A copy of the imaginary parts.
---```lua
---print(gpu.buffer {3, 4}:view "complex64":imag())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:imag(options) end

---The complex conjugate of each element.
---```lua
---print(gpu.buffer {3, 4}:view "complex64":conj())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:conj(options) end

---The square root of each element.
---```lua
---print(gpu.buffer {1, 4, 100}:sqrt())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:sqrt(options) end

---1 over the square root of each element.
---```lua
---print(gpu.buffer {1, 4, 100}:rsqrt())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:rsqrt(options) end

---e to the power of each element.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:exp())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:exp(options) end

---`b:exp() - 1`, but accurate near 0.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:expm1())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:expm1(options) end

---The natural logarithm of each element.
---```lua
---print(gpu.buffer {1, 4, 100}:log())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:log(options) end

---`(1 + b):log()`, but accurate near 0.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:log1p())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:log1p(options) end

---The logarithm of each element, to base 2.
---```lua
---print(gpu.buffer {1, 4, 100}:log2())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:log2(options) end

---The logarithm of each element, to base 10.
---```lua
---print(gpu.buffer {1, 4, 100}:log10())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:log10(options) end

---The sine of each element, which is in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:sin())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:sin(options) end

---The cosine of each element, which is in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:cos())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:cos(options) end

---The tangent of each element, which is in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:tan())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:tan(options) end

---The inverse sine of each element, in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:asin())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:asin(options) end

---The inverse cosine of each element, in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:acos())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:acos(options) end

---The inverse tangent of each element, in radians.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:atan())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:atan(options) end

---The hyperbolic sine of each element.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:sinh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:sinh(options) end

---The hyperbolic cosine of each element.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:cosh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:cosh(options) end

---The hyperbolic tangent of each element.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:tanh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:tanh(options) end

---The inverse hyperbolic sine of each element.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:asinh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:asinh(options) end

---The inverse hyperbolic cosine of each element.
---```lua
---print(gpu.buffer {1, 4, 100}:acosh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:acosh(options) end

---The inverse hyperbolic tangent of each element.
---```lua
---print(gpu.buffer {-0.5, 0, 0.5}:atanh())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:atanh(options) end

---The error function of each element.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:erf())
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:erf(options) end

---The angle of the point that is `y` across and this far up, from -pi to pi.
---```lua
---print(gpu.buffer {-1.5, 0, 2.5}:atan2(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:atan2(y, options) end

---`(b * b + y * y):sqrt()`, without overflow on the way.
---```lua
---print(gpu.buffer {1, 4, 100}:hypot(3))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:hypot(y, options) end

---The magnitude of each element, with the sign of `y`.
---```lua
---print(gpu.buffer {1, 4, 100}:copysign(-1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:copysign(y, options) end

---`(b:exp() + y:exp()):log()`, without overflow on the way.
---```lua
---print(gpu.buffer {1, 4, 100}:logaddexp(1))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:logaddexp(y, options) end

---The float next to each element, towards `y`.
---```lua
---print(gpu.buffer {1, 4, 100}:nextafter(0))
---```
---@param y gpugraph.Operand
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:nextafter(y, options) end
