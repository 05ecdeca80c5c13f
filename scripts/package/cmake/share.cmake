# Run as a script, between compiling and linking. The binding calls hundreds of the core's functions,
# which the runtime must therefore export. Under their own names, such as `submit`, they would clash
# with a host's. So each library's objects are joined into one, in which those names get a prefix.
#
# The names also get a version, which is a digest of the core's headers. The loader then refuses to
# pair a binding with the runtime of another build, whose structs might differ.
#
# It takes the lists of objects `core`, `api` and `binding`, the list `headers`, and the tools
# `compiler`, `nm` and `objcopy`. It writes runtime.o, binding.o and runtime.map.
cmake_minimum_required(VERSION 3.21)

# Leaves the first word of each line of output in `names`.
function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE " [^\n]*\n" ";" names "${output}")
  set(names "${names}" PARENT_SCOPE)
endfunction()

# Both libraries have the public functions, which hold no state. So -lgpugraph alone gives a host all.
run(${compiler} -r -nostdlib -o runtime.o ${core} ${api})
run(${compiler} -r -nostdlib -o binding.o ${binding} ${api})

run(${nm} --portability --extern-only --defined-only runtime.o)
set(defined ${names})
run(${nm} --portability --undefined-only binding.o)
set(renames "")
foreach(name IN LISTS names)
  if(name IN_LIST defined)
    string(APPEND renames "${name} gpugraph_private_${name}\n")
  endif()
endforeach()
file(WRITE renames.txt "${renames}")
run(${objcopy} --redefine-syms=renames.txt runtime.o)
run(${objcopy} --redefine-syms=renames.txt binding.o)

include("${CMAKE_CURRENT_LIST_DIR}/digest.cmake")
gpugraph_digest(digest ${headers})
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE runtime.map "GPUGRAPH_0 { global: gg_*; local: *; };
GPUGRAPH_BUILD_${digest} { global: gpugraph_private_*; };\n")
