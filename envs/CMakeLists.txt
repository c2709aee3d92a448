find_package(box2d 2.4 REQUIRED)

hone_library(envs)
hone_embed_text(hone_envs gym/worker.py)
target_link_libraries(hone_envs PUBLIC hone::core PRIVATE box2d::box2d)
