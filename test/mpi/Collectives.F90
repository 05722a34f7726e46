! Makes 16 calls that libccc runs and one that it does not, through the module
! mpi or, with -DF08, through mpi_f08.

#ifdef F08
#define HANDLE(kind) type(kind)
#define ERROR
#define ONLY_ERROR
#else
#define HANDLE(kind) integer
#define ERROR , error
#define ONLY_ERROR error
#endif

integer function run() bind(c)
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Datatype) :: absolute
  integer :: rank, ranks, error, i, total
  integer, volatile :: one
  integer, allocatable :: each(:), got(:), ones(:), backwards(:)
  integer(MPI_ADDRESS_KIND) :: address(1)
  double precision :: sums(2)
  logical :: found

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Comm_rank(comm, rank, error)
  call MPI_Comm_size(comm, ranks, error)
  each = [(i, i = 0, ranks - 1)]
  ones = [(1, i = 1, ranks)]
  backwards = ranks - 1 - each

  error = -1
  call MPI_Barrier(comm, error)
  call expect(error == MPI_SUCCESS, "Barrier")
  sums = [1d0, 0.5d0]
  call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE_PRECISION, MPI_SUM, comm ERROR)
  call expect(all(sums == [1d0, 0.5d0] * ranks), "Allreduce")
  call MPI_Allreduce(rank == 1, found, 1, MPI_LOGICAL, MPI_LOR, comm ERROR)
  call expect(found, "Allreduce of logicals")
  call MPI_Reduce(rank, total, 1, MPI_INTEGER, MPI_MAX, 1, comm ERROR)
  call expect(rank /= 1 .or. total == ranks - 1, "Reduce")
  call MPI_Reduce_scatter(each, total, ones, MPI_INTEGER, MPI_SUM, comm ERROR)
  call expect(total == rank * ranks, "Reduce_scatter")
  call MPI_Reduce_scatter_block(each, total, 1, MPI_INTEGER, MPI_MIN, comm ERROR)
  call expect(total == rank, "Reduce_scatter_block")

  one = rank
  call MPI_Bcast(one, 1, MPI_INTEGER, 1, comm ERROR)
  call expect(one == 1, "Bcast")
  one = rank
  call MPI_Get_address(one, address(1), error)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, error)
  call MPI_Type_commit(absolute, error)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, comm ERROR)
  call expect(one == 1, "Bcast from MPI_BOTTOM")
  call MPI_Type_free(absolute, error)

  got = -ones
  call MPI_Gather(rank, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 1, comm ERROR)
  call expect(rank /= 1 .or. all(got == each), "Gather")
  call MPI_Gatherv(rank, 1, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, 1, comm ERROR)
  call expect(rank /= 1 .or. all(got == backwards), "Gatherv")
  call MPI_Scatterv(each, ones, backwards, MPI_INTEGER, total, 1, MPI_INTEGER, 1, comm ERROR)
  call expect(total == ranks - 1 - rank, "Scatterv")
  call MPI_Scatter(each, 1, MPI_INTEGER, total, 1, MPI_INTEGER, 1, comm ERROR)
  call expect(total == rank, "Scatter")
  call MPI_Allgather(rank, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm ERROR)
  call expect(all(got == each), "Allgather")
  call MPI_Allgatherv(rank, 1, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, comm ERROR)
  call expect(all(got == backwards), "Allgatherv")
  call MPI_Alltoall(each, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm ERROR)
  call expect(all(got == rank), "Alltoall")
  call MPI_Alltoallv(MPI_IN_PLACE, ones, each, MPI_INTEGER, got, ones, backwards, &
                     MPI_INTEGER, comm ERROR)
  call expect(all(got == backwards), "Alltoallv")

  call MPI_Scan(ones(1), total, 1, MPI_INTEGER, MPI_SUM, comm ERROR)
  call expect(total == rank + 1, "Scan")
  call MPI_Comm_free(comm ERROR)
  call expect(comm == MPI_COMM_NULL, "Comm_free")
  call MPI_Finalize(ONLY_ERROR)
  run = 0

contains
  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "wrong result of " // what
  end subroutine
end function

program collectives
  interface
    integer function run() bind(c)
    end function
  end interface
  if (run() /= 0) error stop
end program
