criterion = dependency('criterion')

subdir('unit')
subdir('integration')
