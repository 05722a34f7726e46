// A small MPI program, for the tests of how the interposer is loaded. It is
// built as a library too, for a caller of `run`.

#include <mpi.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/// Makes two calls that libccc runs, and one that it does not.
static int check(MPI_Comm comm) {
  int rank = 0, ranks = 0, one = 1, all = 0, upToHere = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  MPI_Barrier(comm);
  MPI_Allreduce(&one, &all, 1, MPI_INT, MPI_SUM, comm);
  MPI_Scan(&one, &upToHere, 1, MPI_INT, MPI_SUM, comm);
  return all != ranks || upToHere != rank + 1;
}

int run(void) {
  MPI_Init(NULL, NULL);
  int failed = chdir("/") != 0 || check(MPI_COMM_WORLD);
  return MPI_Finalize() != MPI_SUCCESS || failed;
}

static int runInSession(void) {
#ifdef MPI_SESSION_NULL
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "plain", MPI_INFO_NULL,
                             MPI_ERRORS_ARE_FATAL, &comm);
  int failed = check(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  return MPI_Session_finalize(&session) != MPI_SUCCESS || failed;
#else
  puts("no sessions");
  return 0;
#endif
}

int main(int argc, char **argv) {
  return argc > 1 && strcmp(argv[1], "session") == 0 ? runInSession() : run();
}
