"""The three roles. Each conversation gets its own instances, so a subclass may keep state."""

from toolwalk.agents.assistant import AssistantAgent
from toolwalk.agents.tool import ToolAgent
from toolwalk.agents.user import UserAgent

__all__ = ["AssistantAgent", "ToolAgent", "UserAgent"]
