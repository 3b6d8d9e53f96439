client_sources += files(
  'fingerprint.c',
)
