marker_sources += files('backend.c')
subdir('bpf')

marker_needs += dependency('libmlx5')
marker_sources += files(
  'mlx5/devx.c',
  'mlx5/mlx5.c',
  'mlx5/statistic.c',
  'mlx5/table.c',
  'tclass.c',
)
