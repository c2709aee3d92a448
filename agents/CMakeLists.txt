find_package(LibTorch 2.10 REQUIRED)
find_package(hwy REQUIRED)

hone_library(agents)
hone_embed(hone_agents presets)
target_link_libraries(hone_agents PUBLIC hone::core PRIVATE LibTorch::LibTorch hwy::hwy)
# Highway includes these once per instruction set.
set_source_files_properties(nn/matrix_kernels.cpp nn/update_kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
