if(NOT TARGET example_support)
  return()
endif()

set(data ${PROJECT_SOURCE_DIR}/examples/data)

# Passes if the command prints `expected`, and agrees with its own plain Eigen version.
function(add_example_test name expected)
  add_test(NAME examples/${name} COMMAND ${ARGN})
  # The tests share their cores, where a thread that spins while it waits starves the others.
  set_tests_properties(examples/${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${expected}" FAIL_REGULAR_EXPRESSION "disagree" ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# The expected figures are scikit-learn's (nearest neighbors, GaussianProcessRegressor, KMeans, PCA) and SciPy's.
add_example_test(digits "euclidean +98\\.83%.*Heat map" digits ${data}/digits.csv digits.png)
add_example_test(distances "mean 33\\.989601, largest 103\\.4452\n.*Heat map"
                 distances ${data}/co2.csv distances.png cityblock)
add_example_test(gaussian_process " 0\\.576 ppm.*orange" gaussian_process ${data}/co2.csv gaussian_process.png 600)
add_example_test(kmeans "error 22\\.13 .*The photo" kmeans ${data}/photo.png kmeans.png 4)
add_example_test(mds "keeps 31\\.7%.*The map," mds ${data}/digits.csv mds.png 300)
add_example_test(icp_scans " 0\\.733.* -0\\.679.* -0\\.108\n" icp ${data}/hippo2.xyz ${data}/hippo1.xyz hippo.png)
# A twisted saddle, and the same moved by (1.5, -0.5, 2).
set(source "")
set(target "")
foreach(x RANGE -200 200 10)
  foreach(y RANGE -200 200 10)
    math(EXPR z "(3 * ${x} * ${x} - ${y} * ${y}) / 10 + ${x} * ${x} * ${y} / 2000")
    math(EXPR moved_x "100 * ${x} + 150")
    math(EXPR moved_y "100 * ${y} - 50")
    math(EXPR moved_z "${z} + 200")
    string(APPEND source "${x} ${y} ${z}e-2\n")
    string(APPEND target "${moved_x}e-2 ${moved_y}e-2 ${moved_z}e-2\n")
  endforeach()
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/source.xyz "${source}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/target.xyz "${target}")
add_example_test(icp " 1\\.500\n.* -0\\.500\n.* 2\\.000\n.*before and after" icp source.xyz target.xyz icp.png)
add_example_test(inpaint "converged after.*restored photo: " inpaint ${data}/photo.png inpaint.png 500)
add_example_test(density "integrates to (1\\.000|0\\.999).*at the top" density ${data}/photo.png density.png 48 20000)

if(TARGET own_thrust)
  foreach(program own_thrust own_thrust_cpu)
    add_example_test(${program} "row 1040, a 0, with a weight of 63\\.7 .*difference" ${program} ${data}/digits.csv)
  endforeach()
  set_tests_properties(examples/own_thrust PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU is usable")
endif()

if(TARGET mpi_knn)
  add_example_test(mpi_knn "on 2 ranks.* 98\\.83%.*neighbors 0\n"
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:mpi_knn> ${MPIEXEC_POSTFLAGS}
    ${data}/digits.csv)
  get_directory_property(mpi_environment DIRECTORY mpi DEFINITION environment)
  set_tests_properties(examples/mpi_knn PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 300)
endif()

# Runs `distances` on a table with this text. Further arguments are the program's.
function(add_table_test name text expected)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/tables/${name})
  file(WRITE ${path}.csv "${text}")
  add_example_test(table_${name} "${expected}" distances ${path}.csv ${path}.png ${ARGN})
  set_property(TEST examples/table_${name} APPEND PROPERTY ENVIRONMENT EIGENLIFT_BACKEND=cpu)  # It starts sooner.
endfunction()

# Three points on a line, 2.5 and 5 apart.
set(same "3 rows of 2 numbers.*mean 5, largest 7\\.5\n.*rows 1 and 2, at 2\\.5\n.*Heat map")
string(ASCII 239 187 191 byte_order_mark)
add_table_test(windows "${byte_order_mark}0,0\r\n\"1.5\",2\r\n4.5,6" "${same}")
add_table_test(title "Survey of 2024,\n\nx,y\n,cm\n0,0\n,\n1.5,2\n\n4.5,6\n" "line 1: skipped.*${same}")
add_table_test(semicolons "x;y\n0;0\n1,5;2\n4,5;6\n" "${same}")
add_table_test(tabs "0\t0\r1.5\t2\r4.5\t6\r" "${same}")
add_table_test(spaces "  0    0\n  1.5  2\n +4.5  6e0\n" "${same}")

add_table_test(padded_title "Survey,,\na,0,0\nb,1.5,2\nc,4.5,6\n" "line 1: skipped.*rows 1 'a' and 2 'b', at 2\\.5\n")
add_table_test(counts_above "3,2,red,green,blue\n0,0,0,0,0\n1.5,2,0,0,0\n4.5,6,0,0,0\n" "3 rows of 5 .*mean 5,")
add_table_test(trailing_separator "x,y\n0,0,\n1.5,2,\n4.5,6,\n" "${same}")
add_table_test(totals "x,y\n0,0\n1.5,2\n4.5,6\nTotal,8\n" "line 5: skipped as a summary.*${same}")

# The same points, named by their first column of text.
set(named "3 rows of 2 numbers.*mean 5, largest 7\\.5\n.*rows 1 'a' and 2 'b', at 2\\.5\n.*row 3 'c', at 5 from row 2 'b'")
add_table_test(labels_last "0,0,a\n1.5,2,b\n4.5,6,c\n" "left out column 3, which is text.*${named}")
add_table_test(labels_first "\"a\",0,0\n\"b\",1.5,2\n\"c\",4.5,6\n" "left out column 1, .*${named}")
add_table_test(labels_between "x;id;y;day\n0;a;0;31.01.2024\n1,5;b;2;01.02.2024\n4,5;c;6;NA\n"
               "column 2 'id', .*column 4 'day', .*${named}")
add_table_test(labels_after_tab "0   0\t\"a\"\n1.5 2\t\"b\"\n4.5 6\t\"c\"\n" "${named}")
add_table_test(years_as_names "land,1990,2000\na,0,0\nb,1.5,2\nc,4.5,6\n" "line 1: skipped.*${named}")
add_table_test(dates "2024-01-31,0,0\nFeb 1 2024,1.5,2\n2/2/2024 10:30,4.5,6\n"
               "rows 1 '2024-01-31' and 2 'Feb 1 2024', at 2\\.5\n")
add_table_test(codes "0E8,0\nAB,1\nCD,3\nEF,7\n" "4 rows of 1 .*rows 1 '0E8' and 2 'AB', at 1\n")
string(ASCII 27 escape)
string(ASCII 194 155 control_sequence)
add_table_test(controls "\"${escape}c\né\",0\n${control_sequence}2J,1\nc,3\n" "rows 1 '\\?c\\?é' and 2 '\\?2J', at 1\n")

add_table_test(doubled_tabs "0\t0\n1.5\t\t2\n4.5\t6\n" "${same}")
add_table_test(aligned_tabs "x\t\ty\n0\t\t0\n1.5\t2\n4.5\t\t6\n" "${same}")
add_table_test(gap_between_tabs "0\t0\t1\n1.5\t2\t1\n4.5\t6\t1\n7\t\t1\n" "left out 1 of 4 rows.*3 rows of 3 .*mean 5,")
add_table_test(gaps_between_tabs "1\t\t2\n3\t4\t\n\t5\t6\n" "left out 3 of 3 rows.*fewer than two")
add_table_test(gaps_at_the_end "x\ty\tz\n1\t2\n3\t\t4\n5\t6\n" "line 1: the header has 3 names, but the rows have 2")

set(keep "left out column 1.* to keep it, pass --columns 1-3\n")
add_table_test(count_from_0 "0,0,0\n1,1.5,2\n2,4.5,6\n" "${keep}.*${same}")
add_table_test(count_from_1 "n,x,y\n1,0,0\n2,1.5,2\n3,4.5,6\n" "${keep}.*${same}")
add_table_test(count_kept "1,0\n2,0\n3,0\n" "3 rows of 2 numbers.*largest 2\n" --columns 1-2)
add_table_test(count_alone "1,a\n2,b\n3,c\n" "3 rows of 1 numbers.*largest 2\n")
add_table_test(r_csv "\"\",\"x\",\"y\"\n\"7\",0,0\n\"3\",1.5,2\n\"9\",4.5,6\n" "${keep}.*${same}")
add_table_test(r_table "\"x\" \"y\"\n\"7\" 0 0\n\"3\" 1.5 2\n\"9\" 4.5 6\n" "${keep}.*${same}")
add_table_test(pandas ",0,1\n7,0,0\n3,1.5,2\n9,4.5,6\n" "${keep}.*${same}")
add_table_test(title_is_no_header "Survey\n0,0\n1.5,2\n4.5,6\n" "${same}")

add_table_test(missing "x,y\n?,1\n0,0\n1.5,2\n3,NA\n4.5,6\n,2\nNaN,n/a\n"
               "left out 4 of 7 rows for missing values, the first on line 2.*mean 5,.*rows 2 and 3, at 2\\.5\n")
add_table_test(empty_column "x,z,y\n0,,0\n1.5,,2\n4.5,,6\n" "column 2 'z', which has no values.*${same}")

set(wide "id,x,z,y-mm\na,0,NA,0\nb,1.5,oops,2\nc,4.5,1,6\n")
add_table_test(pick_numbers "${wide}" "${named}" --columns 2,4)
add_table_test(pick_names "${wide}" "${named}" euclidean --columns=X,y-mm)
add_table_test(pick_range "9,0,0,8\n1,1.5,2,1\n5,4.5,6,3\n" "${same}" --columns 2-3)
add_table_test(pick_open_range "9,0,0\n1,1.5,2\n5,4.5,6\n" "${same}" --columns 2-)
add_table_test(pick_text "${wide}" "line 2: column 1 'id' has 'a'" --columns 1-2)
add_table_test(pick_unknown "${wide}" "'5' is not a column.* has 1 to 4, 'id', 'x'" --columns 5)
add_table_test(pick_twice "${wide}" "column 2 'x' is listed twice" --columns 2,x)
add_table_test(pick_nothing "${wide}" "usage: " --columns)

add_table_test(header_only "x,y\n" "has no rows")
add_table_test(typo "0,0\n1.5,2O\n4.5,6\n" "line 2: column 2 has '2O'.* pass --columns 1\n")
add_table_test(damaged_first_row "O,0\n1.5,2\n4.5,6\n" "line 1: column 1 has 'O'")
add_table_test(damaged_below_header "id,x\na,1x\nb,2\nc,3\n" "line 2: column 2 'x' has '1x'")
add_table_test(formatted "0,\"1,200.5\"\n1.5,$3\n4.5,12%\n" "line 1: column 2 has '1,200\\.5'")
add_table_test(infinite "0,0\n1.5,inf\n4.5,6\n" "line 2: column 2 has 'inf'")
add_table_test(stray_quote "0,0,a\n1,3,\"b\n1.5,2,c\n4.5,6,\"d\"\n" "line 2: a quote opens here")
add_table_test(short_row "x,y\r\n0,0\r\n\r\n1.5\r\n4.5,6\r\n" "line 4: most rows have 2 cells, but this one has 1")
add_table_test(grouping "1,500;2\n4,500;6\n" "line 1: '1,500' may have decimals or thousands")
add_table_test(undefined "1,2\n0,0\n3,1\n" "cosine distance is undefined or infinite for row 2" cosine)
string(REPEAT "1,2\n" 100000 many_rows)
add_table_test(too_large "${many_rows}" "100000 rows needs 80 GB")
