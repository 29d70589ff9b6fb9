cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

test_tools = [
  executable('replay', 'e2e/replay.c', dependencies: collector, build_by_default: false),
  executable('traffic', 'bench/traffic.c', dependencies: sim, build_by_default: false),
]

unit_sources = files(
  'unit/attribution_test.c',
  'unit/counter_test.c',
  'unit/decode_test.c',
  'unit/deployment_test.c',
  'unit/fabric_test.c',
  'unit/fixture.c',
  'unit/incident_test.c',
  'unit/inference_test.c',
  'unit/marking_test.c',
  'unit/property_test.c',
  'unit/report_test.c',
  'unit/rfc_test.c',
  'unit/scene.c',
  'unit/test.c',
  'unit/trust_test.c',
)
test_tools += executable(
  'unit-tests',
  unit_sources,
  dependencies: [cunit, collector, localizer, sim],
  build_by_default: false,
)

alias_target('test-tools', test_tools)
