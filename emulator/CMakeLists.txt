add_subdirectory(numerics)
