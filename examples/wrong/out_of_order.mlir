// Wrong on purpose: the operator does not commute, and the root starts with its
// own input, whatever its rank.

// The first value that is not 0.
sched.operator @first(%a: i32), (%b: i32) {
  %zero = arith.constant 0 : i32
  %empty = arith.cmpi eq, %a, %zero : i32
  %result = arith.select %empty, %b, %a : i32
  yield %result : i32
}

sched.algorithm @own_first(%in, %out) reduce {
  step {
    if (rank ne root) {
      send %in[0] to (root)
    } else {
      %all = reduce final {
        take %in[0]
        for %k = 1 to size {
          %got = recv from (rank + %k)
          take %got
        }
      }
      store %all, %out[0]
    }
  }
}
