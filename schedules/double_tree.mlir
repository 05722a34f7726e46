// Index functions for a pair of binary trees over the positions 0, 1, 2...
//
// Position 0 is the root, and has one child. The others lie in order from left
// to right, each as high as its lowest set bit, so the odd ones are the leaves.
// The second tree moves every rank but the root by one position: a rank with
// children in one tree is a leaf of the other.

sched.func @lowest_bit(%position) = %position and (0 - %position)

sched.func @binary_parent(%position, %size) =
    if (%position / @lowest_bit(%position)) mod 4 == 1 and
       %position + @lowest_bit(%position) < %size
    then %position + @lowest_bit(%position)
    else %position - @lowest_bit(%position)

// The distance to the child on the left (%side is -1) or on the right (1), or 0
// if there is none.
sched.func @binary_drop(%position, %side, %size) =
    if %side < 0 then @lowest_bit(%position) / 2
    else if %position mod 2 == 1 or %position == %size - 1 then 0
    else if %position == 0 then pow(2, log2(%size - 1))
    else min(@lowest_bit(%position) / 2, pow(2, log2(%size - 1 - %position)))

sched.func @shifted(%position, %shift, %size) =
    if %position == 0 then 0 else (%position - 1 + %shift) mod (%size - 1) + 1
