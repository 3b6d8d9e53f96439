scdoc = find_program('scdoc', required: false)
foreach page : scdoc.found() ? ['seedctl.1', 'seedd.8'] : []
  custom_target(
    input: 'man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach

# bash-completion loads the file that is named like the command.
foreach program : ['seedctl', 'seedd']
  install_data('completion.bash',
    rename: program,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endforeach
