cmake_minimum_required(VERSION 3.24)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(sszsl VERSION ${version} LANGUAGES CXX)

option(SSZSL_PYTHON "Build the Python modules" OFF)
option(SSZSL_TESTS "Build the C++ tests" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(Threads REQUIRED)

# ---- The library

add_library(sszsl STATIC
  csrc/index.cpp
  csrc/core/buffer.cpp csrc/core/distance.cpp csrc/core/exact.cpp csrc/core/shared_lock.cpp csrc/core/threads.cpp
  csrc/cpu/dispatch.cpp
  csrc/scan/collector.cpp csrc/scan/queries.cpp csrc/scan/refine.cpp csrc/scan/scanner.cpp csrc/scan/search.cpp
  csrc/store/axes.cpp csrc/store/coder.cpp csrc/store/files.cpp csrc/store/format.cpp csrc/store/id_map.cpp
  csrc/store/image.cpp csrc/store/store.cpp)
add_library(sszsl::sszsl ALIAS sszsl)
target_include_directories(sszsl PRIVATE csrc
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include> $<INSTALL_INTERFACE:include>)
target_compile_features(sszsl PUBLIC cxx_std_17)
target_link_libraries(sszsl PUBLIC Threads::Threads)
set_target_properties(sszsl PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
# The bounds rely on IEEE arithmetic, whatever the enclosing project sets. A project that names no build type still
# gets fast kernels.
target_compile_options(sszsl PRIVATE -Wall -Wextra -fno-fast-math -fno-math-errno $<$<CONFIG:>:-O3>)

function(sszsl_kernels name)
  target_sources(sszsl PRIVATE csrc/cpu/${name}.cpp)
  set_source_files_properties(csrc/cpu/${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()
sszsl_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  sszsl_kernels(avx2 -mavx2 -mfma)
  sszsl_kernels(avx512bw ${avx512})
  sszsl_kernels(avx512 ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  sszsl_kernels(neon)
  sszsl_kernels(neondot -march=armv8.2-a+dotprod)
endif()

# ---- The Python modules, or else the installed library

if(SSZSL_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  if(NOT SSZSL_PYBIND11_HEADERS)
    find_package(pybind11 CONFIG REQUIRED)
    set(SSZSL_PYBIND11_HEADERS ${pybind11_INCLUDE_DIR})
  endif()
  function(sszsl_module name)
    Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
    set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
    target_include_directories(${name} SYSTEM PRIVATE ${SSZSL_PYBIND11_HEADERS})
    target_include_directories(${name} PRIVATE csrc)
    target_link_libraries(${name} PRIVATE sszsl)
    install(TARGETS ${name} DESTINATION sszsl)
  endfunction()
  sszsl_module(_core csrc/python/core.cpp)
  target_compile_definitions(_core PRIVATE SSZSL_VERSION="${PROJECT_VERSION}")
  sszsl_module(_raster csrc/python/raster.cpp csrc/sketch/raster.cpp)
  target_compile_options(_raster PRIVATE -fno-math-errno)
  include(cmake/cuda.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(sszslConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(TARGETS sszsl EXPORT sszslTargets ARCHIVE DESTINATION lib)
  install(DIRECTORY csrc/include/ DESTINATION include)
  install(EXPORT sszslTargets NAMESPACE sszsl:: DESTINATION lib/cmake/sszsl)
  install(FILES cmake/sszslConfig.cmake ${PROJECT_BINARY_DIR}/sszslConfigVersion.cmake DESTINATION lib/cmake/sszsl)
endif()

if(SSZSL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
