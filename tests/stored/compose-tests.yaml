cases:
  the-reviewer-hears-nothing-from-the-builder:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      implement: Trust me.
      evidence:
        text: The diff.
    expect:
      status: success
      path: [begin, grill, base-1, brief, spec, check-spec, approval, open, implement, verify-1, compare, evidence, review, judge, report, finalize, delivered]
      prompts:
        review: The diff.
      notInPrompts:
        review: Trust me.
  a-new-failure-is-mended-before-any-review:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      base-1: fail
      verify-1: fail
      compare:
        - branch: fail
          text: A new failure.
        - pass
    expect:
      status: success
      path: [begin, grill, base-1, brief, spec, check-spec, approval, open, implement, verify-1, compare, debug, verify-1, compare, evidence, review, judge, report, finalize, delivered]
      prompts:
        debug: A new failure.
  failures-that-stay-wait-for-a-person:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      compare: fail
    expect:
      status: paused
      path: [begin, grill, base-1, brief, spec, check-spec, approval, open, implement, verify-1, compare, debug, verify-1, compare, debug, verify-1, compare, debug, verify-1, compare]
  rework-is-verified-before-the-next-review:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      judge: [fail, pass]
      another-round:
        text: A finding.
    expect:
      status: success
      path: [begin, grill, base-1, brief, spec, check-spec, approval, open, implement, verify-1, compare, evidence, review, judge, another-round, rework, verify-1, compare, evidence, review, judge, report, finalize, delivered]
      prompts:
        rework: A finding.
  two-rounds-then-the-impasse:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      judge: fail
    expect:
      status: error
      path: [begin, grill, base-1, brief, spec, check-spec, approval, open, implement, verify-1, compare, evidence, review, judge, another-round, rework, verify-1, compare, evidence, review, judge, another-round, rework, verify-1, compare, evidence, review, judge, another-round, impasse]
  nothing-is-built-without-approval:
    variables:
      goal: Add a health check
      spec: health-check.md
    replies:
      check-spec: [fail, pass]
      approval:
        - branch: revise
          text: Make it smaller.
        - approve
        - abandon
      open: fail
    expect:
      status: error
      path: [begin, grill, base-1, brief, spec, check-spec, spec, check-spec, approval, spec, check-spec, approval, open, check-spec, approval]
      prompts:
        spec: Make it smaller.
