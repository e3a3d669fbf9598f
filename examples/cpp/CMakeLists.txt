# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/counter
cmake_minimum_required(VERSION 3.16)
project(counter CXX)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(zklock REQUIRED IMPORTED_TARGET zklock)

add_executable(counter counter.cpp)
target_compile_features(counter PRIVATE cxx_std_17)
target_link_libraries(counter PRIVATE PkgConfig::zklock Threads::Threads)
