// Index functions for exchanges that settle one digit of the rank in each round.
// %gap is that digit's weight, a power of %radix.

sched.func @digit(%number, %gap, %radix) = %number / %gap mod %radix

// The lowest of the ranks that differ from %rank in that digit alone.
sched.func @first_partner(%rank, %gap, %radix) =
    %rank - %gap * @digit(%rank, %gap, %radix)

// How many ranks can take part: %size with all digits but the first cleared.
// That is over half of them, so each of the rest can be the guest of one.
sched.func @core_size(%size, %radix) =
    %size - %size mod pow(%radix, log(%radix, %size))
