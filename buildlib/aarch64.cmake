# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Cross-compiles for arm64 with Debian's gcc-aarch64-linux-gnu:
#
#   cmake -S . -B build/arm64 --toolchain buildlib/aarch64.cmake [-DCMAKE_SYSROOT=DIRECTORY]
#
# The libraries come from that root or, without one, from this system's :arm64 packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# CMake reads this file again for its trial compilations, then without the root.
if(NOT DEFINED ENV{PKG_CONFIG_LIBDIR})
  set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
  set(ENV{PKG_CONFIG_LIBDIR} "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig")
endif()
