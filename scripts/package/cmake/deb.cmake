# `cpack`, in the build folder, makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gpugraph authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
"The gpugraph program, its Lua 5.4 module, and its library and header for C hosts.
Kernels run on an NVIDIA GPU where the driver and NVRTC are installed, and
otherwise on the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The CPU back end compiles kernels as C++. CUDA is looked for at run time, and is no dependency.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ | clang")
# Each of these is loaded on first use. Unlike a library's own package, they keep their names.
get_property(optional GLOBAL PROPERTY GPUGRAPH_RECOMMENDS)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS lua5.4 liblua5.4-dev ${optional})
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "graphviz, gpugraph-mpi")
# The MPI module is a package of its own, so that only it depends on MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME gpugraph)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "gpugraph (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS mpi-default-bin)
set(CPACK_DEBIAN_MPI_DESCRIPTION "The module with which gpugraph runs as several ranks.")
include(CPack)
