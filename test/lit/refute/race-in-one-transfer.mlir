// A list that names a chunk twice.
//
// RUN: %exits 1 ccc check %s | FileCheck %s
// RUN: %exits 1 ccc check %s --json | grep '"check": "race"'

sched.algorithm @swap(%in, %out) alltoall out_of_place requires(size == 2) {
  // CHECK: :[[@LINE+4]]:{{[0-9]+}}: error: with 2 ranks, rank 0 has a race on %out[0]
  // CHECK: note: expected a transfer to write each chunk once, and to overwrite a source only with that chunk's own result
  // CHECK-NEXT: :[[@LINE+2]]:{{[0-9]+}}: note: rank 0 writes %out[0] here, in step 0
  // CHECK-NEXT: :[[@LINE+1]]:{{[0-9]+}}: note: rank 0 writes %out[0] here, in step 0
  step { store %in[*], %out[rank for %k = 0 to 2] }
}
