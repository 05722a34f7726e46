// Printing gives back what was written, so every line here is its own check. The
// generic form holds the same.
// RUN: grep -v '^ *//' %s | grep -v '^$' > %t.source
// RUN: ccc-opt %s | sed '1d; /^}$/d; /^$/d; s/^  //' > %t.printed
// RUN: diff %t.source %t.printed
// RUN: ccc-opt --mlir-print-op-generic %s | ccc-opt | sed '1d; /^}$/d; /^$/d; s/^  //' | diff %t.source -

sched.import "other \22file\22.mlir"
sched.func @precedence(%a, %b) = (%a + %b) * -(%a - (%b - 1)) / 2 mod 3 xor %a - -%b
sched.func @logic(%a, %b) = not (%a < 1 or %b >= 2) and (%a == %b) ne (%a > 0) or %a <= %b
sched.func @choice(%a) = if %a then (if %a > 1 then 2 else 1) + 1 else @choice(%a + 1)
sched.func @words(%a) = min(max(%a, 1), gcd(2, lcm(3, ceil_div(pow(2, log2(%a)), log(3, ceil_log(2, %a))))))

sched.algorithm @data(%in, %out, %radix = 4, %shift = -1) allreduce chunks(size * %radix) requires(size > 1) prefer(bytes <= 1024) out_of_place {
  %left = let rank - 1
  %spare = scratch like %in[*]
  %odd = view %in[1 to count(%in) by 2]
  %halves = split %odd into (2)
  step {
    %mine = load %in[%i * 2 for %i = 0 to size if %i ne rank]
    %got = recv from (%left) on node port @side like %in[0 to 2]
    %sum = reduce %got, %mine, %spare[%left]
    %all = reduce final where rank == 0 {
      for %peer = 0 to size by 2 reversed {
        take %in[%peer]
      }
      take %sum
    }
    store %all, %out[rank]
    send %in[0] to (rank + 1)
    if (rank == 0) {
      signal to (1)
    } else if (rank == 1) {
      wait from (0) port @side
    } else {
      send %all to (rank(rail) + nodes) on rail
    }
  }
}

sched.algorithm private @structure(%in, %out) reduce {
  %peers = team reroot(rotate(node(rail), 1), root)
  %share = shard %out over %peers
  lane @up {
    after @down previous
    for %gap = 1 to size times 2 {
      step {
      }
    }
  }
  lane @down {
    after @up
    when bytes(%in[0]) <= 64 {
      require (uniform(node)) "even nodes"
    } else {
      call @data(%in, %out)
    }
  }
  stages {
    call partial @data on node (%in, %share, radix = 2)
    group {
      call @structure on %peers (%in[0], %out[*], root = 0)
      call @structure on (node(%peers)) (%in, %out, root = size - 1)
    }
  }
}

sched.algorithm @no_buffers(%rounds = 2) barrier {
}
