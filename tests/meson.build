criterion = dependency('criterion')

subdir('support')
subdir('standin')
subdir('vectors')
subdir('gpu')
subdir('unit')
subdir('integration')
subdir('bench')
