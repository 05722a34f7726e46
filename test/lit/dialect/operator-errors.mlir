// One case for each rule of `sched.operator`.
// RUN: ccc-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expected two operands, each in brackets}}
sched.operator @o(%a: f32, %b: f32) { yield %a : f32 }

// -----

// expected-error @below {{the left operand has 2 fields, but the right one has 1}}
sched.operator @o(%a: f32, %b: f32), (%c: f32) { yield %a : f32 }

// -----

// expected-error @below {{the two operands must have fields of the same types}}
sched.operator @o(%a: f32), (%b: i32) { yield %a : f32 }

// -----

// expected-error @below {{a field cannot be 'index'; the types are i8,}}
sched.operator @o(%a: index), (%b: index) { yield %a : index }

// -----

// expected-error @below {{needs at least one field}}
sched.operator @o(), () {}

// -----

// expected-error @below {{(f32, f32, f32) has 12 bytes; add a field, to make it 16}}
sched.operator @o(%a: f32, %b: f32, %c: f32), (%d: f32, %e: f32, %f: f32) {}

// -----

// expected-error @below {{the element has 24 bytes; the limit is 16}}
sched.operator @o(%a: f64, %b: f64, %c: i8), (%d: f64, %e: f64, %f: i8) {}

// -----

// expected-error @below {{'sum' is the name of a built-in operator}}
sched.operator @sum(%a: f32), (%b: f32) { yield %a : f32 }

// -----

// expected-error @below {{name has only letters, digits and '_'}}
sched.operator @"a b"(%a: f32), (%b: f32) { yield %a : f32 }

// -----

// expected-error @below {{an operator ends with 'yield'}}
sched.operator @o(%a: f32), (%b: f32) {}

// -----

// expected-error @below {{an operator ends with 'yield'}}
sched.operator @o(%a: f32), (%b: f32) { %c = arith.addf %a, %b : f32 }

// -----

// expected-error @below {{expected a result like the operands, (f32)}}
sched.operator @o(%a: f32), (%b: f32) { yield %a, %b : f32, f32 }

// -----

// expected-error @below {{an operator cannot use 'math.sin'}}
// expected-note @below {{of 'math' it can use absi,}}
sched.operator @o(%a: f32), (%b: f32) { %c = math.sin %a : f32 yield %c : f32 }

// -----

// expected-error @below {{an operator cannot compute in 'f128'}}
sched.operator @o(%a: f32), (%b: f32) { %c = arith.extf %a : f32 to f128 yield %a : f32 }

// -----

// expected-error @below {{an operator cannot compute in 'vector<2xf32>'}}
sched.operator @o(%a: f32), (%b: f32) { %c = arith.constant dense<1.0> : vector<2xf32> yield %a : f32 }

// -----

// expected-error @below {{an operator always rounds to nearest}}
sched.operator @o(%a: f32), (%b: f32) { %c = arith.truncf %a upward : f32 to f16 yield %a : f32 }

// -----

// expected-error @below {{an operator has only 'arith' and 'math' ops}}
sched.operator @o(%a: f32), (%b: f32) { %c = builtin.unrealized_conversion_cast %a : f32 to f32 yield %a : f32 }

// -----

// expected-error @below {{@o is declared commutative, but (2) with (7) gives (-5), and the other way round (5)}}
sched.operator @o(%a: i32), (%b: i32) commutative { %c = arith.subi %a, %b : i32 yield %c : i32 }
