find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

hone_library(core)
target_include_directories(hone_core SYSTEM PRIVATE
  "${PROTOZERO_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(hone_core
  PUBLIC Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE ${CMAKE_DL_LIBS})
