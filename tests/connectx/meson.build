# Linked ahead of libibverbs and libmlx5, these take the place of their functions.
connectx_sources = files('firmware.c', 'kernel.c', 'object.c', 'steer.c', 'verbs.c')
unit_sources += connectx_sources

# The same NIC under the real executable, with a host and a cable around it.
test_tools += shared_module(
  'connectx',
  connectx_sources,
  files('cable.c', 'host.c', 'ofed.c'),
  name_prefix: '',
  dependencies: [sim, marker_needs],
  build_by_default: false,
)
