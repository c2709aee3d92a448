find_package(LibTorch 2.10 REQUIRED)
find_package(hwy REQUIRED)

# Presets are compiled in, so that a binary needs no files beside it.
file(GLOB preset_files CONFIGURE_DEPENDS presets/*/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
set(preset_rows "")
foreach(file IN LISTS preset_files)
  string(REGEX REPLACE ".*/([^/]+/[^/]+)\\.json" "\\1" name "${file}")
  file(READ "${file}" json)
  string(APPEND preset_rows "{\"${name}\", R\"json(${json})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/presets.inc CONTENT "@preset_rows@" @ONLY)

hone_library(agents)
target_include_directories(hone_agents PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(hone_agents PUBLIC hone::core PRIVATE LibTorch::LibTorch hwy::hwy)
# Highway includes these once per instruction set.
set_source_files_properties(nn/matrix_kernels.cpp nn/update_kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
