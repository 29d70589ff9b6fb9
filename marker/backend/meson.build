marker_sources += files('backend.c')
