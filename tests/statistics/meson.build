executable('interleave', 'interleave.c', dependencies: client)
