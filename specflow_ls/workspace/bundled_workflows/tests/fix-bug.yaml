x-variables: &variables {bug: An empty name crashes., tests: make test, rounds: 1}
x-all-is-well: &all-is-well
  reproduce: &shown {json: {reproduced: true, summary: It raises.}}
  retest: *shown
  red: &red {json: {newFailures: [test_empty], output: IndexError}}
  fix: It read the first letter.
  green: {text: The diff.}
  review: &approved {json: {approved: true, findings: ""}}

cases:
  the-test-fails-before-the-fix:
    variables: *variables
    replies: *all-is-well
    expect:
      status: success
      path: [before, reproduce, claim, red, fix, green, review, verdict]
      prompts: {fix: IndexError, green: test_empty, review: [An empty name crashes., The diff.]}
      notInPrompts: {review: It read the first letter.}
      outputs: {tests: [test_empty], summary: It read the first letter.}

  nothing-is-fixed-without-a-failing-test:
    variables: *variables
    replies: {<<: *all-is-well, red: {branch: fail, text: No new test fails.}}
    expect:
      exitCode: 11
      path: [before, reproduce, claim, red, retest, claim, red]
      prompts: {retest: No new test fails.}

  the-agent-may-find-no-bug:
    variables: *variables
    replies: {reproduce: {json: {reproduced: false, summary: It works here.}}}
    expect: {exitCode: 11, error: It works here.}

  rework-is-tested-before-the-next-review:
    variables: *variables
    replies:
      <<: *all-is-well
      review: [{json: {approved: false, findings: Blanks crash too.}}, *approved]
      rework: Blanks are handled.
    expect:
      status: success
      path: [before, reproduce, claim, red, fix, green, review, verdict, rework, green, review, verdict]
      prompts: {rework: Blanks crash too.}
      outputs: {summary: Blanks are handled.}

  a-fix-that-keeps-failing-is-no-success:
    variables: *variables
    replies: {<<: *all-is-well, green: {branch: fail, text: It still fails.}}
    expect: {exitCode: 10, prompts: {rework: It still fails.}}

  nor-is-one-that-is-turned-down:
    variables: *variables
    replies: {<<: *all-is-well, review: {json: {approved: false, findings: It hides the error.}}}
    expect: {exitCode: 10, error: It hides the error.}
