# The kernel's headers include <asm/types.h>, which Debian keeps in a folder per architecture.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
libbpf = dependency('libbpf', version: '>= 1.0')

bpf_program = custom_target(
  input: 'program.bpf.c',
  output: 'program.bpf',
  depfile: 'program.bpf.d',
  command: [
    find_program('clang'),
    ['-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel', '-mcpu=v3'],
    ['-O2', '-g', '-ffreestanding', '-Wall', '-Wextra', get_option('werror') ? '-Werror' : []],
    ['-I', meson.project_source_root()],
    ['-idirafter', libbpf.get_variable('includedir'), '-idirafter', '/usr/include' / multiarch],
    ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)

marker_needs += libbpf
marker_sources += files('bpf.c', 'filter.c', 'flows.c', 'hook.c', 'painter.c', 'tc.c')
marker_sources += custom_target(
  input: bpf_program,
  output: 'painter_object.c',
  command: [find_program('embed.sh'), '@INPUT@'],
  capture: true,
)
