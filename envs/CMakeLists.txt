find_package(box2d 2.4 REQUIRED)

hone_library(envs HOT games COLD api)
hone_embed(hone_envs gym/python py)
target_link_libraries(hone_envs PUBLIC hone::core PRIVATE box2d::box2d)
