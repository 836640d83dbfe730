# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
foreach(number 59 99)
  add_library(future-libibverbs-${number} SHARED "${CMAKE_CURRENT_LIST_DIR}/future.c")
  target_compile_definitions(future-libibverbs-${number}
    PRIVATE REGISTER_DRIVER=verbs_register_driver_${number})
  set_target_properties(future-libibverbs-${number} PROPERTIES
    OUTPUT_NAME ibverbs VERSION 1.20.99.0 SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/private-abi-${number}")
endforeach()
