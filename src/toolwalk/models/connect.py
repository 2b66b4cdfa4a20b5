"""From what a user passes as a model to one that can be called."""

from langchain_core.language_models import BaseChatModel

from toolwalk.models.chat import ChatModel
from toolwalk.models.settings import Model
from toolwalk.records import InputError

ModelLike = str | Model | BaseChatModel


def chat_model(model: ModelLike) -> ChatModel:
    if isinstance(model, BaseChatModel):
        from toolwalk.models.langchain_chat import LangChainChat

        return LangChainChat(model)
    if isinstance(model, str):
        model = Model(model)
    if not isinstance(model, Model):
        kind = type(model).__name__
        raise InputError(f"A model is a name, a Model or a LangChain chat model, not a {kind}")
    if model.is_embedded:
        from toolwalk.models.embedded import EmbeddedChat

        return EmbeddedChat(model)
    from toolwalk.models.openai_chat import OpenAIChat

    return OpenAIChat(model)
