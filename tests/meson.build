criterion = dependency('criterion')

subdir('support')
subdir('standin')
subdir('gpu')
subdir('unit')
subdir('integration')
subdir('bench')
