{
  "version": 2,
  "variables": {
    "specflow_rounds": {
      "schema": {
        "type": "integer"
      },
      "defaultValue": 3
    }
  },
  "budget": {
    "time": "1h"
  },
  "outputs": {
    "severity": "<specflow_triage.output.severity>",
    "count": "<specflow_scan.output.n>"
  },
  "sessions": {
    "main": {
      "agentServerId": "fake",
      "fallback": [
        "spare"
      ]
    }
  },
  "nodes": {
    "start": {
      "kind": "start"
    },
    "triage": {
      "kind": "step",
      "session": "main",
      "prompt": "Triage.",
      "outputSchema": {
        "type": "object",
        "required": [
          "severity",
          "tests"
        ],
        "properties": {
          "severity": {
            "enum": [
              "low",
              "high"
            ]
          },
          "tests": {
            "type": "array",
            "items": {
              "type": "string"
            }
          },
          "score": {
            "type": "integer"
          }
        }
      },
      "saveAs": "triage.json"
    },
    "route": {
      "kind": "gate",
      "branches": {
        "urgent": {
          "when": "triage.output.severity == 'high'"
        },
        "later": {}
      }
    },
    "docs": {
      "kind": "step",
      "session": "main",
      "prompt": "Docs."
    },
    "fix": {
      "kind": "step",
      "session": "main",
      "prompt": "Fix it."
    },
    "rest": {
      "kind": "wait",
      "duration": "1ms"
    },
    "scan": {
      "kind": "command",
      "run": "echo '{\"n\": 1}'",
      "outputSchema": {
        "type": "object"
      }
    },
    "tell": {
      "kind": "step",
      "session": "main",
      "promptFile": "tell.md",
      "let": {
        "first": "triage.output.tests | first"
      }
    },
    "hold": {
      "kind": "step",
      "session": "main",
      "prompt": "Hold.",
      "pauseAfterRun": true
    },
    "failed": {
      "kind": "end",
      "outcome": "failure",
      "message": "Not fixed.",
      "exitCode": 12
    },
    "done": {
      "kind": "end"
    }
  },
  "edges": [
    {
      "from": "start",
      "to": "triage"
    },
    {
      "from": "triage",
      "to": "route"
    },
    {
      "from": "triage",
      "to": "docs",
      "when": "triage.output.tests | length > 5"
    },
    {
      "from": "route",
      "to": "fix",
      "branch": "urgent"
    },
    {
      "from": "route",
      "to": "done",
      "branch": "later"
    },
    {
      "from": [
        "docs",
        "fix"
      ],
      "to": "done"
    },
    {
      "from": "fix",
      "to": "rest",
      "branch": "error"
    },
    {
      "from": "rest",
      "to": "scan"
    },
    {
      "from": "scan",
      "to": "hold"
    },
    {
      "from": "hold",
      "to": "tell"
    },
    {
      "from": "tell",
      "to": "failed"
    }
  ]
}