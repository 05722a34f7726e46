// RUN: ccc check %s --ranks 1-9 | FileCheck %s
// RUN: ccc-opt %s > %t.mlir
// RUN: ccc-opt %t.mlir | diff %t.mlir -
// RUN: ccc inspect %build/test/runtime/operators.cccb | FileCheck %s --check-prefix=BUNDLE
// RUN: %exits 2 ccc check %s %t.mlir | FileCheck %s --check-prefix=TWICE

// A product and a sum are never fused, or GPUs would round unlike the host.
// RUN: sed '/^sched.algorithm/,$d' %s > %t.operator.mlir
// RUN: ccc compile %t.operator.mlir --target sm_90 --emit asm | FileCheck %s --check-prefix=PTX
// RUN: ccc compile %t.operator.mlir --target gfx942 --emit llvm | FileCheck %s --check-prefix=AMD --implicit-check-not=contract --implicit-check-not=fmuladd

// CHECK: @decay: an operator on (f32), not commutative
// TWICE: error: two {{.*}} are called
// PTX: mul.rn.f32 {{.*}}0f3F666666
// AMD: fmul {{.*}}0x3FECCCCCC0000000
sched.operator @decay(%a: f32), (%b: f32) {
  %rate = arith.constant 0.9 : f32
  %old = arith.mulf %a, %rate fastmath<fast> : f32
  %sum = arith.addf %old, %b fastmath<fast> : f32
  yield %sum : f32
}

// BUNDLE: operator argmax, on (f32, i32), commutative
// BUNDLE: operator compose, on (i32, i32){{$}}
// BUNDLE-DAG: code object compute_90
// BUNDLE-DAG: code object gfx942

// The order may be kept over several rows.
// CHECK: @in_order: proven {{.*}}; it keeps its operands in order
sched.algorithm @in_order(%in, %out) reduce keeps_ranks {
  %sum = scratch like %in[0]
  step {
    if (rank == 0) {
      %own = reduce final where (size == 1) %in[0]
      store %own, %sum[0]
    } else {
      %got = recv from (rank - 1)
      %more = reduce final where (rank == size - 1) %got, %in[0]
      store %more, %sum[0]
    }
  }
  step {
    if (rank < size - 1) {
      send %sum[0] to (rank + 1)
    } else if (rank == root) {
      store %sum[0], %out[0]
    } else {
      send %sum[0] to (root) port @result
    }
  }
  step {
    if (rank == root and rank < size - 1) {
      %got = recv from (size - 1) port @result
      store %got, %out[0]
    }
  }
}
