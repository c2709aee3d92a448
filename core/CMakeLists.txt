find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

hone_library(core launch/mpi.cpp launch/no_mpi.cpp)
target_include_directories(hone_core SYSTEM PRIVATE
  "${PROTOZERO_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(hone_core
  PUBLIC Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE ${CMAKE_DL_LIBS})

# For programs alone, so that users of the library need no MPI.
add_library(hone_no_mpi OBJECT EXCLUDE_FROM_ALL launch/no_mpi.cpp)
hone_configure(hone_no_mpi)
target_link_libraries(hone_no_mpi PUBLIC hone::core)
if(HONE_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
  add_library(hone_mpi OBJECT launch/mpi.cpp)
  hone_configure(hone_mpi)
  target_link_libraries(hone_mpi PUBLIC hone::core MPI::MPI_CXX)
  add_library(hone_launch ALIAS hone_mpi)
else()
  add_library(hone_launch ALIAS hone_no_mpi)
endif()
