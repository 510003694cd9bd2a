! Every element of `t` and `grid` holds its own position in memory, from 1.
module store
  real :: table(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
end

program arrays
  use store
  type particle
    real :: m(2, 2)
    integer :: k
  end type
  type holder
    real, allocatable :: a(:, :)
  end type
  real, target :: t(6) = [(i, i = 1, 6)], grid(4, 5) = reshape([(i, i = 1, 20)], [4, 5])
  real, pointer :: stepped(:), backwards(:), both(:, :), loose(:)
  integer, pointer :: keys(:)
  real(8), allocatable :: allocated_(:, :, :), missing(:, :)
  real :: shifted(0:1, -1:1)
  complex :: waves(2) = [(1, 2), (3, 4)]
  type(particle), target :: particles(3)
  type(holder) :: held

  stepped => t(1:6:2)
  backwards => t(6:1:-2)
  both => grid(4:1:-2, 2:5:3)
  loose => null()
  particles = [(particle(reshape([1, 2, 3, 4], [2, 2]), 10 * i), i = 1, 3)]
  keys => particles%k
  allocated_ = reshape([(i, i = 1, 24)], [2, 3, 4])
  held%a = table
  shifted = table
  call inner(both, grid, 4)
  print *, stepped, backwards, keys, waves, shifted, allocated(missing), associated(loose)
contains
  subroutine inner(assumed_shape, assumed_size, n)
    real :: assumed_shape(:, :), assumed_size(n, *)
    print *, assumed_shape(1, 1), assumed_size(1, 1) ! The debugger stops here.
  end subroutine
end
