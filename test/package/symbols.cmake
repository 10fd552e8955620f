# Fails if the library defines a symbol in the user's Eigen namespace, or if code for one instruction set defines a
# function that the linker could pick for another. Takes NM, LIBRARY and KERNELS, a list of object files.
execute_process(COMMAND ${NM} --defined-only --extern-only ${LIBRARY} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(symbols MATCHES "[^\n]*[^0-9]5Eigen[^\n]*")
  message(FATAL_ERROR "The library defines ${CMAKE_MATCH_0}")
endif()

execute_process(COMMAND ${NM} --defined-only ${KERNELS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " W [^\n]*" shared "${symbols}")
list(FILTER shared EXCLUDE REGEX "avx2|avx512|__clang_call_terminate")
if(shared)
  message(FATAL_ERROR "Code for one instruction set defines ${shared}")
endif()
