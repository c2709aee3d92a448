# What all of Hone's targets have in common.

find_program(HONE_CCACHE ccache)

function(hone_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Internal headers are included by their path from the root, as in "core/text.hpp".
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  # Structs of defaults are initialised in part on purpose. Without errno, sqrt is one instruction.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual
    -Wno-missing-field-initializers -fno-math-errno
    # GCC 12 sees overlaps and overflows in std::string's own code (its bugs 105329 and 105651).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${HONE_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  # Position-independent code may still inline its own functions.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # A project that brings Hone in and names no build type would train twenty times as slowly.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  if(HONE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "${HONE_CCACHE}")
  endif()
endfunction()

# hone::NAME, from every source in this folder and below, less the files named after NAME.
function(hone_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(REMOVE_ITEM sources ${ARGN} "")
  add_library(hone_${name} STATIC ${sources})
  add_library(hone::${name} ALIAS hone_${name})
  hone_configure(hone_${name})
  target_include_directories(hone_${name} PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  set_target_properties(hone_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()

# Compiles the JSON files under FOLDER in, so that a binary needs no files beside it. "FOLDER.inc" has
# a row {"path without .json", "contents"} for each.
function(hone_embed target folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.json")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" "${file}")
    string(REGEX REPLACE "\\.json$" "" name "${name}")
    file(READ "${file}" json)
    string(APPEND rows "{\"${name}\", R\"json(${json})json\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "generated/${folder}.inc" CONTENT "@rows@" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()

# Compiles one file in: "NAME.inc" is its contents as a string literal.
function(hone_embed_text target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  cmake_path(GET file FILENAME name)
  file(CONFIGURE OUTPUT "generated/${name}.inc" CONTENT "R\"text(@text@)text\"" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()
