"""`specflow wait`."""

from argparse import Namespace

from specflow_ls.cli.follow import follow
from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.runs.observe import Run


@follows_a_run
def wait(arguments: Namespace) -> Run:
    def begin() -> Run:
        run = named_run(arguments)
        check_output_files(arguments.output_files, run.header.outputs, run.folder.workspace.root)
        return run

    return follow(begin, job=arguments.job, only_watching=True)
