# Finds LibTorch under LibTorch_ROOT or CMAKE_PREFIX_PATH: an unpacked archive, a conda prefix, or
# the torch folder of a wheel. Defines LibTorch::LibTorch, which with the component CUDA brings
# the GPU libraries too.
#
# LibTorch's own TorchConfig.cmake asks for the CUDA toolkit and Protobuf's development files
# wherever the build had them, though Hone needs no more than a few of the toolkit's headers.

find_path(LibTorch_INCLUDE_DIR ATen/core/Tensor.h)
find_library(LibTorch_CPU_LIBRARY torch_cpu)
find_library(LibTorch_C10_LIBRARY c10)
cmake_path(GET LibTorch_CPU_LIBRARY PARENT_PATH _torch_libraries)
if(EXISTS "${_torch_libraries}/libtorch_cuda.so")
  set(LibTorch_CUDA_FOUND TRUE)
endif()

set(_torch_api "${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")
foreach(header "${_torch_api}/torch/version.h" "${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h")
  if(EXISTS "${header}")
    file(STRINGS "${header}" _torch_parts REGEX "#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
    if(_torch_parts)
      list(TRANSFORM _torch_parts REPLACE "[^0-9]" "")
      list(JOIN _torch_parts "." LibTorch_VERSION)
    endif()
  endif()
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION
  HANDLE_COMPONENTS
  REASON_FAILURE_MESSAGE "Set LibTorch_ROOT to its folder, or let scripts/run install it.")

if(LibTorch_FOUND AND NOT TARGET LibTorch::LibTorch)
  add_library(LibTorch::LibTorch INTERFACE IMPORTED)
  target_include_directories(LibTorch::LibTorch INTERFACE "${LibTorch_INCLUDE_DIR}" "${_torch_api}")
  target_link_libraries(LibTorch::LibTorch INTERFACE
    "${LibTorch_CPU_LIBRARY}" "${LibTorch_C10_LIBRARY}")
  if("CUDA" IN_LIST LibTorch_FIND_COMPONENTS)
    # It registers its kernels as it loads, also where no code names any of its symbols.
    target_link_libraries(LibTorch::LibTorch INTERFACE
      "-Wl,--push-state,--no-as-needed" "${_torch_libraries}/libtorch_cuda.so" "-Wl,--pop-state"
      "${_torch_libraries}/libc10_cuda.so")
  endif()
  # A conda prefix brings a newer libstdc++ than the compiler's, and LibTorch needs it.
  if(EXISTS "${_torch_libraries}/libstdc++.so")
    target_link_directories(LibTorch::LibTorch INTERFACE "${_torch_libraries}")
  endif()
endif()
