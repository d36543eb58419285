"""A prompt and a session's MCP servers in ACP's shapes, as far as the agent's capabilities allow."""

import base64
import mimetypes
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from specflow_ls.agents.json_fields import field
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.quirks import Quirks
from specflow_ls.agents.turn import MAX_MESSAGE_BYTES, Final, Prompt, Report, TurnFailed
from specflow_ls.text import quoted
from specflow_ls.workflow.mcp_servers import McpServer
from specflow_ls.workflow.nodes import Image
from specflow_ls.workspace.reading import read_bytes, read_text

_LARGEST_EMBEDDED = 128 * 1024


def blocks(prompt: Prompt, capabilities: Any, quirks: Quirks, secrets: Secrets, report: Report) -> list[Any]:
    accepts = field(capabilities, "promptCapabilities")
    result: list[Any] = [{"type": "text", "text": prompt.text}]
    for name in prompt.paths:
        path = prompt.root / name
        result.append((field(accepts, "embeddedContext") and _embedded(path, secrets)) or _link(path, name, quirks))
    for image in prompt.images:
        path = prompt.root / image.path
        if not path.is_file():
            raise Final(f"The image {quoted(image.path)} does not exist in {prompt.root}.")
        if field(accepts, "image"):
            result.append(_image(path, image))
        else:
            report("notice", text=f"The agent takes no images, so {quoted(path.name)} goes as a link.")
            result.append(_link(path, image.label or image.path, quirks))
    return result


def mcp_servers(servers: list[McpServer], capabilities: Any) -> list[dict[str, Any]]:
    result = []
    for server in servers:
        if server.type != "stdio" and not field(capabilities, "mcpCapabilities", server.type):
            raise TurnFailed(
                f"The agent cannot use {server.type} MCP servers, such as {quoted(server.name)}.", lasting=True
            )
        unused = {"type", "url", "headers"} if server.type == "stdio" else {"command", "args", "env"}
        result.append(server.model_dump(exclude=unused))
    return result


def _link(path: Path, name: str, quirks: Quirks) -> dict[str, Any]:
    uri = unquote(path.as_uri()) if quirks.takes_links_literally else path.as_uri()
    return {"type": "resource_link", "name": name, "uri": uri}


def _embedded(path: Path, secrets: Secrets) -> dict[str, Any] | None:
    """None for whatever the agent had better open itself: a folder, a large file, or one that is not text.

    So too for a file with a secret, since an agent would write a masked copy back.
    """
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and path.stat().st_size <= _LARGEST_EMBEDDED:
            text = read_text(path, _LARGEST_EMBEDDED)
            if secrets.mask(text) == text:
                return {"type": "resource", "resource": {"uri": path.as_uri(), "text": text}}
    return None


def _image(path: Path, image: Image) -> dict[str, Any]:
    mime_type = image.mime_type or mimetypes.guess_type(path)[0]
    if mime_type is None:
        raise Final(f'The type of the image {quoted(image.path)} is unknown. Give it a "mimeType".')
    try:
        if path.stat().st_size * 4 // 3 > MAX_MESSAGE_BYTES:
            raise Final(f"The image {quoted(image.path)} does not fit the limit of 64 MB for a message.")
        data = base64.b64encode(read_bytes(path, MAX_MESSAGE_BYTES)).decode()
    except OSError as error:
        raise Final(f"The image {quoted(image.path)} cannot be read: {error.strerror}.") from None
    return {"type": "image", "data": data, "mimeType": mime_type}
