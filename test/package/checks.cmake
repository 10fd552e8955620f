# Tests of the library as users build against it.
set(package ${CMAKE_CURRENT_LIST_DIR})
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
set(consumer ${CMAKE_CURRENT_BINARY_DIR}/consumer)
set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/unpacked)

function(add_delivery_test name way destination fixture)
  add_test(NAME package/${name} COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DBUILD=${PROJECT_BINARY_DIR}
                                        -DPREFIX=${destination} -P ${package}/deliver.cmake)
  # Both ways write the build's install manifest.
  set_tests_properties(package/${name} PROPERTIES FIXTURES_SETUP ${fixture} RESOURCE_LOCK manifest)
endfunction()
add_delivery_test(install install ${prefix} installed)
add_delivery_test(archive TGZ ${unpacked} unpacked)

function(add_consumer_test name directory flags)
  add_test(NAME package/${name}
    COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${package} ${directory} --build-generator ${CMAKE_GENERATOR}
            --build-options -DEigen3_DIR=${Eigen3_DIR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                            "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} ${flags}" ${ARGN}
            --test-command consumer)
endfunction()
add_consumer_test(find_package ${consumer} "" -DCMAKE_PREFIX_PATH=${prefix} -DCONSUMER_OFFLOAD=ON)
# An imported target's headers are system headers, whose warnings would not show. Eigen's stay so, since 3.4 has some.
set(eigen "-isystem $<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>, -isystem >")
add_consumer_test(other_flags ${consumer}_other "-DEIGEN_DEFAULT_TO_ROW_MAJOR -Wall -Wextra -Werror ${eigen}"
                  -DCMAKE_PREFIX_PATH=${unpacked} -DCMAKE_CXX_STANDARD=20 -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON)
# The first two change the layout of the standard library's types, and the last makes the program flush to zero.
add_consumer_test(debug_containers ${consumer}_debug -D_GLIBCXX_DEBUG -DCMAKE_PREFIX_PATH=${prefix})
add_consumer_test(old_strings ${consumer}_old -D_GLIBCXX_USE_CXX11_ABI=0 -DCMAKE_PREFIX_PATH=${prefix})
add_consumer_test(fast_math ${consumer}_fast -ffast-math -DCMAKE_PREFIX_PATH=${prefix})
set_tests_properties(package/debug_containers package/old_strings package/fast_math PROPERTIES
                     FIXTURES_REQUIRED installed)
set_tests_properties(package/find_package PROPERTIES FIXTURES_REQUIRED installed FIXTURES_SETUP consumer)
set_tests_properties(package/other_flags PROPERTIES FIXTURES_REQUIRED unpacked)

function(add_environment_test name expected)
  add_test(NAME package/${name} COMMAND ${CMAKE_COMMAND} -E env ${ARGN} ${consumer}/consumer)
  set_tests_properties(package/${name} PROPERTIES FIXTURES_REQUIRED consumer PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
add_environment_test(forced_cpu "right on CPU.*EIGENLIFT_BACKEND is cpu" EIGENLIFT_BACKEND=cpu)
add_environment_test(no_gpu "right on CPU.*(no GPU|without CUDA)" EIGENLIFT_BACKEND= CUDA_VISIBLE_DEVICES=)
add_environment_test(forced_cuda_with_no_gpu "asked for, but" EIGENLIFT_BACKEND=cuda CUDA_VISIBLE_DEVICES=)
add_environment_test(unknown_backend "'gpu', but must be cpu or cuda" EIGENLIFT_BACKEND=gpu)

function(add_offload_test mode expected)
  add_test(NAME package/offload_${mode} COMMAND ${CMAKE_COMMAND} -E env EIGENLIFT_TRACE=1 EIGENLIFT_OFFLOAD=${mode}
                                                ${consumer}/unchanged)
  set_tests_properties(package/offload_${mode} PROPERTIES FIXTURES_REQUIRED consumer PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
add_offload_test(always "right.*offload: LLT +1 .*offload: PartialPivLU +1 .*offload: product +1 ")
add_offload_test(off "^right\n$")
add_offload_test(yes "'yes', but must be off or always.*right")

set(nvcc $<$<BOOL:${EIGENLIFT_WITH_CUDA}>:${CMAKE_CUDA_COMPILER}>)
foreach(case machines package parent_default parent_choice cuda_flags hidden_flags host_flags toolkit_version)
  add_test(NAME configure/${case}
    COMMAND ${CMAKE_COMMAND} -DCASE=${case} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/configure/${case} -DNVCC=${nvcc}
            -DCXX=${CMAKE_CXX_COMPILER} -DEIGEN=${Eigen3_DIR} -DGENERATOR=${CMAKE_GENERATOR}
            -DPREFIX=${prefix} -DCUDA_MAJOR=${eigenlift_cuda_major} -P ${package}/configurations.cmake)
  set_tests_properties(configure/${case} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped, since")
endforeach()
set_tests_properties(configure/toolkit_version PROPERTIES FIXTURES_REQUIRED installed)

set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
    "-I$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
function(add_refusal_test macro expected)
  add_test(NAME refused/${macro} COMMAND ${check_syntax} -D${macro} ${package}/refused.cpp COMMAND_EXPAND_LISTS)
  set_tests_properties(refused/${macro} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
add_refusal_test(MIXED_SCALARS "does not mix scalar types")
add_refusal_test(INTEGER_POINTS "distances take float or double")
add_refusal_test(INTEGER_SOLVE "linear algebra takes float, double")
add_refusal_test(CONST_VIEW "is read-only")
add_refusal_test(CONST_REF "take Ref<const GpuMatrix<T>>")
add_refusal_test(WRITTEN_BASE "take Eigen::Ref<GpuMatrix<T>> or PlainObjectBase<D>&")
add_refusal_test(NAMED_BLOCK "cannot name a device matrix: write auto")
add_refusal_test(LOST_WRITE "read-only reference|const-qualified type")
add_refusal_test(OTHER_SCALAR "keep Eigen's types for others")

function(add_aside_test macro expected)
  add_test(NAME aside/${macro} COMMAND ${check_syntax} -D${macro} ${package}/aside.cpp COMMAND_EXPAND_LISTS)
  set_tests_properties(aside/${macro} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}" FAIL_REGULAR_EXPRESSION error:)
endfunction()
add_aside_test(EIGEN_USE_BLAS "offload is off in this file, since Eigen uses a BLAS")
add_aside_test(UNKNOWN_EIGEN "knows only Eigen 3.4 and 5.0")
add_aside_test(INCLUDED_FIRST "Eigen/LU are not offloaded in this file")

find_program(GDB gdb)
if(GDB)
  add_executable(debugged ${package}/debugged.cpp)
  target_compile_options(debugged PRIVATE -g -O0)
  target_link_libraries(debugged PRIVATE eigenlift::eigenlift)
  add_test(NAME package/gdb COMMAND ${GDB} -nx -batch -x ${prefix}/share/eigenlift/printers.py -ex "break stop" -ex run
                                    -ex up -ex "print matrix" -ex "print column" -ex "print expression" $<TARGET_FILE:debugged>)
  set_tests_properties(package/gdb PROPERTIES FIXTURES_REQUIRED installed SKIP_REGULAR_EXPRESSION "ptrace|scripting"
    PASS_REGULAR_EXPRESSION "2 x 2 float32\n1 2\n3 4\n.*2 x 1 float32\n2\n4\n.*1 x 2 float32\n4 8\n")
endif()

# These are built above by other commands. The target only shows them to clang-tidy.
add_library(package_sources OBJECT EXCLUDE_FROM_ALL ${package}/aside.cpp ${package}/consumer.cpp ${package}/refused.cpp
            ${package}/unchanged.cpp)
target_link_libraries(package_sources PRIVATE eigenlift::eigenlift)

if(TARGET eigenlift_avx2)
  add_test(NAME package/symbols
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:eigenlift>
            "-DKERNELS=$<TARGET_OBJECTS:eigenlift_avx2>;$<TARGET_OBJECTS:eigenlift_avx512>;$<TARGET_OBJECTS:eigenlift_avx512_bits>"
            -P ${package}/symbols.cmake)
endif()
