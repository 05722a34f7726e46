// Uses the library from an exit handler, after main has used the same
// per-thread state: a group, and an error message.

#include <ccc.h>

#include <stdio.h>
#include <stdlib.h>

static cccComm_t comm;

static int sumInAGroup(void) {
  int one = 1, sum = 0;
  cccGroupStart();
  cccAllReduce(&one, &sum, 1, cccInt, cccSum, comm, NULL);
  cccGroupEnd();
  cccAllReduce(NULL, &sum, 1, cccInt, cccSum, comm, NULL);
  return sum;
}

static void atExit(void) {
  int sum = sumInAGroup();
  printf("at exit: %d, then %s\n", sum, cccGetLastError(NULL));
  cccCommDestroy(comm);
}

int main(void) {
  if (cccCommInitFromEnv(&comm, NULL) != cccSuccess || atexit(atExit) != 0)
    return 1;
  return sumInAGroup() != 2;
}
