# Compiler and linker settings for this project's own targets.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Position-independent code could otherwise inline no call between our functions.
add_compile_options(-fno-semantic-interposition)
add_compile_options(-pthread -Wall -Wextra -Wno-missing-field-initializers)
# When optimising, g++ 12 raises these falsely inside the standard library.
add_compile_options(
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-subobject-linkage>")

set(TUNE_SANITIZERS "" CACHE STRING "The value of -fsanitize=, if any")
if(TUNE_SANITIZERS)
  add_compile_options(-fsanitize=${TUNE_SANITIZERS} -fno-sanitize-recover=all)
  add_compile_options(
    $<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer_ignorelist.txt>)
  add_link_options(-fsanitize=${TUNE_SANITIZERS})
endif()

if(PROJECT_IS_TOP_LEVEL)
  find_program(TUNE_CCACHE ccache)
  if(TUNE_CCACHE AND CMAKE_UNITY_BUILD)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${TUNE_CCACHE})
  endif()
  find_program(TUNE_MOLD mold)
  if(TUNE_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()
add_link_options(LINKER:--as-needed)
