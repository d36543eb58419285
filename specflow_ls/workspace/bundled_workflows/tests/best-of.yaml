x-variables: &variables {task: Add a cache., tests: make test, entrants: [one, two=large, three]}
x-diffs: &diffs
  attempt/build: Pick me.
  attempt/0/verify: {text: First diff.}
  attempt/1/verify: {text: Second diff.}
  attempt/2/verify: {branch: fail, text: Third fails.}
  judge: {json: {winner: 1, reason: It is shorter.}}

cases:
  the-judge-picks-among-those-that-pass:
    variables: *variables
    replies: *diffs
    expect:
      status: success
      prompts: {judge: [First diff., "<attempt number=\"1\">\nSecond diff."], attempt/2/rework: Third fails.}
      notInPrompts: {judge: [Third fails., Pick me., large]}
      merged: {land: [1]}
      outputs: {winner: two=large, attempt: 1}

  one-that-failed-cannot-win:
    variables: *variables
    replies: {<<: *diffs, judge: {json: {winner: 2, reason: I like it.}}}
    expect: {status: error, path: [before, attempt, judge, verdict, land]}

  the-judge-may-take-none:
    variables: *variables
    replies: {<<: *diffs, judge: {json: {winner: null, reason: Both leak.}}}
    expect: {exitCode: 10, error: Both leak., outputs: {winner: null}}

  the-winner-is-tested-after-its-merge:
    variables: *variables
    replies: {<<: *diffs, after: {branch: fail, text: It fails here.}}
    expect: {exitCode: 10, error: It fails here.}
