cmake_minimum_required(VERSION 4.4)
project(consumer C)

find_package(seedd 999 QUIET)
if(seedd_FOUND)
  message(FATAL_ERROR "seedd ${seedd_VERSION} passed for version 999")
endif()
find_package(seedd 0.1 REQUIRED)

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE seedd::seedd)
