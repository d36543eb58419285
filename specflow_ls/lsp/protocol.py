"""Where pygls needs correcting."""

from collections.abc import Callable
from typing import Any

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, LanguageServerProtocol

_TEXT_SYNC = (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE)


def plain_converter() -> Any:
    """pygls turns the params of custom methods into named tuples, which mangles keys such as `from`."""
    converter = converters.get_converter()
    for message in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(message, lambda data, cls: cls(**{"params": None, **data}))
    converter.register_structure_hook(JsonRPCResponseMessage, lambda data, cls: cls(**{"result": None, **data}))
    return converter


class Protocol(LanguageServerProtocol):
    def _get_handler(self, feature_name: str) -> Callable[[Any], Any]:
        # pygls's own copy of a text splits lines at U+2028 and form feed, so edits land on the wrong line.
        if feature_name in _TEXT_SYNC:
            handler: Callable[[Any], Any] = self.fm.features[feature_name]
            return handler
        return super()._get_handler(feature_name)

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "id" in data and "method" in data:  # pygls would leave the request unanswered
                error = JsonRpcInvalidParams(f"The params of {data['method']} are not valid.")
                self._send_response(data["id"], error=error.to_response_error())
            raise
