# Linked ahead of libibverbs and libmlx5, these take the place of their functions.
connectx_sources = files('firmware.c', 'kernel.c', 'object.c', 'steer.c', 'verbs.c')
unit_sources += connectx_sources
