x-diff: &diff {json: {base: b, head: h, commits: "- Add a cache", diff: "+cache = {}"}}
x-finding: &finding {file: cache.py, line: 1, severity: high, problem: It grows for ever.}
x-found: &found {json: {count: 1, text: "1. cache.py:1 (high): It grows for ever."}}
x-settled: &settled {json: {failing: 1, report: "- cache.py:1 (high): It grows for ever.", findings: [*finding]}}

cases:
  each-reviewer-gets-its-aspect-and-the-diff:
    variables: {aspects: [Speed, Style]}
    replies:
      diff: *diff
      review/read: {json: {findings: []}}
      found: {json: {count: 0, text: ""}}
      list/settle: {json: {failing: 0, report: No findings., findings: []}}
    expect:
      status: success
      path: [diff, review, found, list, list/check-out, list/settle, verdict]
      prompts: {review/0/read: [Speed, "+cache = {}"], review/1/read: Style}
      outputs: {findings: []}

  a-confirmed-finding-is-exit-code-10:
    replies: {diff: *diff, review/read: {json: {findings: [*finding]}}, found: *found, list/settle: *settled}
    expect:
      exitCode: 10
      prompts: {found: It grows for ever., list/check: "1. cache.py:1"}
      outputs: {findings: [*finding]}

  a-ruling-that-loses-a-finding-is-mended:
    replies:
      found: *found
      list/settle: [{branch: fail, text: "These are not: 1."}, *settled]
    expect:
      exitCode: 10
      prompts: {list/mend: "These are not: 1."}

  one-that-stays-unusable-is-no-verdict:
    replies: {found: *found, list/settle: fail}
    expect: {status: error, error: The findings could not be checked.}

  a-reviewer-that-breaks-down-gives-no-verdict:
    replies: {review/1/read: {error: The limit is reached.}}
    expect: {status: error, path: [diff, review], error: The limit is reached.}
