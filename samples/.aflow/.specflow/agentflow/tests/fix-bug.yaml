cases:
  fixed-at-the-second-attempt:
    replies:
      reproduced: confirmed
      check: [It still crashes on a tab., All pass.]
      fixed: [retry, fixed]
    handoffs: {fix: The cause was an empty word.}
    expect:
      status: success
      path: [reproduce, reproduced, fix, check, fixed, fix, check, fixed]
      prompts:
        fix: It still crashes on a tab.
        check: The cause was an empty word.

  nothing-is-fixed-that-was-not-reproduced:
    replies: {reproduced: not-reproduced}
    expect:
      status: error
      path: [reproduce, reproduced, unresolved]

  it-gives-up-after-two-retries:
    replies: {reproduced: confirmed, fixed: retry}
    expect:
      status: error
      path: [reproduce, reproduced, fix, check, fixed, fix, check, fixed, fix, check, fixed, unresolved]
