# SPDX-License-Identifier: BSD-3-Clause
# What is installed beside the programs and the library.

root = meson.project_source_root()
doc_dir = get_option('datadir') / 'doc/pathval'

install_data(root / 'README.md', install_dir: doc_dir)
install_subdir(root / 'docs', install_dir: doc_dir)
# By name, because someone who has tried the examples has keys in their folder.
foreach example : ['datacenter', 'firewall', 'network', 'office', 'transit']
  install_data(root / 'configs' / example + '.yaml', install_dir: doc_dir / 'configs')
endforeach
install_data(root / 'apps/example/embed.c', install_dir: doc_dir / 'examples')
install_data(
  root / 'scripts/wireshark/pathval.lua',
  install_dir: get_option('libdir') / 'wireshark/plugins',
)

completions_dir = get_option('datadir') / 'bash-completion/completions'
manpage = find_program('manpage.py')
foreach program : programs
  name = program.name()
  install_data('pathval.bash', rename: name, install_dir: completions_dir)
  if not meson.is_cross_build()
    custom_target(
      output: name + '.1',
      command: [manpage, program, get_option('prefix') / doc_dir],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man1',
    )
  endif
endforeach

foreach role : ['source', 'router', 'destination']
  configure_file(
    input: 'node.service.in',
    output: 'pv-@0@@.service'.format(role),
    configuration: {'ROLE': role, 'BINDIR': get_option('prefix') / get_option('bindir')},
    install_dir: 'lib/systemd/system',
  )
endforeach
