// What the parser refuses.
// RUN: ccc-opt --split-input-file --verify-diagnostics %s

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'%k-1' reads as one name; write '%k - 1'}}
  for %k = 0 to size { %x = let %k-1 }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{found 'peer'; a variable is written '%peer'}}
  %x = let peer
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{found 'if'; put it in parentheses}}
  %x = let 1 + if rank then 1 else 2
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected an index, but 'node' is a team}}
  %x = let node
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected a team, but 'rank' is an index}}
  %x = let size(rank)
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected an index}}
  %x = let (1 + )
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{comparisons do not chain}}
  %x = let 0 < rank < 2
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{integer value too large}}
  %x = let 99999999999999999999
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{use of undeclared SSA value name}}
  %x = let %y
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected chunks, such as %in[0] or %in[*]}}
  step { %x = load %in }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected 'to', 'for' or ']'}}
  step { send %in[0, 1] to (1) }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{expected 'to'}}
  step { send %in[0] (1) }
}

// -----

// expected-error @below {{expected a collective: allreduce, reduce,}}
sched.algorithm @a(%in, %out) sum {}

// -----

// expected-error @below {{'chunks' is given twice}}
sched.algorithm @a(%in, %out) allreduce chunks(1) chunks(2) {}

// -----

// expected-error @below {{found 'needs'}}
sched.algorithm @a(%in, %out) allreduce needs(size > 1) {}

// -----

// expected-error @below {{'%n' is not a parameter}}
sched.algorithm @a(%in, %out) allreduce chunks(%n) {}

// -----

// expected-error @below {{'%a' is given twice}}
sched.func @f(%a, %a) = 1

// -----

// expected-error @below {{'%b' is not a parameter}}
sched.func @f(%a) = %b
