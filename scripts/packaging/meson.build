# SPDX-License-Identifier: BSD-3-Clause
# Installs the manual, man pages, examples, completions, systemd units, the dissector, and the files
# for Prometheus and Grafana.

root = meson.project_source_root()
doc_dir = get_option('datadir') / 'doc/pathval'

install_data(root / 'README.md', root / 'CITATION.cff', install_dir: doc_dir)
install_subdir(root / 'docs', install_dir: doc_dir)
# The examples are listed by name, because someone who has tried them has keys in configs/ too.
foreach example : ['datacenter', 'firewall', 'network', 'office', 'transit']
  install_data(root / 'configs' / example + '.yaml', install_dir: doc_dir / 'configs')
endforeach
install_data(
  root / 'configs/appliance.nft',
  root / 'configs/sweeps.toml',
  install_dir: doc_dir / 'configs',
)
install_data(
  root / 'configs/topologies/europe.gml',
  root / 'configs/topologies/three-sites.yaml',
  install_dir: doc_dir / 'configs/topologies',
)
install_data(
  root / 'apps/example/embed.c',
  root / 'apps/example/embed_live.c',
  install_dir: doc_dir / 'examples',
)
install_data(
  root / 'scripts/wireshark/pathval.lua',
  install_dir: get_option('libdir') / 'wireshark/plugins',
)
install_data(
  root / 'scripts/monitoring/alerts.yaml',
  root / 'scripts/monitoring/dashboard.json',
  install_dir: get_option('datadir') / 'pathval',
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

lowdown = find_program('lowdown', required: false, native: true)
if lowdown.found()
  custom_target(
    input: root / 'docs/reference/configuration.md',
    output: 'pathval.yaml.5',
    command: [
      find_program('config_manpage.py'),
      lowdown,
      '@INPUT@',
      get_option('prefix') / doc_dir,
      meson.project_version(),
    ],
    depend_files: 'manpage.py',
    env: {'PYTHONDONTWRITEBYTECODE': '1'}, # importing manpage.py must not write into the sources
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man5',
  )
else
  message('lowdown is not installed, so the man page pathval.yaml(5) is left out')
endif

foreach role : ['source', 'router', 'destination']
  configure_file(
    input: 'node.service.in',
    output: 'pv-@0@@.service'.format(role),
    configuration: {
      'ROLE': role,
      'BINDIR': get_option('prefix') / get_option('bindir'),
      'ROUTER_ONLY': role == 'router' ? '' : '#',
    },
    install_dir: 'lib/systemd/system',
  )
endforeach
