# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<where Hone is>

cmake_minimum_required(VERSION 3.25)
project(hone_examples LANGUAGES CXX)

# Without the extensions, as Hone itself is built.
set(CMAKE_CXX_EXTENSIONS OFF)

if(NOT TARGET hone::core)
  find_package(hone REQUIRED)
endif()
find_package(box2d 2.4 REQUIRED)

# Plug-ins, for `hone train ppo ./libhover.so`. They need only hone::core.
add_library(hover MODULE hover/plugin.cpp)
target_link_libraries(hover PRIVATE hone::core box2d::box2d)

add_library(battery MODULE battery/plugin.cpp)
target_link_libraries(battery PRIVATE hone::core)

add_library(gomoku MODULE gomoku/plugin.cpp)
target_link_libraries(gomoku PRIVATE hone::core)

add_library(chase MODULE chase/plugin.cpp)
target_link_libraries(chase PRIVATE hone::core)

add_executable(train_hover hover/train.cpp)
target_link_libraries(train_hover PRIVATE hone::agents hone::viz box2d::box2d)

add_executable(battery_rules battery/rules.cpp)
target_link_libraries(battery_rules PRIVATE hone::core)

add_executable(train_gomoku gomoku/train.cpp)
target_link_libraries(train_gomoku PRIVATE hone::agents)

add_executable(engine_loop engine_loop.cpp)
target_link_libraries(engine_loop PRIVATE hone::agents)

add_executable(custom_network custom_network.cpp)
target_link_libraries(custom_network PRIVATE hone::torch hone::envs)

add_executable(new_agent new_agent.cpp)
target_link_libraries(new_agent PRIVATE hone::torch hone::envs)
