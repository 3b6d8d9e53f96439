criterion = dependency('criterion')

subdir('standin')
subdir('gpu')
subdir('unit')
subdir('integration')
subdir('bench')
