"""The rules, and which of them have to run again after an edit."""

from collections.abc import Iterator
from types import ModuleType

from specflow_ls.checks import (
    agents,
    bypasses,
    calls,
    capabilities,
    conditions,
    content,
    evidence,
    exposure,
    flow,
    gates,
    ids,
    items,
    loops,
    merges,
    names,
    prompt_files,
    references,
    restores,
    shape,
    skills,
    starts,
    tokens,
    transmission,
)
from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import MOST_FINDINGS, Finding, at_most
from specflow_ls.checks.memory import Checked, Design
from specflow_ls.checks.touched import touched_entries
from specflow_ls.checks.wording import are_reworded, is_reworded

RULES = (
    shape,
    ids,
    references,
    starts,
    gates,
    transmission,
    loops,
    conditions,
    prompt_files,
    calls,
    items,
    merges,
    names,
    exposure,
    tokens,
    bypasses,
    agents,
    flow,
    content,
    capabilities,
    evidence,
    restores,
    skills,
)
# These read more of a prompt than its tokens, or read comments, anchors or the disk. No other rule may, until it has
# found something.
_ALWAYS = (shape, prompt_files, content, skills)


def apply_rules(context: CheckContext) -> tuple[list[Finding], Design]:
    """A rule that found nothing in the last check is told which entries the edit has touched.

    When only words have changed, it is not run at all.
    """
    outside, graph = _outside(context), context.graph
    faulty = {str(one.path[1]) for one in context.violations if one.path[0] == "nodes" and one.path[1:]}
    last = context.last if context.last and context.last.outside == outside else None
    is_same = bool(last and are_reworded(last.files, context.files) and is_reworded(last.root, context.root))
    if last:
        graph.share_loops(last.graph)
    everything, silent = context.to_check, dict[ModuleType, int]()
    touched = (last and touched_entries(last, context.root, graph, faulty)) or everything

    def found_by(rule: ModuleType) -> Iterator[Finding]:
        budget, found = context.spelling_budget, None
        spent = last.silent.get(rule) if last else None
        if spent is not None and is_same and rule not in _ALWAYS:
            context.spelling_budget -= spent
        else:
            context.to_check = everything if spent is None else touched
            for found in rule.check(context):
                yield found
        if found is None:
            silent[rule] = budget - context.spelling_budget

    findings = at_most(finding for rule in RULES for finding in found_by(rule))
    design = last.design if last and is_same else Design()
    if (memory := context.facts.memory) and len(findings) <= MOST_FINDINGS:
        tokens = context.plain_tokens
        memory.checked = Checked(context.root, graph, context.files, faulty, tokens, outside, design, silent)
    return findings, design


def _outside(context: CheckContext) -> object:
    facts = context.facts
    callees = [(name, one.path, one.design, one.fault, one.code) for name, one in context.callees.items()]
    return facts.agents, facts.workflow_id, {*facts.literal_tokens}, callees
