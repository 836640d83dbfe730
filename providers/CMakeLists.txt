# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A provider needs libibverbs' public header only. It binds to the library when it is loaded.
pkg_check_modules(IBVERBS REQUIRED libibverbs)

# So that providers call mmap64. UCX patches mmap into a bare system call, past the preload.
add_compile_definitions(_FILE_OFFSET_BITS=64)

nonic_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}/common")
add_library(provider-common STATIC ${sources})
target_include_directories(provider-common SYSTEM PUBLIC ${IBVERBS_INCLUDE_DIRS})
target_link_libraries(provider-common PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The preload loads a provider by its soname. RDMAV_DRIVERS can load one too, through these links:
# libibverbs appends the number of its private ABI to the name.
set(private_abis 34 57 59 64 65)

# Public headers, where a program of this tree finds them as an installed one would.
set(include_dir "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${include_dir}/infiniband")
foreach(header providers/nonic/nonicdv.h kernel-headers/nonic-queues.h)
  get_filename_component(name ${header} NAME)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${header}" "${include_dir}/infiniband/${name}" SYMBOLIC)
  install(FILES "${PROJECT_SOURCE_DIR}/${header}" DESTINATION include/infiniband)
endforeach()
target_include_directories(provider-common PUBLIC "${include_dir}")

# Builds the folder NAME as libNAME in the private folder, or in a subfolder of it.
function(nonic_provider name)
  set(target provider-${name})
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  nonic_sources(sources "${folder}")
  add_library(${target} SHARED ${sources})
  target_link_libraries(${target} PRIVATE provider-common)
  # libibverbs keeps pointers into a provider for good.
  target_link_options(${target} PRIVATE
    "LINKER:-z,nodelete" "LINKER:--version-script=${folder}/lib${name}.map")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION 1 LINK_DEPENDS "${folder}/lib${name}.map")
  nonic_private_target(${target} ${ARGN})

  file(MAKE_DIRECTORY "${NONIC_PRIVATE_DIR}/${ARGN}")
  foreach(number ${private_abis})
    set(link "${NONIC_PRIVATE_DIR}/${ARGN}/lib${name}-rdmav${number}.so")
    file(CREATE_LINK lib${name}.so.1 "${link}" SYMBOLIC)
    install(FILES "${link}" DESTINATION "lib/nonic/${ARGN}")
  endforeach()
endfunction()

nonic_provider(nonic)
target_include_directories(provider-nonic INTERFACE "${include_dir}")

configure_file(nonic/libnonic.pc.in "${PROJECT_BINARY_DIR}/lib/pkgconfig/libnonic.pc" @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/lib/pkgconfig/libnonic.pc" DESTINATION lib/pkgconfig)
file(GLOB calls CONFIGURE_DEPENDS nonic/man/*.3)
install(FILES ${calls} DESTINATION share/man/man3)
install(FILES nonic/man/nonicdv.7 DESTINATION share/man/man7)

# In a folder of its own, which only `nonic run --model mana` puts on the library path.
nonic_provider(mana mana)
