cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

test_tools = [
  executable('paint', 'bench/paint.c', dependencies: [marker, sim], build_by_default: false),
  executable('traffic', 'bench/traffic.c', dependencies: sim, build_by_default: false),
]

unit_sources = files(
  'unit/journal_test.c',
  'unit/marking_test.c',
  'unit/mlx5_test.c',
  'unit/priority_test.c',
  'unit/schedule_test.c',
  'unit/selftest_test.c',
  'unit/test.c',
)
subdir('connectx')
test_tools += executable(
  'unit-tests',
  unit_sources,
  dependencies: [cunit, collector, localizer, marker, sim],
  build_by_default: false,
)

subdir('marker')

alias_target('test-tools', test_tools)
