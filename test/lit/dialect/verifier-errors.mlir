// One case for each rule of the verifiers.
// RUN: ccc-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{for allreduce takes two buffers}}
sched.algorithm @a(%in) allreduce {}

// -----

// expected-error @below {{for barrier takes no buffers}}
sched.algorithm @a(%in, %out) barrier {}

// -----

// expected-error @below {{may not call a parameter 'root'}}
sched.algorithm @a(%in, %out, %root = 0) allreduce {}

// -----

// expected-error @below {{the header must hold for every rank and root}}
sched.algorithm @a(%in, %out) allreduce requires(rank == 0) {}

// -----

// expected-error @below {{an index function sees only its parameters}}
sched.func @f() = rank

// -----

// expected-error @below {{must be inside a sched.algorithm}}
sched.step {}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{only 'prefer' may ask}}
  %x = let bytes
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{only a plan may ask}}
  %x = let channel
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{this collective has no root}}
  %x = let root
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{may only ask for 'uniform(node)'}}
  %x = let uniform(rail)
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{no index function is called @f}}
  %x = let @f(1)
}

// -----

sched.func @f(%a) = %a
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@f takes 1 argument, not 2}}
  %x = let @f(1, 2)
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'send' must be inside a step}}
  send %in[0] to (1)
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'step' cannot be inside a step}}
  step { step {} }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'lane' cannot be inside a step}}
  step { lane @x {} }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'take' must be inside a 'reduce { ... }'}}
  step { take %in[0] }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{write 'final where'}}
  step { %x = reduce where rank == 0 %in[0] }
}

// -----

sched.algorithm @a(%in, %out) allgather {
  // expected-error @below {{allgather has no operator to reduce with}}
  step { %x = reduce %in[0], %in[0] }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@a has no lane @up}}
  after @up
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@main is the lane of the steps outside all lanes}}
  lane @main {}
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{either 'by' or 'times'}}
  for %k = 1 to size by 2 times 2 {}
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'when' asks about one chunk}}
  when bytes(%in[*]) <= 8 {}
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{a 'when' cannot be inside another}}
  when bytes(%in[0]) <= 8 { when bytes(%in[0]) <= 4 {} }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{a value cannot cross the bounds of a 'when'}}
  step { %x = load %in[0] when bytes(%in[0]) <= 8 { store %x, %out[0] } }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{a stage is a call, a step}}
  stages { %x = let 1 }
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{does not belong in an algorithm}}
  plan.step slice (0) {}
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{no algorithm is called @b}}
  call @b(%in, %out)
}

// -----

sched.algorithm @b(%in, %out, %radix = 2) allreduce {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@b takes 2 buffers, not 1}}
  call @b(%in)
}

// -----

sched.algorithm @b(%in, %out, %radix = 2) allreduce {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{buffers come before named arguments}}
  call @b(%in, radix = 2, %out)
}

// -----

sched.algorithm @b(%in, %out, %radix = 2) allreduce {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@b has no parameter 'base'}}
  call @b(%in, %out, base = 2)
}

// -----

sched.algorithm @b(%in, %out, %radix = 2) allreduce {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'radix' is given twice}}
  call @b(%in, %out, radix = 2, radix = 3)
}

// -----

sched.algorithm @b(%in, %out, %radix = 2) allreduce {}
sched.algorithm @a(%in, %out) alltoall {
  // expected-error @below {{@b reduces, but alltoall has no operator}}
  call @b(%in, %out)
}

// -----

sched.algorithm @b(%in, %out) broadcast {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{'partial' needs a reduction}}
  call partial @b(%in, %out, root = 0)
}

// -----

sched.algorithm @b(%in, %out) broadcast {}
sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{@b needs a root here}}
  call @b(%in, %out)
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{has 0 terms, but its syntax has 2}}
  %x = "sched.let"() <{terms = []}> : () -> index
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{refers to an operand that it does not have}}
  %x = "sched.let"() <{terms = [#sched.term<"operand" 3 []>, #sched.term<"name" 0 @x []>]}> : () -> index
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{gives '+' the wrong number of arguments}}
  %x = "sched.let"() <{terms = [#sched.term<"+" 0 []>, #sched.term<"name" 0 @x []>]}> : () -> index
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{has a team where it needs an index}}
  %x = "sched.let"() <{terms = [#sched.term<"team" 0 []>, #sched.term<"name" 0 @x []>]}> : () -> index
}

// -----

sched.algorithm @a(%in, %out) allreduce {
  // expected-error @below {{uses the unknown name %i}}
  %x = "sched.let"() <{terms = [#sched.term<"bound" 0 @i []>, #sched.term<"name" 0 @x []>]}> : () -> index
}

// -----

// expected-error @below {{cuts its buffers with plan.cut}}
plan.program @p() allreduce chunks(2) {}

// -----

// expected-error @below {{'row' must be inside a step}}
plan.program @p() allreduce { %r = plan.row data }

// -----

// expected-error @below {{does not belong in a plan}}
plan.program @p() barrier { sched.step {} }

// -----

// expected-error @below {{a schedule for allgatherv cannot be out_of_place}}
sched.algorithm @a(%in, %out) allgatherv out_of_place {}
