# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  # cmocka 2 deprecates assertions whose successors the cmocka 1 of Debian 12 and 13 lacks.
  cmocka = declare_dependency(
    dependencies: cmocka,
    compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS',
  )
  subdir('unit')
  subdir('e2e/support')
  subdir('guide')
  subdir('fuzz')
endif
