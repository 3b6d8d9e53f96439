scdoc = find_program('scdoc', required: false)
man_pages = []
foreach page : scdoc.found() ? ['seedctl.1', 'seedd.8'] : []
  man_pages += custom_target(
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

prefix = get_option('prefix')
folders = {'bindir': prefix / get_option('bindir'), 'sysconfdir': prefix / get_option('sysconfdir')}
system_unit = configure_file(input: 'systemd/seedd.service.in', output: 'seedd.service', configuration: folders)
subdir('systemd/user')

# Only on request: once tmpfiles has made /run/seedd, no client starts a private daemon.
if get_option('service')
  install_data(system_unit, 'systemd/seedd.socket', 'systemd/seedd-admin.socket', install_dir: 'lib/systemd/system')
  install_data('systemd/sysusers.conf', rename: 'seedd.conf', install_dir: 'lib/sysusers.d')
  install_data('systemd/tmpfiles.conf', rename: 'seedd.conf', install_dir: 'lib/tmpfiles.d')
  install_data('seedd.conf', install_dir: get_option('sysconfdir'))
endif
