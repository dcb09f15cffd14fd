add_compile_options(${PTXEMU_COLD_CODE})

add_library(ptxemu_driver STATIC device/driver.cpp device/faults.cpp)
target_link_libraries(ptxemu_driver PUBLIC ptxemu_cuda_headers ptxemu_support ${CMAKE_DL_LIBS})

add_library(ptxemu_gpu STATIC
  device/executor.cpp
  device/gpu.cpp
  device/job.cpp
  device/job_memory.cpp
  device/relocation.cpp
  device_results.cpp
  diff/buffers.cpp
  diff/comparison.cpp
  diff/diagnosis.cpp
  diff/diff.cpp
  diff/divergence.cpp
  diff/elements.cpp
  diff/print_json.cpp
  diff/print_text.cpp
  diff/wording.cpp
  diff/writers.cpp
  instrument/body_editor.cpp
  instrument/log.cpp
  instrument/log_writer.cpp
  instrument/nan_probes.cpp
  instrument/result_probes.cpp
  instrument/stored_types.cpp
  instrument/visibility.cpp
  nan_search.cpp
  subject.cpp)
target_link_libraries(ptxemu_gpu PUBLIC ptxemu_driver ptxemu_replay ptxemu_report
  PRIVATE nlohmann_json::nlohmann_json)

target_sources(ptxemu PRIVATE on_device.cpp ../commands/diff.cpp)
target_link_libraries(ptxemu PRIVATE ptxemu_gpu)

add_subdirectory(inject)
