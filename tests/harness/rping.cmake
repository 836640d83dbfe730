# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
add_library(open_channel MODULE "${CMAKE_CURRENT_LIST_DIR}/open_channel.c")
set_target_properties(open_channel PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${test_bin_dir}")
# Without the program itself, "require rping" must find nothing.
if(EXISTS /usr/bin/rping)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/rping" "${test_bin_dir}/rping" COPYONLY)
endif()
