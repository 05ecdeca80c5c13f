/* Gathering and scattering by indices that are on the device. */
#ifndef GG_CORE_ARRAY_TAKE_H
#define GG_CORE_ARRAY_TAKE_H

#include "core/array/call.h"

/* The result has the axes of `indices` in place of the one given, which is as the user gave it. */
Status array_take(ArrayCall *call, const Value *from, const Value *indices, int64_t axis,
                  Value *out);

/* The inverse. `values` is a number or a buffer, which broadcasts to the shape that a take would
   give, is converted, and may overlap `into`. Of equal indices the last wins, unless it `adds`. */
Status array_put(ArrayCall *call, const Value *into, const Value *indices, const Value *values,
                 int64_t axis, bool adds);

#endif
