"""Applies a mode and options to an ACP session, by whichever method its agent has."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.turn import Final, Leniency
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.agent_capabilities import AgentCapabilities, OfferedOption
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workflow.settings import Settings


class _Lacking(Final):
    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message)
        self.setting = setting


class SessionSettings:
    """`offer` is the agent's answer to opening the session."""

    def __init__(self, agent: AcpAgent, session_id: str, offer: Any) -> None:
        self._agent = agent
        self._session_id = session_id
        self._modes = _named(items(offer, "modes", "availableModes"), "id")
        self._models = _named(items(offer, "models", "availableModels"), "modelId")
        self._model = field(offer, "models", "currentModelId")
        self._options: dict[str, dict[str, Any]] = {}
        self._mode = field(offer, "modes", "currentModeId")
        self._chosen: dict[str, str | bool] = {}  # the options that were set, as they are now
        self._is_applying = False
        self.refresh(offer)
        self._mode = self._mode or self._options.get(self._mode_option or "", {}).get("currentValue")
        self._first_mode = self._mode

    @property
    def _mode_option(self) -> str | None:
        return next((key for key, option in self._options.items() if option.get("category") == "mode"), None)

    def follow(self, update: Any, mode: Any = None) -> Settings:
        """Takes the agent's word on its mode or options. Gives what is news, and could be set again."""
        self.refresh(update)
        if self._is_applying:
            return Settings()  # an echo
        as_option = self._options.get(self._mode_option or "", {})
        if mode is None:
            mode = as_option.get("currentValue")
        elif as_option:
            as_option["currentValue"] = mode
        is_news = isinstance(mode, str) and mode != self._mode and mode in {*self._modes, *_values(as_option)}
        now = {key: self._options.get(key, {}).get("currentValue") for key in self._chosen}
        options = {key: one for key, one in now.items() if isinstance(one, str | bool) and one != self._chosen[key]}
        self._mode, self._chosen = mode or self._mode, self._chosen | options
        mask = self._agent.process.secrets.mask_all  # they are stored
        return Settings(
            mode if is_news and mask(mode) == mode else "",
            {key: one for key, one in options.items() if mask(one) == one},
        )

    def refresh(self, message: Any) -> None:
        if options := items(message, "configOptions"):
            self._options = {str(option.get("id")): option for option in options}

    @property
    def model(self) -> str | None:
        options = (one for key, one in self._options.items() if "model" in (key, one.get("category")))
        model = next(options, {}).get("currentValue") or self._model
        return self._agent.process.secrets.mask(str(model)) if model else None

    def offer(self) -> AgentCapabilities:
        agent, modes = self._agent, dict(self._modes)
        options = {"model": OfferedOption(name="Model", values=self._models, open_ended=True)} if self._models else {}
        for key, option in self._options.items():
            options[key] = OfferedOption(
                name=str(option.get("name") or ""), type=str(option.get("type")), values=_values(option)
            )
            if option.get("category") == "mode":
                modes |= _values(option)
        abilities = [name for name in ("load", "resume", "fork") if agent.can(name)]
        abilities += [
            name for name in ("image", "embeddedContext") if field(agent.capabilities, "promptCapabilities", name)
        ]
        offer = AgentCapabilities(version=agent.version, abilities=abilities, modes=modes, options=options)
        return AgentCapabilities.model_validate(agent.process.secrets.mask_all(offer.model_dump()))

    def current(self, wanted: Settings) -> Settings:
        """The present values of the options that `wanted` would change."""
        values: dict[str, Any] = {"model": self._model} | {
            key: option.get("currentValue") for key, option in self._options.items()
        }
        return Settings(options={key: values[key] for key in wanted.options if values.get(key) is not None})

    async def begin_with(self, defaults: Settings) -> None:
        await self.apply(defaults)
        self._first_mode = self._mode

    async def apply(self, wanted: Settings, leniency: Leniency | None = None) -> None:
        self._is_applying = True
        try:
            if wanted.mode:
                await self._apply_mode(wanted.mode, leniency)
            # The model goes first, since it decides which other options exist.
            for key in sorted(wanted.options, key=lambda key: key != "model"):
                is_firm = leniency and key == "model" and wanted.options[key] == leniency.firm_model
                await self._apply_option(key, wanted.options[key], None if is_firm else leniency)
        finally:
            self._is_applying = False

    async def _apply_mode(self, mode: str, leniency: Leniency | None) -> None:
        try:
            await self._set_mode(mode)
            self._mode = mode
        except _Lacking as lacking:
            if not leniency:
                raise
            leniency.on_dropped(lacking.setting)
            if self._first_mode and self._mode != self._first_mode:  # an earlier step's mode was meant to end here
                with suppress(_Lacking):
                    await self._apply_mode(self._first_mode, None)

    async def _apply_option(self, key: str, value: str | bool, leniency: Leniency | None) -> None:
        try:
            if leniency and key == "model" and key not in self._options and value != self._model:
                self._require("model", str(value), self._models)  # it would take another agent's, and fail later
            await self._set_option(key, value)
        except _Lacking as lacking:
            if not leniency:
                raise
            leniency.on_dropped(lacking.setting)
            return
        self._chosen[key] = self._options.get(key, {}).get("currentValue", value)
        self._mode = self._chosen[key] if key == self._mode_option else self._mode

    async def _set_mode(self, mode: str) -> None:
        if (as_option := self._mode_option) and mode not in self._modes:
            self._require("mode", mode, _values(self._options[as_option]))
            await self._set_option(as_option, mode)
        else:
            self._require("mode", mode, self._modes)
            await self._call("session/set_mode", modeId=mode)
            if as_option:
                self._options[as_option]["currentValue"] = mode

    async def _set_option(self, key: str, value: str | bool) -> None:
        if key == "model" and key not in self._options and self._models:
            await self._call("session/set_model", modelId=value)  # agents take more models than they list
            self._model = value
            return
        self._require("option", key, list(self._options))
        option = self._options.get(key, {})
        if option.get("type") == "select":
            value = str(value).lower() if isinstance(value, bool) else value
            self._require(f"{quoted(key)} value", value, _values(option))
        kind = {"type": "boolean"} if isinstance(value, bool) else {}
        option["currentValue"] = value
        self.refresh(await self._call("session/set_config_option", configId=key, value=value, **kind))

    def _require(self, what: str, name: str, offered: Collection[str]) -> None:
        if name not in offered and not field(self._agent.capabilities, "_meta", "specflow", REHEARSAL_AGENT):
            advice = suggestion(name, offered) or "It offers none."
            setting = f"{what} {quoted(name)}"
            raise _Lacking(str(self._agent.process.failure(f"has no {setting}. {advice}")), setting)

    async def _call(self, method: str, **params: Any) -> Any:
        return await self._agent.call(method, {"sessionId": self._session_id, **params})


def _values(option: dict[str, Any]) -> dict[str, str]:
    return _named(
        [choice for group in items(option, "options") for choice in items(group, "options") or [group]], "value"
    )


def _named(entries: list[dict[str, Any]], key: str) -> dict[str, str]:
    return {str(entry.get(key)): str(entry.get("description") or entry.get("name") or "") for entry in entries}
