# For ctest, which runs three tests at once because many of them mostly wait.
# The longest start first, so that none is left to run alone at the end. A name
# that this build lacks does no harm.

set_tests_properties(
  bootstrap-test gpu-emulator lit runtime-api-test runtime-schedules-test
  PROPERTIES COST 100)
set_tests_properties(
  gpu-emulator-hip gpu-emulator-sweeps gpu-tools mutation-test python-torch
  python-torch-upstream robustness-test runtime-schedules-test-sweeps verbs
  PROPERTIES COST 50)
set_tests_properties(
  ccc-bundle-test ccc-movers-test command gpu-emulator-apart install model-test
  mpi-mpich mpi-openmpi runtime-api-test-1-a-node runtime-api-test-2-a-node
  runtime-api-test-plugin runtime-resources-test runtime-schedules-test-plugin
  PROPERTIES COST 20)

# Their ranks spin while they wait, so more company would only waste time.
set_tests_properties(mpi-mpich mpi-openmpi PROPERTIES PROCESSORS 2)
