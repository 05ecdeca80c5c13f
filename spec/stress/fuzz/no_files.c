/* No parser reads the library's own files. */
#include "base/embedded.h"

const Embedded embedded_files[] = {{0}};
const char compile_layers_digest[] = "";
