x-variables: &variables {tests: make test, rounds: 1}
x-two-fail: &two-fail
  before: &failing {json: {failures: [test_a, test_b], numbered: "1. test_a\n2. test_b", output: Boom}}
  fix/before: *failing
  causes: {json: [{tests: [test_a], cause: In a.py}, {tests: [test_b], cause: ""}]}
  fix/edit: &fixed {json: {fixed: true, summary: Off by one.}}
  fix/rework: *fixed
  fix/review: &approved {json: {approved: true, findings: ""}}

cases:
  no-agent-starts-if-all-tests-pass:
    variables: *variables
    replies: {before: {json: {failures: [], numbered: "", output: ""}}}
    expect: {status: success, path: [before, how-many]}

  one-failure-needs-no-triage:
    variables: *variables
    replies:
      <<: *two-fail
      before: {json: {failures: [test_a], numbered: "1. test_a", output: Boom}}
      causes: {json: [{tests: [test_a], cause: ""}]}
    expect: {status: success, path: [before, how-many, causes, fix, land, after]}

  each-cause-is-fixed-and-merged:
    variables: *variables
    replies: *two-fail
    expect:
      status: success
      prompts: {triage: "2. test_b", fix/0/edit: [test_a, In a.py, make test], fix/1/edit: test_b}
      notInPrompts: {fix/review: Off by one.}
      merged: {land: [0, 1]}
      outputs: {fixes: "Off by one.\nOff by one."}

  no-agent-is-paid-for-a-test-that-passes-in-its-worktree:
    variables: *variables
    replies: {<<: *two-fail, fix/before: {json: {failures: [test_b], output: Boom}}, after: fail}
    expect: {exitCode: 10, merged: {land: [1]}}

  a-changed-test-goes-back:
    variables: *variables
    replies: {<<: *two-fail, fix/0/verify: [{branch: fail, text: Take it back.}, pass]}
    expect: {status: success, prompts: {fix/0/rework: Take it back.}}

  a-fix-that-cheats-is-not-merged:
    variables: *variables
    replies:
      <<: *two-fail
      fix/1/review: {json: {approved: false, findings: It looks for the test's input.}}
      after: {branch: fail, text: "These still fail: test_b."}
    expect:
      exitCode: 10
      error: "These still fail: test_b."
      prompts: {fix/1/rework: It looks for the test's input.}
      merged: {land: [0]}

  nothing-is-merged-of-an-agent-that-gives-up-or-keeps-failing:
    variables: *variables
    replies: {<<: *two-fail, fix/0/edit: {json: {fixed: false, summary: The test is wrong.}}, fix/1/verify: fail}
    expect: {status: error, error: The test is wrong., path: [before, how-many, triage, causes, fix]}
