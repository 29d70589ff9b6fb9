marker_sources += files('backend.c')
subdir('bpf')
