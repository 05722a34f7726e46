// The planner's arithmetic, against values worked out by hand.
// RUN: ccc check %s --ranks 1

sched.func @factorial(%n) = if %n == 0 then 1 else %n * @factorial(%n - 1)
sched.func @minus(%a, %b) = %a - %b
sched.func @seven() = 7

sched.algorithm @indices(%in, %out) allgather chunks(12) {
  require (1 + 2 * 3 == 7 and 10 - 3 - 2 == 5 and 2 * 3 mod 4 == 2) "precedence"
  require (-7 / 2 == -4 and 7 / -2 == -4 and -7 mod 2 == 1 and 7 mod -2 == -1) "floor"
  require (ceil_div(7, 2) == 4 and ceil_div(-7, 2) == -3 and ceil_div(8, 2) == 4) "ceiling"
  require ((12 and 10) == 8 and (12 or 10) == 14 and 12 xor 10 == 6) "bits"
  require ((4 and 1 < 2) == 1 and (0 > 1 or 4) == 1 and not 0 and not not 4) "logic"
  require (not (size > 1 and 1 / 0 == 0) and (size == 1 or 1 / 0 == 0)) "short circuit"
  require (pow(3, 4) == 81 and pow(5, 0) == 1 and pow(2, 62) > 0) "powers"
  require (log2(1) == 0 and log2(15) == 3 and log(3, 27) == 3) "logarithms"
  require (ceil_log(2, 1) == 0 and ceil_log(2, 8) == 3 and ceil_log(3, 28) == 4) "rounded up"
  require (gcd(12, 18) == 6 and lcm(4, 6) == 12 and min(1, -1) == -1 and max(1, -1) == 1) "pairs"
  require (2 > 1 and 2 >= 2 and 1 <= 1 and 1 ne 2 and not 1 >= 2) "comparisons"
  require (@factorial(5) == 120 and @minus(@minus(9, 1), @minus(@seven(), 4)) == 5) "functions"

  %strided = view %in[1 to 12 by 4]
  %filtered = view %in[%i for %i = 0 to 12 if %i mod 3 == 0]
  %none = view %in[5 to 2]
  require (count(%strided) == 3 and count(%filtered) == 4 and count(%none) == 0) "lists"

  // Each chunk is copied once only if the loops cover 0 to 11 between them.
  step {
    store %in[0], %out[12]
    for %i = 1 to 9 times 2 reversed { store %in[%i], %out[%i] }
    for %i = 3 to 10 times 3 { store %in[%i], %out[%i] }
    for %i = 5 to 12 by 5 reversed { store %in[%i], %out[%i] }
    for %i = -6 to -4 { store %in[%i], %out[%i] }
    store %in[-1], %out[11]
  }
}
