# What all of Hone's targets have in common.

find_program(HONE_CCACHE ccache)

function(hone_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Internal headers are included by their path from the root, as in "core/base/text.hpp".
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
  # GCC then hardly collects its garbage, which saves a tenth of its time for 150 MB more.
  target_compile_options(${target} PRIVATE
    -pipe $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=600000>)
  # A project that brings Hone in and names no build type would train twenty times as slowly.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  if(HONE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Without those two, ccache passes over every file that uses a precompiled header.
    set_target_properties(${target} PROPERTIES
      CXX_COMPILER_LAUNCHER "env;CCACHE_SLOPPINESS=pch_defines,time_macros;${HONE_CCACHE}")
  endif()
endfunction()

# Gives TARGET every source in this folder and below. Reading headers is most of the work of
# compiling, so the sources of each subfolder form one translation unit, or as HONE_BATCHES says.
#   EXCLUDE  files that are left out
#   ALONE    files that are compiled by themselves
#   HOT      subfolders whose loops gain from -O3
#   COLD     subfolders with no hot code, which get -Og
# Those two levels are for a Release build, where all else gets -O2 and compiles in half the time.
function(hone_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCLUDE;ALONE;HOT;COLD")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(REMOVE_ITEM sources ${arg_EXCLUDE} "")
  set(batches "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    set(unit "${source}")
    if(NOT HONE_BATCHES STREQUAL "file" AND NOT source IN_LIST arg_ALONE)
      string(MAKE_C_IDENTIFIER "${folder}" batch)
      if(HONE_BATCHES STREQUAL "target")
        set(batch all)
      endif()
      list(APPEND batches ${batch})
      cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}"
        OUTPUT_VARIABLE top)
      string(APPEND includes_${batch} "#include \"${top}/${source}\"\n")
      set(unit "${CMAKE_CURRENT_BINARY_DIR}/batches/${batch}.cpp")
    endif()
    list(APPEND units "${unit}")
    set(level -O2)
    if(folder IN_LIST arg_HOT OR HONE_BATCHES STREQUAL "target")
      set(level -O3)
    elseif(folder IN_LIST arg_COLD)
      set(level -Og)
      # A recent GCC then refuses a header that was precompiled with -O2 or more.
      set_source_files_properties("${unit}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
    set_source_files_properties("${unit}" PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:${level}>)
  endforeach()
  list(REMOVE_DUPLICATES batches)
  foreach(batch IN LISTS batches)
    file(CONFIGURE OUTPUT "batches/${batch}.cpp" CONTENT "@includes_${batch}@" @ONLY)
  endforeach()
  list(REMOVE_DUPLICATES units)
  target_sources(${target} PRIVATE ${units})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endfunction()

# hone::NAME, from the sources that `hone_sources` finds with the further arguments.
function(hone_library name)
  add_library(hone_${name} STATIC)
  hone_sources(hone_${name} ${ARGN})
  add_library(hone::${name} ALIAS hone_${name})
  hone_configure(hone_${name})
  target_include_directories(hone_${name} PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  set_target_properties(hone_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()

# Compiles the files of one type under FOLDER in, so that a binary needs no files beside it.
# "FOLDER.inc" has a row {"path without its extension", "contents"} for each.
#   FROM    where the files are, if they are not among the sources
#   FOOTER  text to put after each, such as a licence
function(hone_embed target folder type)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "FROM;FOOTER" "")
  if(NOT arg_FROM)
    set(arg_FROM "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
  endif()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${arg_FROM}/*.${type}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH name "${arg_FROM}" "${file}")
    cmake_path(REMOVE_EXTENSION name LAST_ONLY)
    file(READ "${file}" text)
    string(APPEND rows "{\"${name}\", R\"text(${text}${arg_FOOTER})text\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "generated/${folder}.inc" CONTENT "@rows@" @ONLY)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()
