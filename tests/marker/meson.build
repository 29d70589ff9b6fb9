test_tools += executable('courier', 'courier.c', dependencies: sim, build_by_default: false)

# The marker, with a clock and RDMA devices that a test controls, on a kernel without tcx links.
test_tools += executable(
  'staged-mark',
  [mark_main, 'staged_clock.c', 'staged_kernel.c', 'staged_verbs.c'],
  dependencies: marker,
  build_by_default: false,
)
