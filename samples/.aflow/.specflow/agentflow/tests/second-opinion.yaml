cases:
  the-reviews-meet-only-in-the-report:
    replies:
      find-defects: An empty name crashes.
      find-friction: The names are unclear.
    expect:
      status: success
      prompts:
        report: [An empty name crashes., The names are unclear.]
      notInPrompts:
        find-friction: An empty name crashes.

  no-report-rests-on-one-review:
    replies:
      find-friction: {error: The model is overloaded.}
    expect:
      status: error
      path: [find-defects, find-friction]
