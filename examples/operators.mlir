// Reductions of your own. examples/operators.c calls the first.
//
//   ccc compile examples/operators.mlir -o operators.cccb

// The greater value and its index. Of equal values, the lower index.
sched.operator @argmax(%a: f32, %i: i32), (%b: f32, %j: i32) commutative {
  %greater = arith.cmpf ogt, %a, %b : f32
  %equal = arith.cmpf oeq, %a, %b : f32
  %earlier = arith.cmpi slt, %i, %j : i32
  %tie = arith.andi %equal, %earlier : i1
  %keep = arith.ori %greater, %tie : i1
  %value = arith.select %keep, %a, %b : f32
  %index = arith.select %keep, %i, %j : i32
  yield %value, %index : f32, i32
}

// log(exp(a) + exp(b)), without overflow.
sched.operator @logsumexp(%a: f32), (%b: f32) commutative {
  %high = arith.maximumf %a, %b : f32
  %low = arith.minimumf %a, %b : f32
  %gap = arith.subf %low, %high : f32
  %ratio = math.exp %gap : f32
  %extra = math.log1p %ratio : f32
  %sum = arith.addf %high, %extra : f32
  // Two equal infinities have no gap.
  %infinite = math.isinf %high : f32
  %result = arith.select %infinite, %high, %sum : f32
  yield %result : f32
}

// The map x -> a * x + b, and then x -> c * x + d. Their order matters.
sched.operator @compose(%a: i32, %b: i32), (%c: i32, %d: i32) {
  %scale = arith.muli %c, %a : i32
  %moved = arith.muli %c, %b : i32
  %shift = arith.addi %moved, %d : i32
  yield %scale, %shift : i32, i32
}
