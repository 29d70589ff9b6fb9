fabric_main = files('check.c', 'main.c')
