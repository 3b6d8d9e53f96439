user_unit = configure_file(input: 'seedd.service.in', output: 'seedd.service', configuration: folders)
# systemd looks here under /usr, /usr/local and ~/.local alike.
install_data(user_unit, 'seedd.socket', install_dir: get_option('datadir') / 'systemd/user')
