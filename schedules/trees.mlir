// Index functions for trees over the positions 0, 1, 2... with the root at 0.

// In a k-nomial tree, a position's children lie at each power of %radix below
// this distance, and its parent is found by clearing the digit at it.
sched.func @lowest_digit(%position, %radix) =
    if %position mod %radix ne 0 then 1
    else %radix * @lowest_digit(%position / %radix, %radix)

sched.func @knomial_reach(%position, %radix, %size) =
    if %position == 0 then %size else @lowest_digit(%position, %radix)

sched.func @knomial_parent(%position, %radix) =
    %position - %position mod (%radix * @lowest_digit(%position, %radix))

// How many positions a subtree has. They are consecutive, from its top on.
sched.func @knomial_subtree(%position, %radix, %size) =
    min(@knomial_reach(%position, %radix, %size), %size - %position)
