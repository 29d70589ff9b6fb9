cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

test_tools = [
  executable('traffic', 'bench/traffic.c', dependencies: sim, build_by_default: false),
]

unit_sources = files(
  'unit/marking_test.c',
  'unit/mlx5_test.c',
  'unit/test.c',
)
subdir('connectx')
test_tools += executable(
  'unit-tests',
  unit_sources,
  dependencies: [cunit, collector, localizer, marker, sim],
  build_by_default: false,
)

alias_target('test-tools', test_tools)
