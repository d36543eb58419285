name: Specflow
description: Check Specflow workflows, with annotations, and optionally run one.

inputs:
  directory:
    description: The folder that holds the workspace, from the top of the repository.
    default: .
  validate:
    description: Whether to check the workflows (true or false).
    default: "true"
  paths:
    description: The files or folders to check, one to a line, from the top of the repository. The default is all in the directory.
    default: ""
  strict:
    description: Whether a warning fails the check (true or false).
    default: "false"
  workflow:
    description: The id or path of a workflow to run. Without one, nothing is run.
    default: ""
  task:
    description: The value of the workflow's variable "task". It may have several lines.
    default: ""
  variables:
    description: Other variables, as NAME=VALUE, one to a line.
    default: ""
  agents:
    description: Other agents than the workflow's, as ID or SESSION=ID, one to a line.
    default: ""
  models:
    description: Models, as NAME or SESSION=NAME, one to a line.
    default: ""
  permissions:
    description: How to answer an agent's permission requests (ask, allow or deny). With ask, a request fails the step.
    default: ask
  rehearse:
    description: Whether to use scripted replies, with no agent and no model (true or false).
    default: "false"
  python-version:
    description: The Python that Specflow itself runs on. The job's own Python stays as it is.
    default: "3.11"

outputs:
  run-id:
    description: The run's id, for commands such as "specflow report".
    value: ${{ steps.outputs.outputs.run-id }}
  status:
    description: One of success, error, stopped, paused and interrupted.
    value: ${{ steps.outputs.outputs.status }}
  status-file:
    description: The path of a file with the run's final status, as JSON.
    value: ${{ steps.outputs.outputs.status-file }}
  exit-code:
    description: The exitCode of the failure end that the run reached. Otherwise it is empty.
    value: ${{ steps.outputs.outputs.exit-code }}
  outputs:
    description: The run's outputs, as a JSON object for fromJSON.
    value: ${{ steps.outputs.outputs.outputs }}

# An input reaches a script only through "env". In a script's text, its content would run as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: inputs
      name: Check the inputs
      shell: bash
      env:
        VALIDATE: ${{ inputs.validate }}
        STRICT: ${{ inputs.strict }}
        REHEARSE: ${{ inputs.rehearse }}
      run: |
        for name in VALIDATE STRICT REHEARSE; do
          if [[ ${!name} != true && ${!name} != false ]]; then
            echo "::error::The input $(tr A-Z a-z <<<"$name") takes true or false."
            exit 2
          fi
        done

    - id: install
      name: Install Specflow
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/specflow.XXXXXX")
        # With -I, no file of the repository can stand in for venv or pip.
        "$PYTHON" -I -m venv "$home/venv"
        "$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        # Only specflow goes on PATH, so that "python" stays the project's.
        mkdir "$home/bin"
        ln -s "$home/venv/bin/specflow" "$home/bin/specflow"
        echo "$home/bin" >>"$GITHUB_PATH"
        echo "home=$home" >>"$GITHUB_OUTPUT"

    - id: validate
      name: Check the workflows
      if: inputs.validate == 'true'
      shell: bash
      env:
        PATHS: ${{ inputs.paths || inputs.directory }}
        STRICT: ${{ inputs.strict }}
      run: |
        arguments=(validate --format github)
        if [[ $STRICT == true ]]; then arguments+=(--strict); fi
        arguments+=(--)
        while read -r line; do
          line=${line%$'\r'}
          if [[ -n $line ]]; then arguments+=("$line"); fi
        done <<<"$PATHS"
        exec specflow "${arguments[@]}"

    - id: run
      name: Run the workflow
      if: inputs.workflow != ''
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        SPECFLOW_ACTION_WORKFLOW: ${{ inputs.workflow }}
        SPECFLOW_ACTION_TASK: ${{ inputs.task }}
        SPECFLOW_ACTION_VARIABLES: ${{ inputs.variables }}
        SPECFLOW_ACTION_AGENTS: ${{ inputs.agents }}
        SPECFLOW_ACTION_MODELS: ${{ inputs.models }}
        SPECFLOW_ACTION_PERMISSIONS: ${{ inputs.permissions }}
        SPECFLOW_ACTION_REHEARSE: ${{ inputs.rehearse }}
        SPECFLOW_ACTION_HOME: ${{ steps.install.outputs.home }}
      run: |
        arguments=(run --ci --json "--permissions=$SPECFLOW_ACTION_PERMISSIONS")
        if [[ $SPECFLOW_ACTION_REHEARSE == true ]]; then arguments+=(--rehearse); fi
        if [[ -n $SPECFLOW_ACTION_TASK ]]; then arguments+=("-Dtask=$SPECFLOW_ACTION_TASK"); fi
        add_each() {
          while read -r line; do
            line=${line%$'\r'}
            if [[ -n $line ]]; then arguments+=("$1$line"); fi
          done <<<"$2"
        }
        add_each -D "$SPECFLOW_ACTION_VARIABLES"
        add_each --agent= "$SPECFLOW_ACTION_AGENTS"
        add_each --model= "$SPECFLOW_ACTION_MODELS"
        arguments+=(-- "$SPECFLOW_ACTION_WORKFLOW")
        status="$SPECFLOW_ACTION_HOME/status.json"
        # Agents inherit the environment, and a variable may be a secret.
        unset "${!SPECFLOW_ACTION_@}"
        # A cancelled job signals only this process, so specflow has to be it.
        exec specflow "${arguments[@]}" >"$status"

    - id: outputs
      name: Set the outputs
      if: always() && inputs.workflow != '' && steps.install.outcome == 'success'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        STATUS_FILE: ${{ steps.install.outputs.home }}/status.json
      run: |
        [[ -s $STATUS_FILE ]] || exit 0  # the run did not start
        "$PYTHON" -I -c '
        import json, pathlib, sys
        run = json.loads(pathlib.Path(sys.argv[1]).read_bytes())
        print("run-id=" + run["id"], "status=" + run["status"], "status-file=" + sys.argv[1], sep="\n")
        outputs = json.dumps(run["outputs"])  # on one line, so that no value can begin another output
        if len(outputs) > 400_000:  # GitHub allows a job 1 MB of outputs, counted in UTF-16
            outputs = "{}"
            print("::warning::The outputs are too large to be a step output. They are in status-file.", file=sys.stderr)
        print("exit-code=" + str(run["exitCode"] or ""), "outputs=" + outputs, sep="\n")
        ' "$STATUS_FILE" >>"$GITHUB_OUTPUT"
