criterion = dependency('criterion')

subdir('support')
subdir('vectors')
subdir('standin')
subdir('gpu')
subdir('unit')
subdir('integration')
subdir('bench')
