cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

traffic = executable('traffic', 'bench/traffic.c', dependencies: sim, build_by_default: false)
alias_target('test-tools', traffic)
