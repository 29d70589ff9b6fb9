marker_sources += files('channel.c', 'endpoint.c', 'selftest.c', 'trial.c', 'verdict.c')
