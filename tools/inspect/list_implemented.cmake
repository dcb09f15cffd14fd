# Writes ENTRY_POINT(name) to OUTPUT for each function of CUDA's that one of OBJECTS defines.
list(FILTER OBJECTS EXCLUDE REGEX "entry_points")  # their tables hold only stubs
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS} OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T ((__)?cu|nccl|nvml)[A-Za-z0-9_]+" names "${symbols}")
list(TRANSFORM names REPLACE " T (cuda12_)?(.*)" "ENTRY_POINT(\\2)")
list(SORT names)
list(JOIN names "\n" text)
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${text}\n")
