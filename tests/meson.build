# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('unit')
  subdir('e2e')
  subdir('guide')
  subdir('fuzz')
endif
