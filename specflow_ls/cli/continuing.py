"""`specflow continue`."""

import sys
from argparse import Namespace

from specflow_ls.checks.analysis import Analysis
from specflow_ls.cli import questions
from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.notes import note
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.run import follow_or_detach
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.restore_report import report_lines
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import note_on_edits
from specflow_ls.runs.texts import is_edited
from specflow_ls.service.continuation_notes import continuation_notes
from specflow_ls.service.continuing import continue_run, preview_continue
from specflow_ls.service.options import ContinueOptions, options_among
from specflow_ls.text import quoted
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file


@follows_a_run
def continue_(arguments: Namespace) -> Run:
    run = named_run(arguments)
    options = options_among(ContinueOptions, vars(arguments), node=arguments.node and run.node_at(arguments.node))
    claim(run.folder)  # before the file that its journal names is read
    workspace = run.folder.workspace
    present = analyse_file(run.path, workspace.root, read_agents(workspace))
    takes_edits = options.with_edits or options.from_edit
    outputs = present.graph.workflow.outputs if takes_edits and present.graph else run.header.outputs
    check_output_files(arguments.output_files, outputs, workspace.root)
    if options.goes_back and options.restore is None and not (options.attempt or arguments.yes) and sys.stdin.isatty():
        options = options.model_copy(update={"restore": _ask_about_files(run, options, present)})

    def begin() -> RunFolder:
        folder = (continuation := continue_run(run, options, present)).folder
        for text in continuation_notes(run, continuation):
            note(text)
        if not takes_edits and present.text and is_edited(open_run(folder), present.text, present.files):
            note(note_on_edits(folder) + ("" if run.was_edited else " --with-edits would take the edits."))
        return folder

    return follow_or_detach(begin, arguments)


def _ask_about_files(run: Run, options: ContinueOptions, present: Analysis) -> bool | None:
    preview = preview_continue(run, options, present)
    if not (report := preview["restore"]) or not (report["files"] or report["conflicts"]):
        return None
    which = f", activation {preview['activation']}," if (preview["activations"] or 0) > 1 else ""
    node = run.shown(str(preview["nodeId"]))
    note(
        "\n".join(
            [
                f"Since {quoted(node)}{which} began, files have changed. Restoring them would:",
                *report_lines(report),
            ]
        )
    )
    labels = {"restore": "take the files and the conversations back", "keep": "run on top of the files as they are"}
    if (choice := questions.choose(labels)) is None:
        raise Refusal("Nothing was started or changed.")
    return choice == "restore"
