# Sets `variable` to a digest of the given files' contents.
function(gpugraph_digest variable)
  set(digest "")
  foreach(file IN LISTS ARGN)
    file(SHA256 "${file}" contents)
    string(SHA256 digest "${digest}${contents}")
  endforeach()
  set(${variable} ${digest} PARENT_SCOPE)
endfunction()
