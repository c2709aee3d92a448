# Finds MuJoCo's C library under MuJoCo_ROOT or CMAKE_PREFIX_PATH: an unpacked release, or the
# mujoco folder of a wheel. Defines MuJoCo::MuJoCo.
#
# Gymnasium's models are sought in a Gymnasium that is installed beside that wheel. Otherwise
# MuJoCo_MODELS_DIR names their folder, and MuJoCo_MODELS_LICENSE their notice.

find_path(MuJoCo_INCLUDE_DIR mujoco/mujoco.h)
cmake_path(GET MuJoCo_INCLUDE_DIR PARENT_PATH _mujoco_folder)
cmake_path(GET _mujoco_folder PARENT_PATH _mujoco_packages)

if(EXISTS "${MuJoCo_INCLUDE_DIR}/mujoco/mujoco.h")
  # 4.2.0 is 4002000.
  file(STRINGS "${MuJoCo_INCLUDE_DIR}/mujoco/mujoco.h" _mujoco_number REGEX "#define mjVERSION_HEADER ")
  string(REGEX REPLACE "[^0-9]" "" _mujoco_number "${_mujoco_number}")
  math(EXPR _mujoco_major "${_mujoco_number} / 1000000")
  math(EXPR _mujoco_minor "${_mujoco_number} / 1000 % 1000")
  math(EXPR _mujoco_patch "${_mujoco_number} % 1000")
  set(MuJoCo_VERSION "${_mujoco_major}.${_mujoco_minor}.${_mujoco_patch}")
  # A wheel has the library under its full name only.
  find_library(MuJoCo_LIBRARY "libmujoco.so.${MuJoCo_VERSION}" HINTS "${_mujoco_folder}" PATH_SUFFIXES lib)
endif()

file(GLOB _mujoco_notices "${_mujoco_packages}/gymnasium-*.dist-info/licenses")
find_path(MuJoCo_MODELS_DIR walker2d_v5.xml
  PATHS "${_mujoco_packages}/gymnasium/envs/mujoco/assets" NO_DEFAULT_PATH)
find_file(MuJoCo_MODELS_LICENSE LICENSE PATHS ${_mujoco_notices} NO_DEFAULT_PATH)
file(GLOB MuJoCo_LICENSES "${_mujoco_packages}/mujoco_core-*.dist-info/licenses/*"
  "${_mujoco_folder}/LICENSE*" "${_mujoco_folder}/THIRD_PARTY_NOTICES*")

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MuJoCo
  REQUIRED_VARS MuJoCo_LIBRARY MuJoCo_INCLUDE_DIR MuJoCo_MODELS_DIR MuJoCo_MODELS_LICENSE
  VERSION_VAR MuJoCo_VERSION
  HANDLE_VERSION_RANGE
  REASON_FAILURE_MESSAGE
    "Set MuJoCo_ROOT to its folder, let scripts/run install it, or set HONE_MUJOCO=OFF.")

if(MuJoCo_FOUND AND NOT TARGET MuJoCo::MuJoCo)
  add_library(MuJoCo::MuJoCo SHARED IMPORTED)
  set_target_properties(MuJoCo::MuJoCo PROPERTIES
    IMPORTED_LOCATION "${MuJoCo_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${MuJoCo_INCLUDE_DIR}")
endif()
