demo_emulated = executable('seedd-demo-emulated', demo_sources, 'report_nccl.c',
  dependencies: [client_emulated, demo_needs, standin_nccl],
)
examples = {'DEMO': demo, 'DEMO_EMULATED': demo_emulated}

add_languages('cpp', native: false)
foreach language : ['c', 'cpp']
  source = custom_target(
    input: '../../README.md',
    output: 'readme.' + language,
    command: ['sed', '-n', '/^```c$/,/^```$/{/^```/!p}', '@INPUT@'],
    capture: true,
  )
  examples += {'README_' + language.to_upper(): executable('readme_' + language, source,
    cpp_args: '-Wno-missing-field-initializers',
    dependencies: seedd,
  )}
endforeach

example_arguments = []
example_programs = []
foreach name, program : examples
  example_arguments += '-D@0@_PROGRAM="@1@"'.format(name, program.full_path())
  example_programs += program
endforeach
test('examples',
  executable('test_examples', 'test_examples.c',
    c_args: example_arguments,
    dependencies: [client, criterion, harness],
  ),
  depends: [example_programs, harness_programs],
  suite: 'integration',
  timeout: 300,
)
