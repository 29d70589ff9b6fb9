marker_needs = [lib, dependency('libibverbs'), dependency('libmnl')]
marker_sources = files(
  'lock.c',
  'nic.c',
  'nic_discover.c',
  'priority.c',
  'settings.c',
  'sysfs.c',
)

# Each adds to the two lists above.
subdir('backend')

marker = declare_dependency(
  link_with: static_library('marker', marker_sources, dependencies: marker_needs),
  dependencies: marker_needs,
)

mark_main = files('main.c')
