marker_sources += files('check.c', 'checklist.c', 'port.c', 'sniffer.c', 'traffic.c')
