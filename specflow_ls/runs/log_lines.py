"""Log entries in words."""

from specflow_ls.runs.store.log import Entry
from specflow_ls.text import inert, one_line

_PLAN_MARKS = {"completed": "x", "in_progress": ">"}


def side_lines(entry: Entry, seen_tools: dict[str, tuple[str, str]]) -> list[str]:
    """What happened besides the reply. A tool call is told once for each title and status that it has."""
    match entry["kind"]:
        case "tool":
            status = entry["status"] if entry["status"] in ("completed", "failed") else "started"
            earlier, seen_tools[entry["id"]] = seen_tools.get(entry["id"]), (status, entry["title"])
            is_news = earlier is None or (status != "started" and earlier[0] != status)
            return [f"[tool {status}] {one_line(entry['title'])}"] if is_news else []
        case "plan":
            tasks = [
                f"  [{_PLAN_MARKS.get(task['status'], ' ')}] {one_line(task['content'])}" for task in entry["entries"]
            ]
            return ["[plan]", *tasks]
        case "notice":
            return [f"[notice] {inert(entry['text'])}"]
        case "stderr" | "stdout":
            return [
                f"[{one_line(entry['agent'])} {entry['kind']}] {line}" for line in inert(entry["text"]).splitlines()
            ]
    return []
