"""The wall time of `specflow test`, process start included, over cases that each send one stage back."""

import json

from specflow_ls.workspace.workflow_files import analyse_file
from tests.benchmarks.validate import median_seconds
from tests.benchmarks.workload import chain, report
from tests.support.marked import AGENTS


def measure(project):
    graph = analyse_file(project.workflow(chain(30)), project.root, AGENTS).graph
    gates = [name for name, node in graph.nodes.items() if node.kind == "gate"]
    cases = {}
    for number in range(100):
        name = gates[number % len(gates)]
        on, back = sorted(graph.nodes[name].branches, key=lambda branch: graph.leads_back(name, branch))
        variables = dict.fromkeys(graph.workflow.variables, "A task")
        cases[f"case-{number}"] = {
            "variables": variables,
            "replies": {name: [back, on]},
            "expect": {"status": "success"},
        }
    project.workspace.test_folders[0].mkdir()
    (project.workspace.test_folders[0] / "flow.yaml").write_text(json.dumps({"cases": cases}))
    report("100 workflow test cases, 30 nodes", median_seconds(project, "test"), "s", 2)
