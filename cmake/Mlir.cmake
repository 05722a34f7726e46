# Helpers for the targets that use the dialects.

find_program(CCC_TABLEGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# Runs TableGen, and appends the output to CCC_GENERATED.
macro(ccc_tablegen input output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CCC_TABLEGEN} ${ARGN} --write-if-changed -I ${PROJECT_SOURCE_DIR}
            "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" -d ${output}.d -o ${output}
            ${CMAKE_CURRENT_SOURCE_DIR}/${input}
    DEPENDS ${input}
    DEPFILE ${output}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND CCC_GENERATED ${output})
endmacro()

# `owner` has a precompiled header of the headers that follow it, and `target`
# shares that. These targets handle little IR, so they are built for compile
# time rather than for speed.
function(ccc_share_header target owner)
  target_compile_options(${target} PRIVATE -O1)
  # An executable would get -fPIE, which the header was not built with.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
  if(target STREQUAL owner)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  else()
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()

function(ccc_use_dialect_header target)
  ccc_share_header(${target} ccc-dialects
    <mlir/Bytecode/BytecodeOpInterface.h> <mlir/IR/Builders.h>
    <mlir/IR/BuiltinOps.h> <mlir/IR/OpImplementation.h> <mlir/Pass/Pass.h>
    <llvm/ADT/TypeSwitch.h>)
endfunction()

function(ccc_use_codegen_header target)
  ccc_share_header(${target} ccc-codegen-host
    <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Vector/IR/VectorOps.h> <mlir/IR/BuiltinOps.h>)
endfunction()
