cases:
  one-rework:
    variables: {task: Fix the login}
    replies:
      review: [Two defects., Clean.]
      verdict: [rework, pass]
    expect:
      status: success
      path: [implement, review, verdict, implement, review, verdict]
      prompts:
        implement: [Fix the login, Two defects.]

  a-third-rework-waits-for-a-person:
    replies: {verdict: rework}
    expect:
      status: paused
      path: [implement, review, verdict, implement, review, verdict, implement, review, verdict]
