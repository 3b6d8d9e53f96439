criterion = dependency('criterion')

subdir('unit')
subdir('integration')
subdir('bench')
