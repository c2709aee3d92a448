find_package(hwy REQUIRED)

# Highway includes its files once per instruction set.
file(GLOB kernels RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS kernels/*_kernels.cpp)
hone_library(agents ALONE ${kernels} HOT backends buffers kernels losses/fused tensor COLD api export)
if(NOT HONE_BATCHES STREQUAL "target")
  target_precompile_headers(hone_agents PRIVATE
    <ATen/core/Tensor.h> <ATen/TensorOperators.h> <filesystem> <map> <ranges> <span>)
  set_source_files_properties(${kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
hone_embed(hone_agents presets json)
target_link_libraries(hone_agents PUBLIC hone::core PRIVATE LibTorch::LibTorch hwy::hwy)
target_include_directories(hone_agents SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
# Each operator's header is included where it is used, which compiles ten times as fast as all.
target_compile_definitions(hone_agents PRIVATE AT_PER_OPERATOR_HEADERS)

# Graphs are the one thing that needs CUDA's own headers. A wheel has them beside its torch folder.
if(HONE_CUDA)
  cmake_path(GET LibTorch_CPU_LIBRARY PARENT_PATH torch_libraries)
  set(wheels "${torch_libraries}/../../nvidia")
  foreach(part IN ITEMS cuda_runtime_api.h crt/host_defines.h)
    string(MAKE_C_IDENTIFIER "HONE_PATH_OF_${part}" found)
    find_path(${found} ${part}
      HINTS "${wheels}/cu13" "${wheels}/cuda_runtime" "${wheels}/cuda_nvcc" ENV CUDA_HOME
      PATHS /usr/local/cuda
      PATH_SUFFIXES include)
    list(APPEND cuda_headers "${${found}}")
  endforeach()
  set(cuda_version 0)
  if(NOT cuda_headers MATCHES "NOTFOUND")
    file(STRINGS "${HONE_PATH_OF_cuda_runtime_api_h}/cuda.h" line REGEX "^#define CUDA_VERSION ")
    string(REGEX REPLACE "[^0-9]" "" cuda_version "${line}")
  endif()
  # With older headers, LibTorch's class for graphs has another size than its library gives it.
  if(NOT cuda_version GREATER_EQUAL 12040)
    message(WARNING "Without the headers of CUDA 12.4 or later, Hone will run on a GPU without graphs, which is slow. "
      "Install the package nvidia-cuda-crt beside torch, or set CUDA_HOME.")
  else()
    target_include_directories(hone_agents SYSTEM PRIVATE ${cuda_headers})
    target_compile_definitions(hone_agents PRIVATE HONE_CUDA_GRAPHS)
  endif()
endif()

# For code that uses tensors itself.
add_library(hone_torch INTERFACE)
add_library(hone::torch ALIAS hone_torch)
set_target_properties(hone_torch PROPERTIES EXPORT_NAME torch)
target_link_libraries(hone_torch INTERFACE hone::agents LibTorch::LibTorch)
