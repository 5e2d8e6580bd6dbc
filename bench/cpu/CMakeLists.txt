add_executable(bench_cpu main.c workload.c)
target_link_libraries(bench_cpu PRIVATE cpu)
