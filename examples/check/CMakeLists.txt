cmake_minimum_required(VERSION 3.22)
project(cancellation LANGUAGES CXX)

find_package(ptxemu REQUIRED)
add_executable(cancellation cancellation.cpp)
target_link_libraries(cancellation PRIVATE ptxemu::api)
