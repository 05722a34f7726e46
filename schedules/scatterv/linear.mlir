// Linear scatterv. Every block goes straight to its owner, so no rank but the
// root needs to know any count but its own.
//
// Cost: one hop; the root sends every block but its own.
// Wins on long messages: no byte travels twice.

sched.import "../scatter/linear.mlir"

sched.algorithm @linear_scatterv(%in, %out) scatterv {
  call @linear_scatter(%in, %out)
}
