{
  "version": 2,
  "variables": {
    "specflow_task": {}
  },
  "sessions": {
    "main": {
      "agentServerId": "fake"
    },
    "reviewer": {
      "agentServerId": "fake"
    }
  },
  "nodes": {
    "start": {
      "kind": "start"
    },
    "build": {
      "kind": "step",
      "session": "main",
      "prompt": "Build <specflow_task>. <specflow_findings>",
      "pauseAfterRun": true
    },
    "review": {
      "kind": "step",
      "session": "reviewer",
      "prompt": "Review. <specflow_work>"
    },
    "verdict": {
      "kind": "gate",
      "decisionCriteria": "Judge.",
      "branches": {
        "ok": {},
        "rework": {
          "maxTraversals": 1
        }
      }
    },
    "unused": {
      "kind": "step",
      "session": "main",
      "prompt": "Never."
    },
    "done": {
      "kind": "end"
    }
  },
  "edges": [
    {
      "from": "start",
      "to": "build"
    },
    {
      "from": "build",
      "to": "review",
      "transmit": true,
      "outputTag": "work",
      "handoffPrompt": "Sum up."
    },
    {
      "from": "review",
      "to": "verdict"
    },
    {
      "from": "verdict",
      "to": "done",
      "branch": "ok"
    },
    {
      "from": "verdict",
      "to": "build",
      "branch": "rework",
      "transmit": true,
      "outputTag": "findings"
    }
  ]
}