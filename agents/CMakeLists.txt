find_package(hwy REQUIRED)

hone_library(agents)
hone_embed(hone_agents presets)
target_link_libraries(hone_agents PUBLIC hone::core PRIVATE LibTorch::LibTorch hwy::hwy)
target_include_directories(hone_agents SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
# Each operator's header is included where it is used, which compiles ten times as fast as all.
target_compile_definitions(hone_agents PRIVATE AT_PER_OPERATOR_HEADERS)

# For code that uses tensors itself.
add_library(hone_torch INTERFACE)
add_library(hone::torch ALIAS hone_torch)
set_target_properties(hone_torch PROPERTIES EXPORT_NAME torch)
target_link_libraries(hone_torch INTERFACE hone::agents LibTorch::LibTorch)

# Highway includes these once per instruction set.
set_source_files_properties(nn/matrix_kernels.cpp nn/update_kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
