// A seed of the schedule fuzzer: an allgather in MLIR's generic form.
"builtin.module"() ({
  "sched.func"() <{parameters = ["a"], sym_name = "f", terms = [#sched.term<"+" 0 [<"bound" 0 @a []>, <"constant" 1 []>]>]}> : () -> ()
  "sched.algorithm"() <{collective_name = "allgather", defaults = array<i64: 1>, parameters = ["p"], sym_name = "b", sym_visibility = "private", terms = [#sched.term<"none" 0 []>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>]}> ({
  ^bb0(%arg2: !sched.buffer, %arg3: !sched.buffer, %arg4: index):
    "sched.step"() <{terms = []}> ({
      "sched.store"(%arg2, %arg3) <{terms = [#sched.term<"pick" 0 [<"operand" 0 []>, <"constant" 0 []>]>, #sched.term<"pick" 0 [<"operand" 1 []>, <"rank" 0 [<"team" 0 []>]>]>]}> : (!sched.buffer, !sched.buffer) -> ()
      "sched.for"(%arg4) <{terms = [#sched.term<"operand" 0 []>, #sched.term<"size" 0 [<"team" 0 []>]>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>, #sched.term<"name" 0 @k []>]}> ({
      ^bb0(%arg5: index):
        "sched.send"(%arg2, %arg5) <{terms = [#sched.term<"pick" 0 [<"operand" 0 []>, <"constant" 0 []>]>, #sched.term<"+" 0 [<"rank" 0 [<"team" 0 []>]>, <"operand" 1 []>]>, #sched.term<"team" 0 []>, #sched.term<"none" 0 []>]}> : (!sched.buffer, index) -> ()
        %0 = "sched.recv"(%arg5) <{terms = [#sched.term<"-" 0 [<"rank" 0 [<"team" 0 []>]>, <"operand" 0 []>]>, #sched.term<"team" 0 []>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>, #sched.term<"name" 0 @got []>]}> : (index) -> !sched.value
        "sched.store"(%0, %arg3, %arg5) <{terms = [#sched.term<"operand" 0 []>, #sched.term<"pick" 0 [<"operand" 1 []>, <"-" 0 [<"rank" 0 [<"team" 0 []>]>, <"operand" 2 []>]>]>]}> : (!sched.value, !sched.buffer, index) -> ()
      }) : (index) -> ()
    }) : () -> ()
  }) : () -> ()
  "sched.algorithm"() <{collective_name = "allgather", defaults = array<i64>, parameters = [], sym_name = "a", terms = [#sched.term<"none" 0 []>, #sched.term<"call" 0 @f [<"size" 0 [<"team" 0 []>]>]>, #sched.term<"none" 0 []>, #sched.term<"none" 0 []>]}> ({
  ^bb0(%arg0: !sched.buffer, %arg1: !sched.buffer):
    "sched.call"(%arg0, %arg1) <{terms = [#sched.term<"none" 0 []>, #sched.term<"name" 0 @b []>, #sched.term<"team" 0 []>, #sched.term<"operand" 0 []>, #sched.term<"operand" 1 []>, #sched.term<"name" 0 @p []>, #sched.term<"constant" 1 []>]}> : (!sched.buffer, !sched.buffer) -> ()
  }) : () -> ()
}) : () -> ()
