// Linear gatherv. Every block goes straight to the root, so no other rank needs
// to know any count but its own.
//
// Cost: one hop; the root receives every block but its own.
// Wins on long messages: no byte travels twice.

sched.import "../gather/linear.mlir"

sched.algorithm @linear_gatherv(%in, %out) gatherv {
  call @linear_gather(%in, %out)
}
