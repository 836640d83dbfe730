# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# libdeflate is linked in and hidden, so that it cannot meet a program's own copy.
find_library(DEFLATE_LIBRARY NAMES libdeflate.a deflate REQUIRED)
pkg_check_modules(MNL REQUIRED IMPORTED_TARGET libmnl)

# The data path, which runs in programs as well as in the daemon.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS datapath/*.c models/format*.c)

add_library(nonic-engine MODULE ${engine_sources})
target_link_libraries(nonic-engine PRIVATE ${DEFLATE_LIBRARY} Threads::Threads)
target_link_options(nonic-engine PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,nodelete -Wl,-z,now)
# Packing a few words into vectors costs more than storing them.
target_compile_options(nonic-engine PRIVATE -fno-tree-slp-vectorize)
nonic_private_target(nonic-engine)

# A post runs through a dozen files, which the entry point then flattens into one function.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo)
if(has_ipo AND NOT NONIC_SANITIZE)
  set_target_properties(nonic-engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

# Link-time optimisation loses the symbols that top-level assembly defines.
set_source_files_properties(datapath/entry/stack.c PROPERTIES COMPILE_OPTIONS -fno-lto)
if(NONIC_SANITIZE)
  add_compile_definitions(NONIC_SANITIZED)
endif()

# Everything that the daemon is made of. An object library, so that registries keep their entries.
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS *.c)
add_library(nonic-device OBJECT ${device_sources} ../ipc/descendants.c ../ipc/inheritance.c
            ../ipc/packet.c)
target_link_libraries(nonic-device PUBLIC ${DEFLATE_LIBRARY} PkgConfig::MNL Threads::Threads)
