# What the compiler and the runtime share. It depends on neither, nor on LLVM.
add_library(ccc-format STATIC
  Bundle.cpp
  Collective.cpp
  Element.cpp
  Files.cpp
  Forwarding.cpp
  Movers.cpp
  Proxy.cpp
  Rows.cpp
  planner/Emitter.cpp
  planner/Evaluator.cpp
  planner/LaneBuilder.cpp
  planner/Planner.cpp
  planner/StepBuilder.cpp
  planner/Teams.cpp
  planner/Verify.cpp
  planner/Views.cpp
  prover/Blame.cpp
  prover/Deadlock.cpp
  prover/Guards.cpp
  prover/HappensBefore.cpp
  prover/Links.cpp
  prover/Loans.cpp
  prover/Machine.cpp
  prover/Order.cpp
  prover/Pool.cpp
  prover/Postconditions.cpp
  prover/Prover.cpp
  prover/Races.cpp
  prover/Relay.cpp
  prover/Report.cpp
  prover/Subject.cpp
  prover/Trail.cpp
  prover/Values.cpp
  bundle/Bytecode.cpp
  bundle/Manifest.cpp
  bundle/Proofs.cpp
  OwnOperator.cpp
)
target_link_libraries(ccc-format PUBLIC tl::expected
                      PRIVATE nlohmann_json::nlohmann_json)
