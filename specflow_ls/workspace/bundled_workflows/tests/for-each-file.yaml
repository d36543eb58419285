x-variables: &variables {files: "*.py", instruction: Add types., check: mypy "$FILE", rounds: 1}
x-two-files: &two-files
  list: {json: [a.py, b.py]}
  edit/edit: &done {json: {done: true, summary: Typed.}}
  edit/rework: *done

cases:
  each-file-is-checked-and-merged:
    variables: *variables
    replies: {<<: *two-files, edit/1/verify: [{branch: fail, text: A wrong type.}, pass]}
    expect:
      status: success
      prompts: {edit/0/edit: [a.py, Add types.], edit/1/rework: A wrong type., after: [a.py, b.py]}
      merged: {land: [0, 1]}

  a-file-that-keeps-failing-is-left-as-it-was:
    variables: *variables
    replies: {<<: *two-files, edit/0/verify: fail}
    expect: {exitCode: 10, merged: {land: [1]}, outputs: {passed: [b.py], failed: [a.py]}}

  so-is-one-whose-agent-gives-up:
    variables: *variables
    replies: {<<: *two-files, edit/1/edit: {json: {done: false, summary: It is generated.}}}
    expect: {exitCode: 10, merged: {land: [0]}}

  the-files-have-to-pass-together:
    variables: *variables
    replies: {<<: *two-files, after: {branch: fail, text: They clash.}}
    expect: {exitCode: 10, error: They clash.}
