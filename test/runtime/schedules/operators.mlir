// Operators that show what single ops compute. Most ignore their right operand,
// so a reduction gives their function of rank 0's input.

sched.operator @exponentials(%a: f32, %b: f32, %c: f32, %d: f32),
                            (%e: f32, %f: f32, %g: f32, %h: f32) {
  %0 = math.exp %a : f32
  %1 = math.exp2 %b : f32
  %2 = math.expm1 %c : f32
  %3 = math.tanh %d : f32
  yield %0, %1, %2, %3 : f32, f32, f32, f32
}

sched.operator @logarithms(%a: f32, %b: f32, %c: f32, %d: f32),
                          (%e: f32, %f: f32, %g: f32, %h: f32) {
  %0 = math.log %a : f32
  %1 = math.log2 %b : f32
  %2 = math.log1p %c : f32
  %3 = math.rsqrt %d : f32
  yield %0, %1, %2, %3 : f32, f32, f32, f32
}

sched.operator @doubles(%a: f64, %b: f64), (%c: f64, %d: f64) {
  %0 = math.expm1 %a : f64
  %1 = math.log1p %b : f64
  yield %0, %1 : f64, f64
}

// What MLIR leaves undefined.
sched.operator @edges(%a: i32, %b: i32, %c: i32, %d: i32),
                     (%e: i32, %f: i32, %g: i32, %h: i32) {
  %0 = arith.divsi %a, %e : i32
  %1 = arith.remsi %b, %f : i32
  %2 = arith.shli %c, %g : i32
  %real = arith.bitcast %d : i32 to f32
  %3 = arith.fptosi %real : f32 to i32
  yield %0, %1, %2, %3 : i32, i32, i32, i32
}

// Every other op, on a record with padding. Its result means nothing.
sched.operator @medley(%a: i8, %b: f16, %c: bf16, %d: i64),
                      (%e: i8, %f: f16, %g: bf16, %h: i64) {
  %three = arith.constant 3 : i8
  %0 = arith.divui %a, %e : i8
  %1 = arith.remui %e, %three : i8
  %2 = arith.shrsi %a, %e : i8
  %3 = arith.shrui %e, %a : i8
  %4 = arith.minsi %0, %2 : i8
  %5 = arith.maxui %1, %3 : i8
  %6 = arith.subi %4, %5 : i8
  %7 = math.absi %6 : i8
  %ones = math.ctpop %d : i64
  %leading = math.ctlz %h : i64
  %trailing = math.cttz %d : i64
  %8 = arith.maxsi %ones, %leading : i64
  %9 = arith.minui %8, %trailing : i64
  %short = arith.trunci %9 : i64 to i8
  %byte = arith.xori %7, %short : i8

  %half = arith.constant 0.5 : f16
  %10 = arith.mulf %b, %half : f16
  %11 = arith.divf %10, %f : f16
  %12 = math.copysign %11, %f : f16
  %13 = arith.minnumf %12, %b : f16
  %14 = math.absf %f : f16
  %15 = math.sqrt %14 : f16
  %16 = arith.negf %15 : f16
  %finite = math.isfinite %13 : f16
  %single = arith.select %finite, %13, %16 : f16

  %17 = arith.extf %c : bf16 to f64
  %18 = arith.extf %g : bf16 to f32
  %19 = math.floor %17 : f64
  %20 = math.ceil %18 : f32
  %21 = math.trunc %c : bf16
  %22 = math.roundeven %g : bf16
  %23 = arith.truncf %19 : f64 to bf16
  %24 = arith.sitofp %e : i8 to bf16
  %25 = arith.uitofp %h : i64 to bf16
  %26 = arith.maxnumf %21, %22 : bf16
  %27 = arith.addf %23, %24 : bf16
  %28 = arith.subf %26, %27 : bf16
  %lost = math.isnan %28 : bf16
  %brain = arith.select %lost, %25, %28 : bf16

  %29 = arith.fptoui %20 : f32 to i64
  %30 = arith.extsi %a : i8 to i64
  %31 = arith.extui %lost : i1 to i64
  %32 = arith.addi %29, %30 : i64
  %long = arith.ori %32, %31 : i64
  yield %byte, %single, %brain, %long : i8, f16, bf16, i64
}

// It does not commute for equal magnitudes of either sign.
sched.operator @larger(%a: i16), (%b: i16) commutative {
  %x = math.absi %a : i16
  %y = math.absi %b : i16
  %keep = arith.cmpi ugt, %x, %y : i16
  %result = arith.select %keep, %a, %b : i16
  yield %result : i16
}
