cmake_minimum_required(VERSION 3.24)
project(nearest LANGUAGES CXX)

set(SSZSL_SOURCE "" CACHE PATH "A checkout of sszsl to build along, in place of an installed one")
if(SSZSL_SOURCE)
  add_subdirectory(${SSZSL_SOURCE} sszsl)
else()
  find_package(sszsl 0.1 REQUIRED)
endif()

add_executable(nearest nearest.cpp)
target_link_libraries(nearest PRIVATE sszsl::sszsl)
