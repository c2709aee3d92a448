find_package(box2d 2.4 REQUIRED)

set(left_out "")
if(NOT HONE_MUJOCO)
  file(GLOB left_out RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" mujoco/*.cpp)
endif()
hone_library(envs HOT games COLD api EXCLUDE ${left_out})
hone_embed(hone_envs gym/python py)
target_link_libraries(hone_envs PUBLIC hone::core PRIVATE box2d::box2d)

if(HONE_MUJOCO)
  file(READ "${MuJoCo_MODELS_LICENSE}" notice)
  hone_embed(hone_envs models xml
    FROM "${MuJoCo_MODELS_DIR}" FOOTER "\n<!-- From Gymnasium.\n${notice}-->\n")
  target_compile_definitions(hone_envs PRIVATE HONE_MUJOCO)
  # An installed Hone has a copy of the library.
  cmake_path(GET MuJoCo_LIBRARY FILENAME library)
  target_link_libraries(hone_envs PRIVATE "$<BUILD_INTERFACE:MuJoCo::MuJoCo>"
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${library}>")
endif()
